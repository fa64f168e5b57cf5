"""Refitting of a sweep's best run, since a sweep stores scores but no weights."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.config.sweep import SweepConfig
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.planning.datasets import plan_dataset
from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.prediction.description import describe_training
from weakgraph.bench.prediction.selection import ModelSelector, select_best_run
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.schemas.results import SweepInfo
from weakgraph.bench.tasks.noise import flip_labels
from weakgraph.bench.tasks.task import SampledTask
from weakgraph.bench.tracking.reader import read_results
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import TrainingResult
from weakgraph.bench.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class RefitResult:
    """A refitted run, with its inputs and the notes that describe it."""

    source: DatasetSource
    spec: TrialSpec
    inputs: TrialInputs
    task: SampledTask
    training_result: TrainingResult
    notes: list[str]


def refit_best_run(directory: Path, selector: ModelSelector, data: Any = None) -> RefitResult:
    """Select the best run in the results directory, and train it again.

    `data` supplies a dataset that was passed to the sweep as in-memory objects.
    """
    results = read_results(directory)
    run, selection_note = select_best_run(build_tables(results), selector)
    source, cell = replan_run(results.info, run, data)
    trial = LocalTrial.from_cell(cell, json.loads(run["params"]))
    spec, inputs, task = trial.spec, trial.inputs, trial.sampled_task
    if selector.all_labels:
        train_mask = inputs.dataset.trainable_mask.index_fill(0, task.validation, False)
        task = replace(task, train=train_mask.nonzero()[:, 0], test=torch.arange(0))
        if spec.task.flips_labels:  # The former test items had their true labels.
            task = replace(task, candidates=flip_labels(inputs.dataset, spec.task))
    result = replace(trial, sampled_task=task).train()
    # A test item's hidden ground truth must not appear as its best candidate in the predictions.
    task = replace(task, candidates=task.candidates & inputs.dataset.trainable_mask[:, None])
    notes = [selection_note, describe_training(spec, task, result)]
    return RefitResult(source, spec, inputs, task, result, notes)


def replan_run(info: SweepInfo, run: Any, data: Any) -> tuple[DatasetSource, Cell]:
    """Plan the run again, and return its dataset's source and its cell."""
    for part in info.parts:
        dataset_config = next(
            (config for config in part["datasets"] if _get_dataset_name(config) == run["dataset"]), None
        )
        shots = [str(value) for value in part["shots"] or ["all"]]
        if not (
            dataset_config
            and run["noise"] in part["noise"]
            and run["seed"] in part["seeds"]
            and str(run["shots"]) in shots
        ):
            continue
        if isinstance(dataset_config, dict) and dataset_config["data"] is None:
            if data is None:
                raise InputError(
                    f"Dataset {run['dataset']!r} was passed to the sweep in memory. "
                    "Pass the same objects as `data`."
                )
            dataset_config = dataset_config | {"data": data}
        overrides = {"shots": run["shots"], "noise": float(run["noise"]), "seeds": [int(run["seed"])]}
        # A sweep that predates the `split` key ignored masks, as `split: random` does.
        for split in [part["split"]] if "split" in part else [None, "random"]:
            sweep = part | overrides | {"datasets": [dataset_config], "published": [], "split": split}
            for cell in create_plan(sweep).cells:
                if cell.info.entry == run["entry"] and run["key"] in cell.info.trial_keys:
                    config = SweepConfig.model_validate(sweep)
                    return plan_dataset(
                        dataset_config, Path.cwd(), config.protocol, config.split
                    ).source, cell
    raise InputError(
        f"Dataset {run['dataset']!r} or entry {run['entry']!r} has changed since the sweep ran. "
        "Run the sweep again first."
    )


def _get_dataset_name(dataset_config: Any) -> str:
    return dataset_config["name"] if isinstance(dataset_config, dict) else dataset_config.removeprefix("tu:")
