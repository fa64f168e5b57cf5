"""Epoch iteration and batched prediction. Neither receives a true label."""

from collections.abc import Iterator

import torch
from torch import Tensor

from weakgraph.methods.base.loop import check_finite_loss
from weakgraph.methods.base.method import Method, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import MAX_CACHED_BYTES, NODES_PER_CHUNK, Items, estimate_batch_bytes

NODES_PER_CACHED_CHUNK = 24_000
"""Cached batches are larger than others, so that deduplication finds more equal nodes."""


class Predictor:
    """Predicts the same items repeatedly, and caches their batches up to `MAX_CACHED_BYTES`.

    Args:
        method: The method, in evaluation mode when the predictor is called.
        graphs: The result of `method.batches`.
        items: Item indices, of shape [num_items].
        use_cache: Whether to cache the batches, with everything that is memoized on them.
        num_classes: The number of columns that `method.predict` must return, if it is to be checked.
    """

    def __init__(
        self,
        method: Method,
        graphs: Items,
        items: Tensor,
        use_cache: bool = True,
        num_classes: int | None = None,
    ) -> None:
        self.method, self.graphs, self.uncached_items = method, graphs, items.to(graphs.device)
        self.expected_shape = None if num_classes is None else (len(items), num_classes)
        self.cached_batches: list[Batch] = []
        self.remaining_bytes = MAX_CACHED_BYTES if use_cache else 0

    def _iterate_batches(self) -> Iterator[Batch]:
        yield from self.cached_batches
        if len(self.uncached_items):
            for batch in self.graphs.chunks(
                self.uncached_items, NODES_PER_CACHED_CHUNK if self.remaining_bytes > 0 else NODES_PER_CHUNK
            ):
                self.remaining_bytes -= estimate_batch_bytes(batch.num_nodes, len(batch.adjacency.col))
                if self.remaining_bytes > 0:
                    batch.is_reused = True
                    self.cached_batches.append(batch)
                    self.uncached_items = self.uncached_items[len(batch) :]
                yield batch

    @torch.no_grad()
    def __call__(self) -> Tensor:
        """Return logits of shape [num_items, num_classes], on the CPU."""
        logits = torch.cat([self.method.predict(batch) for batch in self._iterate_batches()]).cpu()
        if self.expected_shape not in (None, logits.shape):
            raise ValueError(
                f"`predict` must return a row per item and a column per class: {self.expected_shape} in "
                f"total, not {tuple(logits.shape)}."
            )
        if logits.isnan().any():
            raise FloatingPointError("Training diverged: a logit is NaN.")
        return logits


def train_epochs(method: Method, task: Task) -> Iterator[tuple[int, float | None]]:
    """Run `method.fit`, and yield each epoch's number and loss with the method in evaluation mode."""
    if not method.overrides("fit"):
        yield from enumerate(method.fit(task), 1)
        return
    epochs, epoch = method.train().fit(task), 0
    if not isinstance(epochs, Iterator):
        raise TypeError(f"{type(method).__name__}.fit must be a generator: yield after each epoch or stage.")
    for epoch, loss in enumerate(epochs, 1):
        if loss is not None:
            loss = float(loss.detach() if isinstance(loss, Tensor) else loss)
            check_finite_loss(loss, epoch)
        # `fit` may have frozen some modules, so each returns to its own mode.
        training_modules = [module for module in method.modules() if module.training]
        method.eval()
        yield epoch, loss
        for module in training_modules:
            module.training = True
    if not epoch:
        raise TypeError(f"{type(method).__name__}.fit ended without a yield, so there is nothing to score.")
    method.eval()
