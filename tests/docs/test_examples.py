"""Runs the manual's examples verbatim."""

import os
import re
import shlex
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from weakgraph import bench
from weakgraph.bench.cli.main import app
from weakgraph.bench.planning.planner import create_plan

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Return a function that saves blocks headed by a file name, runs the rest and returns the globals."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("weakgraph.bench.execution.estimation.PROBE_TIMEOUT_SECONDS", 1)

    def run_pages(*pages):
        variables = {}
        text = "".join((DOCS / page).read_text(encoding="utf-8") for page in pages)
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if file := re.match(r"# (\w+\.\w+)\n", code):
                Path(file[1]).write_text(code)
            elif language == "python":
                exec(code, variables)
            elif language == "sh":
                for line in code.splitlines():
                    result = CliRunner().invoke(
                        app, shlex.split(line, comments=True)[1:], catch_exceptions=False
                    )
                    assert result.exit_code == 0, result.output
        return variables

    return run_pages


def test_sweep_examples(run_examples):
    run_examples("how-to/write-a-sweep.md")
    assert {len(cell.info.trial_keys) for cell in create_plan("grid.yaml").cells} == {4}
    assert len({cell.info.entry for cell in create_plan("encoders.yaml").cells}) == 6
    assert len(create_plan("groups.yaml").cells) == 60
    if os.environ.get("WEAKGRAPH_MIRROR"):
        assert create_plan("reproduction.yaml").cells[0].info.published == 0.6811


def test_plugin_examples(run_examples):
    run_examples("how-to/write-a-plugin.md")
    trials = bench.load_tables("results/mine").trials
    assert set(trials["status"]) == {"ok"}
    assert trials[trials["entry"] == "smooth"]["params"].nunique() == 3
    encoder = {"objective": "reconstruct", "architecture": "mean"}
    trained = bench.fit("karate", "srp", encoder=encoder, params={"epochs": 2})
    assert trained.record.status == "ok"


def test_pyg_model_examples(run_examples):
    run_examples("how-to/add-a-pyg-model.md")
    leaderboard = bench.load_tables("results/compare").leaderboard.set_index("entry")
    assert leaderboard.loc["my-gcn", "mean"] > 0.7


def test_python_examples(run_examples):
    variables = run_examples("how-to/use-python.md", "how-to/predict.md")
    runs = variables["tables"].runs.set_index(["entry", "seed"])
    assert runs.loc[("cc", 1), "accuracy"] == variables["trained"].record.accuracy > 0.5
    assert set(variables["table"]["used_for"]) == {"train", "validation"}
    for name in ("srp_classes", "prism_classes"):
        assert (variables[name] == variables["y"]).float().mean() > 0.6
    assert torch.equal(variables["confidences"] > 0, variables["candidates"] > 0)


def test_tutorial_sweep_is_valid(run_examples):
    run_examples("get-started/first-sweep.md")
    assert len(create_plan("tutorial.yaml").cells) == 18
