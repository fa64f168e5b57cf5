"""The sentences that summarize several leaderboards, and those printed with a ranking across datasets."""

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView, count_significant_wins, count_top_ranks
from weakgraph.bench.analysis.paired_tests import ALPHA
from weakgraph.bench.reporting.labels import format_count, format_names, format_split
from weakgraph.bench.reporting.leaderboard_text import format_summary
from weakgraph.bench.schemas.columns import METRICS

SEPARATING_COLUMNS = {
    "protocol": "protocol",
    "selection": "selection rule",
    "split": "split",
    "noise_model": "noise model",
    "budget": "search budget",
    "fingerprint": "data",
}
"""The display names of the columns, other than shots and noise, that split a dataset's results."""


def format_headline(views: list[LeaderboardView]) -> str:
    """Summarize all leaderboards of a report."""
    if len(views) == 1:
        return format_summary(views[0])
    text = _format_win_counts(views)
    if num_settings := sum(view.is_below_constant for view in views):
        text += (
            f" In {format_count(num_settings, 'setting')} the top entry does not beat the constant predictor."
        )
    return text


def collect_separation_notes(views: list[LeaderboardView]) -> list[str]:
    """Explain why a dataset has separate leaderboards, where shots and noise are not the cause."""
    notes = []
    for dataset in dict.fromkeys(view.setting["dataset"] for view in views):
        settings = [view.setting for view in views if view.setting["dataset"] == dataset]
        names = [name for name in SEPARATING_COLUMNS if len({setting[name] for setting in settings}) > 1]
        # A fingerprint includes the predefined split.
        if len({(setting["split"], setting["fingerprint"]) for setting in settings}) == len(
            {setting["split"] for setting in settings}
        ):
            names = [name for name in names if name != "fingerprint"]
        if causes := [SEPARATING_COLUMNS[name] for name in names]:
            notes.append(
                f"Results on {dataset} differ in {format_names(causes)}, so they have separate leaderboards."
            )
    return notes


def format_ranking_title(ranking: DatasetRanking) -> str:
    budget = ranking.regime["budget"]
    search = format_count(budget, "trial") if budget > 1 else "no search"
    noise_model = ranking.regime["noise_model"]
    qualifiers = [
        ranking.regime["protocol"],
        format_split(ranking.regime.get("split", "")),
        f"{noise_model} noise" * (noise_model != "uniform"),
        search,
        f"by {METRICS[ranking.metric]}" * (ranking.metric != "accuracy"),
    ]
    return f"Across {len(ranking.scores)} datasets ({', '.join(filter(None, qualifiers))})"


def format_ranking_summary(ranking: DatasetRanking) -> str:
    test = "The sign test" if len(ranking.ranks) == 2 else "Friedman's test"
    if not ranking.has_enough_datasets:
        return (
            f"Cannot tell: {len(ranking.scores)} datasets are too few for any difference to be significant."
        )
    hypothesis = f"the entries differ across datasets (p = {ranking.p_value:.2g})"
    if ranking.p_value >= ALPHA:
        return f"{test} does not show that {hypothesis}."
    clause = f"{test} shows that {hypothesis}"
    best_entry, worse_entries = ranking.ranks.index[0], list(ranking.ranks.index[~ranking.tied_with_best])
    if len(ranking.ranks) == 2:
        return f"{clause}: {best_entry} ranks above {worse_entries[0]}."
    if not worse_entries:
        return f"{clause}, but by Nemenyi's test no entry ranks significantly below the first, {best_entry}."
    return f"{clause}; by Nemenyi's test {best_entry} ranks above {format_names(worse_entries)}."


def collect_ranking_notes(ranking: DatasetRanking) -> list[str]:
    notes = [
        f"Each dataset ({', '.join(ranking.scores.index)}) counts once: its seeds or folds, shots and noise "
        "levels are not independent samples, and are averaged before ranking."
    ]
    if ranking.below_constant_datasets:
        notes.append(
            f"{ranking.ranks.index[0]} ranks first, but does not beat the constant predictor in a setting of "
            f"{', '.join(ranking.below_constant_datasets)}."
        )
    if ranking.leaky_datasets:
        notes.append(f"Datasets excluded for a known leak: {', '.join(ranking.leaky_datasets)}.")
    if ranking.unscored_datasets:
        datasets = ", ".join(ranking.unscored_datasets)
        notes.append(f"Datasets excluded because {METRICS[ranking.metric]} is undefined on them: {datasets}.")
    if ranking.incomplete_entries:
        entries = ", ".join(ranking.incomplete_entries)
        notes.append(f"Entries excluded because they are not ranked in every setting: {entries}.")
    return notes


def _format_win_counts(views: list[LeaderboardView]) -> str:
    compared_views = [view for view in views if len(view.ranked_rows) > 1 and not view.known_leak]
    qualifier = " without a known leak" if any(view.known_leak for view in views) else ""
    if not compared_views:
        return f"Cannot tell: no setting{qualifier} has two ranked entries to compare."
    if not qualifier and len(compared_views) < len(views):
        qualifier = " compared"
    top_counts, win_counts = count_top_ranks(compared_views), count_significant_wins(compared_views)
    max_count = max(top_counts.values())
    leaders = [entry for entry, count in top_counts.items() if count == max_count]
    clause = (
        f"{format_names(leaders)} {'has' if len(leaders) == 1 else 'each have'} the highest mean in "
        f"{max_count} of {format_count(len(compared_views), 'setting')}{qualifier}"
    )
    if all(view.has_too_few_seeds for view in compared_views):
        return f"Cannot tell: {clause}, but there are too few seeds for any difference to be significant."
    if not win_counts:
        return f"No clear winner: {clause}, but no entry is significantly better than all others in any."
    (winner, num_wins), *other_wins = win_counts.most_common()
    conjunction = "and" if [winner] == leaders else f"and {winner}"
    text = f"{clause}, {conjunction} is significantly better than all others in {num_wins}"
    if other_wins:
        phrases = [f"{entry} in {count}" for entry, count in other_wins]
        text += f" ({format_names(phrases, max_names=len(phrases))})"
    return f"{text}."
