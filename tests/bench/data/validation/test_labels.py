"""Checks on label columns, in every format."""

import re

import numpy as np
import pytest

from tests.support.data.tables import (
    CLASSES,
    FEATURES,
    INDICES,
    NODE_TABLE,
    NUM_NODES,
    create_pyg_data,
    write_arrays_as_npz,
    write_tables,
)
from tests.support.datasets import load_test_dataset, to_source_order
from weakgraph.bench.utils.errors import InputError


def write_arrays_as_tu(directory, x, y):
    parts = {"A": [[1, 1]], "graph_indicator": INDICES + 1, "graph_labels": y, "node_attributes": x}
    for name, values in parts.items():
        np.savetxt(directory / f"T_{name}.txt", values, "%g", ",")
    return directory


@pytest.mark.parametrize("create_data", [write_arrays_as_npz, write_arrays_as_tu, create_pyg_data])
def test_validate_graphs_runs_for_every_format(tmp_path, create_data):
    data = create_data(tmp_path, np.column_stack([FEATURES, CLASSES]), CLASSES)
    with pytest.raises(InputError, match="column 'x2' is a recoding"):
        load_test_dataset(data)
    dataset = load_test_dataset({"data": data, "ignore_columns": "x2"}, "srp-paper")
    np.testing.assert_allclose(to_source_order(dataset, dataset.x), FEATURES, 1e-6)
    with pytest.raises(InputError, match="is continuous"):
        load_test_dataset(create_data(tmp_path, FEATURES, INDICES**2 // 9))
    with pytest.raises(InputError, match="is a caption or an identifier") as error:
        load_test_dataset(data := create_data(tmp_path, FEATURES, INDICES))
    label_column = re.search(r"categorical_columns: \[(\w+)\]", str(error.value))[1]
    assert load_test_dataset({"data": data, "categorical_columns": label_column}).num_classes == NUM_NODES


@pytest.mark.parametrize("marker", ["-1", "-100", "-1.0", "NA", "unknown"])
def test_unlabeled_values_resolves_ambiguous_label(tmp_path, marker):
    directory = write_tables(
        tmp_path, NODE_TABLE.assign(label=np.where(INDICES % 2, marker, CLASSES.astype(str)))
    )
    with pytest.raises(InputError, match=f"nodes.csv: .*'{marker}', which is ambiguous.*unlabeled_values"):
        load_test_dataset(directory)
    dataset = load_test_dataset({"data": directory, "unlabeled_values": [marker.removesuffix(".0")]})
    assert to_source_order(dataset, dataset.labels) == np.where(INDICES % 2, -1, CLASSES).tolist()
    assert load_test_dataset({"data": directory, "unlabeled_values": []}).num_classes == 4


def test_unlabeled_values_applies_to_npz(tmp_path):
    path = write_arrays_as_npz(tmp_path, FEATURES, CLASSES - 1)
    assert load_test_dataset({"data": path, "unlabeled_values": []}).class_names == ("-1", "0", "1")
    assert load_test_dataset({"data": path, "unlabeled_values": [0]}).class_names == ("-1", "1")


def test_unlabeled_values_applies_to_tu(tmp_path):
    labels = np.where(INDICES % 2, -1, CLASSES)
    with pytest.raises(InputError, match=r"T_graph_labels\.txt: .*ambiguous"):
        load_test_dataset(write_arrays_as_tu(tmp_path, FEATURES, labels))
    dataset = load_test_dataset({"data": tmp_path, "unlabeled_values": -1})
    assert (to_source_order(dataset, dataset.labels), dataset.num_classes) == (labels.tolist(), 3)
