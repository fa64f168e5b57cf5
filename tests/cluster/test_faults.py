import random
import signal
import time

import pandas as pd
import pytest

from tests.cluster.namespaces import send_signal
from tests.support.sweeps import (
    assert_same_scores,
    create_toy_sweep,
    read_stored_keys,
    wait_for_exit,
    wait_until,
    write_sweep,
)

pytestmark = pytest.mark.cluster

NUM_KILLS = 20


def test_driver_kills_neither_lose_nor_duplicate_trials(root, machine):
    write_sweep(root, create_toy_sweep(seeds=4, search={"trials": 20}, params={"seconds": 0.03}))
    start_time, reference_run = time.monotonic(), machine.start_sweep("reference", "--workers", 2)
    wait_until(lambda: read_stored_keys(root / "reference"), reference_run)
    startup_seconds = time.monotonic() - start_time
    wait_for_exit(reference_run)

    rng, out = random.Random(0), root / "killed"
    for kill_index in range(NUM_KILLS):
        previous_keys = read_stored_keys(out)
        # The barrier, never released, keeps a driver from finishing before its kill.
        driver = machine.start_sweep(out, "--workers", 2, TOY_BARRIER=root / "barrier")
        if kill_index % 2:
            wait_until(lambda previous_keys=previous_keys: read_stored_keys(out) != previous_keys, driver)
        time.sleep(rng.uniform(0, 0.1 if kill_index % 2 else 0.5 * startup_seconds))
        send_signal(driver, signal.SIGKILL)
        driver.wait()
        assert set(previous_keys) <= set(read_stored_keys(out))
    stored_count = len(read_stored_keys(out))
    assert stored_count >= NUM_KILLS // 2
    assert f"Trained {80 - stored_count} trials" in wait_for_exit(machine.start_sweep(out, "--workers", 2))
    assert read_stored_keys(out) == read_stored_keys(root / "reference")
    assert_same_scores(out, root / "reference")


def test_sweep_handles_worker_crashes_hangs_and_a_full_disk(root, machine):
    faults = [
        {"name": "toy", "label": fault, "params": {"fault": fault}} for fault in ("crash", "block-signals")
    ]
    write_sweep(root, create_toy_sweep(methods=faults, seeds=1))
    fault_run = machine.start_sweep("faults", "--workers", 2, "--time-limit", 2)
    wait_until((root / "faults" / "manifest.json").exists, fault_run)

    # Meanwhile a second sweep shares the machine, and its disk fills.
    write_sweep(root, create_toy_sweep(seeds=6))
    machine.run_shell("mkdir disk; mount -t tmpfs -o size=20m small disk")
    driver = machine.start_sweep("disk", "--workers", 1, TOY_BARRIER=root / "barrier")
    wait_until((root / "barrier.reached").exists, driver)
    machine.run_shell("cat /dev/zero > disk/filler || true")
    (root / "barrier").touch()
    output = wait_for_exit(driver, status=1)
    assert "No space left" in output and "Traceback" not in output
    machine.run_shell("rm disk/filler")
    assert "Trained 3 trials" in wait_for_exit(machine.start_sweep("disk", "--workers", 1))

    wait_for_exit(fault_run, status=1)
    errors = pd.read_csv(root / "faults" / "runs.csv", index_col="entry")["error"]
    assert "worker exited 3 times" in errors["crash"] and "time limit of 2 s" in errors["block-signals"]
