import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.support.sweeps import BIN_DIRECTORY

RUNS = Path(__file__).parents[3] / "results/published/strong/runs.csv"


@pytest.mark.parametrize(("encoding", "plus_minus"), [("ascii", "+/-"), ("latin-1", "±")])
def test_main_prints_a_leaderboard_in_a_narrow_encoding(tmp_path, encoding, plus_minus):
    runs = pd.read_csv(RUNS).query("dataset == 'Cora' and entry == 'strong'")
    runs.assign(entry="模型").to_csv(tmp_path / "scores.csv", index=False)
    process = subprocess.run(
        [BIN_DIRECTORY / "weakgraph", "report", "scores.csv"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
        encoding=encoding,
    )
    assert process.returncode == 0, process.stderr
    assert f" {plus_minus} " in process.stdout and r"\u6a21\u578b" in process.stdout
