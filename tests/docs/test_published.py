from pathlib import Path

import pytest

from weakgraph.bench.analysis.sources import ResultSource
from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.config.sweep import BUILTIN_SWEEPS
from weakgraph.bench.schemas.csv_codec import read_csv

DIRECTORIES = sorted(
    path.parent for path in (Path(__file__).parents[2] / "results/published").glob("*/runs.csv")
)

pytestmark = pytest.mark.parametrize("directory", DIRECTORIES, ids=lambda directory: directory.name)


def test_published_sweep_matches_builtin_sweep(directory):
    assert (directory / "sweep.yaml").read_bytes() == BUILTIN_SWEEPS[directory.name].read_bytes()


def test_published_leaderboard_matches_its_runs(directory):
    published = read_csv(directory / "leaderboard.csv", ["dataset", "entry", "accuracy", "tied_with_best"])
    rebuilt = Tables.from_source(ResultSource.from_csv(directory / "runs.csv")).leaderboard
    assert list(published["entry"]) == list(rebuilt["entry"])
    assert list(published["accuracy"]) == pytest.approx(list(rebuilt["accuracy"]))
    assert list(published["tied_with_best"]) == list(rebuilt["tied_with_best"].astype(str))
