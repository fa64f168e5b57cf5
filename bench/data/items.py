"""Conversion of a dataset to the label-free item collection that methods receive."""

from collections.abc import Collection

import torch

from weakgraph.bench.data.dataset import Dataset
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.subgraphs import SubgraphItems


def build_items(
    dataset: Dataset,
    subgraph_limit: int | None,
    device: torch.device | str = "cpu",
    edge_inputs: Collection[str] = (),
) -> Items:
    """Return the dataset's graphs or, for a node task, each node's 2-hop subgraph, without labels.

    Args:
        dataset: The loaded dataset.
        subgraph_limit: The maximum number of nodes in a subgraph, or None for no limit.
        device: The device to copy the tensors to.
        edge_inputs: Which of "edge_attr" and "edge_weight" to include, if the dataset has them.
    """
    x, edge_index = dataset.x.to(device), dataset.edge_index.to(device)
    edge_data = {name: getattr(dataset, name).to(device) for name in dataset.resolve_edge_inputs(edge_inputs)}
    if dataset.level == "node":
        return SubgraphItems.from_edge_index(x, edge_index, subgraph_limit, **edge_data)
    return GraphItems.from_edge_index(x, edge_index, dataset.ptr.to(device), **edge_data)
