"""A user's .npz files."""

import numpy as np
import pytest

from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_item_ids
from weakgraph.bench.utils.errors import InputError

NPZ_ARRAYS = {
    "adj_data": [1, 2], "adj_indices": [1, 2], "adj_indptr": [0, 1, 2, 2], "adj_shape": [3, 3],
    "attr_data": [4.0], "attr_indices": [1], "attr_indptr": [0, 0, 1, 1], "attr_shape": [3, 2],
    "labels": [2, -1, 0], "class_names": ["a", "b", "c"], "node_names": ["007", "y", "z"],
}  # fmt: skip


def write_npz(directory, **overrides):
    np.savez(
        directory / "mine.npz",
        **{name: value for name, value in (NPZ_ARRAYS | overrides).items() if value is not None},
    )
    return directory / "mine.npz"


def test_read_npz(tmp_path):
    dataset = load_test_dataset(path := write_npz(tmp_path), "srp-paper")
    assert (dataset.class_names, load_item_ids(create_source(path))) == (("a", "c"), ["007", "y", "z"])
    assert to_source_order(dataset, dataset.x) == [[0, 0], [0, 4], [0, 0]]
    assert to_source_order(dataset, dataset.labels) == [1, -1, 0]
    assert sorted(dataset.origin[dataset.edge_index].T.tolist()) == [[0, 1], [1, 2]]
    assert dataset.notes == ()
    pickled = load_test_dataset(write_npz(tmp_path, class_names=np.array(["a", "b", "c"], dtype=object)))
    assert pickled.class_names == ("0", "2")


def test_read_npz_treats_minus_one_and_one_as_classes(tmp_path):
    dataset = load_test_dataset(write_npz(tmp_path, labels=[1, -1, 1], class_names=None))
    assert (dataset.class_names, to_source_order(dataset, dataset.labels)) == (("-1", "1"), [1, 0, 1])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"labels": None}, "no array 'labels'"),
        ({"labels": [0, 1]}, "do not agree"),
        ({"labels": [0.5, 1, 2]}, "must be integer classes, not 0.5"),
        ({"labels": np.array([0, 1, 2], dtype=object)}, "allow_pickle=False"),
        ({"adj_indices": [1, 9]}, "indices must be < 3"),
        ({"attr_shape": [3, 10**12]}, "the limit"),
    ],
)
def test_read_npz_rejects_invalid_file(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_npz(tmp_path, **overrides))
