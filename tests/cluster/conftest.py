import os
import tempfile
from pathlib import Path

import pytest

from tests.cluster.namespaces import Machine


@pytest.fixture
def root():
    """A directory with a path short enough for Ray's sockets."""
    assert os.geteuid() == 0, "The cluster tests need root, to create namespaces."
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        yield Path(directory)


@pytest.fixture
def create_machine(root):
    machines = []

    def create():
        machines.append(Machine(root))
        return machines[-1]

    yield create
    for machine in machines:
        machine.destroy()


@pytest.fixture
def machine(create_machine):
    return create_machine()
