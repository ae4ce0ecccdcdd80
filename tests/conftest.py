import pytest

from catint_spark.engine import spark_session


@pytest.fixture(scope="session")
def spark():
    return spark_session()
