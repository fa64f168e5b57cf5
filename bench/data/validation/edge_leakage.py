"""Detection of edge features that encode the label of an edge's graph or of one of its endpoints."""

from dataclasses import replace

import torch

from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.validation.leakage import validate_no_leak
from weakgraph.methods.ops.csr import counts_to_ptr


def validate_no_edge_leak(raw: RawGraphs) -> None:
    """Apply the node features' leak check, with each item's edges in the role of a graph's nodes."""
    features, groupings = raw.view_edge_features(), raw.edge_index
    if raw.level == "graph":
        groupings = torch.bucketize(raw.edge_index[:1].contiguous(), raw.ptr, right=True) - 1
    for item_index in groupings:
        sorted_items, order = item_index.sort(stable=True)
        items, counts = sorted_items.unique_consecutive(return_counts=True)
        grouped = replace(
            features,
            level="graph",
            attributes=features.attributes[order],
            types=None if features.types is None else features.types[order],
            ptr=counts_to_ptr(counts),
            labels=raw.labels[items],
            candidates=None if raw.candidates is None else raw.candidates[items],
        )
        validate_no_leak(grouped, SourceSchema(""), "edge_feature_columns")
