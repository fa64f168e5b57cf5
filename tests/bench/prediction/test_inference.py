"""End to end: CSV files with candidate labels, a sweep with the example plugins, and predictions."""

import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from weakgraph import bench
from weakgraph.bench.cli.main import app
from weakgraph.bench.prediction.serialization import FORMAT_VERSION
from weakgraph.methods.base.method import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::weakgraph.bench.utils.errors.PlanWarning")
EXAMPLES = Path(__file__).parents[3] / "examples"
CLASSES = ["kinase", "protease", "-1"]
PROBABILITIES = [f"p_{name}" for name in CLASSES]
TRUE_LABELS = {f"{index:03}": CLASSES[index % 3] for index in range(90)}


def write_graphs(directory, graphs, is_labeled=True):
    """Write graphs of three nodes, whose `size` column determines the class."""
    directory.mkdir()
    nodes, edges, labels = ["graph,id,size,kind"], ["graph,source,target"], ["graph,label"]
    for graph in graphs:
        index, rng = int(graph), random.Random(graph)
        nodes += [
            f"{graph},{node},{100 * (index % 3) + rng.gauss(500, 10)},{'ab'[index % 2]}" for node in "xyz"
        ]
        edges += [f"{graph},x,y", f"{graph},y,z"]
        label = {0: "", 1: f"{TRUE_LABELS[graph]}|{CLASSES[(index + 1) % 3]}"}.get(
            index % 5, TRUE_LABELS[graph]
        )
        labels.append(f"{graph},{label if is_labeled else ''}")
    for name, lines in (("nodes", nodes), ("edges", edges), ("graphs", labels)):
        (directory / f"{name}.csv").write_text("\n".join(lines))
    return directory


@pytest.fixture(scope="module")
def results_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep")
    sweep = {
        "datasets": {
            "name": "enzymes",
            "data": write_graphs(directory / "enzymes", TRUE_LABELS),
            "unlabeled_values": [],
        },
        "methods": [
            {"name": "cc", "params": {"epochs": 1, "lr": 1e-9}},
            "sharpened-beliefs",
            "degree-prompt",
            "prism",
            "srp",
        ],
        "plugins": [shutil.copy(path, directory) for path in EXAMPLES.glob("*.py")],
        "encoders": {"objective": "graphcl", "width": 16, "layers": 2, "params": {"epochs": 2}},
        "seeds": 2,
        "search": {"trials": 2, "only": ["temperature", "buckets"]},
        "params": {"epochs": 12, "width": 16, "lr": 0.01, "batch_size": 16},
    }
    tables = bench.run(sweep, directory / "out", workers=1)
    assert set(tables.trials["status"]) == {"ok"}
    return directory / "out"


def run_predict_command(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False).output


def test_predict_command_uses_best_entry(results_directory):
    output = run_predict_command(results_directory)
    table = pd.read_csv(results_directory / "predictions.csv", dtype=str, keep_default_na=False)
    runs = bench.load_tables(results_directory).runs
    means = runs.groupby("entry")["validation"].mean()
    assert means[output.partition(" on ")[0]] == means.max() > means["cc"]
    assert list(table["id"]) == list(TRUE_LABELS)
    assert (table["class"] == table["id"].map(TRUE_LABELS)).mean() > 0.9
    assert table[PROBABILITIES].astype(float).sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    unlabeled, ambiguous = table[::5], table[1::5]
    assert set(unlabeled[["label", "best_candidate", "used_for"]].to_numpy().flat) == {""}
    assert all(row.best_candidate in row.label.lstrip("'").split("|") for row in ambiguous.itertuples())
    num_train, num_ambiguous = ((part["used_for"] == "train").sum() for part in (table, ambiguous))
    assert f"Trained on {num_train} labels, {num_ambiguous} of them ambiguous" in output
    assert "Note: enzymes: one-way edges made two-way: 180." in output


def test_predict_reproduces_sweep_score(results_directory):
    table = bench.predict(results_directory, entry="cc")
    runs = bench.load_tables(results_directory).runs.query("entry == 'cc'")
    test_rows = table[table["used_for"] == "test"]
    covered = [
        name in label.split("|") for name, label in zip(test_rows["class"], test_rows["label"], strict=True)
    ]
    assert sum(covered) / len(covered) == pytest.approx(
        runs.loc[runs["validation"].idxmax(), "covering_rate"]
    )


def test_predict_all_labels_holds_out_only_validation(results_directory):
    default_splits, all_labels_splits = (
        bench.predict(results_directory, all_labels=flag)["used_for"] for flag in (False, True)
    )
    assert list(all_labels_splits) == list(default_splits.replace("test", "train"))


@pytest.mark.parametrize("entry", ["prism", "srp/graphcl", "sharpened-beliefs"])
def test_predict_with_saved_model_matches_refit(results_directory, tmp_path, entry):
    entry = next(
        name for name in bench.load_tables(results_directory).runs["entry"] if name.startswith(entry)
    )
    expected = bench.predict(results_directory, entry=entry, save=tmp_path / "model").set_index("id")
    # Only one class and one category, so a preprocessor refitted on these graphs would change the result.
    actual = bench.predict(
        tmp_path / "model", write_graphs(tmp_path / "new", ["012", "006"], is_labeled=False)
    )
    assert list(actual.columns[:2]) == ["id", "class"] and list(actual["id"]) == ["012", "006"]
    assert actual[PROBABILITIES].to_numpy() == pytest.approx(
        expected.loc[actual["id"], PROBABILITIES].to_numpy(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": FORMAT_VERSION + 1}, "Upgrade weakgraph"),
        ({"method_version": 0}, "version 0 of cc"),
        ({"spec": {"method": "absent"}}, "--plugin"),
        ({"spec": {"method": "prism"}}, "do not match prism"),
        ({"recipe": None}, "corrupt"),
    ],
)
def test_predict_rejects_incompatible_model(results_directory, tmp_path, change, message):
    bench.predict(results_directory, entry="cc", save=tmp_path)
    metadata_path = tmp_path / "model.json"
    metadata_path.write_text(json.dumps(json.loads(metadata_path.read_text()) | change))
    with pytest.raises(bench.InputError, match=message):
        bench.predict(tmp_path, results_directory.parent / "enzymes")


def test_predict_accepts_loads_versions(results_directory, tmp_path, monkeypatch):
    bench.predict(results_directory, entry="cc", save=tmp_path)
    before = bench.predict(tmp_path, results_directory.parent / "enzymes")
    monkeypatch.setattr(METHODS["cc"], "loads_versions", (METHODS["cc"].version,))
    monkeypatch.setattr(METHODS["cc"], "version", METHODS["cc"].version + 1)
    assert bench.predict(tmp_path, results_directory.parent / "enzymes").equals(before)


def test_predict_command_does_not_overwrite_user_files(results_directory):
    data = results_directory.parent / "enzymes"
    with pytest.raises(bench.InputError, match="not a file of predictions"):
        run_predict_command(results_directory, "--out", data / "nodes.csv")
    with pytest.raises(bench.InputError, match="already exists"):
        run_predict_command(results_directory, "--save", data)


@pytest.mark.parametrize("file", ["enzymes/edges.csv", "sharpened_beliefs.py"])
def test_predict_rejects_changed_inputs(results_directory, file):
    path = results_directory.parent / file
    before = path.read_text()
    path.write_text(before + ("\n000,x,z" if path.suffix == ".csv" else "\nEDITED = True"))
    try:
        with pytest.raises(bench.InputError, match="has changed since the sweep ran"):
            bench.predict(results_directory, entry="sharpened-beliefs")
    finally:
        path.write_text(before)
