"""The base class of an encoder's layers, and the cache of a frozen first layer's output."""

from collections.abc import Callable

from torch import Tensor, nn

from weakgraph.methods.encoders.freezing import validate_snapshot
from weakgraph.methods.encoders.hooks import Messages
from weakgraph.methods.graph.batch import Batch, BatchView
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.ops.snapshots import WeightSnapshot, compute_cached


class Layer(nn.Module):
    """One layer of an encoder, constructed as `Layer(inputs, outputs)` from its two widths."""

    snapshot: WeightSnapshot | None = None
    """The weights at `Encoder.freeze`. None before it, or if batch norm's statistics still update."""
    max_cached_nodes = 0
    """The maximum number of nodes of a training set whose entire output is cached."""

    @property
    def input_weight(self) -> Tensor:
        """The first weight matrix applied to the layer's input, with one column per input feature."""
        raise NotImplementedError

    def edges(self, batch: Batch) -> CSRMatrix:
        """Return the adjacency, [num_nodes, num_nodes], along which the layer passes messages."""
        return batch.adjacency

    def forward(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        """Return the output before the activation, of shape [num_nodes, outputs].

        Args:
            h: The input, of shape [num_nodes, inputs].
            batch: The graphs to run on.
            messages: A prompt's term for each entry of `edges(batch)`.
        """
        raise NotImplementedError

    def forward_pooled(self, h: Rows, batch: Batch, messages: Messages | None = None) -> Tensor:
        """Return the readout of `forward`, [num_items, outputs]. A linear layer can pool first instead."""
        return batch.readout @ self(h, batch, messages)

    def validate_cache(self, h: Rows) -> WeightSnapshot | None:
        """Return the layer's snapshot if its output on `h` can be cached, and otherwise None."""
        return None if h.memo is None else validate_snapshot(self.snapshot, self.modules())

    def get_or_compute_output(
        self, h: Rows, batch: Batch, compute_unprompted: Callable[[], Tensor]
    ) -> Tensor:
        """Return `compute_unprompted()`, which a frozen first layer computes only once per node."""
        snapshot = self.validate_cache(h)
        if snapshot is not None and isinstance(batch, BatchView) and batch.uses_parent_cache and h is batch.x:
            parent = batch.parent
            if parent.num_nodes <= self.max_cached_nodes:
                out = compute_cached(parent.x, (self, "parent"), snapshot, lambda: self(parent.x, parent))
                return out.index_select(0, batch.node_index)
        return compute_cached(h, self, snapshot, compute_unprompted)
