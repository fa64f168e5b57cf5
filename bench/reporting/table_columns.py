"""The formatted columns of leaderboard and ranking tables, shared by all formats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.reporting.labels import MISSING, format_number, format_percent

COLUMN_DESCRIPTIONS = {
    "mean": "Scores are test-set percentages: mean ± sample standard deviation over seeds.",
    "constant_score": "The constant predictor always predicts the training set's most frequent label.",
    "gap": "Gap: the measured mean minus the published mean, in percentage points.",
    "covering_rate": "Covering: the percentage of test predictions that are in their candidate set.",
    "disambiguation": (
        "Disambig.: the percentage of training items whose most confident candidate is the true class."
    ),
    "audit_gain": "Audit gain: the points of accuracy that selecting the epoch on the test set would add.",
}
Row = dict[str, Any]


@dataclass(frozen=True)
class Column:
    name: str
    """The leaderboard column that it displays and sorts by."""
    heading: str
    cells: list[str]

    @property
    def is_text(self) -> bool:
        return self.name in ("entry", "tied_with_best")


def build_leaderboard_columns(view: LeaderboardView, names: list[str] | None = None) -> list[Column]:
    """Return the columns that apply to the setting, restricted to `names`. Scores are percentages."""
    rows = view.records
    required: dict[str, tuple[str, Callable[[Row], str]]] = {
        "rank": ("#", lambda row: format_number(row["rank"], ".0f")),
        "entry": ("Entry", lambda row: row["entry"]),
        "mean": (view.metric_name[0].upper() + view.metric_name[1:], _format_mean_and_std),
        "constant_score": ("Constant", lambda row: format_percent(row["constant_score"])),
        "ci_low": ("95% interval", _format_interval),
        "seeds": ("Seeds", _format_seed_count),
        "tied_with_best": ("Standing", _format_standing),
    }
    optional = [
        ("published", "Published", 100, ".2f", True),
        ("gap", "Gap", 100, "+.1f", True),
        ("accuracy", "Accuracy", 100, ".1f", view.metric in ("macro_f1", "auroc")),
        ("macro_f1", "Macro-F1", 100, ".1f", view.metric != "macro_f1"),
        ("auroc", "AUROC", 100, ".1f", view.metric != "auroc"),
        ("covering_rate", "Covering", 100, ".1f", view.is_ambiguous and view.has_ground_truth),
        ("disambiguation", "Disambig.", 100, ".1f", view.is_ambiguous),
        ("audit_gain", "Audit gain", 100, "+.1f", view.protocol.validation_labels != "none"),
        ("train_seconds", "Seconds", 1, ",.2f", True),
        ("trainable_parameters", "Parameters", 1, ",.0f", True),
    ]
    columns = [
        Column(name, heading, list(map(format_cell, rows)))
        for name, (heading, format_cell) in required.items()
    ]
    columns += [
        Column(name, heading, [format_number(scale * row[name], format_spec) for row in rows])
        for name, heading, scale, format_spec, is_applicable in optional
        if is_applicable and any(pd.notna(row[name]) for row in rows)
    ]
    return [column for column in columns if names is None or column.name in names]


def build_ranking_columns(ranking: DatasetRanking) -> list[Column]:
    ranks = ranking.ranks
    standings = [
        "top" if rank == ranks.min() else "tied" if is_tied else "worse"
        for rank, is_tied in zip(ranks, ranking.tied_with_best, strict=True)
    ]
    return [
        Column("entry", "Entry", list(ranks.index)),
        Column("mean", "Average rank", [f"{rank:.2f}" for rank in ranks]),
        Column("tied_with_best", "Standing", standings),
    ]


def get_standings(columns: list[Column]) -> list[str]:
    """Return each row's standing: top, tied, worse, failed or missing."""
    return next(column.cells for column in columns if column.name == "tied_with_best")


def describe_columns(columns: list[Column]) -> list[str]:
    """Return a footnote for each column that is not self-explanatory."""
    return [COLUMN_DESCRIPTIONS[column.name] for column in columns if column.name in COLUMN_DESCRIPTIONS]


def _format_mean_and_std(row: Row) -> str:
    if not row["seeds"]:
        return "failed" if row["failed"] else "undefined" if row["undefined"] else "missing"
    return format_percent(row["mean"]) + (f" ± {format_percent(row['std'])}" if row["seeds"] > 1 else "")


def _format_standing(row: Row) -> str:
    if pd.isna(row["rank"]):
        return "failed" if row["failed"] else "missing"
    return "top" if row["rank"] == 1 else "tied" if row["tied_with_best"] else "worse"


def _format_interval(row: Row) -> str:
    if pd.isna(row["ci_low"]):
        return MISSING
    return f"{format_percent(max(row['ci_low'], 0))}–{format_percent(min(row['ci_high'], 1))}"


def _format_seed_count(row: Row) -> str:
    num_planned = row["seeds"] + row["failed"] + row["unfinished"] + row["undefined"]
    return f"{row['seeds']}" if row["seeds"] == num_planned else f"{row['seeds']} of {num_planned}"
