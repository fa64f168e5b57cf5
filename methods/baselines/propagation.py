"""The base class of the methods that propagate labels along edges, and train nothing."""

from collections.abc import Iterator

import torch
from torch import Tensor

from weakgraph.methods.base.epoch_free import EpochFreeParams
from weakgraph.methods.base.method import Method, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.ops.csr import CSRMatrix, counts_to_ptr
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.specs import Outline


def build_undirected_adjacency(adjacency: CSRMatrix) -> CSRMatrix:
    """Return the symmetric 0/1 adjacency without self-loops, which not every protocol provides."""
    num_nodes = adjacency.shape[0]
    keys = adjacency.row * num_nodes + adjacency.col
    if not adjacency.symmetric:
        keys = torch.cat([keys, adjacency.col * num_nodes + adjacency.row]).sort().values
    # `build_adjacency` sorts each row, so duplicates are consecutive.
    keys = keys.unique_consecutive()
    row = keys // num_nodes
    col = keys - row * num_nodes
    ptr = counts_to_ptr(row.bincount(minlength=num_nodes))
    return CSRMatrix(ptr, col, num_nodes).filter_entries(row != col, symmetric=True)


class PropagationMethod(Method):
    """Computes every node's logits once, from the edges and the candidate sets."""

    is_transductive = True
    logits: Tensor

    def __init__(self, task: Task, params: EpochFreeParams) -> None:
        super().__init__(task, params)
        self.register_buffer("logits", task.candidates.new_zeros(len(task.graphs), task.classes))

    @classmethod
    def refusal(cls, outline: Outline, params: EpochFreeParams) -> str | None:
        if outline.level != "node":
            return "it propagates labels between nodes, so it supports node tasks only; got a graph task"
        return None

    @classmethod
    def unused(cls, outline: Outline, params: EpochFreeParams) -> set[str]:
        return set(EpochFreeParams.model_fields)

    def compute_logits(self, adjacency: CSRMatrix, degree: Tensor, train: Tensor, labels: Tensor) -> Tensor:
        """Propagate the labels.

        Args:
            adjacency: A, symmetric and without self-loops.
            degree: Its row sums, and 1 for an isolated node, `[num_nodes]`.
            train: Indices of the training nodes, `[num_train]`.
            labels: Their rows of Y, uniform over the candidates, `[num_train, num_classes]`.

        Returns:
            Logits, `[num_nodes, num_classes]`.
        """
        raise NotImplementedError

    def fit(self, task: Task) -> Iterator[None]:
        adjacency, labels = build_undirected_adjacency(task.graphs.adjacency), normalise(task.candidates)
        degree = adjacency.counts.clamp(min=1).to(labels.dtype)
        self.logits = self.compute_logits(adjacency, degree, task.train, labels)
        yield None

    def batches(self, graphs: Items) -> Items:
        return use_whole_graph(graphs)

    def predict(self, batch: Batch) -> Tensor:
        return self.logits[batch.items]
