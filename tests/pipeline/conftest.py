import shutil

import pytest

from tests.shop import Shop, offers


@pytest.fixture(scope="session")
def first_night(spark, tmp_path_factory):
    shop = Shop(spark, tmp_path_factory.mktemp("first_night"))
    shop.night({"acme": offers(30), "bolt": offers(3)})
    return shop.warehouse


@pytest.fixture
def shop(spark, first_night, tmp_path):
    """A warehouse with 30 products of acme and 3 of bolt."""
    shutil.copytree(first_night, tmp_path / "warehouse")
    return Shop(spark, tmp_path)
