"""Attention between all the nodes of each graph, in blocks of bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.freezing import take_snapshot, validate_snapshot
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.ops.snapshots import WeightSnapshot, compute_cached

NUM_HEADS = 4
MAX_BLOCK_PAIRS = 2_000_000
"""The maximum number of node pairs in a block. A batch with more recomputes scores in the backward pass."""


@dataclass(frozen=True, eq=False)
class AttentionBlock:
    """Graphs of similar size, padded to one length, and the slice of their nodes that are queries."""

    nodes: Tensor
    """Node indices, of shape [num_graphs, length]. Each row is padded with its first node."""
    node_mask: Tensor
    queries: slice


def _split_into_blocks(batch: Batch) -> Iterator[AttentionBlock]:
    sizes, graph_index = batch.sizes.sort(descending=True, stable=True)
    while len(graph_index) and (length := int(sizes[0])):
        num_graphs = min(int((2 * sizes > length).sum()), max(MAX_BLOCK_PAIRS // length**2, 1))
        positions = torch.arange(length, device=graph_index.device)
        node_mask = positions < sizes[:num_graphs, None]
        nodes = batch.ptr[graph_index[:num_graphs], None] + positions * node_mask
        num_queries = max(MAX_BLOCK_PAIRS // length, 1)
        yield from (
            AttentionBlock(nodes, node_mask, slice(start, start + num_queries))
            for start in range(0, length, num_queries)
        )
        sizes, graph_index = sizes[num_graphs:], graph_index[num_graphs:]


def _compute_layout(batch: Batch) -> tuple[list[AttentionBlock], Tensor]:
    """Return the blocks, and each node's position among their concatenated queries."""
    blocks = list(_split_into_blocks(batch))
    nodes = torch.cat(
        [block.nodes.where(block.node_mask, batch.num_nodes)[:, block.queries].flatten() for block in blocks]
    )
    return blocks, nodes.argsort()[: batch.num_nodes]


class Attention(nn.Module):
    """Multi-head self-attention within each graph."""

    def __init__(self, width: int) -> None:
        super().__init__()
        if width % NUM_HEADS:
            raise ValueError(f"width={width} must be divisible by the {NUM_HEADS} attention heads.")
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)
        nn.init.zeros_(self.out.bias)

    def forward(
        self, h: Tensor, batch: Batch, bias: Callable[[AttentionBlock], Tensor] | None = None
    ) -> Tensor:
        """Return the attention output. It and `h` have shape [num_nodes, width].

        `bias` returns a term added to a block's scores: [num_graphs, num_heads, num_queries, length].
        """

        def attend(qkv: Tensor, block: AttentionBlock) -> Tensor:
            padded = qkv.index_select(0, block.nodes.flatten()).view(*block.nodes.shape, 3, NUM_HEADS, -1)
            q, k, v = padded.permute(2, 0, 3, 1, 4)
            mask = block.node_mask[:, None, None]
            if bias is not None:
                mask = bias(block).where(mask, -torch.inf)
            out = F.scaled_dot_product_attention(q[:, :, block.queries], k, v, mask)
            return out.transpose(1, 2).reshape(-1, h.shape[1])

        qkv, (blocks, positions) = (
            self.qkv(h),
            batch.x.constant(_compute_layout, lambda: _compute_layout(batch)),
        )
        if batch.sizes.square().sum() > MAX_BLOCK_PAIRS:
            outputs = [checkpoint(attend, qkv, block, use_reentrant=False) for block in blocks]
        else:
            outputs = [attend(qkv, block) for block in blocks]
        return self.out(torch.cat(outputs).index_select(0, positions))


class Transformer(Encoder):
    """The base class of encoders that embed the features to their width, then apply residual layers."""

    attends_globally = True
    _embedding_snapshot: WeightSnapshot | None = None

    def compute_embedding(self, x: Rows, batch: Batch) -> Tensor:
        """Return the first layer's input, of shape [num_nodes, width]."""
        raise NotImplementedError

    def _list_embedding_modules(self) -> list[nn.Module]:
        children = (child for name, child in self.named_children() if name != "layers")
        return [self, *(module for child in children for module in child.modules())]

    def freeze(self, batch_norm_drifts: bool = False) -> Self:
        super().freeze(batch_norm_drifts)
        caches_first_layer = self.layers[0].snapshot is not None
        self._embedding_snapshot = (
            take_snapshot(self._list_embedding_modules()) if caches_first_layer else None
        )
        return self

    def embed(self, x: Rows, batch: Batch) -> Rows:
        snapshot = validate_snapshot(self._embedding_snapshot, self._list_embedding_modules())
        if x.memo is None or snapshot is None:
            return Rows(self.compute_embedding(x, batch))
        # The first layer's output is cached in the new `memo`, and so is discarded with the embedding.
        return compute_cached(
            x, (self, "embedded"), snapshot, lambda: Rows(self.compute_embedding(x, batch), memo={})
        )

    def activate(self, out: Tensor, inplace: bool) -> Tensor:
        return out
