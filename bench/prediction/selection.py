"""Model selection among a sweep's runs, by validation score only."""

from dataclasses import dataclass

import pandas as pd

from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.schemas.columns import METRICS
from weakgraph.bench.schemas.protocols import Shots
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import resolve_name


@dataclass(frozen=True)
class ModelSelector:
    """Which run of a sweep to refit, and on which labels.

    Attributes:
        dataset: The dataset's name. Like `shots` and `noise`, it may be None if the sweep has only one value.
        shots: The number of training labels per class, or "all".
        noise: The label noise level.
        entry: The leaderboard entry. None selects the one with the best mean validation score.
        all_labels: Whether to train on every label outside the validation set.
    """

    dataset: str | None = None
    shots: Shots | str | None = None
    noise: float | None = None
    entry: str | None = None
    all_labels: bool = False


def select_best_run(tables: Tables, selector: ModelSelector) -> tuple[pd.Series, str]:
    """Select the entry with the best mean validation score, and then its run with the best one.

    Returns:
        That run's row of `tables.runs`, and a note that describes the selection.

    Raises:
        InputError: If the sweep has no validation set, `selector` is ambiguous, or no entry is complete.
    """
    cells = pd.concat([tables.runs, tables.unfinished], ignore_index=True)
    if (cells["selection"] == "test-accuracy").any():
        raise InputError(
            "This sweep's protocol has no validation set for model selection. Use `protocol: strict`."
        )
    noise = None if selector.noise is None else float(selector.noise)
    for column, requested in (("dataset", selector.dataset), ("shots", selector.shots), ("noise", noise)):
        values = cells[column].map(str)
        if requested is not None:
            cells = cells[values == resolve_name(column, str(requested), values)]
        elif values.nunique() > 1:
            raise InputError(
                f"The sweep has several values of `{column}`. Select one with --{column}: "
                f"{', '.join(values.unique())}."
            )
    if selector.entry is not None:
        cells = cells[cells["entry"] == resolve_name("entry", selector.entry, cells["entry"])]
    # Incomplete entries are excluded, since missing seeds would bias their means.
    complete_runs = cells[(cells["status"] == "ok").groupby(cells["entry"]).transform("all")]
    if complete_runs.empty:
        raise InputError(
            f"{selector.entry or 'Every entry'} has failed or unfinished cells. Run the sweep again."
        )
    mean_scores = complete_runs.groupby("entry", sort=False)["validation"].mean()
    runs = complete_runs[complete_runs["entry"] == mean_scores.idxmax()]
    run = runs.loc[runs["validation"].idxmax()]
    rank = f", the best of {len(mean_scores)} entries" if len(mean_scores) > 1 else ""
    note = (
        f"{run['entry']} on {run['dataset']}: mean validation score {mean_scores.max():.1%}{rank}. "
        f"Its best cell is seed {run['seed']}, with {run['params']}."
    )
    return run, note + _describe_test_scores(tables.leaderboard, run)


def _describe_test_scores(leaderboard: pd.DataFrame, run: pd.Series) -> str:
    """Compare the selected entry with the constant predictor. This has no effect on the selection."""
    key_columns = ["dataset", "shots", "noise", "entry"]
    row = leaderboard[(leaderboard[key_columns] == run[key_columns]).all(axis=1)].iloc[0]
    if pd.isna(row["constant_score"]):
        return ""
    comparison = "against" if row["beats_constant"] else "which does not beat"
    return (
        f" The entry's mean test {METRICS[row['metric']]} is {row['mean']:.1%}, "
        f"{comparison} the constant predictor's {row['constant_score']:.1%}."
    )
