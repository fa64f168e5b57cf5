"""The constant predictor, which always predicts the training set's most frequent candidate."""

import re

import pandas as pd

from weakgraph.bench.analysis.metrics import get_metric_scores
from weakgraph.bench.analysis.seed_variation import get_num_folds
from weakgraph.bench.schemas.columns import SETTING_COLUMNS
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.results import SweepInfo

CONSTANT_AUROC = 0.5
INCOMPLETE_TEST_SET_PATTERN = re.compile(r"no test item is of class|test set has 0 items|has \d+ splits")
"""Matches the plan's notes, of any release, that allow a test set without some class."""


def fill_constant_accuracy(runs: pd.DataFrame) -> pd.DataFrame:
    """Fill `constant_accuracy` from the covering rate, which equals it where labels are exact.

    Releases before 0.4.0 recorded only the covering rate.
    """
    has_exact_labels = (
        (runs["noise"] == 0) & (runs["mean_candidates"] == 1) & (runs["accuracy"] == runs["covering_rate"])
    )
    derived = runs["commonest_candidate"].where(has_exact_labels)
    return runs.assign(constant_accuracy=runs["constant_accuracy"].fillna(derived))


def derive_constant_macro_f1(runs: pd.DataFrame, info: SweepInfo) -> pd.Series:
    """Return the constant predictor's macro-F1, or NaN unless the test set is known to have every class.

    With accuracy a, the predicted class has an F1 score of 2a / (1 + a), and every other class has 0.
    """
    num_classes = runs["dataset"].map({dataset.name: dataset.classes for dataset in info.datasets})
    checked_protocols = [name for name, protocol in PROTOCOLS.items() if protocol.untested_class != "allow"]
    # The planner checks only the first seed, whose class counts the other folds need not share.
    is_checked = runs["protocol"].isin(checked_protocols) & (get_num_folds(runs) == 0)
    has_every_class = is_checked & ~runs["plan_notes"].str.contains(INCOMPLETE_TEST_SET_PATTERN)
    has_every_class |= (num_classes == 2) & runs["auroc"].notna()
    accuracy = runs["constant_accuracy"]
    return (2 * accuracy / (1 + accuracy) / num_classes.astype(float)).where(has_every_class)


def get_constant_scores(cells: pd.DataFrame) -> pd.Series:
    """Return the constant predictor's test score in each cell, by the cell's metric.

    The entries of a seed share a task, so a missing score is filled from another entry's cell.
    """
    constant_cells = cells.assign(
        accuracy=cells["constant_accuracy"],
        macro_f1=cells["constant_macro_f1"],
        auroc=CONSTANT_AUROC,
        covering_rate=cells["commonest_candidate"],
    )
    scores = get_metric_scores(constant_cells)
    task_ids = cells.groupby([*SETTING_COLUMNS, "seed"], sort=False).ngroup()
    return scores.fillna(scores.groupby(task_ids).transform("first")).where(get_metric_scores(cells).notna())
