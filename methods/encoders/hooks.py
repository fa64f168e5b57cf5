"""The hooks through which a prompt modifies any encoder."""

from dataclasses import dataclass

from torch import Tensor, nn

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import LowRank, Rows


@dataclass(frozen=True, eq=False)
class Messages:
    """A term added to each edge's message: weights[e] · anchors for edge e.

    Args:
        weights: Shape [num_edges, num_anchors]. If None, every edge adds the single anchor.
        anchors: Shape [num_anchors, layer_input_width].
    """

    weights: Tensor | None
    anchors: Tensor

    def aggregated(self, edges: CSRMatrix) -> LowRank:
        """Return the terms' weighted sum at each target node, without materializing them per edge.

        Args:
            edges: The layer's adjacency, with one entry per row of `weights`.

        Returns:
            A low-rank matrix of shape [num_nodes, layer_input_width].
        """
        if self.weights is None:
            return LowRank(Rows(edges @ self.anchors.new_ones(edges.shape[1], 1)), (self.anchors,))
        return LowRank(Rows(edges.entry_aggregator @ self.weights), (self.anchors,))


class Prompt(nn.Module):
    """Learned terms that are added inside an encoder. Override any of the three hooks."""

    is_local = False
    """Whether a node's terms depend only on its state and degree, and on its neighbors' states.

    Evaluation can then run once per group of nodes with equal neighborhoods.
    """

    def features(self, x: Rows) -> LowRank | None:
        """Return a term to add to the input features, or None.

        Args:
            x: The input features, of shape [num_nodes, num_features].

        Returns:
            A term of the same shape, with one row per distinct node, as `x.map` and `x @` produce.
        """
        return None

    def messages(self, layer: int, h: Rows, edges: CSRMatrix) -> Messages | None:
        """Return a term to add to the message on each edge, or None.

        Args:
            layer: The layer's index.
            h: The layer's input, of shape [num_nodes, layer_input_width].
            edges: The layer's adjacency, with one entry per message.
        """
        return None

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank | None:
        """Return a term, [num_nodes, width], to add to a layer's output before its activation, or None.

        Args:
            layer: The layer's index.
            h: The layer's input, of shape [num_nodes, layer_input_width].
            batch: The graphs that the layer runs on.
        """
        return None
