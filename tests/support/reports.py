"""Helpers for tests of tables and report files."""

from dataclasses import replace

from tests.support.results import create_results_from_scores
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.schemas.csv_codec import to_csv


def create_view(scores, test="t", **changes):
    (view,) = split_by_setting(build_tables(create_results_from_scores(scores, **changes), test))
    return view


def write_csv_directory(results, directory):
    directory.mkdir()
    tables = build_tables(results)
    for name in ("runs", "trials"):
        (directory / f"{name}.csv").write_text(to_csv(getattr(tables, name)), encoding="utf-8")
    return directory / "runs.csv"


def write_runs_csv(path, results, omitted_columns=()):
    path.write_text(to_csv(build_tables(results).runs.drop(columns=list(omitted_columns))), encoding="utf-8")
    return path


def add_notes(results, notes):
    return replace(results, info=results.info.model_copy(update={"notes": notes}))


def read_report_file(directory, name):
    return (directory / name).read_text(encoding="utf-8")
