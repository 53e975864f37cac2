import sys

import pytest

from tests.faults.installation import Installation, copy_home
from tests.person import Person

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*"]  # they read /proc


@pytest.fixture(scope="module")
def folder(demo_data, tmp_path_factory):
    """Holds a copy of the demo's data folder."""
    folder = tmp_path_factory.mktemp("faults")
    copy_home(demo_data.home, folder / "home")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Installation(folder, "serve", "--port", "0") as server:
        yield server


@pytest.fixture
def boss(server, demo_data):
    yield Person(server.url, "manager", demo_data.logins["manager"])
    server.gate.open()
    print(server.output)
