"""Runs the examples of release 0.3.0 unchanged, from an archived copy."""

import re
import shlex
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from tests.compatibility.archives import extract_archive
from weakgraph import bench
from weakgraph.bench.cli.main import app


@pytest.fixture(autouse=True)
def released_files(tmp_path, monkeypatch):
    monkeypatch.chdir(extract_archive("0.3.0-docs", tmp_path))


def run_command(line):
    result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def read_code_blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", Path("docs", page).read_text(), re.DOTALL)


def test_python_api_page_runs():
    variables = {}
    for language, code in read_code_blocks("python-api.md"):
        if language == "python":
            exec(code, variables)
        else:
            for line in code.splitlines():
                run_command(line)
    runs = variables["tables"].runs.set_index(["entry", "seed"])
    assert runs.loc[("cc", 1), "accuracy"] == variables["trained"].record.accuracy > 0.5
    assert set(variables["table"]["used_for"]) == {"train", "validation"}
    for name in ("srp_classes", "prism_classes"):
        assert (variables[name] == variables["y"]).float().mean() > 0.6
    assert torch.equal(variables["beliefs"] > 0, variables["candidates"] > 0)


@pytest.fixture
def extending_page_files(released_files):
    for _, code in read_code_blocks("extending.md"):
        if file_name := re.match(r"# (\w+\.\w+)\n", code):
            Path(file_name[1]).write_text(code)


def test_extending_page_plugins_pass_their_checks_and_train(extending_page_files):
    run_command("weakgraph check smooth.py")
    run_command("weakgraph check parts.py")
    run_command("weakgraph run mine.yaml --dry-run")
    keys = {"encoder": {"objective": "reconstruct", "architecture": "mean"}, "params": {"epochs": 3}}
    losses = bench.fit("karate", "srp", plugins="parts.py", **keys).record.curves["loss"]
    assert losses[-1] < losses[0]


def test_extending_page_karate_sweep_plans_unchanged(extending_page_files):
    run_command("weakgraph run parts.yaml --dry-run")


@pytest.mark.parametrize("name", ["degree_prompt.py", "sharpened_beliefs.py"])
def test_example_plugin_passes_its_checks(name):
    assert {finding.status for finding in bench.check(f"examples/{name}")} == {"passed"}
