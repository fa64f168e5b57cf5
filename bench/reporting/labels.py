"""Formatting of numbers, lists and setting titles, shared by all formats."""

import pandas as pd

from weakgraph.bench.analysis.leaderboard_view import LeaderboardView

MISSING = "–"
CONSTANT_LABEL = "constant predictor"
MAX_LISTED_NAMES = 4


def format_number(value: float, format_spec: str) -> str:
    return MISSING if pd.isna(value) else format(value, format_spec)


def format_percent(fraction: float) -> str:
    """Format a score in percent, without the percent sign."""
    return format_number(100 * fraction, ".1f")


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def format_names(names: list[str], conjunction: str = "and", max_names: int = MAX_LISTED_NAMES) -> str:
    """Join `names` as in a sentence. A list longer than `max_names` ends with a count of the others."""
    if len(names) > max_names:
        names = [*names[: max_names - 1], f"{len(names) - max_names + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def format_shots(view: LeaderboardView) -> str:
    shots = view.setting["shots"]
    return "all labels" if shots == "all" else format_count(int(shots), "shot")


def format_noise(view: LeaderboardView) -> str:
    if view.has_real_candidates:
        return "real candidate sets"
    return f"{view.setting['noise_model']} noise {view.setting['noise']:g}".removeprefix("uniform ")


def format_split(split: str) -> str:
    """Return the name of a value of the `split` column. It is empty for the default split."""
    return split and (f"{split} CV" if split.endswith("-fold") else f"{split} split")


def format_selection(view: LeaderboardView) -> str:
    return view.setting["selection"].replace("-", " ")


def format_title(view: LeaderboardView, task: str | None = None) -> str:
    """Return a title that identifies the setting. `task` replaces its shots and noise."""
    labels = {
        "protocol": view.setting["protocol"],
        "selection": f"selected by {format_selection(view)}",
        "budget": format_count(view.setting["budget"], "trial"),
        "fingerprint": f"data {view.setting['fingerprint'][:8]}",
    }
    task = task or f"{format_shots(view)}, {format_noise(view)}"
    title = ", ".join(filter(None, [view.setting["dataset"], format_split(view.setting["split"]), task]))
    qualifiers = ", ".join(labels[name] for name in view.varying_columns)
    return f"{title} ({qualifiers})" if qualifiers else title
