"""The conformance checks. A docstring's first line is printed as the title, and the rest on failure."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import torch
from torch import Tensor

from weakgraph.bench.conformance.fixtures import ALL_ITEMS, MethodUnderTest, TrialFixture
from weakgraph.bench.conformance.toy_data import NUM_CLASSES, NUM_ITEMS
from weakgraph.bench.planning.spaces import get_declared_space, validate_space
from weakgraph.bench.prediction.export import permute_items
from weakgraph.bench.prediction.model import Model
from weakgraph.bench.training.checkpoint import Checkpointer
from weakgraph.bench.training.loop import Predictor, train_epochs
from weakgraph.bench.training.trial import build_method, build_task
from weakgraph.bench.utils.validation import UnsupportedTaskError
from weakgraph.methods.base.method import METHODS, Method, Task
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.search_spaces.space import parse_dimension

MIN_ACCURACY = 0.75
"""The accuracy required on the toy task, where chance is a third and a linear model is perfect."""


class CheckFailedError(Exception):
    """A check failed although the method raised no exception."""


def check_training(subject: MethodUnderTest) -> None:
    """trains and predicts, with exact and with ambiguous labels

    `loss` returns a finite scalar, `predict` a row of logits per item, and `confidences`, if there are any,
    a row per training item. `candidates` is one-hot at noise 0.
    """
    for result in (subject.default_trial.train(), subject.create_trial({"epochs": 1}, noise=0).train()):
        _assert_shape("predict", result.logits(ALL_ITEMS), NUM_ITEMS)
        if (confidences := result.method.confidences()) is not None:
            _assert_shape("confidences", confidences, result.record.train_items)


def check_learning(subject: MethodUnderTest) -> None:
    """learns an easy task

    The features determine the class. Check that the loss reaches the parameters that `predict` uses,
    and that those belong to the method, as attributes or inside an `nn.ModuleList`.
    """
    default_epochs = METHODS[subject.method].Params.model_validate({}).epochs
    for noise in (0, 0.3):
        for params in ({"epochs": 8, "lr": 0.01}, {"epochs": 40, "lr": 0.1}, {"epochs": default_epochs}):
            trial = subject.create_trial(params, shots=16, noise=noise)
            accuracy = (trial.compute_logits().argmax(1) == trial.inputs.dataset.labels).float().mean()
            if accuracy >= MIN_ACCURACY:
                break
        else:
            raise CheckFailedError(
                f"Its accuracy at noise {noise} is {accuracy:.0%}; {MIN_ACCURACY:.0%} is required."
            )


def check_frozen_encoder(subject: MethodUnderTest) -> None:
    """leaves the frozen encoder unchanged

    Neither unfreeze `task.encoder` nor write to its parameters or buffers.
    A method that trains it sets `trains_encoder = True`.
    """
    method, task = _build_untrained(subject.default_trial)
    if task.encoder is None or method.trains_encoder:
        return
    list(train_epochs(method, task))
    state = task.encoder.state_dict()
    for name, expected in subject.default_trial.inputs.weights.items():
        if name not in state or not torch.equal(state[name], expected):
            raise CheckFailedError(f"Training changed the encoder's {name}.")


def check_determinism(subject: MethodUnderTest) -> None:
    """is deterministic and independent of earlier trials

    A worker runs many trials. Keep state on `self`, not on the class or the module; do not write to the
    task's graphs; and sample random numbers from torch's global generator, which the harness seeds.
    """
    subject.reload()
    trial = subject.create_trial()
    first_logits, repeated = trial.compute_logits(), trial.compute_logits()
    _assert_close(first_logits, repeated, "when the same trial runs twice", tolerance=0)
    subject.reload()
    subject.create_trial({"epochs": 1}, seeds=[1]).train()
    _assert_close(first_logits, trial.compute_logits(), "after a trial with another seed", tolerance=0)


def check_hidden_labels(subject: MethodUnderTest) -> None:
    """does not depend on the true labels

    A method may use only what its `Task` and its batches hold.
    """
    trial = subject.default_trial
    dataset = replace(trial.inputs.dataset, labels=trial.inputs.dataset.labels.roll(1))
    relabeled = replace(trial, inputs=replace(trial.inputs, dataset=dataset))
    _assert_close(
        trial.compute_logits(), relabeled.compute_logits(), "when the hidden labels are shuffled", tolerance=0
    )


def check_batch_sizes(subject: MethodUnderTest) -> None:
    """trains on batches of any size, down to one item

    The last batch of an epoch holds the remaining items. `squeeze()`, `std()`, `nn.BatchNorm1d` on pooled
    graphs and losses over pairs are the usual causes; use `len(batch)`, not `params.batch_size`.
    """
    for size in (1, 2 * NUM_CLASSES - 1, 100):
        with _add_error_note(f"with {2 * NUM_CLASSES} training items in batches of {size}"):
            subject.create_trial({"batch_size": size, "epochs": 2}, shots=2).train()


def check_degenerate_graphs(subject: MethodUnderTest) -> None:
    """trains on graphs with one node or no edge

    Look for a division by a degree or by a number of edges, and for a reduction over nothing.
    """
    for size in (16, 1):
        subject.create_trial({"batch_size": size, "epochs": 2}, degenerate=True, shots=3).compute_logits()


def check_sparse_features(subject: MethodUnderTest) -> None:
    """trains on wide, sparse features

    Features such as word counts are stored as a sparse matrix, not as a tensor. Read them through
    `batch.x.dense()` or `batch.x @ matrix`, not through `batch.x.values` or `task.graphs.x`.
    """
    logits = subject.create_trial({"epochs": 2}, sparse=True, shots=3).compute_logits()
    _assert_shape("predict", logits, NUM_ITEMS)


def check_state_restoration(subject: MethodUnderTest) -> None:
    """restores an earlier epoch from its state dict

    The selected epoch is restored from `state_dict()`, so all that `predict` reads must be a parameter or a
    buffer. Batches are reused between epochs, so `Rows.constant` is only for values that never change.
    """
    method, task = _build_untrained(subject.default_trial)
    graphs = method.get_items(task.graphs)
    cached_predictor, uncached_predictor = (
        Predictor(method, graphs, ALL_ITEMS, use_cache) for use_cache in (True, False)
    )
    checkpointer, training = Checkpointer(method), train_epochs(method, task)
    next(training)
    first_epoch_logits, state = cached_predictor(), checkpointer.capture()
    list(training)
    _assert_close(cached_predictor(), uncached_predictor(), "between a reused batch and a new one")
    checkpointer.restore(state)
    _assert_close(first_epoch_logits, uncached_predictor(), "between the first epoch and its restored state")


def check_batch_independence(subject: MethodUnderTest) -> None:
    """predicts each item independently of its batch

    `predict` must not use statistics of the batch or random numbers, nor change the method.
    """
    result, items = subject.default_trial.train(), ALL_ITEMS[::15]
    batched_logits = result.logits(ALL_ITEMS)[items]
    single_logits = torch.cat([result.logits(item[None]) for item in items])
    _assert_close(batched_logits, single_logits, "between a batch of one and a batch of all")


def check_prompt_locality(subject: MethodUnderTest) -> None:
    """reads only a node and its neighbors, if its prompt sets `is_local`

    Remove `is_local` from a prompt that reads anything else, such as a node's graph or two hops.
    """
    method, task = _build_untrained(subject.default_trial)
    if not any(isinstance(module, Prompt) and module.is_local for module in method.modules()):
        return
    list(train_epochs(method, task))
    # With the same features everywhere, most nodes are deduplicated.
    x = task.graphs.x
    assert isinstance(x, Tensor)
    constant_graphs = method.batches(replace(task.graphs, x=x[:1].repeat(len(x), 1)))
    deduplicated, expected = (
        Predictor(method, constant_graphs, ALL_ITEMS, use_cache)() for use_cache in (True, False)
    )
    _assert_close(
        deduplicated, expected, "when nodes with equal neighborhoods are deduplicated", tolerance=1e-4
    )


def check_new_graphs(subject: MethodUnderTest) -> None:
    """predicts the same once saved and applied to other graphs

    A saved model is rebuilt on the new graphs, and then loads its `state_dict()`. Register what `prepare`
    returns for each item with `persistent=False`, and keep all else that `predict` reads in the state.
    A method that learns values per node or edge sets `is_transductive = True`.
    """
    for trial in (subject.default_trial, subject.create_trial({"epochs": 1}, noise=0)):
        result = trial.train()
        dataset = trial.inputs.dataset
        permuted, items = (dataset, ALL_ITEMS) if result.method.is_transductive else permute_items(dataset)
        restored_logits = Model.from_training_result(trial.spec, trial.inputs, result).compute_logits(
            permuted
        )
        _assert_close(result.logits(items), restored_logits, "when the items are permuted")


def check_search_space(subject: MethodUnderTest) -> None:
    """trains at the bounds of its search space, and with every choice

    Each name in `space` is a parameter, and `Params` and the method accept each value.
    """
    space = validate_space(
        get_declared_space(subject.method), METHODS[subject.method].Params.model_validate({})
    )
    boundary_values = {name: parse_dimension(config).get_boundary_values() for name, config in space.items()}
    for index in range(max(map(len, boundary_values.values()), default=0)):
        params = {name: values[index % len(values)] for name, values in boundary_values.items()}
        with _add_error_note(f"with {params}"), suppress(UnsupportedTaskError):
            subject.create_trial(params | {"epochs": 2}, shots=3).train()


CHECKS = [
    check_training,
    check_learning,
    check_frozen_encoder,
    check_determinism,
    check_hidden_labels,
    check_batch_sizes,
    check_degenerate_graphs,
    check_sparse_features,
    check_state_restoration,
    check_batch_independence,
    check_prompt_locality,
    check_new_graphs,
    check_search_space,
]


def _build_untrained(trial: TrialFixture) -> tuple[Method, Task]:
    train = trial.sampled_task.train
    task = build_task(trial.spec, trial.inputs, train, trial.sampled_task.candidates[train])
    method = build_method(trial.spec, task)
    method.before_training(task)
    return method, task


def _assert_shape(name: str, tensor: Tensor, rows: int | None) -> None:
    if tensor.shape != (rows, NUM_CLASSES):
        raise CheckFailedError(f"`{name}` returned shape {tuple(tensor.shape)}, not {(rows, NUM_CLASSES)}.")


def _assert_close(first: Tensor, second: Tensor, context: str, tolerance: float = 1e-3) -> None:
    if first.shape != second.shape:
        raise CheckFailedError(
            f"Predictions have shapes {tuple(first.shape)} and {tuple(second.shape)} {context}."
        )
    if not torch.allclose(first, second, rtol=tolerance, atol=tolerance):
        raise CheckFailedError(f"Predictions differ by {(first - second).abs().max():.2g} {context}.")


@contextmanager
def _add_error_note(note: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise
