import pytest

from benchmarks.servers import QUICK_START, Servers


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    driver = ["--driver-java-options", QUICK_START]
    with Servers(tmp_path_factory.mktemp("servers"), driver) as started:
        yield started
