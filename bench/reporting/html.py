"""The renderer of report.html: one file with embedded styles, script and figures."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.entry_profiles import ParameterProfile, build_entry_profiles
from weakgraph.bench.analysis.environments import split_values
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.analysis.paired_tests import ALPHA
from weakgraph.bench.analysis.search_statistics import MIN_IMPORTANCE_TRIALS
from weakgraph.bench.analysis.sources import ResultSource
from weakgraph.bench.reporting import labels, leaderboard_text, overview_text, table_columns
from weakgraph.bench.reporting.figures import FigureRenderer
from weakgraph.bench.reporting.labels import format_count, format_number, format_title
from weakgraph.bench.reporting.plotting import RenderedFigure, apply_plot_style
from weakgraph.bench.schemas.columns import ENVIRONMENT

MAX_SPARKLINE_POINTS = 40
MAX_LISTED_VALUES = 4


def render_html(
    name: str, sources: list[ResultSource], views: list[LeaderboardView], rankings: list[DatasetRanking]
) -> tuple[str, list[RenderedFigure]]:
    """Return the page and its figures."""
    loaders = {
        key: source.load_curves for source in sources if source.load_curves for key in source.runs["key"]
    }

    def load_curves(key: str) -> dict[str, list[float]]:
        return loaders[key](key) if key in loaders else {}

    with apply_plot_style():
        renderer = FigureRenderer(views)
        profiles = [build_entry_profiles(view, load_curves) for view in views]
        context = {
            "rankings": [
                (ranking, len(ranking.ranks) > 2 and renderer.plot_critical_difference(ranking))
                for ranking in rankings
            ],
            "trends": renderer.plot_trends(),
            "settings": [
                (view, view_profiles, renderer.plot_setting(view, view_profiles))
                for view, view_profiles in zip(views, profiles, strict=True)
            ],
        }
    page = _load_template().render(
        context,
        name=name,
        sources=sources,
        views=views,
        facts=_list_facts(views),
        failures=list(_collect_failures(views, sources)),
        datasets=_list_datasets(views, sources),
    )
    return page, list(renderer.figures.values())


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "labels": labels,
        "table_columns": table_columns,
        "leaderboard_text": leaderboard_text,
        "overview_text": overview_text,
        "build_pairwise_cells": _build_pairwise_cells,
        "scale_intervals": _scale_intervals,
        "get_difference_class": _get_difference_class,
        "list_environment": _list_environment,
        "MIN_IMPORTANCE_TRIALS": MIN_IMPORTANCE_TRIALS,
    }
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "map_to": lambda values, function: map(function, values),
        "format_p_value": _format_p_value,
        "format_selected_values": _format_selected_values,
        "format_sparkline": _format_sparkline,
        "format_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    return environment.get_template("report.html")


def _list_environment(source: ResultSource) -> dict[str, str]:
    """Return every version and device of a source's trials. Only a store also records commits."""
    runs = source.runs
    return source.provenance or {name: ", ".join(split_values(runs[name])) for name in ENVIRONMENT}


def _list_facts(views: list[LeaderboardView]) -> list[str]:
    runs = pd.concat(view.runs[["seed", "trials"]] for view in views)
    num_entries = len({entry for view in views for entry in view.rows["entry"]})
    return [
        format_count(len({view.setting["dataset"] for view in views}), "dataset"),
        format_count(len(views), "setting"),
        "1 entry" if num_entries == 1 else f"{num_entries} entries",
        format_count(runs["seed"].nunique(), "seed"),
        format_count(runs["trials"].sum(), "trial"),
        *dict.fromkeys(f"protocol {view.protocol.name}" for view in views),
    ]


def _build_pairwise_cells(view: LeaderboardView) -> dict[tuple[str, str], tuple[str, str, str, str]]:
    """Map each (row entry, column entry) to its CSS class, difference, adjusted p-value and tooltip."""
    cells = {}
    for pair in view.pairwise.to_dict("records"):
        p = pair["p_adjusted"]
        for entries, sign in (((pair["a"], pair["b"]), 1), ((pair["b"], pair["a"]), -1)):
            points, *bounds = (100 * sign * pair[name] + 0.0 for name in ("difference", "ci_low", "ci_high"))
            low, high = (format_number(bound, "+.1f") for bound in sorted(bounds))
            effect_size = format_number(sign * pair["effect_size"], ".2f")
            tooltip = f"95% interval {low} to {high}; effect size {effect_size}"
            cells[entries] = (
                _get_difference_class(points, p),
                format_number(points, "+.1f"),
                _format_p_value(p),
                tooltip,
            )
    return cells


def _get_difference_class(difference: float, p: float) -> str:
    return ("above" if difference > 0 else "below") if p < ALPHA else "tied"


def _format_p_value(p: float) -> str:
    return "no test" if np.isnan(p) else "p<0.001" if p < 0.001 else f"p={p:.3f}"


def _scale_intervals(view: LeaderboardView) -> list[tuple[float, float, float] | None]:
    """Return each ranked row's lower bound, mean and upper bound, in percent of their overall range."""
    bounds = view.rows[["ci_low", "mean", "ci_high"]].where(view.rows["rank"].notna(), axis=0).clip(0, 1)
    low, high = bounds.min().min(), bounds.max().max()
    scaled = (100 * (bounds - low) / ((high - low) or 1)).round(1)
    return [None if np.isnan(row).any() else tuple(row) for row in scaled.to_numpy()]


def _format_sparkline(series: pd.Series) -> str:
    """Return the points of an SVG polyline in a 100 × 30 view box."""
    finite = series.to_numpy()[np.isfinite(series.to_numpy())]
    values = finite[np.linspace(0, len(finite) - 1, min(len(finite), MAX_SPARKLINE_POINTS)).astype(int)]
    if len(values) < 2:
        return ""
    heights = (values - values.min()) / np.ptp(values) if np.ptp(values) else np.full(len(values), 0.5)
    positions = np.linspace(0, 100, len(values))
    return " ".join(f"{x:.0f},{28 - 26 * y:.1f}" for x, y in zip(positions, heights, strict=True))


def _format_selected_values(parameter: ParameterProfile) -> str:
    values = parameter.selected_values
    is_numeric = values.dtype == float
    if is_numeric and values.nunique() > MAX_LISTED_VALUES:
        minimum, median, maximum = map(_format_parameter_value, parameter.quantiles)
        return f"median {median}, from {minimum} to {maximum}"
    frequencies = (values.map(_format_parameter_value) if is_numeric else values).value_counts()
    return ", ".join(
        f"{value} (×{count})" if count > 1 else str(value) for value, count in frequencies.items()
    )


def _format_parameter_value(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _collect_failures(views: list[LeaderboardView], sources: list[ResultSource]) -> Iterator[dict[str, Any]]:
    """Yield each distinct error of an entry in a setting, with the affected trials."""
    tracebacks = {key: text for source in sources for key, text in source.tracebacks.items()}
    for view in views:
        # A runs.csv may come without its trials.
        records = pd.concat([view.trials, view.runs[view.trials.columns]])
        failed_trials = records[records["status"] == "failed"].drop_duplicates(["entry", "seed", "trial"])
        for (entry, error), trials in failed_trials.groupby(["entry", "error"], sort=False):
            seeds = ", ".join(map(str, trials["seed"].unique()))
            yield {
                "title": f"{entry} on {format_title(view)}",
                "trials": f"{format_count(len(trials), 'trial')}; seed {seeds}",
                "error": error,
                "traceback": tracebacks.get(trials["key"].iloc[0], ""),
            }


def _list_datasets(views: list[LeaderboardView], sources: list[ResultSource]) -> list[dict[str, Any]]:
    """Return a leaderboard row per dataset, with its `DatasetInfo` unless the source is a runs.csv."""
    datasets = [dataset for source in sources if source.info for dataset in source.info.datasets]
    infos = {(dataset.name, dataset.fingerprint): dataset for dataset in datasets}
    rows = {(view.setting["dataset"], view.setting["fingerprint"]): view.records[0] for view in views}
    return [row | {"info": infos.get(key)} for key, row in rows.items()]
