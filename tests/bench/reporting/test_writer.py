import csv
import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.support.reports import (
    read_report_file,
)
from tests.support.results import (
    MARKUP_NAMES,
    create_results_from_scores,
)
from weakgraph.bench.reporting.writer import write_reports
from weakgraph.bench.schemas.csv_codec import to_csv
from weakgraph.bench.schemas.protocols import PROTOCOLS

SETTING_COLUMNS = {"protocol", "selection", "dataset", "shots", "noise_model", "noise"}
ENTRY_COLUMNS = SETTING_COLUMNS | {"entry", "method", "encoder"}
EXPECTED_COLUMNS = {
    "runs": ENTRY_COLUMNS
    | {"seed", "status", "accuracy", "covering_rate", "validation", "train_seconds", "params"},
    "trials": ENTRY_COLUMNS | {"seed", "trial", "status", "validation", "params"},
    "leaderboard": ENTRY_COLUMNS
    | {"metric", "seeds", "mean", "std", "ci_low", "ci_high", "rank", "tied_with_best"},
    "pairwise": SETTING_COLUMNS | {"a", "b", "difference", "p", "p_adjusted"},
}


def read_csv_rows(directory, name):
    return list(csv.DictReader(read_report_file(directory, f"{name}.csv").splitlines()))


@pytest.mark.parametrize("name", EXPECTED_COLUMNS)
def test_write_reports_csv_has_columns_and_no_formulas(markup_report, name):
    rows = read_csv_rows(markup_report, name)
    assert EXPECTED_COLUMNS[name] <= set(rows[0])
    cells = {cell for row in rows for cell in row.values()}
    assert {"'=1+1", MARKUP_NAMES[0]} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_to_csv_escapes_only_formulas():
    names = pd.DataFrame({"name": ["-1", "+2.5", "-1+2", "@x", "a=b"]})
    assert to_csv(names).split() == ["name", "-1", "+2.5", "'-1+2", "'@x", "a=b"]


def test_write_reports_leaves_missing_scores_empty(markup_report):
    absent = next(row for row in read_csv_rows(markup_report, "leaderboard") if row["entry"] == "absent")
    assert (absent["mean"], absent["rank"], absent["tied_with_best"]) == ("", "", "False")
    assert {row["accuracy"] for row in read_csv_rows(markup_report, "runs") if row["status"] == "failed"} == {
        ""
    }


@pytest.mark.parametrize("name", ["report.html", "leaderboard.md", "leaderboard.tex"])
def test_write_reports_includes_caveat_notes_gap_and_audit(markup_report, name):
    text = read_report_file(markup_report, name)
    # The best entry's mean is 85%, against 80% published and 100% with the epoch chosen on test.
    for part in [PROTOCOLS["prism-paper"].caveat, "Uses other features", "2.50 classes", "+5.0", "+15.0"]:
        assert part in text


def test_write_reports_rewrites_only_after_change(tmp_path):
    published = []
    results = create_results_from_scores({"a": [0.5, 0.6]})
    for _ in range(2):
        write_reports(results, tmp_path, published.append)
    assert len(published) == 1
    assert tmp_path / "report.html" in published[0]

    (tmp_path / "leaderboard.tex").unlink()
    write_reports(results, tmp_path)
    assert (tmp_path / "leaderboard.tex").exists()

    (tmp_path / "figures/mine.png").touch()
    write_reports(create_results_from_scores({"a": [0.5, 0.7]}, dataset="other"), tmp_path)
    assert "60.0 ± 14.1" in read_report_file(tmp_path, "leaderboard.md")
    assert {path.name.split("-")[0] for path in tmp_path.glob("figures/*")} == {"other", "mine.png"}


@pytest.mark.parametrize("scores", [[None], ["failed"], [0.5]])
def test_write_reports_handles_minimal_results(tmp_path, scores):
    write_reports(create_results_from_scores({"a": scores, "b": scores}), tmp_path)
    assert "Cannot tell" in read_report_file(tmp_path, "report.html")


def test_write_reports_leaves_home_directory_empty(tmp_path):
    code = (
        "import pathlib, sys, tests.support.results as results\n"
        "from weakgraph.bench.reporting.writer import write_reports\n"
        "write_reports(results.create_results_from_scores({'a': [0.5]}), pathlib.Path(sys.argv[1]))"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    (home := tmp_path / "home").mkdir()
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True, env=environment | {"HOME": str(home)})
    assert not list(home.iterdir())


def test_reporting_imports_no_torch_ray_or_mlflow():
    code = (
        "import sys, weakgraph.bench.reporting.writer, weakgraph.bench.reporting.terminal\n"
        "assert not {'matplotlib', 'optuna', 'scikit_posthocs'} & set(sys.modules)\n"
        "import weakgraph.bench.reporting.html\n"
        "assert not {'torch', 'ray', 'mlflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
