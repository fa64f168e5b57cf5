"""The contract between a method and the harness that trains it."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from weakgraph.methods.base.loop import run_default_loop
from weakgraph.methods.encoders.base import Encoder, build_encoder
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.registry import Registry
from weakgraph.methods.specs import EncoderShape, Outline

CORE_VERSION = 2
"""Part of every trial key. Increment it when a change to shared code alters any result."""


class Params(BaseModel):
    """A method's parameters, as an immutable pydantic model. Subclass it to add fields or change defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(200, ge=1, description="Number of training epochs.")
    lr: float = Field(1e-3, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(0.0, ge=0, description="Adam's weight decay.")
    batch_size: int = Field(32, ge=1, description="Number of training items per step.")


@dataclass(frozen=True, eq=False)
class Task:
    """The inputs of a method. It contains candidate sets, and no hidden true label.

    Attributes:
        graphs: All items of the dataset: its nodes on a node task, its graphs on a graph task.
        train: Indices of the training items in `graphs`, `[num_train]`.
        candidates: A 0/1 float matrix, `[num_train, num_classes]`. A row is one-hot if its label is exact.
        unlabelled: Indices of the items that the protocol allows a method to use without labels, including
            the training items, `[num_unlabeled]`.
        encoder: The pretrained encoder, if the method sets `uses_encoder`.
        prepared: The tensors returned by `Method.prepare` and `Method.prepare_source`.
        order_seed: The seed of the default loop's batch order.
    """

    graphs: Items
    train: Tensor
    candidates: Tensor
    unlabelled: Tensor
    encoder: Encoder | None = None
    prepared: dict[str, Tensor] = field(default_factory=dict)
    order_seed: int = 0

    @property
    def classes(self) -> int:
        """The number of classes."""
        return self.candidates.shape[1]


def create_task(
    method_class: type[Method],
    graphs: Items,
    train: Tensor,
    candidates: Tensor,
    *,
    unlabeled: Tensor | None = None,
    encoder_shape: EncoderShape | None = None,
    encoder_weights: dict[str, Tensor] | None = None,
    prepared: dict[str, Tensor] | None = None,
    batch_norm_drifts: bool = False,
    order_seed: int = 0,
) -> Task:
    """Build the task of `method_class` on the device of `graphs`, with a new encoder instance.

    Args:
        method_class: The method. Its `trains_encoder` determines whether the encoder is frozen.
        graphs: All items of the dataset.
        train: Indices of the training items, `[num_train]`.
        candidates: Their 0/1 candidate sets, `[num_train, num_classes]`.
        unlabeled: Indices of the items usable without labels. Defaults to all items.
        encoder_shape: The encoder to build, or None for no encoder.
        encoder_weights: Its state dict, or None for a random initialization.
        prepared: The result of `method_class.prepare`. The tensors are copied.
        batch_norm_drifts: Whether a frozen encoder's batch norm keeps updating its statistics.
        order_seed: The seed of the default loop's batch order.

    Returns:
        The task.
    """
    device, encoder = graphs.device, None
    if encoder_shape is not None:
        encoder = build_encoder(encoder_shape, encoder_weights).to(device)
        if not method_class.trains_encoder:
            encoder.freeze(batch_norm_drifts)
    return Task(
        graphs=graphs,
        train=train.to(device),
        candidates=candidates.to(device, torch.get_default_dtype()),
        unlabelled=(torch.arange(len(graphs)) if unlabeled is None else unlabeled).to(device),
        encoder=encoder,
        # Copied, because restoring a checkpoint overwrites any that the method registers as buffers.
        prepared={name: tensor.to(device, copy=True) for name, tensor in (prepared or {}).items()},
        order_seed=order_seed,
    )


class Method(nn.Module):
    """Base class of all methods. Subclasses implement `predict`, and `loss` or `fit`.

    The harness runs the training loop, the evaluation and the model selection. It seeds torch's global
    generator and restores the selected epoch from `state_dict()`, so sample from that generator, and store
    all state that `predict` needs in parameters or buffers.

    Args:
        task: The graphs, the training items and their candidate sets.
        params: An instance of the class's `Params`, stored as `self.params`.
    """

    Params: ClassVar[type[Params]] = Params
    version: ClassVar[int] = 1
    """Part of the method's trial keys. Increment it when a change to the method alters results."""
    loads_versions: ClassVar[tuple[int, ...]] = ()
    """Earlier versions whose saved models predict identically, because only training has changed."""
    uses_encoder: ClassVar[bool] = False
    """Whether the method receives a pretrained encoder as `task.encoder`, frozen by default."""
    trains_encoder: ClassVar[bool] = False
    """Whether `task.encoder` is trainable."""
    min_batch_size: ClassVar[int] = 1
    """An epoch's last batch joins the previous one if it is smaller than this, as `BatchNorm1d` needs."""
    is_transductive: ClassVar[bool] = False
    """Whether the state has values per node or edge, so that it applies only to the training graph."""
    edge_inputs: ClassVar[tuple[str, ...]] = ()
    """Which of "edge_attr" and "edge_weight" the method reads. It receives no others."""
    space: ClassVar[dict[str, Any]] = {}
    """A plugin's search space, in sweep file syntax. Built-in spaces are in `search_spaces`."""

    def __init__(self, task: Task, params: Any) -> None:
        super().__init__()
        self.params = params
        self._items_cache: tuple[Items, Items] | None = None

    @classmethod
    def refusal(cls, outline: Outline, params: Any) -> str | None:
        """Check whether the method supports a task.

        Args:
            outline: The task's description, available before any data is loaded.
            params: An instance of `Params`.

        Returns:
            The reason why the task is unsupported, or None if it is supported.
        """
        return None

    @classmethod
    def unused(cls, outline: Outline, params: Any) -> set[str]:
        """List the parameters that have no effect on a task. They are excluded from the search.

        Args:
            outline: The task's description, available before any data is loaded.
            params: An instance of `Params`.

        Returns:
            The parameters' names.
        """
        return set()

    @classmethod
    def list_edge_inputs(cls, outline: Outline, params: Any) -> set[str]:
        """Return `edge_inputs`. Override this if they depend on the task or on `params`."""
        return set(cls.edge_inputs)

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        """Run label-free preprocessing, whose result is cached and shared by all trials on a dataset.

        Args:
            graphs: All items of the dataset.
            encoder: The pretrained encoder, if the method sets `uses_encoder`.

        Returns:
            Tensors by name, passed to the method as `task.prepared`.
        """
        return {}

    @classmethod
    def prepare_source(cls, graphs: Items) -> dict[str, Tensor]:
        """Like `prepare`, for the encoder's pretraining dataset if it differs from the task's dataset.

        Args:
            graphs: All items of the pretraining dataset.

        Returns:
            Tensors by name, added to `task.prepared`.
        """
        return {}

    @classmethod
    def overrides(cls, name: str) -> bool:
        """Return whether the class replaces the default implementation of the hook `name`."""
        return inspect.getattr_static(cls, name) is not vars(Method)[name]

    def before_training(self, task: Task) -> None:
        """Compute what depends on the labels. Unlike the constructor, it is skipped when a model loads."""

    def fit(self, task: Task) -> Iterator[float | Tensor | None]:
        """Train the method. By default, minimize `loss` for `params.epochs` epochs.

        Override this with a generator to own the training. The harness validates at each `yield`, and keeps
        the best state. `yield from super().fit(task)` runs the default loop as one stage.

        Args:
            task: The task that the constructor received.

        Yields:
            The loss, or None, whenever `predict` is ready to be evaluated.
        """
        return run_default_loop(self, task)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        """Compute the loss of one training step.

        Args:
            batch: The mini-batch of training items.
            rows: Its row indices into `task.candidates`, `[batch_size]`.
            candidates: Those rows, `[batch_size, num_classes]`.

        Returns:
            A scalar tensor.
        """
        raise NotImplementedError

    def predict(self, batch: Batch) -> Tensor:
        """Compute class logits. Called in evaluation mode, with gradients disabled.

        Args:
            batch: The items to classify.

        Returns:
            Logits, `[batch_size, num_classes]`.
        """
        raise NotImplementedError

    def batches(self, graphs: Items) -> Items:
        """Transform the items before they are batched for `loss` and `predict`.

        Args:
            graphs: All items of a dataset.

        Returns:
            The same items in the same order. By default, `graphs` itself.
        """
        return graphs

    def get_items(self, graphs: Items) -> Items:
        """Return `self.batches(graphs)`, which is computed once."""
        if self._items_cache is None or self._items_cache[0] is not graphs:
            self._items_cache = graphs, self.batches(graphs)
        return self._items_cache[1]

    def optimizer(self) -> torch.optim.Optimizer:
        """Create the optimizer: by default, Adam over all trainable parameters."""
        trainable = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return Adam(trainable, self.params.lr, self.params.weight_decay)

    def after_step(self, batch: Batch, rows: Tensor, candidates: Tensor) -> None:
        """Run after each optimizer step, in training mode, with gradients disabled.

        Args:
            batch: The mini-batch of training items.
            rows: Its row indices into `task.candidates`, `[batch_size]`.
            candidates: Those rows, `[batch_size, num_classes]`.
        """

    def after_epoch(self, epochs_done: int) -> None:
        """Run after each epoch and before its evaluation, in evaluation mode, with gradients disabled.

        Args:
            epochs_done: The number of completed epochs, starting at 1.
        """

    def confidences(self) -> Tensor | None:
        """Return the label confidences, `[num_train, num_classes]`, or None if the method has none."""
        return None

    def get_spectra(self) -> list[tuple[Tensor, Tensor]]:
        """Return each layer's singular values and the mask learned over them, for `weakgraph diagnose`."""
        return []


METHODS: Registry[type[Method]] = Registry(
    "weakgraph.methods.baselines",
    "weakgraph.methods.hybrid",
    "weakgraph.methods.partial_label",
    "weakgraph.methods.prompting",
)
"""The registry of method classes. Add one with the decorator `@METHODS.register(name)`."""
