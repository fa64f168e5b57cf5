"""The sentences that every format prints with one leaderboard. An empty string means none applies."""

import pandas as pd

from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.analysis.paired_tests import ALPHA, MAX_SEEDS
from weakgraph.bench.reporting.labels import format_count, format_names, format_selection

TEST_NAMES = {"t": "paired t tests", "wilcoxon": "Wilcoxon signed-rank tests"}


def format_summary(view: LeaderboardView) -> str:
    """Compare the top entry with the other entries and with the constant predictor."""
    sentences = [_format_entry_comparison(view), format_constant_comparison(view)]
    return " ".join(filter(None, sentences[::-1] if view.is_below_constant else sentences))


def format_constant_comparison(view: LeaderboardView) -> str:
    if view.ranked_rows.empty:
        return ""
    best = view.ranked_rows.iloc[0]
    if pd.isna(view.constant_score):
        return f"The constant predictor's {view.metric_name} was not recorded."
    if view.is_below_constant:
        return f"The top entry does not beat the constant predictor ({view.constant_score:.1%})."
    clause = f"The constant predictor scores {view.constant_score:.1%}"
    if best["constant_p"] >= ALPHA:
        return f"{clause}, and {best['entry']} is not significantly better than it."
    return f"{clause}."


def format_seed_advice(view: LeaderboardView) -> str:
    """State how many seeds would separate the top two entries, if they are tied."""
    if len(view.ranked_rows) < 2:
        return ""
    sentences = []
    if view.has_too_few_seeds:
        sentences.append(f"No difference can be significant with fewer than {view.min_seeds} shared seeds.")
    top_pair = view.pairwise.iloc[0]
    if view.ranked_rows["tied_with_best"].iloc[1] and top_pair["effect_size"] > 0:
        num_seeds = view.estimate_top_pair_seeds()
        estimate = f"about {num_seeds}" if num_seeds else f"over {MAX_SEEDS:,}"
        correction = ", with the Nadeau-Bengio correction" if view.num_folds else ""
        sentences.append(
            f"At the observed effect size, detecting the {100 * top_pair['difference']:.1f}-point difference "
            f"between the top two entries would take {estimate} seeds{correction}."
        )
    return " ".join(sentences)


def collect_warnings(view: LeaderboardView) -> list[str]:
    """Return the warnings on a leaderboard, except for the protocol's caveat."""
    warnings = [
        view.known_leak and f"Known leak: {_add_period(view.known_leak)}",
        _format_proxy_warning(view),
        _format_undefined_warning(view),
        _format_fixed_split_warning(view),
        _format_deterministic_warning(view),
        *view.plan_notes,
    ]
    for note, rows in view.rows[view.rows["note"] != ""].groupby("note", sort=False):
        warnings.append(f"{', '.join(rows['entry'])}: {_add_period(str(note))}")
    for row in view.records:
        if row["failed"]:
            seeds = format_count(row["seeds"] + row["failed"] + row["undefined"], "seed")
            warnings.append(
                f"{row['entry']} failed on {row['failed']} of {seeds}, so it is neither ranked nor tested."
            )
    if view.num_failed_trials:
        trials = format_count(view.num_failed_trials, "trial")
        warnings.append(f"{trials} failed; each affected cell uses its best remaining trial.")
    warnings.append(view.records[0]["environment_note"])
    if num_unfinished := view.rows["unfinished"].sum():
        warnings.append(f"{format_count(num_unfinished, 'cell')} unfinished: run the sweep again to resume.")
    if view.has_unequal_seeds:
        warnings.append(
            "Entries differ in their seeds: means use all of an entry's seeds, and tests use the shared ones."
        )
    return list(filter(None, warnings))


def format_caveat(view: LeaderboardView) -> str:
    """State what the protocol exposes to a method that `strict` does not."""
    return view.protocol.caveat and f"Caveat of {view.protocol.name}: {view.protocol.caveat}"


def format_methodology(view: LeaderboardView) -> str:
    """State how the scores were selected and tested."""
    budget, criterion = view.setting["budget"], format_selection(view)
    if not criterion.startswith(("validation", "test")):
        criterion = f"validation {criterion}"
    if budget > 1:
        rule = (
            f"within each seed, the epoch and the best of up to {budget} trials are selected by {criterion}"
        )
    else:
        rule = f"the epoch is selected by {criterion}, with no search"
    text = (
        f"Protocol {view.protocol.name}: {rule}. An entry is tied with the best unless "
        f"{TEST_NAMES[view.paired_test]} over {'folds' if view.num_folds else 'seeds'}, Holm-corrected over "
        "all pairs, show that it is worse at the 5% level."
    )
    if view.metric in ("macro_f1", "auroc"):
        text += f" Entries are ranked by test {view.metric_name}, which has no effect on the selection."
    if view.num_folds:
        text += (
            " Each seed is a fold. Folds share training data, so tests and intervals use the Nadeau-Bengio "
            f"correction: the variance over n folds is multiplied by 1/n + 1/{view.num_folds - 1}, not 1/n. "
            "Wilcoxon's test has no such correction, and is never used on folds."
        )
    return text


def format_seed_scope(view: LeaderboardView) -> str:
    """State what varies between seeds, and therefore what intervals and tests cover."""
    varying, fixed = ["initialization", "batch order"], ["the dataset"]
    noisy_labels = "the flipped labels" if view.setting["noise_model"] == "flip" else "the candidate sets"
    candidates = [noisy_labels] if view.setting["noise"] > 0 else []
    if view.protocol.validation_labels == "true":
        fixed += ["the split", *candidates]
    elif view.has_fixed_split:
        fixed.append("the test set")
        varying = ["the training items"] * (view.setting["shots"] != "all") + candidates + varying
    elif view.setting["split"] == "public":
        fixed.append("the set of published splits")
        varying = ["which published split is used", *candidates, *varying]
    else:
        varying = ["the fold" if view.num_folds else "the split", *candidates, *varying]
    if view.setting["budget"] > 1:
        varying.append("the search")
    if (pretrained_rows := view.rows[view.rows["encoder"] != ""]).size:
        (varying if pretrained_rows["encoder_varies"].all() else fixed).append("the pretrained encoder")
    return (
        f"Seeds vary {format_names(varying, max_names=len(varying))}; intervals and tests cover only this "
        f"variation. They do not cover a change of {format_names(fixed, 'or')}."
    )


def format_label_budget(view: LeaderboardView) -> str:
    means = view.task_means
    if pd.isna(means["train_items"]):
        return ""
    validation = f"{means['validation_items']:,.0f} validation items"
    if view.protocol.validation_labels == "none":
        validation = "no validation items (the epoch is selected on the test labels)"
    elif view.protocol.validation_labels == "true":
        validation += " with true labels"
    text = f"Labels: {means['train_items']:,.0f} training items and {validation}"
    text += f"; {means['test_items']:,.0f} test items."
    if view.is_ambiguous and means["mean_candidates"] > 1:
        text += f" Candidate sets contain {means['mean_candidates']:.2f} classes on average."
    return text


def collect_failures(view: LeaderboardView) -> list[str]:
    """Return each error that failed a cell, with its entry and seeds."""
    failed_runs = view.runs[view.runs["status"] == "failed"]
    return [
        f"{entry} failed (seed {', '.join(map(str, runs['seed']))}): {error}"
        for (entry, error), runs in failed_runs.groupby(["entry", "error"], sort=False)
    ]


def _format_entry_comparison(view: LeaderboardView) -> str:
    rows = view.ranked_rows
    if view.rows["undefined"].any() and not view.rows["seeds"].any():
        return f"Cannot tell: {view.metric_name} is undefined on these test sets."
    if rows.empty:
        return "Cannot tell: no entry has finished its seeds without a failure."
    best = rows.iloc[0]
    score = f"{view.metric_name} ({best['mean']:.1%})"
    if len(rows) == 1:
        return f"{best['entry']} is the only ranked entry, so its {score} is not compared with any other."
    is_shared = len(view.top_entries) > 1
    clause = f"{format_names(view.top_entries)} {'share' if is_shared else 'has'} the highest mean {score}"
    if view.has_too_few_seeds:
        return f"Cannot tell: {clause}, but there are too few seeds for any difference to be significant."
    tied_entries = rows["entry"][rows["tied_with_best"] & (rows["rank"] > 1)].tolist()
    if tied_entries and {best["entry"], *tied_entries} <= set(view.deterministic_entries):
        return f"Cannot tell: {clause}, but seeds cannot test its lead over {format_names(tied_entries)}."
    if tied_entries:
        return (
            f"No clear winner: {clause}, but {'are' if is_shared else 'is'} not significantly better than "
            f"{format_names(tied_entries, 'or')}."
        )
    if is_shared:
        return f"No clear winner: {clause}."
    scope = " on this split" if view.has_fixed_split else ""
    return (
        f"{best['entry']} is best{scope}: its mean {score} is significantly above every other ranked entry's."
    )


def _format_undefined_warning(view: LeaderboardView) -> str:
    if not (num_seeds := view.rows["undefined"].max()):
        return ""
    cause = ", because the test set has a single class" if view.metric == "auroc" else ""
    seeds = format_count(num_seeds, "seed")
    return f"{view.metric_name} is undefined on {seeds}{cause}. Means and tests use only the other seeds."


def _format_fixed_split_warning(view: LeaderboardView) -> str:
    if not view.has_fixed_split or view.protocol.caveat:
        return ""
    return "All seeds share one test set, so intervals and tests omit the variation between splits."


def _format_deterministic_warning(view: LeaderboardView) -> str:
    if not (entries := view.deterministic_entries):
        return ""
    return (
        f"{', '.join(entries)}: every seed has the same task and the same score, which is one measurement. "
        "It has no interval, and two such entries are not tested against each other."
    )


def _format_proxy_warning(view: LeaderboardView) -> str:
    has_uniform_noise = view.setting["noise"] > 0 and view.setting["noise_model"] == "uniform"
    if not view.has_ground_truth:
        text = (
            "Without ground truth, entries are ranked by held-out covering rate, only a proxy for accuracy. "
            "Macro-F1 and AUROC are undefined."
        )
    elif view.is_ambiguous and not has_uniform_noise and view.protocol.validation_labels == "candidates":
        text = (
            f"Without uniform synthetic noise, the {format_selection(view)} used for selection "
            "is only a proxy for accuracy."
        )
    else:
        return ""
    if pd.notna(covering_rate := view.task_means["commonest_candidate"]):
        text += f" Always predicting the most frequent candidate has a covering rate of {covering_rate:.1%}."
    return text


def _add_period(text: str) -> str:
    return text.rstrip(".") + "."
