"""Small datasets for the data tests, and writers for the formats that users have."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.loading import load_dataset

NODES = """\
id,label,split,mass,count,kind
007,kinase,train,1.5,1200,acid
NA,protease,train,-0.25,3,base
café,kinase|protease,validation,1234.75,45000,acid
n4,,,0.125,7,"salt wet"
n5,Größe,test,2.0,12,base
"""
EDGES = "source,target\n007,NA\nNA,café\ncafé,n4\nn5,007\n"
NODE_TASK = {"nodes": NODES, "edges": EDGES}
GRAPH_TASK = {
    "nodes": "graph,id,charge,atom\na,1,0.5,C\nb,1,0.75,C\na,2,-1.25,N\nb,2,15.5,O\nc,1,0.0,C\n",
    "edges": "graph,source,target\na,1,2\nb,2,1\n",
    "graphs": "graph,label\nb,safe\na,toxic\nc,\n",
}


def create_source(value):
    return resolve_dataset(value, Path())


def load_test_dataset(value, protocol="strict", features=None):
    return load_dataset(create_source(value), protocol, features)


def write_files(directory, files, suffix=".csv"):
    directory.mkdir(exist_ok=True, parents=True)
    for name, text in files.items():
        (directory / f"{name}{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return directory


def to_source_order(dataset, tensor):
    return tensor[dataset.origin.argsort()].tolist()


def create_labeled_dataset(class_sizes, level="graph", **fields):
    """Return one-node items with `class_sizes`, sorted by class in source order and then shuffled."""
    source_labels = torch.repeat_interleave(torch.tensor(class_sizes))
    origin = torch.from_numpy(np.random.RandomState(1).permutation(len(source_labels)))
    return Dataset(
        name="toy",
        level=level,
        x=torch.zeros(len(origin), 1),
        edge_index=torch.zeros(2, 0, dtype=torch.long),
        ptr=torch.arange(len(origin) + 1) if level == "graph" else torch.tensor([0, len(origin)]),
        labels=source_labels[origin],
        class_names=tuple("abcdefghijklmnopqrstuvwxyz"[: len(class_sizes)]),
        origin=origin,
        fingerprint=str(class_sizes),
        **fields,
    )


def write_pyg_as_csv(directory, graphs):
    """Export a PyG dataset as a user would, with each undirected edge listed once."""
    directory.mkdir()
    nodes, edges = [], []
    for index, graph in enumerate(graphs):
        keys = {"graph": f"g{index}"} if len(graphs) > 1 else {}
        label = {} if keys else {"label": graph.y.numpy()}
        ids = pd.DataFrame({"id": np.arange(graph.num_nodes), **keys, **label})
        nodes.append(pd.concat([ids, pd.DataFrame(graph.x.int().numpy()).add_prefix("f")], axis=1))
        source, target = graph.edge_index[:, graph.edge_index[0] < graph.edge_index[1]].numpy()
        edges.append(pd.DataFrame({"source": source, "target": target, **keys}))
    pd.concat(nodes).to_csv(directory / "nodes.csv", index=False)
    pd.concat(edges).to_csv(directory / "edges.csv", index=False)
    if len(graphs) > 1:
        labels = {"graph": [f"g{n}" for n in range(len(graphs))], "label": [int(g.y) for g in graphs]}
        pd.DataFrame(labels).to_csv(directory / "graphs.csv", index=False)
    return directory
