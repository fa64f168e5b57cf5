"""The renderer of leaderboards in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.reporting import leaderboard_text, overview_text
from weakgraph.bench.reporting.labels import CONSTANT_LABEL, format_percent, format_title
from weakgraph.bench.reporting.table_columns import (
    COLUMN_DESCRIPTIONS,
    Column,
    build_leaderboard_columns,
    build_ranking_columns,
    describe_columns,
    get_standings,
)

COLUMN_NAMES = [
    "rank",
    "entry",
    "mean",
    "ci_low",
    "seeds",
    "tied_with_best",
    "published",
    "gap",
    "audit_gain",
    "train_seconds",
]
STANDING_STYLES = {"top": "bold green", "tied": "green", "failed": "red", "missing": "dim", "worse": ""}
PIPED_WIDTH = 160


def print_leaderboards(tables: Tables) -> None:
    """Print every leaderboard, and the rankings across datasets, to standard output.

    Args:
        tables: The tables of a report.
    """
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    footnotes: list[str] = []
    views = split_by_setting(tables)
    for view in views:
        columns = build_leaderboard_columns(view, COLUMN_NAMES)
        console.print()
        _print_sentences(console, [format_title(view)], "bold")
        table = _build_table(columns)
        # A row, since another column would not fit in 80 characters.
        constant_row = {"entry": CONSTANT_LABEL, "mean": format_percent(view.constant_score)}
        table.add_row(*(constant_row.get(column.name, "") for column in columns), style="dim")
        console.print(table)
        _print_sentences(console, [leaderboard_text.format_summary(view)])
        _print_sentences(
            console,
            [leaderboard_text.format_seed_advice(view), leaderboard_text.format_label_budget(view)],
            "dim",
        )
        if view.has_fixed_split:
            _print_sentences(console, [leaderboard_text.format_seed_scope(view)], "dim")
        _print_sentences(console, leaderboard_text.collect_warnings(view), "yellow")
        _print_sentences(console, leaderboard_text.collect_failures(view), "red")
        _print_sentences(console, [leaderboard_text.format_caveat(view)], "yellow")
        footnotes += [
            *describe_columns(columns),
            COLUMN_DESCRIPTIONS["constant_score"],
            leaderboard_text.format_methodology(view),
        ]
    for ranking in rank_across_datasets(tables.leaderboard):
        console.print()
        _print_sentences(console, [overview_text.format_ranking_title(ranking)], "bold")
        console.print(_build_table(build_ranking_columns(ranking)))
        _print_sentences(console, [overview_text.format_ranking_summary(ranking)])
        _print_sentences(console, overview_text.collect_ranking_notes(ranking), "dim")
    console.print()
    _print_sentences(console, list(dict.fromkeys(footnotes)), "dim")
    _print_sentences(console, overview_text.collect_separation_notes(views), "yellow")
    if len(views) > 1:
        _print_sentences(console, [overview_text.format_headline(views)], "bold")


def _build_table(columns: list[Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column.heading, justify="left" if column.is_text else "right", overflow="fold")
    for standing, *cells in zip(get_standings(columns), *(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, cells), style=STANDING_STYLES[standing])
    return table


def _print_sentences(console: Console, sentences: list[str], style: str = "") -> None:
    # Rich parses markup in a str, but not in a Text.
    for sentence in filter(None, sentences):
        console.print(Text(sentence, style), soft_wrap=not console.is_terminal)
