"""The edge features and weights of a user's PyG graphs."""

import torch
from torch import Tensor

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.edge_data import (
    defer_edge_errors,
    set_edge_features,
    set_edge_weights,
    validate_finite,
)
from weakgraph.bench.data.readers.pyg.attributes import Attributes
from weakgraph.bench.data.readers.pyg.features import read_features
from weakgraph.bench.data.readers.pyg.graphs import Graph, get_length, read_adjacency_weights
from weakgraph.bench.utils.errors import InputError


def list_edge_attributes(options: DatasetOptions) -> tuple[str, tuple[str, ...]]:
    """Return the name of the edge weights, and the names of the edge features."""
    weight, features = options.columns.get("weight", "edge_weight"), options.edge_feature_columns
    if features is None:
        features = () if weight == "edge_attr" else ("edge_attr",)
    return weight, features


def add_edge_data(raw: RawGraphs, graphs: list[Graph], edges: list[Tensor], options: DatasetOptions) -> None:
    """Add the edge features and weights of `graphs`, which have the edges `edges`, to `raw` in place."""
    weight_name, feature_names = list_edge_attributes(options)
    # A graph without edges needs no edge attribute, and an empty one can have any shape.
    counts = {index: part.shape[1] for index, part in enumerate(edges) if part.shape[1]}
    if not counts:
        return
    attributes = Attributes([graphs[index] for index in counts], list(counts.values()), raw.level)
    present = set(attributes.names) - set(options.ignore_columns)
    with defer_edge_errors(raw.edge_errors, "edge_weight"):
        if weight_name in present:
            _validate_shapes(graphs, counts, weight_name)
            weights = attributes.read_numbers(weight_name, "node")
            if weights.shape[1] != 1:
                raise InputError(f"{weight_name} has {weights.shape[1]} values per edge, and needs one.")
            set_edge_weights(raw, weights[:, 0], weight_name)
        elif {"adj", "adj_t"} & present and weight_name not in options.ignore_columns:
            weights = torch.cat([read_adjacency_weights(graphs[index]) for index in counts])
            if (weights != 1).any():
                set_edge_weights(raw, weights, "The adjacency matrix")
    with defer_edge_errors(raw.edge_errors, "edge_attr"):
        names = [name for name in feature_names if name in present]
        for name in names:
            _validate_shapes(graphs, counts, name)
        features = read_features(attributes, names, options)
        validate_finite(features["attributes"], " or ".join(names))
        set_edge_features(raw, features)


def _validate_shapes(graphs: list[Graph], edge_counts: dict[int, int], name: str) -> None:
    row_shapes = set()
    for index, num_edges in edge_counts.items():
        graph = graphs[index]
        if "edge_index" not in graph:
            raise InputError(f"{name} needs an edge_index that orders its rows, and graph {index} has none.")
        if (num_rows := get_length(graph.get(name)) or 0) != num_edges:
            raise InputError(f"{name} has {num_rows:,} rows in graph {index}, which has {num_edges:,} edges.")
        row_shapes.add(torch.Size(getattr(graph[name], "shape", ())[1:]).numel())
        if len(row_shapes) > 1:
            raise InputError(f"{name} has another width in graph {index} than in the graphs before it.")
