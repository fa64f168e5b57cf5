"""The default training loop, which `Method.fit` runs."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.epoch import train_epoch

if TYPE_CHECKING:
    from weakgraph.methods.base.method import Method, Task


def check_finite_loss(loss: float, epoch: int) -> None:
    """Raise `FloatingPointError` if training has diverged."""
    if not math.isfinite(loss):
        raise FloatingPointError(f"Training diverged: the loss is {loss} in epoch {epoch}.")


def _iterate_epochs(
    graphs: Items, train: Tensor, batch_size: int, min_batch_size: int, order_seed: int
) -> Iterator[Iterable[tuple[Batch, Tensor]]]:
    """Yield each epoch's batches, each with its row indices into `train`."""
    if len(train) <= batch_size or graphs.is_full_batch:
        # A single batch needs no shuffling, so it is reused with its memoized values.
        yield from repeat([(graphs.batch(train), torch.arange(len(train), device=train.device))])
    graphs, generator = graphs.cache_items(train), torch.Generator().manual_seed(order_seed)
    boundaries = list(range(batch_size, len(train) - min(min_batch_size, batch_size) + 1, batch_size))
    while True:
        shuffled = torch.randperm(len(train), generator=generator).to(train.device)
        yield ((graphs.batch(train[rows]), rows) for rows in shuffled.tensor_split(boundaries))


def run_default_loop(method: Method, task: Task) -> Iterator[float]:
    """Minimize `method.loss`, and yield each epoch's mean loss with the method in evaluation mode."""
    graphs, optimizer = method.get_items(task.graphs), method.optimizer()
    epochs = _iterate_epochs(
        graphs, task.train, method.params.batch_size, method.min_batch_size, task.order_seed
    )
    for epoch, steps in enumerate(islice(epochs, method.params.epochs), 1):
        method.train()
        arguments = ((batch, rows, task.candidates[rows]) for batch, rows in steps)
        mean_loss = train_epoch(optimizer, arguments, method.loss, method.after_step)
        check_finite_loss(mean_loss, epoch)
        method.eval()
        with torch.no_grad():
            method.after_epoch(epoch)
        yield mean_loss
