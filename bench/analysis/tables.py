"""The tables that every report is rendered from."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from weakgraph.bench.analysis.leaderboard import rank_entries
from weakgraph.bench.analysis.paired_tests import PairedTest
from weakgraph.bench.analysis.sources import ResultSource
from weakgraph.bench.schemas.results import StoredSweep


@dataclass(frozen=True, eq=False)
class Tables:
    """The results of a sweep, as DataFrames. Scores are fractions.

    The first four tables are also written as the CSV files of the same names.

    Attributes:
        runs: One row per finished cell (an entry on one seed of a setting).
        trials: One row per stored trial.
        leaderboard: One row per entry and setting, best first.
        pairwise: One row per pair of entries and setting.
        unfinished: One row per planned cell that has no result yet.
    """

    runs: pd.DataFrame
    trials: pd.DataFrame
    leaderboard: pd.DataFrame
    pairwise: pd.DataFrame
    unfinished: pd.DataFrame

    @classmethod
    def from_source(cls, source: ResultSource, test: PairedTest = "t") -> Self:
        """Rank and test the entries of a source.

        Args:
            source: The runs and trials.
            test: The paired test, "t" or "wilcoxon".

        Returns:
            The source's tables, with the leaderboard and the pairwise tests.
        """
        leaderboard, pairwise = rank_entries(source.runs, source.unfinished, test)
        return cls(source.runs, source.trials, leaderboard, pairwise, source.unfinished)


def build_tables(results: StoredSweep, test: PairedTest = "t") -> Tables:
    """Select each cell's best trial, then rank and test the entries.

    Args:
        results: A sweep's planned cells and stored trials.
        test: The paired test, "t" or "wilcoxon".

    Returns:
        The sweep's tables.
    """
    return Tables.from_source(ResultSource.from_results(results), test)
