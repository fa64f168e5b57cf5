import os

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    os.environ["WEAKGRAPH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def mirror():
    """The value of WEAKGRAPH_MIRROR. Skips the test if it is unset."""
    if not os.environ.get("WEAKGRAPH_MIRROR"):
        pytest.skip("needs real data: set WEAKGRAPH_MIRROR")
    return os.environ["WEAKGRAPH_MIRROR"]
