"""The ranking of each setting's entries, and the test of every pair of them."""

from typing import Any

import numpy as np
import pandas as pd

from weakgraph.bench.analysis.constant_predictor import get_constant_scores
from weakgraph.bench.analysis.environments import describe_environment, merge_environments
from weakgraph.bench.analysis.metrics import get_metric_scores
from weakgraph.bench.analysis.paired_tests import (
    ALPHA,
    DECIMALS,
    PairedTest,
    apply_holm_correction,
    compute_p_values,
    summarize_scores,
)
from weakgraph.bench.analysis.seed_variation import get_test_train_ratios, has_identical_tasks
from weakgraph.bench.schemas.columns import (
    COST_COLUMNS,
    ENTRY_COLUMNS,
    ENVIRONMENT,
    METADATA_COLUMNS,
    SCORE_COLUMNS,
    SETTING_COLUMNS,
    TASK_COLUMNS,
)

AVERAGED_COLUMNS = ["validation", *SCORE_COLUMNS, *COST_COLUMNS, *TASK_COLUMNS]
RANKING_COLUMNS = ["metric", "seeds", "mean", "std", "ci_low", "ci_high", "rank", "tied_with_best"]
LEADERBOARD_COLUMNS = [
    *SETTING_COLUMNS,
    *ENTRY_COLUMNS,
    *RANKING_COLUMNS,
    *[
        "failed",
        "unfinished",
        "test",
        *AVERAGED_COLUMNS,
        "audit_gain",
        "published",
        "gap",
        "note",
        "known_leak",
    ],
    "encoder_varies",
    "fixed_split",
    "credit",
    *["constant_score", "beats_constant", "constant_p", "plan_notes", *ENVIRONMENT, "environment_note"],
    "undefined",
    "deterministic",
]
PAIRWISE_COLUMNS = [
    *SETTING_COLUMNS,
    "a",
    "b",
    "difference",
    "p",
    "p_adjusted",
    "ci_low",
    "ci_high",
    "effect_size",
    "seeds",
    "test",
]


def rank_entries(
    runs: pd.DataFrame, unfinished: pd.DataFrame, test: PairedTest = "t"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the leaderboard and the pairwise table.

    An entry with a failed cell is neither ranked nor tested: its mean over the remaining seeds is biased.
    Two entries are not tested if both are deterministic: their seeds repeat a single measurement.
    """
    leaderboard, scores, constant_scores = _aggregate_cells(
        pd.concat([runs, unfinished], ignore_index=True) if len(unfinished) else runs
    )
    ratios = get_test_train_ratios(leaderboard)
    leaderboard = leaderboard.assign(
        **summarize_scores(scores, ratios),
        **_compare_with_constant(scores, constant_scores, test, ratios),
        ratio=ratios,
        test=np.where(ratios > 0, "t", test),
    )
    leaderboard["deterministic"] = has_identical_tasks(leaderboard) & (leaderboard["std"] == 0)
    leaderboard.loc[leaderboard["deterministic"], ["ci_low", "ci_high", "constant_p"]] = np.nan
    environment_notes = {
        setting: describe_environment(rows) for setting, rows in leaderboard.groupby("setting")
    }
    leaderboard["environment_note"] = leaderboard["setting"].map(environment_notes)
    comparable_means = leaderboard["mean"].where(leaderboard["failed"] == 0).round(DECIMALS)
    leaderboard["rank"] = comparable_means.groupby(leaderboard["setting"]).rank(method="min", ascending=False)
    leaderboard["published"] = leaderboard["published"].where(leaderboard["metric"] == "accuracy")
    leaderboard["gap"] = leaderboard["mean"] - leaderboard["published"]
    scores[leaderboard["rank"].isna()] = np.nan

    leaderboard = leaderboard.sort_values(["setting", "rank"], kind="stable")
    pairs = _test_pairs(leaderboard, scores, test)
    best_indices = leaderboard.drop_duplicates("setting").index
    is_beaten = pairs["row_a"].isin(best_indices) & (pairs["p_adjusted"] < ALPHA) & (pairs["difference"] > 0)
    is_worse = leaderboard.index.isin(pairs["row_b"][is_beaten]) & (leaderboard["rank"] > 1)
    leaderboard["tied_with_best"] = leaderboard["rank"].notna() & ~is_worse
    return leaderboard[LEADERBOARD_COLUMNS].astype({"rank": "Int64"}).reset_index(drop=True), pairs[
        PAIRWISE_COLUMNS
    ]


def _aggregate_cells(cells: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a row per entry and setting, and [num_rows, num_seeds] entry and constant predictor scores."""
    is_ok = cells["status"] == "ok"
    cell_scores = get_metric_scores(cells)
    cells = cells.assign(
        **cells[AVERAGED_COLUMNS].where(is_ok),
        setting=cells.groupby(SETTING_COLUMNS, sort=False).ngroup(),
        row=cells.groupby([*SETTING_COLUMNS, "entry"], sort=False).ngroup(),
        score=cell_scores,
        undefined=is_ok & cell_scores.isna(),
        constant_score=get_constant_scores(cells),
        audit_gain=(cells["test_chosen_accuracy"] - cells["accuracy"]).where(is_ok),
        failed=cells["status"] == "failed",
        unfinished=cells["status"].isna(),
    )
    groups = cells.groupby("row")
    metadata = cells.drop_duplicates("row").set_index("row")[
        ["setting", *SETTING_COLUMNS, *ENTRY_COLUMNS, *METADATA_COLUMNS]
    ]
    leaderboard = metadata.join(
        [
            groups[[*AVERAGED_COLUMNS, "audit_gain"]].mean(),
            groups[["failed", "unfinished", "undefined"]].sum(),
        ]
    )
    scores, constant_scores = (
        cells.pivot(index="row", columns="seed", values=name).to_numpy(dtype=float, copy=True)
        for name in ("score", "constant_score")
    )
    return leaderboard.join(merge_environments(cells, "row")), scores, constant_scores


def _compare_with_constant(
    scores: np.ndarray, constant_scores: np.ndarray, test: PairedTest, ratios: np.ndarray
) -> dict[str, Any]:
    """Return the comparison columns. They are missing in a row if any seed lacks the constant score."""
    is_complete = (np.isnan(scores) == np.isnan(constant_scores)).all(axis=1, keepdims=True)
    constant_scores = np.where(is_complete, constant_scores, np.nan)
    differences = scores - constant_scores
    margins = pd.Series(summarize_scores(differences)["mean"]).round(DECIMALS)
    return {
        "constant_score": summarize_scores(constant_scores)["mean"],
        "beats_constant": (margins > 0).astype("boolean").mask(margins.isna()).array,
        "constant_p": compute_p_values(differences, test, ratios),
    }


def _test_pairs(leaderboard: pd.DataFrame, scores: np.ndarray, test: PairedTest) -> pd.DataFrame:
    """Test every pair in a setting on its shared seeds. `a` ranks higher, and the difference is a − b."""
    rows = pd.DataFrame(
        {"setting": leaderboard["setting"], "row": leaderboard.index, "position": range(len(leaderboard))}
    )
    pairs = rows.merge(rows, on="setting", suffixes=("_a", "_b"))
    pairs = pairs[pairs["position_a"] < pairs["position_b"]].sort_values(
        ["position_a", "position_b"], ignore_index=True
    )
    differences = scores[pairs["row_a"]] - scores[pairs["row_b"]]
    ratios = leaderboard["ratio"][pairs["row_a"]].to_numpy()
    pairs = pairs.assign(
        **summarize_scores(differences, ratios), p=compute_p_values(differences, test, ratios)
    )
    is_repeated = pairs[["row_a", "row_b"]].isin(leaderboard.index[leaderboard["deterministic"]].tolist())
    pairs.loc[is_repeated.all(axis=1), ["p", "ci_low", "ci_high"]] = np.nan
    return pairs.join(leaderboard[[*SETTING_COLUMNS, "test"]], on="row_a").assign(
        a=pairs["row_a"].map(leaderboard["entry"]),
        b=pairs["row_b"].map(leaderboard["entry"]),
        difference=pairs["mean"],
        p_adjusted=pairs.groupby("setting")["p"].transform(lambda p: apply_holm_correction(p.to_numpy())),
        effect_size=pairs["mean"] / pairs["std"].where(pairs["std"] > 0),
    )
