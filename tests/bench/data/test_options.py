"""The dataset keys: their validation, and their storage in plans and saved models."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from tests.support.data.tables import (
    CLASSES,
    EDGE_TABLE,
    FEATURES,
    INDICES,
    NODE_TABLE,
    create_pyg_data,
    write_arrays_as_npz,
    write_tables,
)
from tests.support.datasets import load_test_dataset, write_files
from weakgraph import bench
from weakgraph.bench.data import catalog
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.planning.summary import format_plan
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.utils.errors import InputError


@pytest.fixture
def custom_config(tmp_path):
    nodes = NODE_TABLE.rename(columns={"id": "node", "label": "target"}).assign(
        code=CLASSES, region=INDICES % 2
    )
    edges = EDGE_TABLE.set_axis(["from", "to"], axis=1)
    write_files(tmp_path / "old", {"trees": nodes.to_csv(index=False), "links": edges.to_csv(index=False)})
    return {
        "name": "trees",
        "data": {"nodes": str(tmp_path / "old/trees.csv"), "edges": str(tmp_path / "old/links.csv")},
        "columns": {"id": "node", "label": "target", "source": "from", "target": "to"},
        "ignore_columns": ["code"],
        "categorical_columns": ["region"],
    }


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"ignore_column": ["f0"]}, "Did you mean 'ignore_columns'"),
        ({"ignore_columns": ["f00"]}, "Did you mean 'f0'"),
        ({"feature_columns": ["f11"]}, "Did you mean 'f1'"),
        ({"categorical_columns": ["f11"]}, "Did you mean 'f1'"),
        ({"columns": {"lable": "f0"}}, "Did you mean 'label'"),
        ({"columns": {"split": "f00"}}, "Did you mean 'f0'"),
        ({"columns": {"id": "node"}}, "(?s)header with 'node'.*nodes.csv: 'id', 'label', 'f0', 'f1'"),
        ({"columns": {"label": "f0", "split": "f0"}}, "two roles"),
        ({"unlabeled_values": ["okk", "oakk"]}, "Did you mean 'oak'"),
        ({"unlabeled_values": [False]}, "in quotes"),
        ({"feature_columns": ["label"]}, "has a role"),
        ({"ignore_columns": ["id"]}, "has a role"),
        ({"ignore_columns": ["f0"], "feature_columns": ["f0"]}, "in both"),
        ({"categorical_columns": ["f0"], "feature_columns": ["f1"]}, "not in `feature_columns`"),
        ({"data": {"edges": "a.csv"}}, "needs `nodes`"),
        ({"data": {"node": "a.csv"}}, "Did you mean 'nodes'"),
        ({"data": "digits", "ignore_columns": ["x0"]}, "no effect on the built-in dataset digits"),
    ],
)
def test_dataset_keys_are_validated(tmp_path, config, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset({"data": write_tables(tmp_path)} | config)


@pytest.mark.parametrize("config", [{"columns": {"label": "y"}}, {"categorical_columns": ["x0"]}])
def test_dataset_keys_unsupported_by_format_are_rejected(tmp_path, config):
    with pytest.raises(InputError, match=r"has no effect .*an \.npz file"):
        load_test_dataset({"data": write_arrays_as_npz(tmp_path, FEATURES, CLASSES)} | config)


def test_create_plan_stores_keys_and_feature_names(tmp_path, custom_config):
    with pytest.raises(InputError, match=r"links.csv \(header 'from,to'\), trees.csv \(header 'node,target,"):
        load_test_dataset(tmp_path / "old")
    plan = create_plan({"datasets": [custom_config], "methods": ["cc"], "seeds": 1})
    assert plan.info.sweep["datasets"] == [custom_config]
    assert "4 features" in format_plan(plan)
    assert "Feature columns: f0, f1, region\n" in format_plan(plan)


def test_create_plan_stores_keys_of_registered_dataset(monkeypatch):
    monkeypatch.setattr(catalog, "DATASETS", dict(catalog.DATASETS))
    monkeypatch.setattr(catalog, "_REGISTERED", {})
    catalog.register_dataset("Trees", "node")(lambda: create_pyg_data(None, np.tile(FEATURES, 4), CLASSES))
    config = {"name": "mine", "data": "Trees", "ignore_columns": ["x1"]}
    plan = create_plan({"datasets": [config], "methods": ["cc"], "seeds": 1})
    assert plan.info.sweep["datasets"] == [config]
    assert "Feature columns: x0, x2 to x7\n" in format_plan(plan)


def test_predict_uses_saved_keys(tmp_path, custom_config):
    (tmp_path / "out").mkdir()
    plan = create_plan({"datasets": [custom_config], "methods": "cc", "seeds": 1, "params": {"epochs": 2}})
    (cell,) = plan.cells
    record = TrialRecord(status="ok", train_seconds=1, validation=0.5, accuracy=0.5)
    Recorder(tmp_path / "out", plan.info, plan.cell_infos, None).record_trial(
        cell.info, 0, cell.defaults.params, record, {}
    )
    expected = bench.predict(tmp_path / "out", save=tmp_path / "model")
    nodes = pd.read_csv(tmp_path / "old/trees.csv").drop(columns=["target", "code"])
    files = {"trees": nodes.astype({"region": float}).to_csv(index=False)}
    directory = write_files(tmp_path / "new", files | {"links": (tmp_path / "old/links.csv").read_text()})
    actual = bench.predict(tmp_path / "model", directory)
    np.testing.assert_allclose(actual.filter(like="p_"), expected.filter(like="p_"), atol=1e-5)


@pytest.mark.parametrize(
    ("scaling", "expected"), [(None, [-1, 0, 1]), ("min-max", [0, 0.5, 1]), ("none", [2, 4, 6])]
)
def test_scaling_replaces_the_protocol_rule(scaling, expected):
    data = Data(
        x=torch.tensor([[2.0], [4], [6]]), edge_index=torch.tensor([[0], [1]]), y=torch.tensor([0, 1, 0])
    )
    dataset = load_test_dataset({"data": data, "scaling": scaling})
    assert dataset.x[:, 0].sort().values.tolist() == expected
