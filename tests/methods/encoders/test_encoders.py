import pytest
import torch
from torch_geometric.data import Data

from references import encoders as reference_encoders
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.methods.encoders import attention, graphormer
from weakgraph.methods.encoders.published import convert_state_dict
from weakgraph.methods.graph.subgraphs import SeedNodeItems

ITEMS = torch.tensor([7, 0, 3, 1, 11, 5])


@pytest.mark.parametrize("architecture", reference_encoders.LAYERS)
@pytest.mark.parametrize("training", [False, True])
def test_encoder_matches_reference(case, architecture, training):
    encoder = create_random_encoder(case, architecture).train(training)
    reference = reference_encoders.Encoder(encoder).train(training)
    batch, data = case.batches(ITEMS)
    torch.testing.assert_close(encoder.nodes(batch), reference.nodes(data))
    assert_same_loss(encoder(batch).sin().sum(), encoder, reference(data).sin().sum(), reference)


@pytest.mark.parametrize("architecture", ["gcn", "gin", "sage", "gat"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("layers", [1, 2])
def test_encoder_embeds_seed_nodes_as_in_the_full_graph(architecture, directed, layers):
    case = create_node_case(directed=directed)
    encoder, adjacency = create_random_encoder(case, architecture, layers).eval(), case.graphs.adjacency
    full_graph = Data(x=case.graphs.x, edge_index=torch.stack([adjacency.col, adjacency.row]))
    batch = SeedNodeItems(case.graphs.x, adjacency, num_hops=layers).batch(ITEMS)
    assert batch.num_nodes < 40
    torch.testing.assert_close(
        encoder(batch), reference_encoders.Encoder(encoder).eval().nodes(full_graph)[ITEMS]
    )


def test_linear_probe_matches_reference(case):
    method, task = build_test_method("linear-probe", case, create_random_encoder(case, "gcn").freeze())
    batch, data = case.batches(ITEMS)
    logits = method.head(reference_encoders.Encoder(method.encoder)(data))
    candidates = task.candidates[ITEMS]
    assert_same_loss(
        method.loss(batch, ITEMS, candidates),
        method,
        reference_encoders.candidate_loss(logits, candidates),
        method,
    )
    for _ in range(2):  # The second prediction comes from the batch's cache.
        torch.testing.assert_close(method.eval().predict(batch), logits)


@pytest.mark.parametrize(
    "params", [{"batch_norm": True, "pooling": "sum"}, {"batch_norm": False, "pooling": "mean"}]
)
def test_cc_matches_reference(case, params):
    method, task = build_test_method("cc", case, width=8, dropout=0, feature_noise=0, **params)
    reference = reference_encoders.Classifier(perturb_parameters(method).network)
    batch, data = case.batches(ITEMS)
    candidates = task.candidates[ITEMS]
    expected_loss = reference_encoders.candidate_loss(reference(data), candidates)
    assert_same_loss(method.loss(batch, ITEMS, candidates), method, expected_loss, reference)
    torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data))


@pytest.mark.parametrize("drifts", [False, True])
def test_freeze_updates_statistics_only_with_batch_norm_drifts(case, drifts):
    encoder = create_random_encoder(case, "gin").freeze(drifts).train()
    before = [buffer.clone() for buffer in encoder.buffers()]
    encoder(case.graphs.batch(ITEMS))
    assert all(map(torch.equal, before, encoder.buffers(), strict=True)) != drifts


@pytest.mark.parametrize("architecture", ["gps", "graphormer"])
def test_attention_matches_reference_in_small_blocks(monkeypatch, architecture):
    """The longest path exceeds `MAX_DISTANCE`."""
    monkeypatch.setattr(attention, "MAX_BLOCK_PAIRS", 100)
    monkeypatch.setattr(graphormer, "MAX_CACHED_GRAPH_SIZE", 10)
    paths = [torch.stack([torch.arange(n - 1), torch.arange(1, n)]) for n in (4, 25, 1, 5, 3, 4)]
    case = create_case([Data(x=torch.randn(path.shape[1] + 1, 5), edge_index=path) for path in paths])
    encoder, (batch, data) = create_random_encoder(case, architecture), case.batches(torch.arange(6))
    reference = reference_encoders.Encoder(encoder)
    assert_same_loss(encoder(batch).sin().sum(), encoder, reference(data).sin().sum(), reference)
    blocks = list(attention._split_into_blocks(batch))
    assert max(block.nodes[:, block.queries].numel() * block.nodes.shape[1] for block in blocks) <= 100


@pytest.mark.parametrize("architecture", reference_encoders.LAYERS)
def test_convert_state_dict_infers_the_shape(architecture):
    encoder = create_random_encoder(create_node_case(), architecture)
    assert convert_state_dict(encoder.state_dict())[0] == encoder.shape
