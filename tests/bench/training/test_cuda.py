from dataclasses import replace

import pytest
import torch

from weakgraph.bench.data.items import build_items
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.training.trial import build_method, build_task, train_method
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.pretraining.base import OBJECTIVES, pretrain

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DATASETS = ("digits", "digits-knn")
SMALL_ENCODER = {"objective": "random", "width": 16, "layers": 2}
PRETRAINING = {"epochs": 1, "most_items": 60, "batch_size": 30}
TRANSFERRED = {"objective": "dgi", "architecture": "gat", "source": "digits", "params": PRETRAINING}


def list_built_in(registry):
    return [name for name, value in registry.items() if value.__module__.startswith("weakgraph.methods.")]


def generate_cases():
    """Yield the name of each case, with its dataset, method and encoder."""
    yield "graphlora-transfer", ("digits-knn", "graphlora-transfer", SMALL_ENCODER | TRANSFERRED)
    for dataset in DATASETS:
        for method in list_built_in(METHODS):
            if method != "graphlora-transfer":
                encoder = SMALL_ENCODER if METHODS[method].uses_encoder else None
                yield f"{method} on {dataset}", (dataset, method, encoder)
        for architecture in list_built_in(ENCODERS):
            encoder = SMALL_ENCODER | {"architecture": architecture}
            yield f"{architecture} encoder on {dataset}", (dataset, "fine-tune", encoder)


CASES = dict(generate_cases())


def plan_cell(dataset, method, encoder):
    sweep = {"datasets": dataset, "methods": method, "shots": 2, "noise": 0.3, "seeds": 1}
    sweep |= {"params": {"epochs": 3, "batch_size": 12}} | ({"encoders": encoder} if encoder else {})
    (cell,) = create_plan(sweep).cells
    return cell


def load_case(name):
    cell = plan_cell(*CASES[name])
    spec, inputs = cell.defaults, resolve_trial_inputs(cell.inputs)
    return spec, inputs, sample_task(inputs.dataset, spec.task)


@pytest.mark.parametrize("name", CASES)
def test_train_method_on_cuda_matches_cpu_predictions(name):
    spec, inputs, sampled_task = load_case(name)
    result = train_method(spec, inputs, sampled_task, "cuda")

    task = build_task(spec, inputs, sampled_task.train, sampled_task.candidates[sampled_task.train])
    copy = build_method(spec, task).eval()
    copy.load_state_dict(result.method.state_dict())
    on_cpu = replace(result, method=copy, graphs=copy.batches(task.graphs))
    items = sampled_task.test[:200]
    torch.testing.assert_close(result.logits(items), on_cpu.logits(items), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("objective", list_built_in(OBJECTIVES))
def test_pretrain_on_cuda_updates_the_weights(objective, dataset):
    inputs = plan_cell(dataset, "linear-probe", SMALL_ENCODER).inputs
    graphs = build_items(inputs.dataset, 256, "cuda")
    first, second = (
        pretrain(objective, inputs.encoder, graphs, OBJECTIVES[objective].Params(**params), 0)
        for params in (PRETRAINING, PRETRAINING | {"epochs": 2})
    )
    assert max((first[name] - second[name]).abs().max() for name in first if "weight" in name) > 1e-4
