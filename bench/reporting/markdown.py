"""The renderer of leaderboard.md."""

import re

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.reporting import leaderboard_text, overview_text
from weakgraph.bench.reporting.labels import format_title
from weakgraph.bench.reporting.table_columns import (
    Column,
    build_leaderboard_columns,
    build_ranking_columns,
    describe_columns,
    get_standings,
)


def render_markdown(name: str, views: list[LeaderboardView], rankings: list[DatasetRanking]) -> str:
    blocks = [f"# {escape_markdown(name)}"]
    if len(views) > 1:
        caveats = dict.fromkeys(map(leaderboard_text.format_caveat, views))
        blocks += [
            escape_markdown(overview_text.format_headline(views)),
            _render_list([*caveats, *overview_text.collect_separation_notes(views)]),
        ]
    for ranking in rankings:
        blocks += [
            f"## {escape_markdown(overview_text.format_ranking_title(ranking))}",
            escape_markdown(overview_text.format_ranking_summary(ranking)),
            _render_table(build_ranking_columns(ranking)),
            _render_list(overview_text.collect_ranking_notes(ranking)),
        ]
    footnotes: list[str] = []
    for view in views:
        columns = build_leaderboard_columns(view)
        notes = [
            leaderboard_text.format_caveat(view),
            *leaderboard_text.collect_warnings(view),
            *leaderboard_text.collect_failures(view),
            leaderboard_text.format_seed_advice(view),
            leaderboard_text.format_label_budget(view),
            leaderboard_text.format_seed_scope(view),
        ]
        blocks += [
            f"## {escape_markdown(format_title(view))}",
            escape_markdown(leaderboard_text.format_summary(view)),
            _render_table(columns),
            _render_list(notes),
        ]
        footnotes += [*describe_columns(columns), leaderboard_text.format_methodology(view)]
    blocks += ["## How to read the tables", _render_list(list(dict.fromkeys(footnotes)))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape_markdown(text: str) -> str:
    """Escape `text` so that Markdown renders it literally, on one line."""
    inline = re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)])(?=\s)", r"\1\\\2", inline)


def _render_table(columns: list[Column]) -> str:
    lines = [
        [column.heading for column in columns],
        [":--" if column.is_text else "--:" for column in columns],
    ]
    for index, standing in enumerate(get_standings(columns)):
        cells = []
        for column in columns:
            cell = escape_markdown(column.cells[index])
            cells.append(f"**{cell}**" if standing == "top" and column.name in ("entry", "mean") else cell)
        lines.append(cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _render_list(sentences: list[str]) -> str:
    return "\n".join(f"- {escape_markdown(sentence)}" for sentence in sentences if sentence)
