import pytest
import torch

from tests.support.datasets import load_test_dataset
from weakgraph.bench.data.items import build_items
from weakgraph.methods.graph.colors import count_colors, find_binary_columns


@pytest.mark.parametrize(
    ("name", "expected"),
    [("MUTAG", [7, 33, 174, 572, 1197, 1766]), ("ENZYMES", [3, 231, 10416, 15208, 16029, 16450])],
)
def test_count_colors_finds_the_distinct_colors_of_each_round(name, expected, mirror):
    torch.set_default_dtype(torch.float32)
    graphs = build_items(load_test_dataset(name), None, "cpu")
    assert count_colors(graphs, find_binary_columns(graphs), 5)["color_round"].bincount().tolist() == expected
