"""Results directories and saved models of earlier releases still yield the same tables and predictions."""

import json

import pandas as pd
import pytest

from tests.compatibility.archives import RELEASES, list_saved_models
from weakgraph import bench

SAVED_MODELS = [(release, name) for release in RELEASES for name in list_saved_models(release)]


def assert_same_predictions(actual, expected_path, tolerance):
    expected = pd.read_csv(expected_path, dtype=str, keep_default_na=False)
    probabilities = [column for column in expected if column.startswith("p_")]
    expected = expected.astype(dict.fromkeys(probabilities, float))
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=tolerance)


@pytest.mark.parametrize(("release", "name"), SAVED_MODELS)
def test_predict_reproduces_a_saved_model(release_directories, release, name):
    root, dataset = release_directories[release], name.partition(".")[0]
    actual = bench.predict(root / "models" / name, data=str(root / "data" / dataset))
    # PRISM's spectral classifier reads eigenvectors, which depend on the solver where an eigenvalue repeats.
    tolerance = 1e-2 if name.endswith("prism-both") else 1e-4
    assert_same_predictions(actual, root / "models" / f"{name}.csv", tolerance)


@pytest.mark.parametrize(("release", "method_count"), [("0.1.0", 22), ("0.3.0", 24)])
def test_saved_models_cover_every_method_and_architecture(release_directories, release, method_count):
    models = [json.loads(path.read_text()) for path in release_directories[release].rglob("model.json")]
    assert len({model["spec"]["method"] for model in models}) == method_count
    assert len({model["encoder"]["architecture"] for model in models if model["encoder"]}) == 6


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("table_name", ["runs", "trials", "leaderboard", "pairwise"])
def test_load_tables_reproduces_every_released_column(release_directories, release, table_name):
    root = release_directories[release]
    expected = json.loads((root / "expected" / f"{table_name}.json").read_text())
    table = getattr(bench.load_tables(root / "results"), table_name)[expected["columns"]]
    actual_rows = json.loads(table.to_json(orient="values", double_precision=15))
    for actual_row, expected_row in zip(actual_rows, expected["data"], strict=True):
        assert actual_row == pytest.approx(expected_row)


def test_predict_retrains_the_best_run_of_a_0_3_0_directory(release_directories):
    """The trial keys must still match. Those of 0.1.0 do not: release 0.2.0 raised CORE_VERSION."""
    root = release_directories["0.3.0"]
    actual = bench.predict(root / "results").head(40)
    assert_same_predictions(actual, root / "expected" / "predictions.csv", tolerance=1e-3)
