"""A user's .npz files in the layout of heterophilous-graphs."""

import numpy as np
import pytest
import torch

from tests.support.data.tables import CLASSES, EDGE_TABLE, FEATURES, MASKS, NODE_TABLE, write_tables
from tests.support.datasets import create_source, load_test_dataset
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.utils.errors import InputError

SPLITS = {name: np.stack([np.roll(mask, shift) for shift in range(10)]) for name, mask in MASKS.items()}
ARRAYS = {"node_features": FEATURES, "node_labels": CLASSES, "edges": EDGE_TABLE.to_numpy()} | {
    f"{name}_masks": masks for name, masks in SPLITS.items()
}


def write_npz(directory, **overrides):
    arrays = {name: value for name, value in (ARRAYS | overrides).items() if value is not None}
    np.savez(directory / "mine.npz", **arrays)
    return directory / "mine.npz"


def test_read_heterophilous_arrays_matches_csv(tmp_path):
    columns = {f"{name}_mask_{index}": SPLITS[name][index] for name in SPLITS for index in range(10)}
    expected = load_test_dataset(write_tables(tmp_path / "csv", NODE_TABLE.assign(**columns)))
    dataset = load_test_dataset(write_npz(tmp_path, years=CLASSES))
    assert (dataset.fingerprint, dataset.split.shape) == (expected.fingerprint, (60, 10))
    assert dataset.notes == ("arrays not used: years",)


def test_read_heterophilous_arrays_needs_no_labels_for_prediction(tmp_path):
    source = create_source(write_npz(tmp_path))
    expected, preprocessor = load_test_dataset(source.path), load_preprocessor(source, "strict")
    write_npz(tmp_path, node_labels=None)
    assert torch.equal(load_with_preprocessor(source, preprocessor)[0].x, expected.x)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"node_labels": None}, "no array 'node_labels'"),
        ({"node_labels": CLASSES[1:]}, r"node_labels has shape \(59,\)"),
        ({"node_labels": CLASSES.astype(object)}, "allow_pickle=False"),
        ({"node_features": CLASSES}, r"node_features has shape \(60,\)"),
        ({"edges": ARRAYS["edges"].T}, r"edges has shape \(2, 60\)"),
        ({"edges": [[0, 60]]}, "60, which is not a node index"),
        ({"edges": [[0, 1.5]]}, "1.5, which is not a node index"),
        ({"val_masks": SPLITS["val"].T}, r"val_masks has shape \(60, 10\)"),
        ({"val_masks": 2 * SPLITS["val"]}, "only booleans"),
        ({"val_masks": SPLITS["train"]}, "overlap"),
    ],
)
def test_read_heterophilous_arrays_rejects_invalid_array(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_npz(tmp_path, **overrides))
