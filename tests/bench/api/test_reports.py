"""`weakgraph report` on stores and CSV files with synthetic records."""

import pandas as pd
import pytest

from tests.support.reports import add_notes, write_csv_directory, write_runs_csv
from tests.support.results import create_record, create_results_from_scores
from weakgraph.bench.api.reports import rebuild_reports
from weakgraph.bench.cli.commands.report import command
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.manifest import lock_directory
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.utils.errors import InputError

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}
NOTES = ["toy: columns not used: title", "The key space has no effect.", "other: a class is rare"]


@pytest.fixture
def sweep_directory(tmp_path):
    plan = create_plan({"datasets": "digits", "methods": "cc", "seeds": 2})
    recorder = Recorder(tmp_path, plan.info, plan.cell_infos, None)
    for cell, score in zip(plan.cells, (0.5, 0.7), strict=True):
        recorder.record_trial(cell.info, 0, cell.defaults.params, TrialRecord(**create_record(score)), {})
    return tmp_path


def test_report_command_does_not_write_to_store(sweep_directory, capsys):
    database_content = (sweep_directory / "mlflow.db").read_bytes()
    (sweep_directory / "runs.csv").write_text("corrupted")
    command([sweep_directory])
    assert "60.0 ± 14.1" in capsys.readouterr().out
    assert pd.read_csv(sweep_directory / "runs.csv")["accuracy"].tolist() == [0.5, 0.7]
    assert (sweep_directory / "mlflow.db").read_bytes() == database_content
    assert not list(sweep_directory.glob("artifacts/**/report.html"))


def test_report_command_requires_out_for_running_sweep(sweep_directory):
    with lock_directory(sweep_directory):
        with pytest.raises(InputError, match="Another weakgraph"):
            command([sweep_directory])
        command([sweep_directory], out=sweep_directory / "partial")
    assert [path.parent.name for path in sweep_directory.rglob("report.html")] == ["partial"]


def test_report_command_shows_context_from_csv_in_every_format(tmp_path, capsys):
    record = {"constant_accuracy": 0.945, "weakgraph": "0.4.0"}
    first = create_results_from_scores({"high": SCORES["high"]}, record | {"torch": "2.13", "device": "cpu"})
    second = create_results_from_scores({"low": SCORES["low"]}, record | {"torch": "2.15", "device": "A100"})
    paths = [
        write_runs_csv(tmp_path / "a.csv", first),
        write_runs_csv(tmp_path / "b.csv", add_notes(second, NOTES[:2])),
    ]
    command(paths, out=tmp_path / "out")
    names = ["report.html", "leaderboard.md", "leaderboard.tex", "leaderboard.csv"]
    *texts, csv_text = [capsys.readouterr().out, *((tmp_path / "out" / name).read_text() for name in names)]
    for text in [*texts, csv_text]:
        assert "different versions of torch: 2.13, 2.15; devices: cpu, A100." in text
        assert "GPU (A100), so a rerun may produce different scores" in text
        assert NOTES[0] in text and NOTES[1] in text
    for text in texts:
        assert "does not beat the constant predictor (94.5" in text
        assert text.count("94.5") > 1
    rows = pd.read_csv(tmp_path / "out/leaderboard.csv")
    assert rows["constant_score"].tolist() == pytest.approx([0.945, 0.945])
    assert rows["beats_constant"].tolist() == [False, False]


def test_rebuild_reports_overwrites_only_its_own_files(tmp_path):
    first, second = (
        write_csv_directory(create_results_from_scores({name: [0.5, 0.6]}), tmp_path / name) for name in "ab"
    )
    before = second.read_bytes()
    for sources in ([first, second], [first]):
        with pytest.raises(InputError, match="would overwrite"):
            rebuild_reports(sources, second.parent, "t")
    assert second.read_bytes() == before
    for test in ("t", "wilcoxon"):
        rebuild_reports([first, second.parent], tmp_path / "both", test)
        assert pd.read_csv(tmp_path / "both/pairwise.csv")[["a", "b", "test"]].values.tolist() == [
            ["a", "b", test]
        ]
