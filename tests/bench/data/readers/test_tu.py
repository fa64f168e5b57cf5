"""A user's TU files."""

import pytest

from tests.support.data.raw_files import write_tu
from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_item_ids
from weakgraph.bench.utils.errors import InputError


def test_read_tu_directory(tmp_path):
    dataset = load_test_dataset(write_tu(tmp_path), "prism-paper")
    assert dataset.class_names == ("-1", "7")
    assert to_source_order(dataset, dataset.labels) == [1, 0, 1]
    assert to_source_order(dataset, dataset.x[dataset.ptr[1:] - 1]) == [
        [0, 20, 0, 0, 1],
        [1, 40, 1, 0, 0],
        [1, 50, 0, 1, 0],
    ]
    assert [30, 40] in dataset.x[dataset.edge_index, 1].T.tolist()


def test_read_tu_directory_drops_and_reports_empty_graphs(tmp_path):
    path = write_tu(tmp_path, graph_indicator="2\n2\n4\n4\n5", graph_labels="9\n7\n9\n-1\n7\n9")
    dataset = load_test_dataset(path)
    assert (dataset.class_names, to_source_order(dataset, dataset.labels)) == (("-1", "7"), [1, 0, 1])
    assert load_item_ids(create_source(path)) == ["2", "4", "5"]
    assert "graphs with no nodes, dropped: 3 (ids 1, 3, 6)" in dataset.notes


def test_read_tu_directory_drops_leaking_attribute(tmp_path):
    dataset = load_test_dataset(
        write_tu(tmp_path, "COLORS-3", node_labels="", graph_labels="", graph_attributes="1\n1\n0"),
        "srp-paper",
    )
    assert sorted(dataset.x.tolist()) == [[10], [20], [30], [40], [50]]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"A": "1, 3"}, "Mine_A.txt, edge 1: its endpoints are in different graphs"),
        ({"A": "1, 2\n0, 1"}, "edge 2: nodes are numbered from 1 to 5"),
        ({"A": "1, x"}, "Mine_A.txt: could not convert string ' x'"),
        ({"A": "1, 2, 3"}, "3 numbers on a line"),
        ({"graph_indicator": "1\n2\n1\n2\n3"}, "in order"),
        ({"graph_indicator": ""}, "no _graph_indicator.txt"),
        ({"graph_labels": "1\n2"}, "has 2 lines, and needs 3"),
        ({"graph_labels": "1\n2\n1\n2\n1"}, "has 5 lines, and needs 3"),
        ({"graph_labels": ""}, "numeric targets"),
        ({"node_labels": "1\n1\n1\n1\n99999999999"}, "categories; the limit"),
        ({"node_attributes": "1\n1\n1\ninf\n1"}, "infinite"),
        ({"A": ""}, "No data found"),
    ],
)
def test_read_tu_directory_rejects_invalid_files(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_tu(tmp_path, **overrides))
