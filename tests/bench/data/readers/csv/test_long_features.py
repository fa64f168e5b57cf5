"""Features as rows of a node, a feature and a value."""

import pytest

from tests.support.datasets import create_source, load_test_dataset, to_source_order, write_files
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.utils.errors import InputError

TASK = {"nodes": "id,label\na,x\nb,y\nc,x\n", "edges": "source,target\na,b\n"}
FEATURES = "id,feature,value\nb,10,2.5\na,label,1\nb,9,-1\n"


def test_pivot_features_fills_absent_pairs_with_zero(tmp_path):
    dataset = load_test_dataset(write_files(tmp_path, TASK | {"features": FEATURES}), "srp-paper")
    assert dataset.feature_names == ("feature=9", "feature=10", "feature=label")
    assert to_source_order(dataset, dataset.x) == [[0, 0, 1], [-1, 2.5, 0], [0, 0, 0]]


def test_pivot_features_without_values_gives_indicators(tmp_path):
    directory = write_files(tmp_path, TASK | {"features": "id,word\na,p\na,q\nb,q\n"})
    dataset = load_test_dataset({"data": directory, "columns": {"feature": "word"}}, "srp-paper")
    assert to_source_order(dataset, dataset.x) == [[1, 1], [0, 1], [0, 0]]


def test_pivot_features_keeps_a_saved_model_s_absent_features(tmp_path):
    source = create_source(write_files(tmp_path / "old", TASK | {"features": FEATURES}))
    new = create_source(write_files(tmp_path / "new", TASK | {"features": "id,feature,value\nc,10,4\n"}))
    dataset, _ = load_with_preprocessor(new, load_preprocessor(source, "srp-paper"))
    assert to_source_order(dataset, dataset.x) == [[0, 0, 0], [0, 0, 0], [0, 4, 0]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,9,3", "feature '9' has two different values"),
        ("z,9,3", "line 5: id 'z' is not an id"),
        ("c,Label,3", "line 5: feature 'Label' is a second spelling"),
        ("c,,3", "line 5: an empty feature"),
    ],
)
def test_pivot_features_rejects_invalid_rows(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_files(tmp_path, TASK | {"features": FEATURES + row}))


def test_pivot_features_rejects_an_empty_table(tmp_path):
    with pytest.raises(InputError, match=r"features\.csv has no rows"):
        load_test_dataset(write_files(tmp_path, TASK | {"features": "id,feature,value\n"}))
