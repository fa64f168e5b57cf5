"""Feature smoothing by personalized PageRank."""

import torch
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import GraphItems, Items


def smooth_features(graphs: Items, num_steps: int, teleport: float, *, normalize: bool) -> GraphItems:
    """Propagate the features as in APPNP, H ← (1 − α) Â H + α X, and compute one vector per item.

    Args:
        graphs: The items. Nodes are smoothed over the full graph; a graph's vector is its nodes' mean.
        num_steps: The number of propagation steps.
        teleport: The teleport probability α.
        normalize: Whether to scale the rows of X to unit L2 norm first.

    Returns:
        One single-node graph per item, whose features `x` are the vectors, `[num_items, num_features]`.
    """

    def propagate(batch: Batch) -> Tensor:
        h = x = F.normalize(batch.x.dense()) if normalize else batch.x.dense()
        for _ in range(num_steps):
            h = (batch.normalised @ h).lerp_(x, teleport)
        return h

    ptr = torch.arange(len(graphs) + 1, device=graphs.device)
    items = ptr[:-1]
    if graphs.level == "node":
        vectors = propagate(Batch(items, graphs.select_features(items), graphs.adjacency, ptr[[0, -1]]))
    else:
        vectors = torch.cat([batch.readout @ propagate(batch) for batch in graphs.chunks(items)])
    return GraphItems.from_vectors(vectors)
