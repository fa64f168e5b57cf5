"""PRISM's relation graphs between training items, and label propagation over them.

A `Similarity` scores one block of items against all items, so memory is linear in the item count.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from weakgraph.methods.graph.batch import Batch, SeedNodeBatch
from weakgraph.methods.ops.csr import CSRMatrix, counts_to_ptr, gather_segments
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.ops.softmax import segment_softmax

Similarity = Callable[[slice], Tensor]
View = tuple[Similarity, int]
"""A similarity, and the number of neighbors per item under it."""
MAX_BLOCK_PAIRS = 2**18


def extract_substructures(nodes: Tensor, batch: Batch, prototypes: Tensor, candidates: Tensor) -> Tensor:
    """Return r_i^c = Σ_v α_vc h_v for each candidate, with α the softmax of h_v · p_c over graph i."""
    item, label = candidates.nonzero(as_tuple=True)
    if isinstance(batch, SeedNodeBatch):
        # With `readout: node`, the only substructure is the seed node.
        return nodes[batch.seed_index[item]]
    alpha = segment_softmax(nodes @ prototypes.T, batch.owner, len(batch))
    ptr, pair, node_index = gather_segments(batch.ptr, item)
    return CSRMatrix(ptr, node_index, batch.num_nodes, alpha[node_index, label[pair]]) @ nodes


def _group_by_class(
    substructures: Tensor, prototypes: Tensor, candidates: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return r, ‖r‖, r · p / ‖p‖ and the item index, grouped by class and padded to the largest class.

    Padding has the item index `num_items`. The cost then scales with the candidates, not items × classes.
    """
    num_items, num_classes = candidates.shape
    item, label = candidates.nonzero(as_tuple=True)
    position = (candidates.long().cumsum(0) - 1)[item, label]
    max_class_size = int(position.max()) + 1
    r = substructures.new_zeros(num_classes, max_class_size, substructures.shape[1])
    r.index_put_((label, position), substructures)
    item_index = item.new_full((num_classes, max_class_size), num_items).index_put_((label, position), item)
    norm = r.norm(dim=2, keepdim=True).clamp_(min=1e-12)
    return r, norm, r @ F.normalize(prototypes)[..., None], item_index


def create_spatial_similarity(substructures: Tensor, prototypes: Tensor, candidates: Tensor) -> Similarity:
    """Return s_ij = max over shared c of cos(r_i^c, r_j^c) · cos((r_i^c + r_j^c) / 2, p_c)."""
    num_items, ptr = len(candidates), counts_to_ptr(candidates.count_nonzero(1)).tolist()
    all_groups = r_j, norm_j, projection_j, j = _group_by_class(substructures, prototypes, candidates)

    def score_block(block: slice) -> Tensor:
        num_rows = block.stop - block.start
        block_substructures = substructures[ptr[block.start] : ptr[block.stop]]
        r_i, norm_i, projection_i, i = (
            all_groups
            if num_rows == num_items
            else _group_by_class(block_substructures, prototypes, candidates[block])
        )
        gram = r_i @ r_j.mT
        sum_norm = (norm_i**2 + norm_j.mT**2).add_(gram, alpha=2).clamp_(min=1e-24).sqrt_()
        per_class = gram.div_(norm_i).div_(norm_j.mT).mul_(projection_i + projection_j.mT).div_(sum_norm)
        pairs = i[:, :, None] * (num_items + 1) + j[:, None, :]
        scores = substructures.new_full((num_rows + 1, num_items + 1), -torch.inf)
        scores.view(-1).scatter_reduce_(0, pairs.flatten(), per_class.flatten(), "amax")
        return scores[:num_rows, :num_items]

    return score_block


def create_cosine_similarity(embeddings: Tensor) -> Similarity:
    """Return s_ij = cos(g_i, g_j)."""
    normalized = F.normalize(embeddings)
    return lambda block: normalized[block] @ normalized.T


def create_spectral_similarity(bands: Tensor, band_mask: Tensor) -> Similarity:
    """Return s_ij = max of cos(z_i^p, z_j^p) over the bands p of both graphs. `bands` have unit norm."""
    by_band = bands.transpose(0, 1)
    mask_bias = band_mask.T.to(by_band.dtype).log()[..., None]
    return lambda block: (by_band[:, block] @ by_band.mT).add_(mask_bias[:, block]).add_(mask_bias.mT).amax(0)


def build_knn_graph(views: Sequence[View], candidates: Tensor) -> CSRMatrix:
    """Connect each item to the k most similar items that share a candidate with it, in each view.

    Args:
        views: Each view's similarity and its k.
        candidates: 0/1 matrix of shape `[num_items, num_classes]`.

    Returns:
        The sum of the views' directed 0/1 adjacency matrices, of shape `[num_items, num_items]`.
    """
    num_items, blocks = len(candidates), []
    block_size = max(1, MAX_BLOCK_PAIRS // num_items)
    for start in range(0, num_items, block_size):
        block = slice(start, min(start + block_size, num_items))
        is_excluded = candidates[block] @ candidates.T == 0
        is_excluded.diagonal(start).fill_(True)
        top_k = [
            similarity(block).masked_fill_(is_excluded, -torch.inf).topk(min(k, num_items))
            for similarity, k in views
        ]
        blocks.append([torch.cat(part, 1) for part in zip(*top_k, strict=True)])
    values, neighbors = (torch.cat(part) for part in zip(*blocks, strict=True))
    ptr = torch.arange(num_items + 1, device=neighbors.device) * neighbors.shape[1]
    return CSRMatrix(ptr, neighbors.flatten(), num_items, values.isfinite().flatten().to(values.dtype))


def propagate_labels(
    confidence: Tensor, adjacency: CSRMatrix, candidates: Tensor, self_weight: float, num_steps: int
) -> Tensor:
    """Repeat Y ← N((μ Y + (1 − μ) N(A Y)) ⊙ M), where N normalizes rows. A zero row is not updated."""
    for _ in range(num_steps):
        neighbor_confidence = normalise(adjacency @ confidence)
        mixed = (self_weight * confidence + (1 - self_weight) * neighbor_confidence) * candidates
        confidence = torch.where(mixed.sum(1, keepdim=True) > 0, normalise(mixed), confidence)
    return confidence
