import pytest

from tests.support.plans import TINY_ENCODER, assert_rejected, plan_sweep
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.base.method import METHODS


def with_method(**keys):
    return {"methods": {"name": "cc", **keys}}


def test_search_space_excludes_fixed_and_unused_params():
    def get_searched(**overrides):
        return set(plan_sweep(methods="srp", search={"trials": 3}, **overrides).cells[0].info.searched)

    assert "pca_dim" in get_searched(datasets="digits-knn", encoders=TINY_ENCODER)
    assert "pca_dim" not in get_searched()
    assert get_searched() - get_searched(params={"bottleneck": 8}) == {"bottleneck"}


def test_search_space_drops_unsupported_choices_unless_explicit(monkeypatch):
    monkeypatch.setattr(METHODS["cc"], "space", {"width": [8, 16, 999]})
    monkeypatch.setattr(METHODS["cc"], "refusal", lambda outline, params: "too wide" * (params.width > 900))
    assert plan_sweep(search={"trials": 2}).cells[0].search.space == {"width": {"choices": [8, 16]}}
    with pytest.raises(InputError, match=r"cc on digits: too wide, when the search samples \{'width': 999\}"):
        plan_sweep(methods={"name": "cc", "space": {"width": [8, 999]}}, search={"trials": 2})
    with pytest.raises(InputError, match=r"cc on digits: too wide\.$"):
        plan_sweep(params={"width": 999})


def test_plan_methods_prefers_entry_keys_to_sweep_params():
    methods = [
        {"name": "cc", "label": "a", "params": {"lr": 0.5}},
        {"name": "cc", "space": {"lr": [0.2, 0.3]}},
    ]
    fixed, searched = plan_sweep(
        methods=methods, params={"lr": 0.1}, search={"trials": 3, "only": "lr"}, seeds=1
    ).cells
    assert (fixed.defaults.params["lr"], fixed.search.space, len(fixed.info.trial_keys)) == (0.5, {}, 1)
    assert (searched.defaults.params["lr"], searched.search.space) == (0.1, {"lr": {"choices": [0.2, 0.3]}})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"methods": "prsim"}, "Unknown method 'prsim'. Did you mean 'prism'?"),
        ({"methods": "srp, cc"}, "A list goes in brackets: [srp, cc]"),
        ({"methods": ["cc", "CC"]}, "'cc' is listed twice. Give one of them a `label`"),
        (with_method(param={}), "methods item 1: Unknown key 'param'. Did you mean 'params'?"),
        (with_method(params={"epoch": 3}), "cc: Unknown parameter 'epoch'. Did you mean 'epochs'?"),
        (with_method(params={"epochs": 0}), "cc: epochs should be greater than or equal to 1, not 0"),
        (with_method(params={"epochs": True}), "epochs should be a number"),
        (
            with_method(params={"lr": 0.1}, space={"lr": [0.2]}),
            "lr is in both `params` (0.1) and `space` ([0.2])",
        ),
        ({"params": {"bottleneck": 8}}, "params: Unknown parameter 'bottleneck'"),
        ({"search": {"trials": 2, "only": "lrr"}}, "Did you mean 'lr'?"),
    ],
)
def test_plan_methods_rejects_invalid_method(overrides, message):
    assert_rejected(overrides, message)
