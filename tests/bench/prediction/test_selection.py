from types import SimpleNamespace

import pandas as pd
import pytest

from weakgraph.bench.prediction.selection import ModelSelector, select_best_run
from weakgraph.bench.utils.errors import InputError

SETTING = {"selection": "covering-rate", "dataset": "Cora", "shots": 5, "noise": 0.0, "params": "{}"}


def create_cells(entry, scores, **overrides):
    return [
        SETTING
        | {"entry": entry, "seed": seed, "status": "ok" if score else "failed", "validation": score}
        | {"accuracy": score and 1 - score}
        | overrides
        for seed, score in enumerate(scores)
    ]


def select_entry_and_seed(runs, unfinished=(), **selector_fields):
    unfinished_table = pd.DataFrame(list(unfinished), columns=[*SETTING, "entry", "seed"])
    table = pd.DataFrame(runs)
    tables = SimpleNamespace(
        runs=table, unfinished=unfinished_table, leaderboard=table.assign(constant_score=None)
    )
    run, _ = select_best_run(tables, ModelSelector(**selector_fields))
    return run["entry"], run["seed"]


def test_select_best_run_takes_best_mean_then_best_seed():
    runs = create_cells("high-variance", [0.9, 0.1]) + create_cells("high-mean", [0.6, 0.7])
    assert select_entry_and_seed(runs) == ("high-mean", 1)


def test_select_best_run_skips_incomplete_entries():
    runs = (
        create_cells("failed", [0.9, None])
        + create_cells("pending", [0.9])
        + create_cells("complete", [0.5, 0.5])
    )
    assert select_entry_and_seed(runs, create_cells("pending", [None])) == ("complete", 0)
    with pytest.raises(InputError, match="failed or unfinished"):
        select_entry_and_seed(runs, entry="failed")


def test_select_best_run_requires_unique_setting():
    runs = create_cells("a", [0.9]) + create_cells("b", [0.1], noise=0.3)
    with pytest.raises(InputError, match=r"--noise: 0.0, 0.3"):
        select_entry_and_seed(runs)
    assert select_entry_and_seed(runs, noise=0.3, dataset="cora", shots="5") == ("b", 0)
    assert select_entry_and_seed(runs, noise=0) == ("a", 0)


def test_select_best_run_requires_validation_set():
    with pytest.raises(InputError, match="no validation set"):
        select_entry_and_seed(create_cells("a", [0.5], selection="test-accuracy"))
