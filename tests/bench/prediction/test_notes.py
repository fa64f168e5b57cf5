"""The notes and warnings of the Python API. The sweeps are recorded without Ray."""

import pytest
import torch
from torch_geometric.data import Data

from weakgraph import bench
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.prediction.description import COVERING_RATE_CAVEAT
from weakgraph.bench.tracking.recorder import Recorder

pytestmark = pytest.mark.filterwarnings("ignore::weakgraph.bench.utils.errors.PlanWarning")
PARAMS = {"epochs": 1, "width": 8}
ENCODERS_NOTE = "`encoders` has no effect: none of the methods adapts a pretrained encoder."


def create_ring_graph(**attributes):
    """Return a ring of 100 indistinguishable nodes, so every model is a constant predictor."""
    nodes = torch.arange(100)
    return Data(torch.ones(100, 2), torch.stack([nodes, nodes.roll(1)]), **attributes)


def record_sweep(directory, graph):
    sweep = {"datasets": [graph], "methods": "cc", "seeds": 1, "params": PARAMS, "encoders": "random"}
    plan = create_plan(sweep)
    record = bench.fit(graph, "cc", params=PARAMS).record
    Recorder(directory, plan.info, plan.cell_infos, None).record_trial(
        plan.cells[0].info, 0, plan.cells[0].defaults.params, record, {}
    )
    return sweep, record


@pytest.mark.parametrize("function", ["run", "fit", "predict"])
def test_api_emits_the_plan_notes_as_warnings(tmp_path, function):
    graph = create_ring_graph(y=torch.arange(100) % 2)
    sweep, _ = record_sweep(tmp_path, graph)
    calls = {
        "run": lambda: bench.run(sweep, tmp_path),
        "fit": lambda: bench.fit(graph, "cc", encoder="random", params=PARAMS),
        "predict": lambda: bench.predict(tmp_path, graph),
    }
    with pytest.warns(bench.PlanWarning) as caught:
        calls[function]()
    actual = [(str(item.message), item.filename) for item in caught if item.category is bench.PlanWarning]
    assert actual == [(note, __file__) for note in create_plan(sweep).info.notes]
    assert (ENCODERS_NOTE, __file__) in actual


def test_predict_warns_about_changes_to_new_data(tmp_path):
    record_sweep(tmp_path, graph := create_ring_graph(y=torch.arange(100) % 2))
    bench.predict(tmp_path, graph, save=tmp_path / "model")
    with pytest.warns(bench.PlanWarning, match="one-way edges made two-way: 100"):
        attrs = bench.predict(tmp_path / "model", create_ring_graph()).attrs
    selection_note, training_note, *data_notes = attrs["notes"]
    assert selection_note.startswith("cc on ") and training_note.startswith("Trained on ")
    assert attrs["data_notes"] == data_notes != []


def test_predict_reports_the_constant_predictors_accuracy(tmp_path):
    record_sweep(tmp_path, graph := create_ring_graph(y=(torch.arange(100) < 20).long()))
    selection, labels = bench.predict(tmp_path, graph).attrs["notes"]
    for note in (selection, labels):
        assert note.endswith("which does not beat the constant predictor's 80.0%.")


def test_predict_reports_a_covering_rate_with_its_caveat(tmp_path):
    candidates = torch.eye(3, dtype=torch.bool)[1 + torch.arange(100) % 2]
    candidates[:, 0] = True
    record_sweep(tmp_path, graph := create_ring_graph(candidates=candidates))
    note = bench.predict(tmp_path, graph).attrs["notes"][1]
    assert "covering rate is" in note
    assert note.endswith(f"does not beat the constant predictor's 100.0%. {COVERING_RATE_CAVEAT}")
