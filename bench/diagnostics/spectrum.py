"""Compares an encoder's singular directions with those that a linear model of the task uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.tasks.task import SampledTask
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS, build_encoder
from weakgraph.methods.ops.losses import normalise

NUM_GROUPS = 5
MAX_FITTED_ITEMS = 20_000


@dataclass(frozen=True, eq=False)
class Diagnosis:
    title: str
    directions: pd.DataFrame
    """A row per layer and singular direction. Only the first layer reads the features, and has a DPMS."""
    groups: pd.DataFrame
    """The first layer's directions in five groups, from strong to weak."""
    num_null_directions: int
    null_fraction: float
    """The fraction of the linear model's squared norm in the first layer's null space."""


def diagnose(sweep: dict[str, Any]) -> Diagnosis:
    """Analyze the encoder of `sweep`, which names one dataset, encoder, number of shots and seed."""
    name = next(name for name, method in METHODS.items() if "get_spectra" in vars(method))
    cell = create_plan(sweep | {"methods": name}).cells[0]
    shape = cell.inputs.encoder
    assert shape is not None
    if ENCODERS[shape.architecture].attends_globally:
        raise InputError(f"{shape.architecture} embeds the features first, so no layer's weight reads them.")
    trial = LocalTrial.from_cell(cell)
    inputs, sampled_task, method = trial.inputs, trial.sampled_task, trial.train().method
    masks = pd.concat(
        pd.DataFrame({"layer": layer, "direction": range(1, len(s) + 1), "singular_value": s, "mask": mask})
        for layer, (s, mask) in enumerate(method.get_spectra(), 1)
    )
    weight = build_encoder(shape, inputs.weights).layers[0].input_weight.detach()
    downstream = fit_linear_model(inputs.dataset, sampled_task)
    first_layer = compute_demands(weight, downstream)
    directions = masks.merge(first_layer.drop(columns="singular_value").assign(layer=1), how="left")
    return Diagnosis(
        f"{cell.info.encoder} on {cell.info.dataset}",
        directions,
        group_directions(directions[directions["dpms"].notna()]),
        shape.features - len(first_layer),
        max(1 - first_layer["demand"].sum() / float(downstream.square().sum()), 0.0),
    )


def fit_linear_model(dataset: Dataset, sampled_task: SampledTask) -> Tensor:
    """Return W_down, [num_features, num_classes]: a ridge regression on all labels outside the test set."""
    items = dataset.trainable_mask.index_fill(0, sampled_task.test, False).nonzero()[:MAX_FITTED_ITEMS, 0]
    x = dataset.x if dataset.level == "node" else torch.segment_reduce(dataset.x, "mean", offsets=dataset.ptr)
    if (x[items] == x[items[0]]).all():
        raise InputError(f"Every item of {dataset.name} has the same features, so no class can be separated.")
    ridge = RidgeCV(np.logspace(-3, 4, 8)).fit(
        x[items].double(), normalise(sampled_task.candidates[items].double())
    )
    return torch.from_numpy(ridge.coef_).T


def compute_demands(weight: Tensor, downstream: Tensor) -> pd.DataFrame:
    """Return ‖W_downᵀ v‖² and DPMS for each right singular vector v with a nonzero singular value."""
    _, s, vt = torch.linalg.svd(weight.double(), full_matrices=False)
    demand = (vt @ downstream).square().sum(1)
    table = pd.DataFrame(
        {"direction": range(1, len(s) + 1), "singular_value": s, "demand": demand, "dpms": demand / s**2}
    )
    return table[(s > s[0] * torch.finfo(weight.dtype).eps).numpy()]


def group_directions(directions: pd.DataFrame) -> pd.DataFrame:
    """Aggregate by group. `gap` is its fraction of the demand minus its fraction of the weight's energy."""
    num_directions, energy = len(directions), directions["singular_value"].astype(float) ** 2
    groups = (
        directions.assign(
            group=np.arange(num_directions) * min(NUM_GROUPS, num_directions) // num_directions + 1,
            task_share=directions["demand"] / directions["demand"].sum(),
            weight_share=energy / energy.sum(),
        )
        .groupby("group", as_index=False)
        .agg(
            directions=("direction", "size"),
            mean_singular_value=("singular_value", "mean"),
            median_dpms=("dpms", "median"),
            mean_mask=("mask", "mean"),
            task_share=("task_share", "sum"),
            weight_share=("weight_share", "sum"),
        )
    )
    return groups.assign(gap=groups["task_share"] - groups["weight_share"])
