"""Minimal TU files, .npz files and PyG graphs."""

from pathlib import Path

import torch
from torch_geometric.data import Data

from tests.support.datasets import write_files


class PicklePayload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


TU_FILES = {
    "A": "1, 2\r\n2, 1\r\n\r\n3,4",
    "graph_indicator": "\ufeff1\n1\n2\n2\n3",
    "graph_labels": "7\n-1\n7",
    "graph_attributes": "0.5\n0.25\n2",
    "node_labels": "3\n5\n3\n3\n4",
    "node_attributes": "1, 10\n0, 20\n0, 30\n1, 40\n1, 50",
}
SINGLE_EDGE = torch.tensor([[0], [1]])


def write_tu(directory, name="Mine", **overrides):
    return write_files(
        directory, {f"{name}_{part}": text for part, text in (TU_FILES | overrides).items() if text}, ".txt"
    )


def create_pairs(**attributes):
    return [
        Data(
            torch.full((2, 1), index + 2.0),
            SINGLE_EDGE,
            **{name: values[index] for name, values in attributes.items()},
        )
        for index in range(3)
    ]
