"""A user's .mat files in the layout of the partial-label sets."""

import numpy as np
import pytest
import torch
from scipy.io import savemat
from scipy.sparse import csc_array

from tests.support.data.tables import CLASSES, EDGE_TABLE, FEATURES, INDICES, NODE_TABLE, write_tables
from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.utils.errors import InputError

TARGET = np.eye(3)[CLASSES].T
CANDIDATES = np.maximum(TARGET, np.eye(3)[INDICES % 3].T)


def write_mat(directory, **overrides):
    variables = {"data": FEATURES, "partial_target": csc_array(CANDIDATES), "target": TARGET} | overrides
    savemat(directory / "mine.mat", {name: value for name, value in variables.items() if value is not None})
    return directory / "mine.mat"


@pytest.mark.parametrize("candidates", [csc_array(CANDIDATES), CANDIDATES.T, 2 * CANDIDATES - 1])
def test_read_mat_matches_csv(tmp_path, candidates):
    labels = ["|".join(map(str, np.flatnonzero(column))) for column in CANDIDATES.T]
    directory = write_tables(tmp_path / "csv", NODE_TABLE.assign(label=labels), edges=EDGE_TABLE[:0])
    dataset = load_test_dataset(write_mat(tmp_path, partial_target=candidates, target=None))
    assert dataset.fingerprint == load_test_dataset(directory).fingerprint
    assert not dataset.has_ground_truth


@pytest.mark.parametrize("candidates", [CANDIDATES, np.roll(TARGET, 1, 1)])
def test_read_mat_separates_true_classes_from_candidates(tmp_path, candidates):
    dataset = load_test_dataset(write_mat(tmp_path, partial_target=candidates, author="me"))
    assert to_source_order(dataset, dataset.labels) == CLASSES.tolist()
    assert to_source_order(dataset, dataset.candidates) == candidates.T.tolist()
    assert "variables not used: author" in dataset.notes


def test_read_mat_needs_no_labels_for_prediction(tmp_path):
    source = create_source(write_mat(tmp_path))
    expected, preprocessor = load_test_dataset(source.path), load_preprocessor(source, "strict")
    write_mat(tmp_path, partial_target=None, target=None)
    assert torch.equal(load_with_preprocessor(source, preprocessor)[0].x, expected.x)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"partial_target": None}, "no variable 'partial_target'. It has: data, target"),
        ({"data": FEATURES[1:]}, "data has 59 rows"),
        ({"data": {"field": 1}}, "not a struct array"),
        ({"data": FEATURES * 1j}, "complex values"),
        ({"data": csc_array((10**8, 1))}, "the limit"),
        ({"target": CLASSES}, "only 0 and 1"),
        ({"target": TARGET[:2]}, "target has 2 classes"),
        ({"target": CANDIDATES}, "several classes for item 1,"),
    ],
)
def test_read_mat_rejects_invalid_variable(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_mat(tmp_path, **overrides))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "Could not read"), (b"text" * 99, "Could not read"), (b"MATLAB".ljust(124) + b"\0\2IM", "-v7")],
)
def test_read_mat_rejects_other_format(tmp_path, content, message):
    (tmp_path / "mine.mat").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_test_dataset(tmp_path / "mine.mat")
