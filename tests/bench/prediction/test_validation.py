"""Input and output path validation of `predict`. The sweeps are recorded directly, without Ray."""

import pytest
import torch
from torch_geometric.data import Data

from weakgraph import bench
from weakgraph.bench.cli.commands.predict import command
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.tracking.recorder import Recorder


def create_ring_graph(seed):
    nodes, generator = torch.arange(40), torch.Generator().manual_seed(seed)
    return Data(torch.randn(40, 3, generator=generator), torch.stack([nodes, nodes.roll(1)]), y=nodes % 2)


def record_sweep(directory, data):
    directory.mkdir(exist_ok=True)
    plan = create_plan({"datasets": [data], "methods": "cc", "seeds": 1, "params": {"epochs": 1, "width": 8}})
    (cell,) = plan.cells
    record = TrialRecord(status="ok", train_seconds=1, validation=0.5, accuracy=0.5)
    Recorder(directory, plan.info, plan.cell_infos, None).record_trial(
        cell.info, 0, cell.defaults.params, record, {}
    )


def test_predict_rejects_data_of_superseded_plan(tmp_path):
    for seed in (0, 1):
        record_sweep(tmp_path, create_ring_graph(seed))
    with pytest.raises(bench.InputError, match="has changed since the sweep ran"):
        bench.predict(tmp_path, create_ring_graph(0))


def test_predict_expands_home_directory(tmp_path, monkeypatch):
    record_sweep(tmp_path / "out", data := create_ring_graph(0))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert len(bench.predict("~/out", data, save="~/model")) == 40
    assert (tmp_path / "model" / "model.json").exists()


def test_predict_command_does_not_overwrite_similar_csv(tmp_path):
    (out := tmp_path / "labels.csv").write_text("id,class,checked_by\n007,kinase,AB\n")
    with pytest.raises(bench.InputError, match="not a file of predictions"):
        command(tmp_path, out=out)
