"""Mask columns."""

import pytest

from tests.support.data.tables import INDICES, MASKS, NODE_TABLE, write_tables
from tests.support.datasets import load_test_dataset, to_source_order


@pytest.mark.parametrize("header", ["{}_mask", "is_{}", "{}"])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_read_split_from_mask_columns(tmp_path, header, dtype):
    masks = {header.format(name): mask.astype(dtype) for name, mask in MASKS.items()}
    dataset = load_test_dataset(write_tables(tmp_path, NODE_TABLE.assign(**masks)))
    assert (to_source_order(dataset, dataset.split), dataset.x.shape[1]) == ([0, 0, 1, 2] * 15, 2)


def test_read_split_accepts_numbered_masks(tmp_path):
    dataset = load_test_dataset(
        write_tables(tmp_path, NODE_TABLE.assign(train_mask_0=INDICES % 2, train_mask_1=1 - INDICES % 2))
    )
    assert to_source_order(dataset, dataset.split == 0) == [[False, True], [True, False]] * 30
    assert [column.bincount().tolist() for column in dataset.split_columns] == [[30, 10, 20]] * 2


def test_find_mask_columns_excludes_similar_names(tmp_path):
    dataset = load_test_dataset(
        write_tables(tmp_path, NODE_TABLE.assign(is_valid=INDICES % 2, test=INDICES % 7))
    )
    assert (dataset.split, dataset.x.shape[1]) == (None, 4)
