"""Turns a sweep into a plan. All validation of a sweep happens here, before any training."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from weakgraph.bench.config.loading import read_sweep
from weakgraph.bench.config.sweep import MAX_TRIALS, PublishedScores, SweepConfig, resolve_path
from weakgraph.bench.data.edge_notes import describe_edge_usage
from weakgraph.bench.data.loading import get_dataset_info
from weakgraph.bench.planning.cells import Entry, create_outline, plan_cells
from weakgraph.bench.planning.datasets import PlannedDataset
from weakgraph.bench.planning.encoders import PlannedEncoder, plan_encoder, validate_encoder_config
from weakgraph.bench.planning.methods import PlannedMethod, drop_unused_base_params, plan_methods
from weakgraph.bench.planning.parts import check_part_conflicts, drop_repeated_rows, plan_part_datasets
from weakgraph.bench.planning.plan import Cell, Plan
from weakgraph.bench.planning.published_scores import check_published, narrow_published
from weakgraph.bench.planning.replay import Replay
from weakgraph.bench.plugins.loading import load_plugins
from weakgraph.bench.preparation.jobs import create_preparation_job
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.schemas.results import SweepInfo
from weakgraph.bench.search.sampler import count_grid_points
from weakgraph.bench.tasks.task import check_task
from weakgraph.bench.training.inputs import InputsPlan, Job
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import add_error_context, check_unique
from weakgraph.methods.base.method import METHODS


def create_plan(sweep: str | Path | Mapping[str, Any], replay: Path | None = None) -> Plan:
    """Validate a sweep, load its plugins and datasets, and expand it into cells.

    Args:
        sweep: The path of a YAML file, the name of a built-in sweep, or a mapping with a file's keys.
        replay: A `runs.csv` whose parameters replace the search. It overrides the sweep's `replay`.

    Returns:
        The plan. Nothing has been trained or pretrained.

    Raises:
        InputError: If the sweep is invalid, or a method does not support one of its tasks.
    """
    raw_parts, name, base_directory = read_sweep(sweep)
    plugins = list(
        dict.fromkeys(
            resolve_path(path, base_directory, "plugin") for part in raw_parts for path in part.plugins
        )
    )
    load_plugins(plugins)
    published: list[PublishedScores] = []
    for part in raw_parts:
        published += [table for table in part.published if table not in published]
    shared_keys = {"plugins": plugins, "published": published}
    parts = [
        _resolve_paths(part, base_directory, replay).model_copy(update=shared_keys) for part in raw_parts
    ]
    parts = [drop_unused_base_params(part) for part in parts]
    methods = [plan_methods(part) for part in parts]
    datasets, datasets_by_part = plan_part_datasets(parts, base_directory)
    _check_trial_count(parts, methods)

    cells: list[Cell] = []
    notes = _describe_unused_keys(raw_parts, [method for part_methods in methods for method in part_methods])
    jobs: dict[str, Job] = {}
    for part, part_methods, part_datasets in zip(parts, methods, datasets_by_part, strict=True):
        part_cells, part_notes = _plan_part(part, part_methods, part_datasets, jobs)
        cells += drop_repeated_rows(part_cells, cells) if part.inherits("parts") else part_cells
        notes += part_notes
    notes += [note for data in datasets for note in _describe_edge_usage(data, cells)]
    if len(parts) > 1:
        check_part_conflicts([cell.info for cell in cells])
    if parts[0].inherits("published"):
        published = narrow_published(published, [cell.info for cell in cells])
    check_published(published, [cell.info for cell in cells])

    stored_parts = [
        part.model_copy(
            update={"datasets": [data.config for data in part_datasets], "published": published}
        ).model_dump(mode="json")
        for part, part_datasets in zip(parts, datasets_by_part, strict=True)
    ]
    info = SweepInfo(
        name=name,
        sweep=stored_parts[0] if len(stored_parts) == 1 else {"parts": stored_parts},
        datasets=[get_dataset_info(data.source, data.dataset) for data in datasets],
        notes=list(dict.fromkeys(notes)),
    )
    return Plan(info, cells, plugins)


def _plan_part(
    part: SweepConfig, methods: list[PlannedMethod], datasets: list[PlannedDataset], jobs: dict[str, Job]
) -> tuple[list[Cell], list[str]]:
    """Return the cells of `part`, and the notes on its tasks and grids."""
    cells: list[Cell] = []
    notes: list[str] = []
    replay = Replay(part.replay) if part.replay else None
    for data in datasets:
        settings = _list_settings(part, data)
        for setting in settings:
            notes += check_task(data.dataset, setting, part.selection)
        if part.metric != "accuracy" and not data.dataset.has_ground_truth:
            notes.append(f"{data.source.name}: `metric: {part.metric}` has no effect without true labels.")
        entries = list(_plan_entries(part, methods, data, jobs))
        check_unique("entry", [entry.name for entry in entries], " Change a `label`.")
        for setting, entry in product(settings, entries):
            with add_error_context(f"{entry.name} on {data.source.name}"):
                cells += plan_cells(part, data, setting, entry, replay)
        notes += _describe_unused_params(data.source.name, settings, entries)
    return cells, notes + _describe_partial_repetitions(part) + _describe_partial_grids(cells)


def _describe_partial_repetitions(part: SweepConfig) -> list[str]:
    if not part.folds:
        return []
    fold_counts = Counter(seed // part.folds for seed in part.seeds)
    if min(fold_counts.values()) == part.folds:
        return []
    return [
        f"Each seed tests one fold, and `seeds` cover only {min(fold_counts.values())} of the {part.folds} "
        f"folds of a repetition. `seeds: {len(fold_counts) * part.folds}` tests every item equally often."
    ]


def _describe_unused_params(dataset: str, settings: list[TaskSpec], entries: list[Entry]) -> Iterator[str]:
    for entry in entries:
        unused = [entry.method.find_unused_params(create_outline(entry, setting)) for setting in settings]
        if names := sorted(set.intersection(*unused)):
            yield f"{entry.name} on {dataset} does not use {', '.join(f'`{name}`' for name in names)}."


def _describe_edge_usage(data: PlannedDataset, cells: list[Cell]) -> list[str]:
    inputs_by_entry: dict[str, set[str]] = {}
    for cell in cells:
        if cell.info.dataset == data.source.name:
            inputs_by_entry.setdefault(cell.info.entry, set()).update(cell.edge_inputs)
    return describe_edge_usage(data.dataset, inputs_by_entry)


def _describe_partial_grids(cells: list[Cell]) -> list[str]:
    grids = {(cell.info.entry, cell.info.dataset): cell for cell in cells if cell.search.sampler == "grid"}
    return [
        f"{entry} on {dataset}: its grid has {size:,} points, so {cell.info.budget:,} trials cover only a "
        f"random sample. Set `trials: {size}` to run all of them."
        for (entry, dataset), cell in grids.items()
        if (size := count_grid_points(cell.search.space)) > cell.info.budget
    ]


def _resolve_paths(sweep: SweepConfig, base_directory: Path, replay: Path | None) -> SweepConfig:
    """Return `sweep` with validated encoders, and absolute checkpoint and replay paths."""
    with add_error_context("encoders"):
        encoders = [
            validate_encoder_config(config, base_directory, sweep.protocol) for config in sweep.encoders
        ]
    check_unique("encoder", [config.label for config in encoders], " Give one of them a `label`.")
    replay_path = Path(replay).expanduser().absolute() if replay else sweep.replay
    replay_path = replay_path and resolve_path(replay_path, base_directory, "replay")
    return sweep.model_copy(update={"encoders": encoders, "replay": replay_path})


def _check_trial_count(parts: list[SweepConfig], methods: list[list[PlannedMethod]]) -> None:
    num_trials = 0
    for part, part_methods in zip(parts, methods, strict=True):
        num_entries = sum(
            len(part.encoders) if METHODS[method.name].uses_encoder else 1 for method in part_methods
        )
        num_settings = len(part.datasets) * len(part.shots or [None]) * len(part.noise)
        num_trials += num_settings * num_entries * len(part.seeds) * part.budget
    if num_trials > MAX_TRIALS:
        raise InputError(
            f"The sweep has {num_trials:,} trials, and the limit is {MAX_TRIALS:,}. "
            "Reduce `seeds` or `search.trials`."
        )


def _describe_unused_keys(parts: list[SweepConfig], methods: list[PlannedMethod]) -> list[str]:
    notes = []
    if any(config.space for part in parts if not part.search for config in part.methods):
        notes.append("`space` has no effect without `search`: each method runs its defaults.")
    uses_encoder = any(METHODS[method.name].uses_encoder for method in methods)
    if any("encoders" in part.model_fields_set for part in parts) and not uses_encoder:
        notes.append("`encoders` has no effect: none of the methods adapts a pretrained encoder.")
    return notes


def _list_settings(sweep: SweepConfig, data: PlannedDataset) -> list[TaskSpec]:
    default_shots = PROTOCOLS[sweep.protocol].default_shots.get(data.dataset.level, "all")
    return [
        TaskSpec(
            protocol=sweep.protocol,
            shots=shots,
            noise=noise,
            noise_model=sweep.noise_model,
            seed=sweep.seeds[0],
            folds=sweep.folds,
        )
        for shots, noise in product(sweep.shots or [default_shots], sweep.noise)
    ]


def _plan_entries(
    sweep: SweepConfig, methods: list[PlannedMethod], data: PlannedDataset, jobs: dict[str, Job]
) -> Iterator[Entry]:
    """Yield the entries on `data`. `jobs` caches jobs by key, so equal jobs are one object."""

    def deduplicate_job(job: Job | None) -> Job | None:
        return job and jobs.setdefault(job.key, job)

    @cache
    def plan_inputs(method: str, encoder: PlannedEncoder, weights: Job | None) -> InputsPlan:
        unprepared = InputsPlan(encoder.dataset, encoder.shape, weights)
        job = create_preparation_job(method, unprepared, PROTOCOLS[sweep.protocol], encoder.source)
        return replace(unprepared, prepared=deduplicate_job(job))

    encoders = []
    if any(METHODS[method.name].uses_encoder for method in methods):
        for config in sweep.encoders:
            with add_error_context(f"The encoder {config.label} on {data.source.name}"):
                encoders.append(plan_encoder(config, data))
    for method in methods:
        for encoder in encoders if METHODS[method.name].uses_encoder else [PlannedEncoder("", data.dataset)]:
            inputs_by_seed = {
                seed: plan_inputs(method.name, encoder, deduplicate_job(encoder.get_weights_job(seed)))
                for seed in sweep.seeds
            }
            yield Entry(method, encoder, inputs_by_seed)
