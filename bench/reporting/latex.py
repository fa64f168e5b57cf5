"""The renderer of leaderboard.tex: booktabs tables that compile standalone or inside a paper."""

import unicodedata
from itertools import groupby

from weakgraph.bench.analysis.dataset_ranking import DatasetRanking
from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.reporting import leaderboard_text, overview_text
from weakgraph.bench.reporting.labels import (
    CONSTANT_LABEL,
    MISSING,
    format_count,
    format_noise,
    format_percent,
    format_shots,
    format_split,
    format_title,
)
from weakgraph.bench.reporting.table_columns import (
    Column,
    build_leaderboard_columns,
    build_ranking_columns,
    describe_columns,
    get_standings,
)

PREAMBLE = r"""% Compile this file alone, or \input it into a document that loads booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\weakgraphend{}
\else
  \documentclass{article}\usepackage{booktabs}\usepackage[margin=2cm]{geometry}
  \def\weakgraphend{\end{document}}\begin{document}
\fi"""
ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # Without braces, these would be parsed as arguments of a preceding line break.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "–": "--",
}
GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# The default fonts of pdfLaTeX support ASCII letters with these accents, and these other letters.
SUPPORTED_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
SUPPORTED_LETTERS = "ßæÆøØœŒłŁ"
PRIMARY_COLUMNS = ["entry", "mean", "constant_score", "ci_low", "seeds", "published", "gap", "audit_gain"]
SECONDARY_COLUMNS = ["accuracy", "macro_f1", "auroc", "train_seconds", "trainable_parameters"]
MAX_COLUMNS = 8
MAX_SETTINGS_PER_TABLE = 6
MARKER_LEGEND = r"\textbf{Bold}: the best; $^\dagger$: not significantly worse than it."


def render_latex(views: list[LeaderboardView], rankings: list[DatasetRanking]) -> str:
    tables = [_render_comparison(group) for group in _group_views(views)] if len(views) > 1 else []
    tables += [_render_ranking(ranking, views) for ranking in rankings]
    tables += [_render_leaderboard(view) for view in views]
    return "\n\n".join([PREAMBLE, *tables, r"\weakgraphend"]) + "\n"


def escape_latex(text: str) -> str:
    """Escape `text` so that LaTeX typesets it literally."""
    return "".join(map(_escape_character, " ".join(text.split()).replace("--", "-\0-"))).replace("\0", "{}")


def _escape_character(character: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in ESCAPES:
        return ESCAPES[character]
    if character in GREEK_LETTERS:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if character.isupper() else name}$"
    if character in SUPPORTED_LETTERS or (
        base.isascii() and len(marks) < 2 and set(marks) <= set(SUPPORTED_ACCENTS)
    ):
        return character
    # XeLaTeX and LuaLaTeX accept any character. pdfLaTeX would fail, so it prints the code point.
    return f"{{\\ifdefined\\Umathchar {character}\\else[U+{ord(character):04X}]\\fi}}"


def _render_leaderboard(view: LeaderboardView) -> str:
    names = [*PRIMARY_COLUMNS, *SECONDARY_COLUMNS]
    columns = sorted(build_leaderboard_columns(view, names), key=lambda column: names.index(column.name))[
        :MAX_COLUMNS
    ]
    caption = [
        f"{format_title(view)}.",
        leaderboard_text.format_constant_comparison(view),
        leaderboard_text.format_methodology(view),
        leaderboard_text.format_caveat(view),
    ]
    notes = [
        *describe_columns(columns),
        leaderboard_text.format_label_budget(view),
        leaderboard_text.format_seed_scope(view) * view.has_fixed_split,
        *leaderboard_text.collect_warnings(view),
    ]
    return _render_float(
        _render_columns(columns, get_standings(build_leaderboard_columns(view))), caption, notes
    )


def _group_views(views: list[LeaderboardView]) -> list[list[LeaderboardView]]:
    """Group settings into tables of one regime, without splitting a dataset unless it is too wide."""
    groups: list[list[LeaderboardView]] = []

    def get_regime(view: LeaderboardView) -> tuple[object, ...]:
        # A table has one caption, and the tests depend on the number of folds.
        return (*view.regime, view.num_folds)

    for (regime, _), group in groupby(views, lambda view: (get_regime(view), view.setting["dataset"])):
        dataset_views = list(group)
        is_same_regime = bool(groups) and get_regime(groups[-1][0]) == regime
        if is_same_regime and len(groups[-1]) + len(dataset_views) <= MAX_SETTINGS_PER_TABLE:
            groups[-1] += dataset_views
        else:
            groups += [
                dataset_views[start : start + MAX_SETTINGS_PER_TABLE]
                for start in range(0, len(dataset_views), MAX_SETTINGS_PER_TABLE)
            ]
    return groups


def _render_comparison(views: list[LeaderboardView]) -> str:
    """Render a table with one row per entry and one column per setting."""
    entries = list(dict.fromkeys(entry for view in views for entry in view.rows["entry"]))
    body = [[*map(escape_latex, entries), f"\\textit{{{CONSTANT_LABEL}}}"]]
    for view in views:
        columns = build_leaderboard_columns(view, ["mean", "tied_with_best"])
        scores = map(_mark_score, columns[0].cells, get_standings(columns), strict=True)
        cells = dict(zip(view.rows["entry"], scores, strict=True))
        # A mean over the seeds that did not fail is not comparable with the other means.
        cells |= dict.fromkeys(view.rows["entry"][view.rows["failed"] > 0], "failed")
        constant_cell = escape_latex(format_percent(view.constant_score))
        body.append([*(cells.get(entry, escape_latex(MISSING)) for entry in entries), constant_cell])
    header = [
        ["", *(view.setting["dataset"] for view in views)],
        ["", *map(format_shots, views)],
        ["Entry", *map(format_noise, views)],
    ]
    if any(splits := [format_split(view.setting["split"]) for view in views]):
        header.insert(1, ["", *splits])
    metrics = " or ".join(dict.fromkeys(view.metric_name for view in views))
    seed_counts = sorted({count for view in views for count in view.ranked_rows["seeds"]}) or [0]
    seed_range = (
        f"{seed_counts[0]} to {seed_counts[-1]} seeds"
        if len(seed_counts) > 1
        else format_count(seed_counts[0], "seed")
    )
    caption = [f"Test {metrics} (%), mean ± sample standard deviation over {seed_range}."]
    caption += [leaderboard_text.format_methodology(views[0]), leaderboard_text.format_caveat(views[0])]
    notes = overview_text.collect_separation_notes(views)
    plan_notes = dict.fromkeys(note for view in views for note in view.plan_notes)
    notes += plan_notes
    for view in views:
        warnings = leaderboard_text.collect_warnings(view)
        if view.is_below_constant:
            warnings.insert(0, leaderboard_text.format_constant_comparison(view))
        notes += [f"({format_title(view)}) {note}" for note in warnings if note not in plan_notes]
    return _render_float(_render_tabular(header, body, "l" + "r" * len(views)), caption, notes)


def _render_ranking(ranking: DatasetRanking, views: list[LeaderboardView]) -> str:
    columns = build_ranking_columns(ranking)
    regime_view = next(view for view in views if ranking.regime.items() <= view.setting.items())
    caption = [
        f"{overview_text.format_ranking_title(ranking)}.",
        overview_text.format_ranking_summary(ranking),
        leaderboard_text.format_caveat(regime_view),
    ]
    return _render_float(
        _render_columns(columns[:2], get_standings(columns)),
        caption,
        overview_text.collect_ranking_notes(ranking),
    )


def _mark_score(score: str, standing: str) -> str:
    mark = r"\rlap{$^\dagger$}" * (standing == "tied")
    return f"\\textbf{{{escape_latex(score)}}}" if standing == "top" else escape_latex(score) + mark


def _render_columns(columns: list[Column], row_standings: list[str]) -> list[str]:
    body = [
        list(
            map(_mark_score, column.cells, row_standings, strict=True)
            if column.name == "mean"
            else map(escape_latex, column.cells)
        )
        for column in columns
    ]
    alignment = "".join("l" if column.is_text else "r" for column in columns)
    return _render_tabular([[column.heading for column in columns]], body, alignment)


def _render_tabular(header: list[list[str]], body: list[list[str]], alignment: str) -> list[str]:
    """Return the lines of a tabular. `header` holds rows of plain text, and `body` columns of LaTeX."""
    return [
        f"\\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *(" & ".join(map(escape_latex, line)) + r" \\" for line in header),
        r"\midrule",
        *(" & ".join(line) + r" \\" for line in zip(*body, strict=True)),
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _render_float(tabular: list[str], caption: list[str], notes: list[str]) -> str:
    caption_text, notes_text = (escape_latex(" ".join(sentences)) for sentences in (caption, notes))
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            f"\\caption{{{caption_text}}}",
            r"\smallskip",
            *tabular,
            f"\\par\\smallskip\\parbox{{\\linewidth}}{{\\footnotesize {MARKER_LEGEND} {notes_text}}}",
            r"\end{table}",
        ]
    )
