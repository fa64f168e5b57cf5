import pytest
import torch
from torch import nn
from torch_geometric.nn import GINEConv, global_add_pool

from tests.support.data.pyg_graphs import create_graph, load_pyg_tu
from tests.support.data.tables import EDGE_TABLE, INDICES, write_tables
from tests.support.plans import plan_sweep
from tests.support.plugins import restore_registries  # noqa: F401
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.prediction.export import export_model
from weakgraph.bench.prediction.model import hash_graphs
from weakgraph.bench.training.trial import build_task
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods import METHODS, from_pyg, make_method, register_model


class GINE(nn.Module):
    def __init__(self, in_channels, out_channels, edge_dim):
        super().__init__()
        self.conv, self.calls = GINEConv(nn.Linear(in_channels, out_channels), edge_dim=edge_dim), []

    def forward(self, x, edge_index, edge_attr, batch):
        self.calls.append((edge_index, edge_attr))
        return global_add_pool(self.conv(x, edge_index, edge_attr), batch)


class NodeGINE(GINE):
    def forward(self, x, edge_index, edge_attr):
        return self.conv(x, edge_index, edge_attr)


@pytest.fixture(autouse=True)
def register_models():
    register_model("graph-gine")(
        lambda in_channels, out_channels, edge_dim: GINE(in_channels, out_channels, edge_dim)
    )
    register_model("node-gine")(
        lambda in_channels, out_channels, edge_dim: NodeGINE(in_channels, out_channels, edge_dim)
    )


def plan_data(data, methods, **keys):
    return plan_sweep(
        datasets=[{"name": "data", "data": data}], methods=methods, seeds=1, params={"epochs": 2}, **keys
    )


def create_attributed_graph(attr_seed=0, weight=1.0):
    edge_attr = torch.rand(59, 2, generator=torch.Generator().manual_seed(attr_seed))
    return create_graph(edge_attr=edge_attr, edge_weight=torch.full((59,), weight))


def get_received_items(cell, params=None):
    trial = LocalTrial.from_cell(cell, params)
    return build_task(trial.spec, trial.inputs, torch.arange(3), torch.eye(3)).graphs


@pytest.mark.usefixtures("mirror")
def test_registered_model_receives_the_bond_types_of_mutag(tmp_path):
    expected = load_pyg_tu("MUTAG", tmp_path)
    plan = plan_sweep(datasets="MUTAG", methods=["graph-gine", "cc"], seeds=1, params={"epochs": 1})
    assert "MUTAG: edge features (4, from edge label 1) are passed to graph-gine." in plan.info.notes
    trial = LocalTrial.from_cell(plan.cells[0])
    result = trial.train()
    for item in range(0, 188, 9):
        result.logits(torch.tensor([item]))
        edge_index, edge_attr = result.method.model.calls[-1]
        graph = expected[int(trial.inputs.dataset.origin[item])]
        order = (edge_index[0] * graph.num_nodes + edge_index[1]).argsort()
        assert torch.equal(edge_index[:, order], graph.edge_index)
        assert torch.equal(edge_attr[order], graph.edge_attr)


def test_trial_keys_depend_only_on_the_requested_edge_data():
    def list_keys(data, method):
        return plan_data(data, method).cells[0].info.trial_keys

    assert list_keys(create_attributed_graph(), "cc") == list_keys(create_graph(), "cc")
    keys = list_keys(create_attributed_graph(), "node-gine")
    assert keys == list_keys(create_attributed_graph(weight=2.0), "node-gine")
    assert keys != list_keys(create_attributed_graph(attr_seed=1), "node-gine")


def test_build_task_passes_only_the_requested_edge_data():
    plan = plan_data(create_attributed_graph(), ["node-gine", "cc"])
    requested, other = map(get_received_items, plan.cells)
    assert (requested.edge_attr.shape, requested.edge_weight, other.edge_data) == ((118, 2), None, None)
    assert "data: edge weights are passed to no entry." in plan.info.notes


def test_create_plan_includes_edge_inputs_that_only_a_search_requests(monkeypatch):
    def list_edge_inputs(outline, params):
        return {"edge_weight"} if params.batch_size == 7 else set()

    monkeypatch.setattr(METHODS["cc"], "list_edge_inputs", list_edge_inputs)
    method = {"name": "cc", "space": {"batch_size": {"choices": [7, 32]}}}
    cell = plan_data(create_attributed_graph(), method, search={"trials": 2}).cells[0]
    assert cell.edge_inputs == {"edge_weight"}
    assert get_received_items(cell).edge_weight is None
    assert get_received_items(cell, {"batch_size": 7}).edge_weight.tolist() == [1] * 118


def test_create_plan_rejects_invalid_edge_data_only_if_it_is_requested():
    data = create_graph(edge_attr=torch.ones(3, 2))
    assert "data: edge features are passed to no entry." in plan_data(data, "cc").info.notes
    with pytest.raises(InputError, match=r"node-gine on data.*3 rows in graph 0"):
        plan_data(data, "node-gine")


def test_make_method_passes_only_the_requested_edge_data(monkeypatch):
    received = []
    monkeypatch.setattr(
        METHODS["node-gine"], "before_training", lambda self, task: received.append(task.graphs)
    )
    make_method("node-gine", from_pyg(create_attributed_graph()), torch.arange(3), torch.eye(3))
    assert (received[0].num_edge_features, received[0].edge_weight) == (2, None)


def test_from_pyg_omits_invalid_edge_data_with_a_warning():
    with pytest.warns(UserWarning, match="edge_attr is invalid and is omitted: graph 0 has 59 edges, but 3"):
        assert from_pyg(create_graph(edge_attr=torch.ones(3, 2))).edge_attr is None


def test_model_encodes_new_edge_columns_like_the_training_data(tmp_path):
    def write_source(name, edges):
        return resolve_dataset(str(write_tables(tmp_path / name, edges=edges)), tmp_path)

    edges = EDGE_TABLE.assign(length=INDICES % 7, bond=["a", "b", "c"] * 20)
    source = write_source("train", edges)
    trial = LocalTrial.from_cell(plan_data(str(source.path), "node-gine").cells[0])
    result = trial.train()
    model = export_model(trial.spec, trial.inputs, result)
    preprocessor = Preprocessor.model_validate_json(load_preprocessor(source, "strict").model_dump_json())

    reordered, _ = load_with_preprocessor(write_source("reordered", edges.iloc[::-1, ::-1]), preprocessor)
    torch.testing.assert_close(model.compute_logits(reordered), result.logits(torch.arange(60)))
    single, _ = load_with_preprocessor(write_source("single", edges[5:6]), preprocessor)
    length = (5 - edges.length.mean()) / edges.length.std()
    assert single.edge_attr[0].tolist() == pytest.approx([length, 0, 0, 1])
    assert hash_graphs(single, frozenset({"edge_attr"})) != hash_graphs(single, frozenset())
    with pytest.raises(InputError, match="trained with edge features, which these graphs lack"):
        model.compute_logits(load_with_preprocessor(write_source("plain", EDGE_TABLE), preprocessor)[0])
