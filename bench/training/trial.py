"""One trial: a plain function from its specification and inputs to a record."""

import time
import traceback
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from weakgraph.bench.data.items import build_items
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TrialRecord, TrialSpec
from weakgraph.bench.tasks.task import SampledTask, sample_task
from weakgraph.bench.training.checkpoint import State
from weakgraph.bench.training.edge_inputs import select_edge_inputs
from weakgraph.bench.training.epoch_selection import scores_test_every_epoch, train_and_restore_best_epoch
from weakgraph.bench.training.evaluation import compute_final_scores
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.loop import Predictor
from weakgraph.bench.training.seeding import seed_generators
from weakgraph.bench.utils.hashing import derive_seed
from weakgraph.methods.base.method import METHODS, Method, Task, create_task
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.precision import BFloat16Products
from weakgraph.methods.ops.snapshots import assume_weights_unchanged
from weakgraph.methods.registry import is_built_in

_build_cached_items = lru_cache(maxsize=2)(build_items)


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A trained method and its scores.

    Attributes:
        method: The method, in evaluation mode, restored to the selected epoch.
        graphs: The dataset's items, in the form that `method.predict` receives.
        record: The scores and learning curves.
        state: A copy of the selected epoch's state.
    """

    method: Method
    graphs: Items
    record: TrialRecord
    state: State

    def logits(self, items: Tensor) -> Tensor:
        """Return logits of shape [len(items), num_classes] for the item indices `items`."""
        return Predictor(self.method, self.graphs, items, use_cache=False)()


def build_task(
    spec: TrialSpec, inputs: TrialInputs, train: Tensor, candidates: Tensor, device: str = "cpu"
) -> Task:
    """Return the method's view of the task. `candidates` has shape [len(train), num_classes]."""
    protocol = PROTOCOLS[spec.task.protocol]
    edge_inputs = select_edge_inputs(spec.method, spec.params, inputs.dataset, spec.task, inputs.encoder)
    return create_task(
        METHODS[spec.method],
        _build_cached_items(inputs.dataset, protocol.subgraph_limit, device, edge_inputs),
        train,
        candidates,
        unlabeled=None if protocol.sees_all_graphs else train,
        encoder_shape=inputs.encoder,
        encoder_weights=inputs.weights,
        prepared=inputs.prepared,
        batch_norm_drifts=protocol.batch_norm_drifts,
        order_seed=derive_seed("batch order", spec.task.seed),
    )


def build_method(spec: TrialSpec, task: Task) -> Method:
    method = METHODS[spec.method]
    return method(task, method.Params(**spec.params)).to(task.graphs.device)


def _use_precision(spec: TrialSpec) -> AbstractContextManager:
    return BFloat16Products() if spec.precision == "bfloat16" else nullcontext()


def _skip_snapshot_validation(method: Method, task: Task) -> AbstractContextManager:
    """Skip repeated weight comparisons if only built-in code runs."""
    modules = [method] if task.encoder is None else [method, task.encoder]
    return assume_weights_unchanged() if all(map(is_built_in, map(type, modules))) else nullcontext()


def train_method(
    spec: TrialSpec, inputs: TrialInputs, sampled_task: SampledTask, device: str = "cpu"
) -> TrainingResult:
    """Train on `sampled_task` and score the selected epoch: the last one if there is no validation item."""
    start_time, labels = time.perf_counter(), inputs.dataset.labels
    if not inputs.dataset.has_ground_truth:
        labels = torch.full_like(labels, -1)
    with seed_generators(derive_seed("initialisation", spec.task.seed), device):
        task = build_task(
            spec, inputs, sampled_task.train, sampled_task.candidates[sampled_task.train], device
        )
        method = build_method(spec, task)
        method.before_training(task)
        graphs = method.get_items(task.graphs)
        test_predictor = Predictor(
            method, graphs, sampled_task.test, scores_test_every_epoch(spec), task.classes
        )
        with _use_precision(spec), _skip_snapshot_validation(method, task):
            selection, state = train_and_restore_best_epoch(
                spec, method, task, test_predictor, sampled_task, labels
            )
            scores = compute_final_scores(method, test_predictor, sampled_task, labels)
    record = TrialRecord(
        status="ok",
        train_items=len(sampled_task.train),
        validation_items=len(sampled_task.validation),
        test_items=len(sampled_task.test),
        trainable_parameters=sum(tensor.numel() for tensor in method.parameters() if tensor.requires_grad),
        train_seconds=time.perf_counter() - start_time,
        **selection,
        **scores,
    )
    return TrainingResult(method, graphs, record, state)


def run_trial(spec: TrialSpec, inputs: TrialInputs, device: str = "cpu") -> TrialRecord:
    """Sample the task and train. An exception or a divergence returns a failed record with its cause."""
    start_time = time.perf_counter()
    try:
        return train_method(spec, inputs, sample_task(inputs.dataset, spec.task), device).record
    except Exception as error:
        return TrialRecord(
            status="failed",
            train_seconds=time.perf_counter() - start_time,
            error=f"{type(error).__name__}: {error}",
            traceback=traceback.format_exc(),
        )
