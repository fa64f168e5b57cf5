"""A user's program: runs a sweep through the API, then another on a Ray that it started itself."""

import faulthandler
import os
import signal
import sys

import optuna  # noqa: F401
import ray
import sklearn  # noqa: F401
import torch._dynamo  # noqa: F401

import methods
from weakgraph import bench
from weakgraph.bench.execution.cluster import open_ray_session
from weakgraph.bench.execution.options import RunOptions

assert methods.IS_USER_MODULE


def get_process_state():
    handlers = [
        signal.getsignal(signal_number) for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
    ]
    return dict(os.environ), handlers, faulthandler.is_enabled(), os.getcwd(), ray.is_initialized()  # noqa: PTH109


@ray.remote
def has_imported_weakgraph():
    return "weakgraph.bench.training.trial" in sys.modules


expected_state = get_process_state()
bench.run("sweep.yaml", "one-worker", workers=1)
assert get_process_state() == expected_state, set(os.environ.items()) ^ set(expected_state[0].items())

# The safe start stands in for the caller's own ray.init, which would query cloud metadata addresses.
with open_ray_session(RunOptions(workers=1), max_concurrency=1, data_bytes=0):
    reference, expected_state = ray.put("the caller's"), get_process_state()
    tables = bench.run(
        {"datasets": "digits", "methods": "cc", "shots": 2, "seeds": 1, "params": {"epochs": 1, "width": 8}},
        "callers-ray",
    )
    assert list(tables.runs["status"]) == ["ok"]
    assert get_process_state() == expected_state
    assert ray.get(reference) == "the caller's"
    # This needs the only CPU, so it would wait forever if the sweep still held it.
    assert not ray.get(has_imported_weakgraph.remote())
