"""A three-class table of 60 nodes, and writers for it in each format."""

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

from tests.support.datasets import GRAPH_TASK, NODE_TASK, NODES, write_files

NUM_NODES = 60
INDICES = np.arange(NUM_NODES)
CLASSES = INDICES // 20
FEATURES = np.random.default_rng(0).normal(CLASSES[:, None], 1, (NUM_NODES, 2)).round(2)
SPECIES = np.array(["ash", "elm", "oak"])[CLASSES]
NODE_TABLE = pd.DataFrame({"id": INDICES, "label": SPECIES, "f0": FEATURES[:, 0], "f1": FEATURES[:, 1]})
EDGE_TABLE = pd.DataFrame({"source": INDICES, "target": np.roll(INDICES, 1)})
EDGE_INDEX = torch.tensor(EDGE_TABLE.to_numpy().T)
MASKS = {"train": INDICES % 4 < 2, "val": INDICES % 4 == 2, "test": INDICES % 4 == 3}
TITLES = [f"Tree {index}" for index in INDICES]


def write_tables(directory, nodes=NODE_TABLE, **tables):
    tables = {"nodes": nodes, "edges": EDGE_TABLE} | tables
    return write_files(directory, {name: table.to_csv(index=False) for name, table in tables.items()})


def write_graph_task(directory, **columns):
    """Graphs of two nodes each."""
    nodes = pd.DataFrame({"id": np.arange(2 * NUM_NODES), "graph": INDICES.repeat(2), "f0": FEATURES.ravel()})
    graphs = pd.DataFrame({"graph": INDICES, "label": SPECIES})
    return write_tables(directory, nodes.assign(**columns), edges=EDGE_TABLE[:0], graphs=graphs)


def write_arrays_as_npz(directory, x, y):
    adjacency = {"data": [1], "indices": [1], "indptr": [0] + [1] * NUM_NODES, "shape": [NUM_NODES] * 2}
    np.savez(directory / "g.npz", attr_matrix=x, labels=y, **{f"adj_{k}": v for k, v in adjacency.items()})
    return directory / "g.npz"


def create_pyg_data(directory, x, y):
    return Data(torch.tensor(x), EDGE_INDEX, y=torch.tensor(y))


def edit_nodes(old, new):
    assert old in NODES
    return NODE_TASK | {"nodes": NODES.replace(old, new, 1)}


def edit_graph_task(name, old, new):
    return GRAPH_TASK | {name: GRAPH_TASK[name].replace(old, new)}
