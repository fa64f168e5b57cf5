import pytest

from tests.support.plans import plan_sweep
from weakgraph.bench.preparation import jobs
from weakgraph.methods.base.method import METHODS


def collect_trial_keys(plan):
    return {key for cell in plan.cells for key in cell.info.trial_keys}


def test_trial_keys_survive_extending_the_sweep():
    small = plan_sweep(search={"trials": 3})
    grown = plan_sweep(
        methods=["srp", {"name": "cc", "label": "renamed"}], seeds=4, noise=[0.3, 0], search={"trials": 6}
    )
    assert collect_trial_keys(plan_sweep()) < collect_trial_keys(small) < collect_trial_keys(grown)


@pytest.mark.parametrize(
    "overrides", [{"search": {"trials": 3, "sampler": "random"}}, {"search": {"trials": 3, "only": "lr"}}]
)
def test_trial_keys_of_different_searches_share_only_trial_0(overrides):
    assert collect_trial_keys(plan_sweep(search={"trials": 3})) & collect_trial_keys(
        plan_sweep(**overrides)
    ) == collect_trial_keys(plan_sweep())


@pytest.mark.parametrize(
    "overrides",
    [
        {"datasets": "digits-knn"},
        {"shots": 5},
        {"noise": 0.2},
        {"noise_model": "pair"},
        {"protocol": "prism-paper"},
        {"selection": "approximated-accuracy"},
        {"audit": True},
        {"params": {"lr": 0.123}},
        {"encoders": "random"},
        *({"encoders": {"objective": "graphcl", key: 3}} for key in ("width", "layers", "seed")),
        {"encoders": {"objective": "graphcl", "params": {"epochs": 3}}},
    ],
)
def test_trial_keys_depend_on_every_input(overrides):
    base = {"methods": "srp", "noise": 0.1, "search": {"trials": 2}}
    assert not collect_trial_keys(plan_sweep(**base)) & collect_trial_keys(plan_sweep(**base | overrides))


def test_trial_keys_depend_on_code_version(monkeypatch):
    before = collect_trial_keys(plan_sweep())
    monkeypatch.setattr(METHODS["cc"], "version", 999)
    after_method = collect_trial_keys(plan_sweep())
    monkeypatch.setattr(jobs, "CORE_VERSION", 999)
    assert len(before | after_method | collect_trial_keys(plan_sweep())) == 3 * len(before)
