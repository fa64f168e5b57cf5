"""One setting's rows of the tables, and the statistics that reports derive from them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import pandas as pd

from weakgraph.bench.analysis.paired_tests import PairedTest, compute_min_seeds, estimate_required_seeds
from weakgraph.bench.analysis.seed_variation import get_num_folds, get_test_train_ratios
from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.schemas.columns import (
    METRICS,
    PROXY_METRIC,
    REGIME_COLUMNS,
    SETTING_COLUMNS,
    TASK_COLUMNS,
)
from weakgraph.bench.schemas.csv_codec import decode_plan_notes
from weakgraph.bench.schemas.protocols import PROTOCOLS, Protocol


@dataclass(frozen=True, eq=False)
class LeaderboardView:
    """One setting's rows of `Tables`.

    Attributes:
        setting: The values of `SETTING_COLUMNS`.
        varying_columns: Those of protocol, selection, budget and fingerprint that are needed to distinguish
            this setting from the others in the same tables.
        rows: The leaderboard rows, best first.
        pairwise: The pairwise tests.
        runs: The finished cells.
        trials: The stored trials.
    """

    setting: dict[str, Any]
    varying_columns: list[str]
    rows: pd.DataFrame
    pairwise: pd.DataFrame
    runs: pd.DataFrame
    trials: pd.DataFrame

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """`rows` as dictionaries, which are faster to iterate."""
        return self.rows.to_dict("records")

    @cached_property
    def ranked_rows(self) -> pd.DataFrame:
        return self.rows[self.rows["rank"].notna()]

    @property
    def top_entries(self) -> list[str]:
        """The entries with rank 1."""
        return self.ranked_rows["entry"][self.ranked_rows["rank"] == 1].tolist()

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.setting["protocol"]]

    @property
    def regime(self) -> tuple[Any, ...]:
        """The values of `REGIME_COLUMNS`."""
        return tuple(self.setting[name] for name in REGIME_COLUMNS)

    @property
    def metric(self) -> str:
        """The score column that ranks the entries."""
        return self.records[0]["metric"]

    @property
    def metric_name(self) -> str:
        return METRICS[self.metric]

    @property
    def has_ground_truth(self) -> bool:
        return self.metric != PROXY_METRIC

    @cached_property
    def num_folds(self) -> int:
        """The number of cross-validation folds, or 0 for another split."""
        return int(get_num_folds(self.rows).iloc[0])

    @property
    def has_fixed_split(self) -> bool:
        """Whether all seeds test on the data's one predefined split."""
        return self.records[0]["fixed_split"]

    @property
    def deterministic_entries(self) -> list[str]:
        """The ranked entries whose seeds have the same task and the same score."""
        return self.ranked_rows["entry"][self.ranked_rows["deterministic"]].tolist()

    @property
    def paired_test(self) -> PairedTest:
        return self.records[0]["test"]

    @property
    def known_leak(self) -> str:
        return self.records[0]["known_leak"]

    @cached_property
    def plan_notes(self) -> list[str]:
        texts = dict.fromkeys([*self.rows["plan_notes"], *self.runs["plan_notes"]])
        return list(dict.fromkeys(note for text in texts for note in decode_plan_notes(text)))

    @property
    def constant_score(self) -> float:
        """The constant predictor's mean on the seeds of the first row, or NaN if it was not recorded."""
        return self.records[0]["constant_score"]

    @property
    def is_below_constant(self) -> bool:
        """Whether the top entry is known not to beat the constant predictor."""
        return not self.ranked_rows["beats_constant"].iloc[:1].all()

    @cached_property
    def task_means(self) -> pd.Series:
        """The mean of each of `TASK_COLUMNS` over the entries."""
        return self.rows[TASK_COLUMNS].mean()

    @property
    def has_real_candidates(self) -> bool:
        """Whether the data has its own candidate sets, even if exact test labels rank it by accuracy."""
        row = self.records[0]
        return not self.has_ground_truth or (row["noise"] == 0 and row["mean_candidates"] > 1)

    @property
    def is_ambiguous(self) -> bool:
        return self.setting["noise"] > 0 or self.has_real_candidates

    @property
    def num_failed_trials(self) -> int:
        """The number of failed trials in cells that still have a result."""
        return int(self.runs["failed_trials"][self.runs["status"] == "ok"].sum())

    @property
    def has_unequal_seeds(self) -> bool:
        # Ranked entries come first, so a pair is ranked if its second entry is.
        shared_counts = self.pairwise["seeds"][self.pairwise["b"].isin(self.ranked_rows["entry"])]
        return bool(shared_counts.min() < self.ranked_rows["seeds"].max())

    @property
    def has_too_few_seeds(self) -> bool:
        """Whether no difference could be significant with the available seeds."""
        num_tests = int(self.pairwise["p"].notna().sum())
        if not num_tests and len(self.deterministic_entries) > 1:
            return False
        return not num_tests or self.pairwise["seeds"].max() < compute_min_seeds(self.paired_test, num_tests)

    @property
    def num_ranked_pairs(self) -> int:
        return comb(len(self.ranked_rows), 2)

    @property
    def min_seeds(self) -> int:
        """The minimum number of seeds at which a ranked pair can differ significantly."""
        return compute_min_seeds(self.paired_test, self.num_ranked_pairs)

    def estimate_top_pair_seeds(self) -> int | None:
        """Return the number of seeds needed to separate the top two entries, or None above `MAX_SEEDS`."""
        pair = self.pairwise.iloc[0]
        num_seeds = estimate_required_seeds(
            pair["effect_size"], self.num_ranked_pairs, get_test_train_ratios(self.rows)[0]
        )
        return num_seeds and max(num_seeds, self.min_seeds, pair["seeds"] + 1)


def split_by_setting(tables: Tables) -> list[LeaderboardView]:
    """Split the tables by setting.

    Args:
        tables: The tables of a report.

    Returns:
        One view per setting, in leaderboard order.
    """
    pairwise, runs, trials = map(_group_by_setting, (tables.pairwise, tables.runs, tables.trials))
    settings = tables.leaderboard[SETTING_COLUMNS].drop_duplicates()
    return [
        LeaderboardView(
            setting=dict(zip(SETTING_COLUMNS, key, strict=True)),
            varying_columns=_find_varying_columns(rows.iloc[0], settings),
            rows=rows,
            pairwise=pairwise.get(key, tables.pairwise[:0]),
            runs=runs.get(key, tables.runs[:0]),
            trials=trials.get(key, tables.trials[:0]),
        )
        for key, rows in _group_by_setting(tables.leaderboard).items()
    ]


def count_top_ranks(views: list[LeaderboardView]) -> Counter[str]:
    """Count the settings in which each entry has the highest mean."""
    return Counter(entry for view in views for entry in view.top_entries)


def count_significant_wins(views: list[LeaderboardView]) -> Counter[str]:
    """Count the settings in which each entry is significantly better than all others."""
    return Counter(view.top_entries[0] for view in views if view.ranked_rows["tied_with_best"].sum() == 1)


def sort_entries_by_average_rank(views: list[LeaderboardView]) -> list[str]:
    rows = pd.concat(view.ranked_rows for view in views)
    return list(rows.groupby("entry")["rank"].mean().sort_values(kind="stable").index)


def _find_varying_columns(row: pd.Series, settings: pd.DataFrame) -> list[str]:
    same_protocol = settings[settings["protocol"] == row["protocol"]]
    same_dataset = same_protocol[
        (same_protocol["dataset"] == row["dataset"]) & (same_protocol["split"] == row["split"])
    ]
    scopes = {
        "protocol": settings,
        "selection": same_protocol,
        "budget": same_protocol,
        "fingerprint": same_dataset,
    }
    return [name for name, scope in scopes.items() if scope[name].nunique() > 1]


def _group_by_setting(table: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    return dict(iter(table.groupby(SETTING_COLUMNS, sort=False)))
