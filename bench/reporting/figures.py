"""The report's figures."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.entry_profiles import EntryProfile
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView, sort_entries_by_average_rank
from weakgraph.bench.reporting.labels import CONSTANT_LABEL, format_noise, format_shots, format_title
from weakgraph.bench.reporting.overview_text import format_ranking_title
from weakgraph.bench.reporting.plotting import (
    RenderedFigure,
    create_axes,
    get_line_style,
    render_figure,
    truncate_label,
)

MAX_LINES = 8
MAX_DETAILED_SETTINGS = 20
"""A larger report shows search and learning curves only as sparklines, or it would take minutes."""
MARKERS_PER_LINE = 6
CONSTANT_STYLE: dict[str, Any] = {"color": "#777777", "linestyle": (0, (1, 1)), "linewidth": 1}


class FigureRenderer:
    """Renders a report's figures with unique names, and one line style per entry across all of them."""

    def __init__(self, views: list[LeaderboardView]) -> None:
        self._views = views
        entries = dict.fromkeys(entry for view in views for entry in view.rows["entry"])
        self._line_styles = {entry: get_line_style(index) for index, entry in enumerate(entries)}
        self.figures: dict[str, RenderedFigure] = {}

    def plot_trends(self) -> list[RenderedFigure]:
        """Plot scores against noise and against shots, for each dataset with more than one value."""
        return [
            self._plot_trend(axis, views)
            for axis in ("noise", "shots")
            for views in self._group_by_axis(axis)
        ]

    def plot_setting(self, view: LeaderboardView, profiles: list[EntryProfile]) -> list[RenderedFigure]:
        """Plot one setting's score against time, its search curves and its learning curves."""
        if view.ranked_rows.empty:
            return []
        figures = [self._plot_training_time(view)]
        if len(self._views) > MAX_DETAILED_SETTINGS:
            return figures
        ranked_entries = set(view.ranked_rows["entry"])
        top_profiles = [profile for profile in profiles if profile.entry in ranked_entries][:MAX_LINES]
        caption_suffix = f" Only the best {MAX_LINES} entries are shown." * (len(ranked_entries) > MAX_LINES)
        if any(profile.parameters for profile in top_profiles):
            search_curves = {profile.entry: profile.search_curve for profile in top_profiles}
            caption = "The best validation score at each search budget, averaged over seeds."
            figures += self._plot_curves(
                view, "search", "Trials", "Best validation score", search_curves, caption + caption_suffix
            )
        labels = {"validation": "Validation score", "disambiguation": "Disambiguation accuracy"}
        if view.protocol.validation_labels == "none":
            labels = {"test_accuracy": "Test accuracy"} | labels
        for name, label in labels.items():
            if name != "disambiguation" or view.is_ambiguous:
                curves = {profile.entry: profile.curves.get(name) for profile in top_profiles}
                caption = f"{label} during training: the selected trial of each entry's first seed."
                figures += self._plot_curves(view, name, "Epoch", label, curves, caption + caption_suffix)
        return figures

    def plot_critical_difference(self, ranking: DatasetRanking) -> RenderedFigure:
        from scikit_posthocs import critical_difference_diagram

        figure = Figure((3.6, 1))
        axes = figure.add_subplot()
        artists = critical_difference_diagram(
            ranking.ranks,
            ranking.posthoc_p_values,
            ax=axes,
            label_fmt_left="{label} ({rank:.2f})",
            label_fmt_right="({rank:.2f}) {label}",
            elbow_props={"color": "#555555", "linewidth": 0.9},
            marker_props={"s": 12},
            crossbar_props={"linewidth": 2.5},
        )
        # scikit-posthocs' own critical-difference bar would overlap the tick labels.
        ends = ranking.ranks.iloc[0] + np.array([0, ranking.critical_difference])
        axes.plot(ends, [2.2, 2.2], "k|-", linewidth=1)
        axes.text(ends.mean(), 2.5, f"CD = {ranking.critical_difference:.2f}", ha="center")
        axes.set_title(format_ranking_title(ranking), pad=16, fontsize=9, y=1)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        figure.set_figheight(0.22 * np.ptp(axes.get_ylim()))
        for label in artists["labels"]:
            label.set(text=f" {truncate_label(label.get_text())} ", color="black")
        caption = (
            "Average rank across datasets; lower is better. A bar joins entries that the tests cannot "
            "separate, and CD is Nemenyi's critical difference at the 5% level."
        )
        return self._add_figure(axes, format_ranking_title(ranking), "ranks", caption, bbox_inches="tight")

    def _group_by_axis(self, axis: str) -> Iterator[list[LeaderboardView]]:
        """Yield the groups of views whose settings differ only in `axis`, sorted by it."""
        groups: dict[tuple[Any, ...], list[LeaderboardView]] = {}
        for view in self._views:
            if len(view.ranked_rows):
                key = tuple(value for name, value in view.setting.items() if name != axis)
                groups.setdefault(key, []).append(view)
        for views in groups.values():
            if len(views) > 1:
                yield sorted(views, key=lambda view: float(str(view.setting[axis]).replace("all", "inf")))

    def _plot_trend(self, axis: str, views: list[LeaderboardView]) -> RenderedFigure:
        setting, values = views[0].setting, [view.setting[axis] for view in views]
        if axis == "noise":
            task, x_label = format_shots(views[0]), f"Noise ({setting['noise_model']})"
            x = np.array(values)
        else:
            task, x_label = format_noise(views[0]), "Labeled items per class"
            x = np.arange(len(values))
        title = format_title(views[0], task)
        rows = pd.concat(view.ranked_rows.assign(step=step) for step, view in enumerate(views))
        all_entries = sort_entries_by_average_rank(views)
        entries = all_entries[:MAX_LINES]
        line_styles = self._get_line_styles(entries) | _get_constant_legend(views)
        axes = self._create_axes(views[0], title, x_label, f"Test {views[0].metric_name} (%)", line_styles)
        axes.plot(x, [100 * view.constant_score for view in views], marker="_", **CONSTANT_STYLE)
        # Offset the entries horizontally, so that their intervals do not overlap.
        spacing = min(np.ptp(x) / 70, np.diff(x).min() / 16)
        offsets = (np.arange(len(entries)) - (len(entries) - 1) / 2) * spacing
        for entry, offset in zip(entries, offsets, strict=True):
            points = rows[rows["entry"] == entry].set_index("step").reindex(range(len(views)))
            _plot_intervals(axes, x + offset, points, [self._line_styles[entry]["color"]])
            axes.plot(x + offset, 100 * points["mean"], **self._line_styles[entry])
        axes.set_xticks(x, [f"{value:g}" if axis == "noise" else str(value) for value in values])
        caption = f"Mean {views[0].metric_name} against {axis}, with {_describe_intervals(views[0])}."
        if len(all_entries) > MAX_LINES:
            caption += f" Only the best {MAX_LINES} entries by average rank are shown."
        return self._add_figure(axes, title, f"by {axis}", caption)

    def _plot_training_time(self, view: LeaderboardView) -> RenderedFigure:
        seconds = view.ranked_rows["train_seconds"].clip(lower=1e-3)
        is_labeled = (np.arange(len(seconds)) < MAX_LINES) | (seconds < seconds.cummin().shift())
        rows, unlabeled_rows = view.ranked_rows[is_labeled], view.ranked_rows[~is_labeled]
        point_style: dict[str, Any] = {"linestyle": "", "markersize": 6}
        line_styles = {entry: self._line_styles[entry] | point_style for entry in rows["entry"]}
        y_label = f"Test {view.metric_name} (%)"
        axes = self._create_axes(
            view,
            format_title(view),
            "Seconds per trial (log scale)",
            y_label,
            line_styles | _get_constant_legend([view]),
        )
        if pd.notna(view.constant_score):
            axes.axhline(100 * view.constant_score, **CONSTANT_STYLE)
        axes.plot(seconds[~is_labeled], 100 * unlabeled_rows["mean"], ".", color="#999999")
        _plot_intervals(axes, seconds[is_labeled], rows, [style["color"] for style in line_styles.values()])
        for time, mean, style in zip(seconds[is_labeled], rows["mean"], line_styles.values(), strict=True):
            axes.plot(time, 100 * mean, **style)
        axes.set(xscale="log", xlim=(seconds.min() / 2, seconds.max() * 2))
        is_narrow = seconds.max() < 50 * seconds.min()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        caption = (
            f"Mean {view.metric_name}, with {_describe_intervals(view)}, against the selected trial's "
            "training time."
        )
        if len(unlabeled_rows):
            caption += f" Gray: ranked below the best {MAX_LINES}, and slower than a better entry."
        return self._add_figure(axes, format_title(view), "time", caption)

    def _plot_curves(
        self,
        view: LeaderboardView,
        suffix: str,
        x_label: str,
        y_label: str,
        lines: dict[str, Any],
        caption: str,
    ) -> list[RenderedFigure]:
        lines = {entry: line for entry, line in lines.items() if line is not None and len(line)}
        if not lines:
            return []
        axes = self._create_axes(
            view, format_title(view), x_label, f"{y_label} (%)", self._get_line_styles(list(lines))
        )
        for index, (entry, line) in enumerate(lines.items()):
            step = max(1, len(line) // MARKERS_PER_LINE)
            axes.plot(line.index, 100 * line, markevery=(index % step, step), **self._line_styles[entry])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        return [self._add_figure(axes, format_title(view), suffix, caption)]

    def _create_axes(
        self, view: LeaderboardView, title: str, x_label: str, y_label: str, line_styles: dict[str, Any]
    ) -> Axes:
        """Create axes with the warnings in the title, because a figure may be used without the report."""
        flags = ["known leak"] * bool(view.known_leak)
        flags += [view.protocol.name] * bool(view.protocol.caveat and view.protocol.name not in title)
        return create_axes(title + f" ({', '.join(flags)})" * bool(flags), x_label, y_label, line_styles)

    def _get_line_styles(self, entries: list[str]) -> dict[str, dict[str, Any]]:
        return {entry: self._line_styles[entry] for entry in entries}

    def _add_figure(
        self, axes: Axes, title: str, suffix: str, caption: str, **options: Any
    ) -> RenderedFigure:
        name = re.sub(r"[^a-z0-9]+", "-", f"{title[:120]} {suffix}".lower()).strip("-")
        name += f"-{len(self.figures)}" * (name in self.figures)
        self.figures[name] = render_figure(axes, name, caption, **options)
        return self.figures[name]


def _describe_intervals(view: LeaderboardView) -> str:
    return "Nadeau-Bengio corrected 95% intervals" if view.num_folds else "95% intervals"


def _get_constant_legend(views: list[LeaderboardView]) -> dict[str, dict[str, Any]]:
    is_recorded = any(pd.notna(view.constant_score) for view in views)
    return {CONSTANT_LABEL: CONSTANT_STYLE} if is_recorded else {}


def _plot_intervals(axes: Axes, x: Any, rows: pd.DataFrame, colors: list[str]) -> None:
    low, high = 100 * rows["ci_low"].clip(0, 1), 100 * rows["ci_high"].clip(0, 1)
    axes.vlines(x, low, high, colors=colors, linewidth=0.9)
