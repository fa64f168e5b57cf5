import pytest
import torch
from safetensors.torch import save_file

from tests.support.plans import TINY_ENCODER, assert_rejected, plan_sweep
from weakgraph.bench.preparation import jobs
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.specs import EncoderShape


def with_encoder(**keys):
    return {"methods": "linear-probe", "encoders": keys}


def test_plan_encoder_pretrains_per_seed():
    shared, per_seed = (
        plan_sweep(methods="srp", encoders=TINY_ENCODER | {"seed": seed}).cells for seed in (0, "each")
    )
    assert [a.info.trial_keys == b.info.trial_keys for a, b in zip(shared, per_seed, strict=True)] == [
        True,
        False,
    ]
    assert (shared[0].info.encoder_varies, per_seed[0].info.encoder_varies) == (False, True)


@pytest.mark.parametrize(("suffix", "save"), [(".pth", torch.save), (".safetensors", save_file)])
def test_plan_encoder_validates_checkpoint_and_hashes_its_content(tmp_path, suffix, save):
    path = tmp_path / f"mine{suffix}"
    config = {"checkpoint": path, "architecture": "gcn", "width": 8}
    cells = []
    for _ in range(2):
        state = build_encoder(EncoderShape("gcn", 64, 8)).state_dict()
        save(state, path)
        cells.append(plan_sweep(datasets="digits-knn", methods="srp", encoders=config).cells[0])
        torch.testing.assert_close(jobs.run_job(cells[-1].inputs.weights), dict(state))
    assert cells[0].info.entry == "srp/mine"
    assert cells[0].info.trial_keys != cells[1].info.trial_keys
    with pytest.raises(InputError, match="is not a 2-layer gcn of width 16"):
        plan_sweep(datasets="digits-knn", methods="srp", encoders=config | {"width": 16})


def test_plan_encoder_rejects_feature_count_mismatch(tmp_path):
    torch.save(build_encoder(EncoderShape("gcn", 64, 8)).state_dict(), tmp_path / "wide.pth")
    with pytest.raises(
        InputError, match="wide on digits: The weights expect 64 input features, but the dataset has 3"
    ):
        plan_sweep(methods="srp", encoders=str(tmp_path / "wide.pth"))


def test_plan_encoder_rejects_pickled_model(tmp_path):
    torch.save(torch.nn.Linear(2, 2), tmp_path / "model.pth")
    with pytest.raises(InputError, match="not a plain state dict"):
        plan_sweep(methods="srp", encoders=str(tmp_path / "model.pth"))


def test_plan_encoder_uses_and_reports_published_features(mirror):
    srp, cc = plan_sweep(
        datasets="ENZYMES", methods=["srp", "cc"], encoders="published-graphcl", seeds=1
    ).cells
    assert srp.inputs.encoder == EncoderShape("gin", 3, 128, 5)
    assert (srp.inputs.dataset.x.shape[1], cc.inputs.dataset.x.shape[1]) == (3, 21)
    assert "3 features" in srp.info.note and not cc.info.note


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"encoders": "grapchl"}, "Did you mean 'graphcl'?"),
        (with_encoder(width=8), "needs either `objective` or `checkpoint`"),
        (with_encoder(objective="graphcl", architecture="gnc"), "Unknown architecture 'gnc'"),
        (with_encoder(objective="graphcl", params={"epoch": 1}), "Did you mean 'epochs'?"),
        (
            with_encoder(objective="published-graphcl", width=8),
            "`width: 8` has no effect on published-graphcl",
        ),
        (with_encoder(objective="published-graphcl"), "published only for the built-in CiteSeer, Cora"),
        (with_encoder(checkpoint="absent.pth"), "There is no checkpoint file"),
    ],
)
def test_encoder_config_rejects_invalid_keys(overrides, message):
    assert_rejected(overrides, message)
