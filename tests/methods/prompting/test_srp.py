import pytest
import torch

from references import srp as references
from references.encoders import LAYERS, candidate_loss
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_graph_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.methods.prompting.srp.bases import compute_spectral_bases
from weakgraph.methods.prompting.srp.method import SRP, DualChannel, SRPParams
from weakgraph.methods.specs import EncoderShape, Outline

ITEMS = torch.tensor([7, 0, 3, 1, 11, 5])


def assert_matches_reference(case, architecture, batch_norm_drifts, **params):
    encoder = create_random_encoder(case, architecture).freeze(batch_norm_drifts)
    method, task = build_test_method("srp", case, encoder, bottleneck=3, pca_dim=4, **params)
    perturb_parameters(method.prompt)
    reference = references.SRP(method, task.prepared).train(batch_norm_drifts)
    batch, data = case.batches(ITEMS)
    candidates = task.candidates[ITEMS]
    assert_same_loss(
        method.loss(batch, ITEMS, candidates), method, candidate_loss(reference(data), candidates), reference
    )
    for _ in range(2):  # The second prediction uses the batch's cache with a changed prompt.
        perturb_parameters(method.prompt)
        torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data))


@pytest.mark.parametrize("architecture", LAYERS)
@pytest.mark.parametrize("batch_norm_drifts", [False, True])
def test_srp_matches_reference(case, architecture, batch_norm_drifts):
    assert_matches_reference(case, architecture, batch_norm_drifts)


@pytest.mark.parametrize(
    "params",
    [{"ablation": name} for name in ("NM", "NS", "NR", "Bi")]
    + [{"directions": name} for name in ("hard", "weak", "strong", "random")],
    ids=str,
)
def test_srp_ablation_matches_reference(case, params):
    assert_matches_reference(case, "gcn", False, **params)


def test_null_basis_is_principal_directions_of_null_space():
    case = create_node_case()
    encoder = create_random_encoder(case, "gcn")
    bases, weight, x = (
        compute_spectral_bases(case.graphs, encoder),
        encoder.layers[0].input_weight.detach(),
        case.graphs.x,
    )
    torch.testing.assert_close((weight @ bases["v0"]).norm(dim=0), bases["s0"])
    assert (weight @ bases["null"]).abs().max() < 1e-9
    assert all((bases[name].amax(0) > -bases[name].amin(0)).all() for name in ("v0", "v1", "null"))
    residual = x - x @ bases["v0"] @ bases["v0"].T
    principal = torch.linalg.svd(residual - residual.mean(0)).Vh[:22]
    torch.testing.assert_close((principal @ bases["null"]).abs(), torch.eye(22))


def test_null_basis_is_truncated_to_feature_rank():
    case = create_node_case(features=300)
    assert compute_spectral_bases(case.graphs, create_random_encoder(case, "gcn"))["null"].shape == (300, 39)


@pytest.mark.parametrize(("pca_dim", "dual"), [(21, True), (22, False)])
def test_dual_channel_requires_null_space_larger_than_pca_dim(pca_dim, dual):
    case = create_node_case(features=30)
    method, _ = build_test_method("srp", case, create_random_encoder(case, "gcn").freeze(), pca_dim=pca_dim)
    assert [isinstance(channel, DualChannel) for channel in method.prompt.channels] == [dual, False, False]


def test_srp_trains_only_prompt_and_head():
    case = create_node_case(features=30)
    method, _ = build_test_method(
        "srp", case, create_random_encoder(case, "gcn", layers=2).freeze(), bottleneck=3, pca_dim=4
    )
    dual, single, shared, head = (8 + 4) * 3, 8 * 3, 1 + 3 * 8 + 8, 8 * 4 + 4
    assert sum(p.numel() for p in method.parameters() if p.requires_grad) == dual + single + 2 * shared + head


def test_spectral_mask_fixed_variants_have_equal_size():
    case = create_graph_case()
    encoder = create_random_encoder(case, "gcn").freeze()
    weak, strong, random = (
        build_test_method("srp", case, encoder, directions=name)[0].prompt.channels[1].mask()
        for name in ("weak", "strong", "random")
    )
    assert 0 < weak.sum() == strong.sum() == random.sum() < 8
    assert (weak[0], weak[-1], strong[0], strong[-1]) == (0, 1, 1, 0)


@pytest.mark.parametrize(("features", "is_searched"), [(3, False), (1433, True)])
def test_srp_searches_pca_dim_only_with_dual_channel(features, is_searched):
    outline = Outline("node", features, 7, False, EncoderShape("gcn", features))
    assert ("pca_dim" not in SRP.unused(outline, SRPParams())) == is_searched
