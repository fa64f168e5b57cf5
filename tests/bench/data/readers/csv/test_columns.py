"""Label, feature and vector columns."""

import numpy as np
import pytest

from tests.support.data.tables import (
    FEATURES,
    NODE_TABLE,
    NUM_NODES,
    SPECIES,
    TITLES,
    write_graph_task,
    write_tables,
)
from tests.support.datasets import load_test_dataset
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["-1", "1"], ("-1", "1")),
        (["-2", "-1", "0", "1"], ("-2", "-1", "0", "1")),
        (["0", "1.0", "1", "+1", "0.0"], ("0", "1")),
        (["0.5", "1.0", "1.5"], ("0.5", "1.0", "1.5")),
    ],
)
def test_read_labels_finds_numeric_classes(tmp_path, values, expected):
    assert (
        load_test_dataset(write_tables(tmp_path, NODE_TABLE.assign(label=np.resize(values, 60)))).class_names
        == expected
    )


def test_read_labels_uses_selected_column(tmp_path, clean_fingerprint):
    directory = write_tables(tmp_path / "gephi", NODE_TABLE.assign(label=TITLES, Species=SPECIES))
    with pytest.raises(InputError, match=r"caption.*`columns: .*other columns are f0, f1, species"):
        load_test_dataset(directory)
    dataset = load_test_dataset({"data": directory, "columns": {"label": "Species"}})
    assert dataset.fingerprint == clean_fingerprint
    assert "nodes.csv: identifier columns not used: label" in dataset.notes


def test_read_features_skips_graph_identifier(tmp_path):
    directory = write_graph_task(tmp_path, title=np.repeat(TITLES, 2))
    assert load_test_dataset(directory).x.shape[1] == 1
    assert load_test_dataset({"data": directory, "feature_columns": ["title"]}).x.shape[1] == NUM_NODES


@pytest.mark.parametrize(
    "template", ["{}, {}", "{},{}", "[{} {}]", "[ {},\n {}]", "{};{}", "{} {}", "({}, {})"]
)
def test_read_vectors_expands_cell(tmp_path, clean_fingerprint, template):
    nodes = NODE_TABLE[["id", "label"]].assign(feat=[template.format(*row) for row in FEATURES])
    assert load_test_dataset(write_tables(tmp_path / "vectors", nodes)).fingerprint == clean_fingerprint


def test_read_vectors_ignores_intervals(tmp_path):
    nodes = NODE_TABLE.assign(age=["(0, 10]", "(10, 20]", "(20, 90]"] * 20)
    assert (
        "text columns read as categories: age (3)" in load_test_dataset(write_tables(tmp_path, nodes)).notes
    )
