"""The base class of methods that maintain label confidences."""

from torch import Tensor

from weakgraph.methods.base.method import Task
from weakgraph.methods.base.network import NetworkMethod, NetworkParams
from weakgraph.methods.ops.losses import normalise


def has_ambiguous_labels(candidates: Tensor) -> bool:
    """Return whether any row of the 0/1 matrix `candidates` has more than one candidate."""
    return bool((candidates.sum(1) > 1).any())


class ConfidenceMethod(NetworkMethod):
    """A network with label confidences Q, initially uniform over each training item's candidates."""

    q: Tensor
    """Shape `[num_train_items, num_classes]`."""

    def __init__(self, task: Task, params: NetworkParams) -> None:
        super().__init__(task, params)
        self.register_buffer("q", normalise(task.candidates))
        self.is_ambiguous = has_ambiguous_labels(task.candidates)

    def confidences(self) -> Tensor:
        return self.q

    @property
    def is_warmup_complete(self) -> bool:
        """Whether the first `warmup` fraction of the epochs has ended."""
        return self.epochs_done >= round(self.params.warmup * self.params.epochs)
