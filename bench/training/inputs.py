"""The inputs of a trial, and the cached jobs that compute them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.methods.specs import EncoderShape

Tensors = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class TrialInputs:
    """The data that a trial reads, besides its `TrialSpec`."""

    dataset: Dataset
    encoder: EncoderShape | None = None
    weights: Tensors = field(default_factory=dict)
    """The encoder's state dict."""
    prepared: Tensors = field(default_factory=dict)
    """The tensors that the method's `prepare` returned."""


@dataclass(frozen=True, eq=False)
class Job:
    """Label-free work that is cached under `key`, such as pretraining or an eigendecomposition."""

    key: str
    description: str
    compute: Callable[..., Tensors]
    """A picklable function. It receives `dependencies` in order, each job replaced by its result, and
    `progress=`, a callback that takes the completed fraction."""
    dependencies: tuple[Dataset | Job, ...] = ()
    runs_on_driver: bool = False
    """Whether the job reads the driver's files or the network, which a worker may not reach."""


@dataclass(frozen=True, eq=False)
class InputsPlan:
    """`TrialInputs` before its jobs have run."""

    dataset: Dataset
    encoder: EncoderShape | None = None
    weights: Job | None = None
    prepared: Job | None = None
