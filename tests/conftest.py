import os

import pytest
from hypothesis import settings

from pipelines.home import Home
from tests.support.homes import demo_home

# Two test processes with a thread per core each would spend their time waiting on each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
for name in list(os.environ):
    if name.startswith("PHFLOW_") or name == "MLFLOW_TRACKING_URI":
        del os.environ[name]

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def home(tmp_path):
    """An empty home. Its awkward path shows up any missing quoting."""
    return Home(tmp_path / "Zoë's home").create()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that every test process sees."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def demo(shared):
    """`demo(domain)` is a home in which that domain's demo has run. Copy it before changing it."""
    return lambda domain: demo_home(shared, domain)
