"""Caching, imports, and loading with a saved preprocessor."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data

from tests.support.data.pyg_graphs import get_download, load_pyg_tu
from tests.support.data.raw_files import SINGLE_EDGE, write_tu
from tests.support.data.tables import (
    CLASSES,
    EDGE_INDEX,
    FEATURES,
    MASKS,
    NODE_TABLE,
    NUM_NODES,
    TITLES,
    edit_graph_task,
    edit_nodes,
    write_tables,
)
from tests.support.datasets import (
    GRAPH_TASK,
    NODE_TASK,
    create_source,
    load_test_dataset,
    to_source_order,
    write_files,
    write_pyg_as_csv,
)
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor, remove_split
from weakgraph.bench.schemas.records import TaskSpec, TrialSpec
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import run_trial
from weakgraph.bench.utils.errors import InputError


def load_pyg_cora():
    return read_planetoid_data(str(get_download("Cora", "planetoid/ind.cora.x").parent), "cora")


def test_load_dataset_from_cache_imports_no_reader():
    script = """
import pickle, sys
from pathlib import Path
pickle.load(sys.stdin.buffer)
print([name for name in ("pydantic", "pandas", "safetensors") if name in sys.modules])
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.loading import load_dataset
load_dataset(resolve_dataset("digits", Path()), "strict")
print([name for name in ("torch_geometric", "sklearn", "pooch", "pyarrow") if name in sys.modules])
"""
    process = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(load_test_dataset("digits")), capture_output=True
    )
    assert process.stdout.split() == [b"[]", b"[]"], process.stderr


def test_load_dataset_names_the_features_in_use(tmp_path):
    directory = write_files(tmp_path, GRAPH_TASK)
    assert load_test_dataset(directory).feature_names == ("charge", "atom")
    assert load_test_dataset(directory, "srp-paper").feature_names == ("atom",)
    assert load_test_dataset(directory, features="srp-paper").feature_names == ("atom",)
    assert load_test_dataset("digits").feature_names == ()


def test_load_dataset_cache_is_keyed_by_content(tmp_path):
    first = load_test_dataset(write_files(tmp_path / "a", NODE_TASK))
    copy = load_test_dataset(write_files(tmp_path / "b", NODE_TASK))
    assert (copy.name, copy.fingerprint) == ("b", first.fingerprint)
    assert (
        load_test_dataset(write_files(tmp_path / "a", edit_nodes("1.5", "2.5"))).fingerprint
        != first.fingerprint
    )


@pytest.mark.parametrize("name", ["Cora", "MUTAG"])
def test_load_dataset_is_equal_across_formats(mirror, tmp_path, name):
    graphs = [load_pyg_cora()] if name == "Cora" else load_pyg_tu(name, tmp_path)
    builtin, from_csv = load_test_dataset(name), load_test_dataset(write_pyg_as_csv(tmp_path / "csv", graphs))
    assert from_csv.fingerprint == remove_split(load_test_dataset(graphs), create_source(graphs)).fingerprint
    # MUTAG has duplicate graphs, which only a user's data keeps on one side of the split.
    assert (builtin.fingerprint == from_csv.fingerprint) == (name == "Cora")
    for tensor in ("x", "edge_index", "ptr", "labels"):
        assert torch.equal(getattr(builtin, tensor), getattr(from_csv, tensor))
    from_csv = replace(from_csv, groups=None)
    spec = TrialSpec(task=TaskSpec(shots=5, noise=0.3), method="cc", params={"epochs": 2, "width": 16})
    first, second = (run_trial(spec, TrialInputs(dataset)) for dataset in (builtin, from_csv))
    assert first.status == "ok"
    assert (first.accuracy, first.curves) == (second.accuracy, second.curves)


def test_load_with_preprocessor_reuses_columns_and_scales(tmp_path):
    old = write_files(tmp_path / "old", edit_graph_task("nodes", ",N", ",7"))
    preprocessor = Preprocessor.model_validate(
        json.loads(load_preprocessor(create_source(old), "strict").model_dump_json())
    )
    trained = load_test_dataset(old)
    assert torch.equal(load_with_preprocessor(create_source(old), preprocessor)[0].x, trained.x)

    files = {"nodes": "ATOM,id,graph,charge\n7,p,z,-1.25\n8,q,z,\n", "edges": "source,target\np,q\n"}
    new, ids = load_with_preprocessor(create_source(write_files(tmp_path / "new", files)), preprocessor)
    assert (ids, new.labels.tolist(), new.class_names) == (["z"], [-1], ("safe", "toxic"))
    assert new.x.tolist() == [trained.x[trained.x[:, 0].argmin()].tolist(), [0, 0, 0, 0]]
    assert "features not used: atom = 8" in new.notes

    for column in ("charge", "ATOM"):
        write_files(tmp_path / "new", {"nodes": files["nodes"].replace(column, "other")})
        with pytest.raises(InputError, match=f"feature '{column.lower()}', which these graphs lack"):
            load_with_preprocessor(create_source(tmp_path / "new"), preprocessor)
    with pytest.raises(InputError, match="classifies graphs"):
        load_with_preprocessor(create_source(write_files(tmp_path / "nodes", NODE_TASK)), preprocessor)


def test_load_with_preprocessor_reuses_tu_node_labels(tmp_path):
    preprocessor = load_preprocessor(create_source(write_tu(tmp_path / "old")), "srp-paper")
    new = write_tu(tmp_path / "new", node_labels="5\n5\n5\n5\n5", graph_labels="", graph_attributes="")
    assert load_with_preprocessor(create_source(new), preprocessor)[0].x.tolist() == [[0, 0, 1]] * 5


def test_load_with_preprocessor_rejects_extra_features():
    old, new = (Data(torch.eye(2, width), SINGLE_EDGE, y=torch.arange(2)) for width in (2, 3))
    with pytest.raises(InputError, match="takes 2 features, and these graphs have 3"):
        load_with_preprocessor(create_source(new), load_preprocessor(create_source(old), "strict"))


def test_load_with_preprocessor_allows_absent_ignored_attributes():
    new = Data(torch.tensor(np.column_stack([FEATURES, CLASSES])), EDGE_INDEX)
    old = new.clone().update({"species": torch.tensor(CLASSES), "pos": torch.ones(NUM_NODES, 2)})
    keys = {"columns": {"label": "species"}, "ignore_columns": ["pos", "x2"]}
    preprocessor = load_preprocessor(create_source({"data": old} | keys), "srp-paper")
    dataset, _ = load_with_preprocessor(create_source({"data": new} | keys), preprocessor)
    np.testing.assert_allclose(to_source_order(dataset, dataset.x), FEATURES, 1e-6)


def test_load_with_preprocessor_keeps_columns_of_older_model(tmp_path):
    """Earlier releases made features of identifiers and masks."""
    directory = write_tables(tmp_path, NODE_TABLE.assign(title=TITLES, train_mask=MASKS["train"]))
    config = {"data": directory, "feature_columns": ["f0", "title", "train_mask"]}
    dataset, _ = load_with_preprocessor(
        create_source(directory), load_preprocessor(create_source(config), "strict")
    )
    assert torch.equal(dataset.x, load_test_dataset(config).x)
