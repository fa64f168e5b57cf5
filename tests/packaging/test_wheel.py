"""Tests of the built wheel, run in a directory that contains a user's methods.py and bench.py."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("bench", "methods", "search_spaces")
SCRIPT = """
import bench as user_bench, methods as user_methods
import weakgraph.bench, weakgraph.methods
from weakgraph.bench.planning.planner import create_plan

assert user_bench.MINE and user_methods.MINE and "installed" in weakgraph.methods.__file__
assert len(create_plan("quickstart").cells) > 1
print(weakgraph.bench.fit("digits-knn", "srp", encoder="random", shots=2, params={"epochs": 1}).record.status)
"""


@pytest.fixture(scope="module")
def installed_wheel(tmp_path_factory):
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("installed")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {
        path.relative_to(source) for name in PACKAGES for path in (source / name).rglob("*") if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(target)
    return target, files


@pytest.fixture
def run_python(installed_wheel, tmp_path):
    for name in ("methods.py", "bench.py"):
        (tmp_path / name).write_text("MINE = True\n")
    # -S excludes the editable install, which site would add.
    path = os.pathsep.join([str(installed_wheel[0]), sysconfig.get_path("purelib")])

    def run_interpreter(*arguments):
        process = subprocess.run(
            [sys.executable, "-S", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_interpreter


def test_wheel_contains_every_file(installed_wheel):
    target, files = installed_wheel
    assert not [file for file in files if not (target / "weakgraph" / file).is_file()]


def test_wheel_runs_a_trial(run_python):
    assert run_python("-c", SCRIPT) == "ok\n"


def test_help_imports_no_heavy_library(run_python):
    script = (
        "import sys; from weakgraph.bench.cli.main import app; app(['--help'], standalone_mode=False); "
        "print({'torch', 'numpy', 'pandas', 'ray', 'mlflow', 'optuna'} & set(sys.modules))"
    )
    output = run_python("-c", script)
    assert "predict" in output and output.endswith("set()\n")
