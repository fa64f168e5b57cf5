"""Detection of features that encode the label."""

import re

import numpy as np
import pytest
import torch
from sklearn.datasets import load_iris, load_wine
from torch_geometric.data import Data

from tests.support.data.tables import (
    CLASSES,
    EDGE_INDEX,
    EDGE_TABLE,
    FEATURES,
    INDICES,
    NODE_TABLE,
    NUM_NODES,
    SPECIES,
    write_graph_task,
    write_tables,
)
from tests.support.datasets import load_test_dataset
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"code": np.array([7, -2, 3.5])[CLASSES]}, "is a recoding"),
        ({"code": np.where(INDICES % 5, CLASSES, np.nan)}, "is a recoding"),
        ({"is_elm": 1 * (CLASSES == 1), "is_oak": 1 * (CLASSES == 2)}, "are a recoding"),
        ({"code": [str(row) for row in np.eye(3)[CLASSES]]}, "is a recoding"),
        ({"genus": np.char.upper(SPECIES)}, "determines the label"),
        ({"variety": [f"v{index // 10}" for index in INDICES]}, "determines the label"),
        ({"index": INDICES}, "numbers the rows"),
        ({"index": 1000 + INDICES**2}, "numbers the rows"),
        ({"index": INDICES // 20 * 20 + INDICES * 7 % 20}, "numbers the rows"),
    ],
)
def test_leak_check_rejects_unlisted_column(tmp_path, clean_fingerprint, columns, cause):
    directory, names = write_tables(tmp_path / "leak", NODE_TABLE.assign(**columns)), list(columns)
    key = re.escape(f"`ignore_columns: [{', '.join(names)}]`")
    with pytest.raises(InputError, match=f"nodes.csv: columns? '{names[0]}'.* {cause}.*{key}"):
        load_test_dataset(directory)
    assert load_test_dataset({"data": directory, "ignore_columns": names}).fingerprint == clean_fingerprint
    assert load_test_dataset({"data": directory, "feature_columns": ["f0", "f1", *names]}).x.shape[1] > 2


def test_leak_check_quotes_column_names_for_yaml(tmp_path):
    directory = write_tables(tmp_path / "leak", NODE_TABLE.assign(**{"#a, b": CLASSES}))
    with pytest.raises(InputError, match=re.escape("`ignore_columns: ['#a, b']`")):
        load_test_dataset(directory)


@pytest.mark.parametrize("values", [CLASSES.repeat(2), INDICES.repeat(2), np.arange(2 * NUM_NODES)])
def test_leak_check_rejects_node_column_of_graph_task(tmp_path, values):
    with pytest.raises(InputError, match=r"nodes\.csv: column 'extra'"):
        load_test_dataset(write_graph_task(tmp_path, extra=values))


@pytest.mark.parametrize(
    "columns",
    [
        {"separating": CLASSES * 10 + FEATURES[:, 0]},
        {"separating_integers": CLASSES * 1000 + INDICES * 7 % 20 * 10},
        {"one_class_indicator": 1 * (CLASSES == 0)},
        {"nearly_the_label": np.where(INDICES % 20, CLASSES, (CLASSES + 1) % 3)},
        {"nearly_the_label": np.where(INDICES % 20, SPECIES, "oak")},
        {"shuffled_index": INDICES * 23 % NUM_NODES},
        {"mostly_missing": np.where(INDICES % 20, np.nan, CLASSES)},
    ],
)
def test_leak_check_accepts_predictive_feature(tmp_path, columns):
    assert load_test_dataset(write_tables(tmp_path, NODE_TABLE.assign(**columns))).x.shape[1] > 2


@pytest.mark.parametrize(("load_table", "rows"), [(load_iris, 100), (load_iris, 150), (load_wine, 178)])
def test_leak_check_accepts_real_tables_sorted_by_class(load_table, rows):
    x, y = (torch.tensor(array[:rows]) for array in load_table(return_X_y=True))
    assert load_test_dataset(Data(x, EDGE_INDEX, y=y)).x.shape == x.shape


@pytest.mark.parametrize("truth", [SPECIES, CLASSES])
def test_leak_check_rejects_true_class_with_candidates(tmp_path, truth):
    distractors = np.array(["ash", "elm", "oak"])[(CLASSES + 1 + INDICES % 2) % 3]
    nodes = NODE_TABLE.assign(label=SPECIES + "|" + distractors)
    with pytest.raises(InputError, match="column 'truth' holds the true class"):
        load_test_dataset(write_tables(tmp_path, nodes.assign(truth=truth)))
    assert load_test_dataset(write_tables(tmp_path, nodes.assign(noisy=np.roll(truth, 2)))).x.shape[1] > 2


def test_leak_check_accepts_possible_coincidence(tmp_path):
    nodes = NODE_TABLE.assign(code=CLASSES)[::10]
    assert load_test_dataset(write_tables(tmp_path, nodes, edges=EDGE_TABLE[:0])).x.shape[1] == 3
