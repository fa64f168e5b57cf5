"""Ranks across datasets, with Friedman's and Nemenyi's tests. Each dataset is one sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from weakgraph.bench.analysis.paired_tests import ALPHA, DECIMALS
from weakgraph.bench.schemas.columns import PROXY_METRIC, REGIME_COLUMNS


@dataclass(frozen=True, eq=False)
class DatasetRanking:
    """The entries' ranks across the datasets of one protocol, selection rule, noise model and budget."""

    regime: dict[str, Any]
    """The values of `REGIME_COLUMNS`, and of `split` if all its datasets have the same one."""
    metric: str
    """The score column that ranks the entries."""
    scores: pd.DataFrame
    """[num_datasets, num_entries], best entry first: the mean over a dataset's shots and noise levels."""
    ranks: pd.Series
    """Each entry's average rank."""
    p_value: float
    """From Friedman's test or, for two entries, from its exact form, the sign test."""
    has_enough_datasets: bool
    """Whether the same order on every dataset would be significant."""
    posthoc_p_values: pd.DataFrame
    """[num_entries, num_entries]: Nemenyi's p-values, or all ones unless `p_value` is significant."""
    critical_difference: float
    incomplete_entries: list[str]
    """Excluded, because they are unranked in some setting."""
    leaky_datasets: list[str]
    """Excluded, because they have a known leak."""
    unscored_datasets: list[str]
    """Excluded, because `metric` is undefined on them."""
    below_constant_datasets: list[str]
    """Datasets with a setting where the first entry does not beat the constant predictor."""

    @property
    def tied_with_best(self) -> pd.Series:
        return self.posthoc_p_values.iloc[0] >= ALPHA


def rank_across_datasets(leaderboard: pd.DataFrame) -> list[DatasetRanking]:
    """Rank entries by their average rank across datasets.

    Args:
        leaderboard: The `leaderboard` of `Tables`.

    Returns:
        One ranking per protocol, selection rule, noise model and budget that has at least two entries on two
        datasets. If a dataset occurs with several splits, each split is ranked separately.
    """
    rankings: list[DatasetRanking | None] = []
    for _, rows in leaderboard.groupby(REGIME_COLUMNS, sort=False):
        has_several_splits = rows.groupby("dataset")["split"].nunique().max() > 1
        groups = [group for _, group in rows.groupby("split", sort=False)] if has_several_splits else [rows]
        rankings += map(_rank_regime, groups)
    return [ranking for ranking in rankings if ranking]


def _rank_regime(rows: pd.DataFrame) -> DatasetRanking | None:
    has_leak = rows["known_leak"] != ""
    metric = next((name for name in rows["metric"].unique() if name != PROXY_METRIC), PROXY_METRIC)
    # The covering rate is a proxy for accuracy only.
    is_unscored = (rows["metric"] != metric) & (metric != "accuracy")
    is_unscored |= ((rows["undefined"] > 0) & (rows["seeds"] == 0)).groupby(rows["dataset"]).transform("all")
    usable = rows[~has_leak & ~is_unscored & rows["rank"].notna()]
    # One dataset under two names, or two versions of one, are not two samples.
    samples = usable[["dataset", "fingerprint"]].drop_duplicates("dataset").drop_duplicates("fingerprint")
    means = usable.merge(samples).pivot_table("mean", ["dataset", "shots", "noise"], "entry", sort=False)
    means = means.dropna(axis=1)
    if len(samples) < 2 or means.shape[1] < 2:
        return None
    scores = means.groupby("dataset", sort=False).mean().round(DECIMALS)
    ranks = scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    scores = scores[ranks.index]
    num_datasets, num_entries = scores.shape
    if num_entries == 2:
        first, second = scores.to_numpy().T
        num_untied = int((first != second).sum())
        p_value = stats.binomtest(int((first > second).sum()), num_untied).pvalue if num_untied else 1.0
        has_enough_datasets = stats.binomtest(num_datasets, num_datasets).pvalue < ALPHA
    else:
        is_all_tied = (scores.nunique(axis=1) == 1).all()
        p_value = 1.0 if is_all_tied else stats.friedmanchisquare(*scores.to_numpy().T).pvalue
        has_enough_datasets = stats.chi2.sf(num_datasets * (num_entries - 1), num_entries - 1) < ALPHA
    critical_range = stats.studentized_range.isf(ALPHA, num_entries, np.inf)
    first_entry_rows = usable[usable["entry"] == ranks.index[0]]
    return DatasetRanking(
        regime=rows.iloc[0][REGIME_COLUMNS + ["split"] * (rows["split"].nunique() == 1)].to_dict(),
        metric=metric,
        scores=scores,
        ranks=ranks,
        p_value=float(p_value),
        has_enough_datasets=bool(has_enough_datasets),
        posthoc_p_values=pd.DataFrame(
            _compute_posthoc_p_values(scores, p_value), index=ranks.index, columns=ranks.index
        ),
        critical_difference=critical_range * np.sqrt(num_entries * (num_entries + 1) / (12 * num_datasets)),
        incomplete_entries=[entry for entry in rows["entry"].unique() if entry not in ranks.index],
        leaky_datasets=list(rows["dataset"][has_leak].unique()),
        unscored_datasets=list(rows["dataset"][is_unscored].unique()),
        below_constant_datasets=list(
            first_entry_rows["dataset"][~first_entry_rows["beats_constant"].fillna(True)].unique()
        ),
    )


def _compute_posthoc_p_values(scores: pd.DataFrame, p_value: float) -> np.ndarray:
    num_entries = scores.shape[1]
    if p_value >= ALPHA:
        return np.ones((num_entries, num_entries))
    if num_entries == 2:
        return np.array([[1, p_value], [p_value, 1]])
    from scikit_posthocs import posthoc_nemenyi_friedman

    return posthoc_nemenyi_friedman(scores.to_numpy()).to_numpy()
