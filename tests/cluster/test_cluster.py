import os
import secrets
import sys
from pathlib import Path

import pytest

from tests.cluster.namespaces import NO_TELEMETRY
from tests.support.sweeps import (
    TOY_PLUGIN,
    assert_same_scores,
    create_mixed_sweep,
    read_stored_keys,
    read_tag_values,
    wait_for_exit,
    wait_until,
    write_sweep,
)

pytestmark = pytest.mark.cluster

HEAD, FIRST_NODE, SECOND_NODE = "10.9.0.1", "10.9.0.2", "10.9.0.3"
ADDRESS = f"{HEAD}:6379"
CHECKOUT = Path(__file__).parents[2]
# Ray finds its own address from the route to a public one, which does not exist here.
RAY_START = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: "{address}"
main()
"""


def start_ray(machine, address, *arguments, **variables):
    # Without this file a head queries cloud metadata addresses.
    machine.run_shell("mkdir -p $HOME; echo '{}' > $HOME/ray_bootstrap_config.yaml")
    command = [sys.executable, "-u", "-c", RAY_START.format(address=address), "start", "--block"]
    common = [f"--node-ip-address={address}", "--object-store-memory=200000000", "--num-gpus=0"]
    node = machine.start(*command, *common, *arguments, **variables)
    output_lines = []
    for line in node.stdout:
        if "Ray runtime started" in line:
            return
        output_lines.append(line)
    pytest.fail("".join(output_lines))


def test_cluster_matches_local_scores_as_nodes_join_and_leave(root, create_machine):
    write_sweep(root, create_mixed_sweep(num_trials=8))
    head, first, second = create_machine(), create_machine(), create_machine()
    wait_for_exit(head.start_sweep("local", WEAKGRAPH_CACHE=root / "local-cache"))

    head.create_switch(HEAD)
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
    for machine in (head, first, second):
        machine.variables |= (
            NO_TELEMETRY | token | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0, "RAY_worker_niceness": 0}
        )
    for machine, address in ((first, FIRST_NODE), (second, SECOND_NODE)):
        machine.connect_to_switch(head, address)
        packages = [CHECKOUT / package for package in ("bench", "methods", "search_spaces")]
        machine.hide_directories(*packages, TOY_PLUGIN.parent, os.environ["WEAKGRAPH_CACHE"], root)
        assert (
            not machine.resolve_path(TOY_PLUGIN).exists()
            and not machine.resolve_path(CHECKOUT / "bench/training/trial.py").exists()
        )
    start_ray(head, HEAD, "--head", "--num-cpus=0", "--include-dashboard=false")
    barrier, database = root / "barrier", root / "cluster" / "mlflow.db"
    start_ray(first, FIRST_NODE, f"--address={ADDRESS}", "--num-cpus=1", TOY_BARRIER=barrier)

    # The first node does the pretraining and a few trials, and then blocks in the middle of one.
    driver = head.start_sweep("cluster", RAY_ADDRESS=ADDRESS)
    wait_until(first.resolve_path(f"{barrier}.reached").exists, driver)
    start_ray(second, SECOND_NODE, f"--address={ADDRESS}", "--num-cpus=1")
    wait_until(lambda: any(SECOND_NODE in node for node in read_tag_values(database, "node")), driver)
    first.destroy()
    wait_for_exit(driver)

    assert {node.split()[-1] for node in read_tag_values(database, "node")} == {FIRST_NODE, SECOND_NODE}
    assert read_stored_keys(root / "cluster") == read_stored_keys(root / "local")
    assert_same_scores(root / "cluster", root / "local")

    output = wait_for_exit(
        head.start_sweep("wrong-token", "--address", ADDRESS, RAY_AUTH_TOKEN="wrong"), status=2
    )
    assert "Cannot join Ray" in output and "token" in output
