import json
import re
import signal
import sys
import time

import pytest

from tests.cluster.namespaces import NO_TELEMETRY, send_signal
from tests.support.sweeps import (
    BIN_DIRECTORY,
    assert_same_scores,
    create_toy_sweep,
    read_stored_keys,
    read_tag_values,
    wait_for_exit,
    wait_until,
    write_sweep,
)

pytestmark = pytest.mark.cluster

SERVER, UI = "http://127.0.0.1:5001", "http://127.0.0.1:5002"
NETWORK_CALLS = "trace=bind,connect,sendto,sendmsg,sendmmsg"
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def wait_until_listening(machine, url, server):
    port = url.rpartition(":")[2]
    wait_until(lambda: time.sleep(0.3) or machine.run_shell(f"ss -Hltn sport = :{port}"), server)


def start_server(machine):
    store_options = ["--backend-store-uri=sqlite:///server.db", "--artifacts-destination=served"]
    # In a process namespace of its own, so that one kill ends the server's workers too.
    command = [
        "unshare",
        "--pid",
        "--fork",
        "--kill-child",
        BIN_DIRECTORY / "mlflow",
        "server",
        "--port=5001",
        "--workers=1",
    ]
    log_command = ["sh", "-c", 'exec "$@" >> server.log 2>&1', "sh"]
    return machine.start(
        *log_command, *command, *store_options, **NO_TELEMETRY, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    )


def fetch_url(machine, url):
    script = f"from urllib.request import urlopen; print(urlopen({url!r}).read().decode())"
    return wait_for_exit(machine.start(sys.executable, "-c", script, no_proxy="*"))


def test_local_run_and_ui_use_only_loopback(root, machine):
    machine.create_switch("10.9.0.1")
    write_sweep(root, create_toy_sweep())
    strace_command = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", NETWORK_CALLS]
    wait_for_exit(
        machine.start(
            *strace_command,
            BIN_DIRECTORY / "weakgraph",
            "run",
            "sweep.yaml",
            "--out",
            "out",
            WEAKGRAPH_CACHE=root / "cache",
        )
    )

    calls = (root / "calls").read_text()
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]*)"', calls)
    assert len(addresses) > 10 and set(addresses) <= LOOPBACK
    assert "htons(53)" not in calls
    assert not list((root / "home").iterdir())

    (root / "out").rename(root / "moved")
    wait_until_listening(
        machine, UI, machine.start(BIN_DIRECTORY / "weakgraph", "ui", "moved", "--port", 5002)
    )
    assert machine.run_shell("ss -Hltn").split()[3::5] == ["127.0.0.1:5002"]
    run_id = next((root / "moved").glob("artifacts/*/artifacts/curves.json")).parents[1].name
    assert json.loads(fetch_url(machine, f"{UI}/get-artifact?run_uuid={run_id}&path=curves.json"))[
        "epoch"
    ] == [1, 2]


def test_tracking_server_restart_neither_loses_nor_duplicates_trials(root, machine):
    write_sweep(root, create_toy_sweep(search={"trials": 8}))
    server = start_server(machine)
    wait_for_exit(machine.start_sweep("local", "--workers", 1))
    wait_until_listening(machine, SERVER, server)

    driver = machine.start_sweep(
        "remote", "--workers", 2, MLFLOW_TRACKING_URI=SERVER, TOY_BARRIER=root / "barrier"
    )
    wait_until((root / "barrier.reached").exists, driver)
    send_signal(server, signal.SIGKILL)
    wait_until(lambda: not machine.run_shell("ss -Hltn sport = :5001"))
    assert 0 < len(read_tag_values(root / "server.db", "weakgraph.key")) < 16
    (root / "barrier").touch()
    start_server(machine)
    wait_for_exit(driver)

    assert sorted(read_tag_values(root / "server.db", "weakgraph.key")) == read_stored_keys(root / "local")
    assert not (root / "remote" / "mlflow.db").exists()
    assert_same_scores(root / "remote", root / "local")
    assert "Trained 0 trials" in wait_for_exit(machine.start_sweep("remote"))
