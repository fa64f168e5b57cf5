from dataclasses import replace

import pytest
import torch
from pydantic import ValidationError
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

from references.encoders import candidate_loss
from references.gnn import Network
from tests.support.method_cases import (
    NUM_CLASSES,
    assert_same_loss,
    build_test_method,
    create_graph_case,
    create_node_case,
    perturb_parameters,
)
from weakgraph.methods import METHODS
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.specs import Outline

NAMES = ("gcn", "gat", "graphsage", "appnp", "mlp")
ITEMS = torch.tensor([7, 0, 3, 7, 1])
VARIANTS = {
    "defaults": {},
    "one layer": {"layers": 1, "steps": 2, "teleport": 0.3},
    "layer norm": {"layers": 3, "residual": True, "norm": "layer", "feature_norm": "l1", "heads": 2},
    "batch norm": {"residual": True, "norm": "batch", "linear_output": True, "pooling": "sum"},
}


def convert_state(layer, reference):
    """Return the state dict of `layer` under the names of the PyG layer `reference`."""
    weight = layer.weight.T
    if isinstance(reference, nn.Linear):
        return {"weight": weight, "bias": layer.bias}
    if isinstance(reference, SAGEConv):
        return {"lin_l.weight": weight, "lin_l.bias": layer.root.bias, "lin_r.weight": layer.root.weight.T}
    state = {"lin.weight": weight, "bias": layer.bias}
    if isinstance(reference, GATConv):
        return state | {"att_src": layer.attention[None, ..., 0], "att_dst": layer.attention[None, ..., 1]}
    assert isinstance(reference, GCNConv)
    return state


def build_reference(name, method, graphs):
    reference = Network(name, method.params, graphs.features, NUM_CLASSES, graphs.level)
    reference.norms.load_state_dict(method.norms.state_dict())
    layers = ([*model.hidden, *model.residuals, model.output] for model in (method, reference))
    for layer, reference_layer in zip(*layers, strict=True):
        reference_layer.load_state_dict(convert_state(layer, reference_layer))
    return reference


def build_baseline(name, case, **params):
    fields = METHODS[name].Params.model_fields
    return build_test_method(name, case, **{key: value for key, value in params.items() if key in fields})


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", NAMES)
def test_layer_stack_matches_pyg(name, variant, case):
    on_nodes = case.graphs.level == "node"
    method, task = build_baseline(name, case, width=8, dropout=0, attention_dropout=0, **VARIANTS[variant])
    if name == "appnp" and not on_nodes:
        assert "graph task" in method.refusal(Outline("graph", 5, NUM_CLASSES, False), method.params)
        return
    reference = build_reference(name, perturb_parameters(method), case.graphs)
    data = case.graphs.to_pyg() if on_nodes else case.batches(ITEMS)[1]
    if method.params.feature_norm == "l1":
        data.x = F.normalize(data.x, p=1)
    rows, batch = ITEMS if on_nodes else slice(None), method.batches(case.graphs).batch(ITEMS)

    candidates = task.candidates[ITEMS]
    expected_loss = candidate_loss(reference(data)[rows], candidates)
    assert_same_loss(method.loss(batch, ITEMS, candidates), method, expected_loss, reference)
    torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data)[rows])


@pytest.mark.parametrize(
    ("name", "params", "is_random"),
    [
        ("gcn", {"layers": 1}, True),
        ("gcn", {"layers": 1, "input_dropout": False}, False),
        ("gcn", {"input_dropout": False}, True),
        ("gat", {"dropout": 0}, True),
    ],
)
def test_layer_stack_applies_each_dropout_only_in_training(name, params, is_random):
    case = create_node_case(300)
    method, _ = build_baseline(name, case, **params)
    batch = method.batches(case.graphs).batch(ITEMS)
    assert torch.equal(method.predict(batch), method.predict(batch)) != is_random
    assert torch.equal(method.eval().predict(batch), method.predict(batch))


def test_layer_stack_normalizes_only_word_counts_by_default():
    signed, dense = create_node_case(300), create_graph_case()
    dense.graphs = replace(dense.graphs, x=dense.graphs.x.abs())
    for case in (signed, dense):
        assert build_baseline("gcn", case)[0].batches(case.graphs).x is case.graphs.x

    x = signed.graphs.x.to_dense().abs()
    counts = replace(signed, graphs=replace(signed.graphs, x=CSRMatrix.from_dense(x)))
    method, _ = build_baseline("gcn", counts)
    torch.testing.assert_close(method.batches(counts.graphs).x.to_dense(), F.normalize(x, p=1))
    assert build_baseline("gcn", counts, feature_norm="none")[0].batches(counts.graphs).x is counts.graphs.x


def test_layer_stack_restores_row_normalization_on_denser_graphs():
    case = create_node_case(300)
    x = case.graphs.x.to_dense().abs()
    sparse, dense = (
        replace(case, graphs=replace(case.graphs, x=values)) for values in (CSRMatrix.from_dense(x), x)
    )
    restored, _ = build_baseline("gcn", dense)
    restored.load_state_dict(build_baseline("gcn", sparse)[0].state_dict())
    torch.testing.assert_close(restored.batches(dense.graphs).x, F.normalize(x, p=1))


def test_gat_params_reject_width_that_heads_do_not_divide():
    with pytest.raises(ValidationError, match=r"width \(20\) must be a multiple of heads \(8\)"):
        METHODS["gat"].Params(width=20)
