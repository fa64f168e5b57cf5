import socket
import sys

import pytest
import ray

from tests.support.sweeps import start_process, wait_for_exit
from weakgraph.bench.execution.cluster import open_ray_session
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.utils.errors import InputError


def test_open_ray_session_rejects_an_unreachable_address(monkeypatch):
    monkeypatch.setattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        options = RunOptions(address=f"127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(InputError, match=r"Cannot join Ray .* refused"), open_ray_session(options, 1, 0):
            pass


AUTHENTICATION_SCRIPT = """
import os, subprocess, sys
import ray
from ray._private.authentication.authentication_utils import is_token_auth_enabled
from weakgraph.bench.execution.cluster import open_ray_session
from weakgraph.bench.execution.options import RunOptions

CLIENT = "import sys; from ray._raylet import GcsClient; GcsClient(address=sys.argv[1]).get_all_node_info()"
assert not is_token_auth_enabled()
caller_environment = dict(os.environ)
with open_ray_session(RunOptions(workers=1), max_concurrency=1, data_bytes=0):
    command = [sys.executable, "-c", CLIENT, ray.get_runtime_context().gcs_address]
    subprocess.run(command, check=True)
    without_token = subprocess.run(command, env=caller_environment, capture_output=True, text=True)
    assert without_token.returncode and "AuthenticationError" in without_token.stderr, without_token.stderr
assert not is_token_auth_enabled()
"""


def test_open_ray_session_requires_a_token_despite_the_environment():
    wait_for_exit(start_process(sys.executable, "-c", AUTHENTICATION_SCRIPT, RAY_AUTH_MODE="disabled"))
