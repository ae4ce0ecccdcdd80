import pytest

from tests.platforms.servers import Servers


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    started = Servers(tmp_path_factory.mktemp("servers"))
    yield started
    for process in started.processes:
        started.kill(process)
