"""The functions that `weakgraph.bench` exports. Each imports its dependencies when it is called."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weakgraph.bench.utils.errors import InputError, PlanWarning

if TYPE_CHECKING:
    import pandas as pd

    from weakgraph.bench.analysis.tables import Tables
    from weakgraph.bench.conformance.suite import Finding
    from weakgraph.bench.planning.plan import Plan
    from weakgraph.bench.schemas.protocols import Shots
    from weakgraph.bench.training.trial import TrainingResult


def run(sweep: str | Path | Mapping[str, Any], out: str | Path | None = None, **options: Any) -> Tables:
    """Run or resume a sweep, and write its reports.

    Args:
        sweep: A mapping of sweep keys, the path of a sweep file, or the name of a built-in sweep.
        out: The results directory. Defaults to `results/NAME`.
        **options: The options of `weakgraph run`, such as `workers` and `address`, and `quiet`.
            `replay` is a sweep key instead, and there is no `dry_run`.

    Returns:
        The DataFrames `runs`, `trials`, `leaderboard` and `pairwise`, as attributes.

    Raises:
        InputError: If the sweep, its data or an option is invalid. The plan's notes are `PlanWarning`s.
    """
    from weakgraph.bench.api.runner import run_plan
    from weakgraph.bench.execution.options import RunOptions
    from weakgraph.bench.planning.planner import create_plan
    from weakgraph.bench.planning.portability import check_workers_can_import

    run_options, plan = RunOptions.from_keywords(**options), create_plan(sweep)
    check_workers_can_import(plan)
    _emit_warnings(_list_notes(plan))
    return run_plan(plan, out, run_options).tables


def load_tables(folder: str | Path) -> Tables:
    """Read the tables of a sweep from its store, without training or writing anything.

    Args:
        folder: The results directory.

    Returns:
        The same tables as `run`.
    """
    from weakgraph.bench.analysis.tables import build_tables
    from weakgraph.bench.tracking.reader import read_results

    return build_tables(read_results(Path(folder).expanduser()))


def fit(
    dataset: Any, method: str, *, seed: int = 0, encoder: Any = None, device: str = "cpu", **keys: Any
) -> TrainingResult:
    """Train one trial in this process, without Ray or MLflow. The method's exceptions propagate.

    Args:
        dataset: A dataset's name or path, PyG objects, or a mapping of dataset keys.
        method: The method's name.
        seed: The task's seed.
        encoder: One value of the sweep key `encoders`.
        device: The torch device to train on.
        **keys: Other sweep keys, such as `shots`, `noise`, `params` and `plugins`, with one value each.

    Returns:
        The trained `method`, restored to its selected epoch, and its `record` of scores and curves.
    """
    from weakgraph.bench.execution.local_trial import LocalTrial
    from weakgraph.bench.planning.planner import create_plan

    sweep = {"datasets": [dataset], "methods": [method], "seeds": [seed], "encoders": encoder}
    plan = create_plan(sweep | keys)
    cell, *other_cells = plan.cells
    if other_cells or cell.search.space:
        trial_count = sum(len(info.trial_keys) for info in plan.cell_infos)
        raise InputError(f"fit trains one trial, but these keys plan {trial_count} or a search. Use run.")
    _emit_warnings(_list_notes(plan))
    return LocalTrial.from_cell(cell).train(device)


def check(file: str | Path) -> list[Finding]:
    """Run the conformance checks on everything that a plugin registers.

    Args:
        file: The plugin's path.

    Returns:
        One finding per check, with its `name`, `check`, `status`, `detail` and `advice`.
    """
    from weakgraph.bench.conformance.suite import check_file

    return list(check_file(Path(file)))


def predict(
    folder: str | Path,
    data: Any = None,
    *,
    dataset: str | None = None,
    shots: Shots | None = None,
    noise: float | None = None,
    entry: str | None = None,
    all_labels: bool = False,
    save: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
) -> pd.DataFrame:
    """Predict every item with a sweep's best model, or with a saved model.

    Args:
        folder: A results directory, or the directory of a saved model.
        data: New graphs to predict. For a sweep on PyG objects, also those objects.
        dataset: The dataset, if the sweep has several.
        shots: The number of shots, if the sweep has several.
        noise: The noise level, if the sweep has several.
        entry: The entry to use instead of the one with the best validation score.
        all_labels: Whether to train on every label outside the validation set.
        save: A new directory to save the model in.
        plugins: The plugin files that a saved model needs.

    Returns:
        One row per item, with its `id`, `class` and probabilities. `attrs["notes"]` describes the model
        and the labels that it was trained on.
    """
    from weakgraph.bench.prediction.inference import predict_items
    from weakgraph.bench.prediction.notes import read_plan_notes
    from weakgraph.bench.prediction.selection import ModelSelector

    selector = ModelSelector(dataset, shots, noise, entry, all_labels)
    model_directory = None if save is None else Path(save).expanduser()
    directory = Path(folder).expanduser()
    table = predict_items(directory, data, selector, model_directory, [*map(Path, plugins)])
    _emit_warnings([*read_plan_notes(directory), *table.attrs["data_notes"]])
    return table


def _list_notes(plan: Plan) -> list[str]:
    from weakgraph.bench.schemas.results import list_plan_notes

    return list_plan_notes(plan.info, plan.cell_infos)


def _emit_warnings(notes: list[str]) -> None:
    """Attribute each warning to the line that called the API."""
    for note in dict.fromkeys(notes):
        warnings.warn(note, PlanWarning, stacklevel=3)
