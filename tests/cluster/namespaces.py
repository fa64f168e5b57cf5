"""Simulated machines. Each has its own network, mount and PID namespaces, and no route out."""

import os
from pathlib import Path

from tests.support.sweeps import BIN_DIRECTORY, start_process, wait_for_exit, wait_until

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


class Machine:
    def __init__(self, root):
        """`root` contains the home and temporary directories of this machine's processes."""
        self.root = root
        self.variables = {"HOME": root / "home", "TMPDIR": root}
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        # A shell as the first process reaps orphans.
        self._init_process = start_process(
            "unshare", *namespaces, "sh", "-c", "echo $$; sleep infinity & wait"
        )
        assert self._init_process.stdout.readline() == "1\n"
        self.pid = _get_only_child(self._init_process)
        self._processes = []
        self.run_shell(f"ip link set lo up && mkdir -p {root}/home")

    def start(self, *command, **variables):
        enter = ["nsenter", "--target", self.pid, "--net", "--mount", "--pid"]
        self._processes.append(
            start_process(*enter, "env", "-C", self.root, *command, **self.variables | variables)
        )
        return self._processes[-1]

    def run_shell(self, script):
        return wait_for_exit(self.start("sh", "-ec", script))

    def start_sweep(self, out, *arguments, **variables):
        return self.start(
            BIN_DIRECTORY / "weakgraph", "run", "sweep.yaml", "--out", out, *arguments, **variables
        )

    def resolve_path(self, path):
        """Return the path at which this machine's `path` is visible from outside."""
        return Path(f"/proc/{self.pid}/root{path}")

    def hide_directories(self, *directories):
        self.run_shell("; ".join(f"mount -t tmpfs hidden {directory}" for directory in directories))

    def connect_to_switch(self, switch, address):
        """`switch` is a machine with a bridge named `lan`."""
        port = f"to{self.pid}"
        link = f"ip link add {port} netns {switch.pid} type veth peer name eth0 netns {self.pid}".split()
        wait_for_exit(start_process(*link))
        switch.run_shell(f"ip link set {port} master lan up")
        self.run_shell(f"ip address add {address}/24 dev eth0; ip link set eth0 up")

    def create_switch(self, address):
        self.run_shell(
            f"ip link add lan type bridge; ip address add {address}/24 dev lan; ip link set lan up"
        )

    def destroy(self):
        """Kill every process of this machine at once."""
        self._init_process.kill()
        for process in (self._init_process, *self._processes):
            process.wait()
            process.stdout.close()


def send_signal(process, signal_number):
    """Signal the command that `Machine.start` ran, and none of its children."""
    wait_until(lambda: _list_children(process), process)
    os.kill(_get_only_child(process), signal_number)


def _list_children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def _get_only_child(process):
    (child,) = _list_children(process)
    return int(child)
