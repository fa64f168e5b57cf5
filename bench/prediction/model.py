"""A trained method's state, independent of the graphs that it was trained on."""

from dataclasses import dataclass
from hashlib import sha256

import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.preparation.jobs import prepare_method
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.training.checkpoint import State, assign_state
from weakgraph.bench.training.edge_inputs import select_edge_inputs
from weakgraph.bench.training.inputs import Tensors, TrialInputs
from weakgraph.bench.training.loop import Predictor
from weakgraph.bench.training.trial import TrainingResult, build_method, build_task
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json
from weakgraph.methods.base.method import Method, Task
from weakgraph.methods.specs import EncoderShape


@dataclass(frozen=True, eq=False)
class Model:
    """A trained method that can be saved, and applied to other graphs.

    Attributes:
        spec: The trial that trained it.
        encoder_shape: The pretrained encoder's shape, or None if the method uses no encoder.
        encoder_weights: The encoder's weights before the method was trained.
        state_dict: The method's state at the selected epoch.
        graph_hash: If the model is transductive, the `hash_graphs` of the only data that it applies to.
    """

    spec: TrialSpec
    encoder_shape: EncoderShape | None
    encoder_weights: Tensors
    state_dict: State
    graph_hash: str | None = None

    @classmethod
    def from_training_result(cls, spec: TrialSpec, inputs: TrialInputs, result: TrainingResult) -> Model:
        """Return the model of a finished trial."""
        return cls(spec, inputs.encoder, inputs.weights, result.state)

    def select_edge_inputs(self, dataset: Dataset) -> frozenset[str]:
        """Return those of "edge_attr" and "edge_weight" that the model reads from `dataset`."""
        spec = self.spec
        return select_edge_inputs(spec.method, spec.params, dataset, spec.task, self.encoder_shape)

    def compute_logits(self, dataset: Dataset) -> Tensor:
        """Return the logits of every item of `dataset`, of shape `[num_items, num_classes]`."""
        if self.graph_hash not in (None, hash_graphs(dataset, self.select_edge_inputs(dataset))):
            raise InputError(
                f"{self.spec.method} is transductive: it stores values per node or edge of its training "
                f"data, and {dataset.name} differs from that. Add the new items to the sweep's dataset "
                "without labels, and run the sweep again."
            )
        shape, weights = self.encoder_shape, self.encoder_weights
        subgraph_limit = PROTOCOLS[self.spec.task.protocol].subgraph_limit
        with torch.random.fork_rng(devices=[]):
            prepared = prepare_method(self.spec.method, shape, subgraph_limit, dataset, weights)
            method, task = self._restore_method(TrialInputs(dataset, shape, weights, prepared))
            return Predictor(
                method, method.batches(task.graphs), torch.arange(dataset.num_items), use_cache=False
            )()

    def _restore_method(self, inputs: TrialInputs) -> tuple[Method, Task]:
        """Build the method with placeholder labels, and load the saved state into it."""
        num_classes = inputs.dataset.num_classes
        train = torch.arange(min(inputs.dataset.num_items, num_classes))
        # Ambiguous labels, then exact ones: a method may omit submodules when its labels are exact.
        for candidates in (torch.ones(len(train), num_classes), torch.eye(len(train), num_classes)):
            task = build_task(self.spec, inputs, train, candidates)
            method = build_method(self.spec, task).eval()
            # Registered last, so it runs after any hook with which the method migrates old keys.
            method.register_load_state_dict_pre_hook(_resize_tensors)
            fitted = _select_fitted_values(method, self.state_dict)
            remaining = {name: value for name, value in self.state_dict.items() if name not in fitted}
            missing_keys, unexpected_keys = method.load_state_dict(remaining, strict=False)
            if not missing_keys and not unexpected_keys:
                assign_state(method, fitted)
                return method, task
        key = min(missing_keys + unexpected_keys)
        raise InputError(
            f"The saved weights do not match {self.spec.method}: "
            f"key {key!r} is {'missing' if key in missing_keys else 'unexpected'}."
        )


def hash_graphs(dataset: Dataset, edge_inputs: frozenset[str]) -> str:
    """Return a hash of the features, the edges and their `edge_inputs`, without the labels."""
    tensors = [dataset.x, dataset.edge_index, dataset.ptr]
    tensors += [getattr(dataset, name) for name in sorted(edge_inputs)]
    return hash_json(*(sha256(tensor.contiguous().numpy().data).hexdigest() for tensor in tensors))


def _select_fitted_values(method: Method, state: State) -> State:
    """Return the values that training created: buffers that start as None, and attributes set by `fit`."""
    empty_buffers = {
        f"{prefix}.{name}".lstrip(".")
        for prefix, module in method.named_modules()
        for name, buffer in module._buffers.items()
        if buffer is None
    }
    attributes = {name for name in state.keys() - method.state_dict().keys() if "." not in name}
    names = empty_buffers | (attributes if method.overrides("fit") else set())
    return {name: value for name, value in state.items() if name in names}


def _resize_tensors(method: Method, state_dict: Tensors, *_: object) -> None:
    """Allocate each tensor with its saved shape, since a buffer may have a row per training item."""
    for name, tensor in method.state_dict(keep_vars=True).items():
        if name in state_dict and isinstance(tensor, Tensor):
            tensor.data = torch.empty_like(state_dict[name])
