"""Any container of PyG graphs as a list of attribute dictionaries, and their edges."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor
from torch.utils.data import IterableDataset
from torch_geometric.data import Batch, Data, HeteroData

from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.ops.csr import counts_to_ptr

type Graph = dict[str, Any]

EDGE_ATTRIBUTES = ("edge_index", "adj_t", "adj")
EXPECTED_TYPES = "A dataset in memory is a PyG Data, or a Dataset or list of them"


def list_graphs(data: Any, edge_names: Collection[str] = ()) -> list[Graph]:
    """Return each graph's attributes, of which `edge_names` have a row per edge. `data` is not modified."""
    if isinstance(data, Data):
        elements = [data]
    elif isinstance(data, HeteroData | Mapping | Tensor) or hasattr(data, "columns"):
        raise InputError(f"{EXPECTED_TYPES}; not {type(data).__name__}.")
    elif hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, IterableDataset):
        # Iterating over a map-style dataset ignores its length.
        elements = [data[index] for index in range(len(data))]
    elif isinstance(data, Iterable):
        elements = list(data)
    else:
        raise InputError(f"{EXPECTED_TYPES}; not {type(data).__name__}.")
    if not elements:
        raise InputError(f"{EXPECTED_TYPES}; this {type(data).__name__} is empty.")
    graphs: list[Graph] = []
    for index, element in enumerate(elements):
        if not isinstance(element, Data):
            raise InputError(f"{EXPECTED_TYPES}; element {index} has type {type(element).__name__}.")
        graphs += _unbatch_graphs(element, edge_names) if isinstance(element, Batch) else [element.to_dict()]
    return graphs


def to_tensor(value: Any) -> Tensor:
    """Return a dense CPU tensor. Raise RuntimeError, TypeError or ValueError if `value` is not numeric."""
    if issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray):
        value = value.copy()  # torch rejects negative strides, and warns of read-only arrays.
    return torch.as_tensor(value).detach().cpu().to_dense()


def get_length(value: Any) -> int | None:
    """Return the size of the first dimension, or None for a scalar or a string."""
    if hasattr(value, "shape"):
        return value.shape[0] if len(value.shape) else None
    return len(value) if isinstance(value, list | tuple) else None


def get_edge_attribute(graph: Graph) -> str | None:
    return next((name for name in EDGE_ATTRIBUTES if name in graph), None)


def read_edges(graph: Graph, subject: str) -> Tensor:
    """Return `edge_index`, or the nonzero entries of `adj_t` or `adj`. Errors name `subject`."""
    if (name := get_edge_attribute(graph)) is None:
        raise InputError(f"{subject} needs an edge_index of shape 2 × edges, even if it has no edge.")
    value = graph[name]
    try:
        edges = to_tensor(value) if name == "edge_index" else _find_nonzero_entries(value)[0]
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{subject}: {name} must be a numeric matrix, not {type(value).__name__}."
        ) from error
    if not edges.numel():
        return torch.empty(2, 0, dtype=torch.long)
    if edges.ndim != 2 or len(edges) != 2:
        raise InputError(f"{subject}: {name} has shape {list(edges.shape)}, and needs 2 × edges.")
    if edges.is_floating_point() and (edges % 1 != 0).any():
        raise InputError(f"{subject}: {name} must hold integer node indices.")
    return edges.long().flip(0) if name == "adj_t" else edges.long()


def read_adjacency_weights(graph: Graph) -> Tensor:
    """Return the value in `adj_t` or `adj` of each edge that `read_edges` returns, or ones without either."""
    name = get_edge_attribute(graph) or "edge_index"
    if name == "edge_index":
        return torch.ones(read_edges(graph, "The graph").shape[1])
    return _find_nonzero_entries(graph[name])[1].float()


def count_nodes(graph: Graph, edges: Tensor, features: Sequence[str], labels: Sequence[str]) -> int:
    """`features` and `labels` name attributes with a row per node. They also count isolated nodes."""
    if "num_nodes" in graph:
        return int(graph["num_nodes"])
    for name in features:
        if (length := get_length(graph.get(name))) is not None:
            return length
    with warnings.catch_warnings(action="ignore"):  # PyG warns when it counts nodes from the edges.
        inferred = Data.from_dict(graph | {"edge_index": edges}).num_nodes or 0
    return max([inferred, *(get_length(graph.get(name)) or 0 for name in labels)])


def join_edges(parts: list[Tensor], ptr: Tensor) -> Tensor:
    edges = torch.cat(parts, 1)
    graph_index = torch.repeat_interleave(torch.tensor([part.shape[1] for part in parts]))
    if (outside := (edges < 0) | (edges >= ptr.diff()[graph_index])).any():
        edge, end = outside.T.nonzero()[0]
        graph = int(graph_index[edge])
        raise InputError(
            f"edge_index names a node that graph {graph} does not have: "
            f"{int(edges[end, edge])}, with num_nodes {int(ptr.diff()[graph])}."
        )
    return edges + ptr[graph_index]


def _find_nonzero_entries(matrix: Any) -> tuple[Tensor, Tensor]:
    """Return their indices, of shape [2, num_entries], and their values."""
    if hasattr(matrix, "to_scipy"):  # torch_sparse.SparseTensor
        matrix = matrix.to_scipy(layout="coo")
    if issparse(matrix):
        coo = matrix.tocoo()
        return torch.from_numpy(np.stack(coo.nonzero())), torch.from_numpy(coo.data[coo.data != 0])
    entries = torch.as_tensor(matrix).detach().cpu().to_sparse_coo().coalesce()
    is_nonzero = entries.values() != 0
    return entries.indices()[:, is_nonzero], entries.values()[is_nonzero]


def _unbatch_graphs(batch: Any, edge_names: Collection[str]) -> list[Graph]:
    """`to_data_list` fails on a hand-built Batch, and misses attributes and edges that were set later."""
    attributes = batch.to_dict()
    graph_index, ptr = attributes.pop("batch", None), attributes.pop("ptr", None)
    collated = [graph.to_dict() for graph in batch.to_data_list()] if hasattr(batch, "_slice_dict") else None
    if graph_index is None and ptr is None:
        return collated or [attributes]
    graph_index = (
        torch.repeat_interleave(to_tensor(ptr).diff()) if graph_index is None else to_tensor(graph_index)
    )
    if graph_index.ndim != 1 or graph_index.is_floating_point() or (graph_index < 0).any():
        raise InputError("The Batch's `batch` must hold a graph index per node, from 0.")
    sizes, order = graph_index.bincount(), graph_index.argsort(stable=True)
    graphs = collated or [{"num_nodes": size} for size in sizes.tolist()]
    nodes_by_graph = order.split(sizes.tolist())
    edge_name = get_edge_attribute(attributes)
    for name, value in attributes.items():
        if name in graphs[0] or name in (edge_name, "num_nodes"):
            continue
        length = get_length(value)
        for index, (graph, nodes) in enumerate(zip(graphs, nodes_by_graph, strict=False)):
            if length == len(graphs):
                graph[name] = value[index : index + 1]
            elif length == len(order):
                graph[name] = [value[node] for node in nodes] if isinstance(value, list) else value[nodes]
            else:
                graph[name] = value
    if edge_name and not (collated and isinstance(attributes[edge_name], list)):
        edges = join_edges([read_edges(attributes, "The Batch")], torch.tensor([0, len(order)]))
        source_graph, target_graph = graph_index[edges]
        if (crossing := source_graph != target_graph).any():
            raise InputError(f"The Batch's edge {int(crossing.nonzero()[0])} joins two different graphs.")
        local = order.argsort()[edges] - counts_to_ptr(sizes)[source_graph]
        edge_counts = source_graph.bincount(minlength=len(graphs)).tolist()
        edge_data = {name: attributes[name] for name in edge_names if name in attributes}
        if edge_name != "edge_index" and ((weights := read_adjacency_weights(attributes)) != 1).any():
            edge_data.setdefault("edge_weight", weights)
        for graph, rows in zip(graphs, source_graph.argsort(stable=True).split(edge_counts), strict=True):
            graph.pop(edge_name, None)
            graph["edge_index"] = local[:, rows]
            for name, value in edge_data.items():
                if isinstance(value, Tensor) and get_length(value) == len(source_graph):
                    graph[name] = value.to_dense()[rows]
    return graphs
