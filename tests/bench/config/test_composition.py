import pytest

from tests.support.plans import assert_rejected, list_trial_keys
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError


def list_rows(plan):
    return [(cell.info.dataset, cell.info.noise, cell.info.entry) for cell in plan.cells]


def test_base_plans_like_builtin_sweep():
    assert (
        list_trial_keys(create_plan({"base": "QuickStart", "seeds": 1}))
        == list_trial_keys(create_plan("quickstart"))[::3]
    )


def test_base_parts_are_overridden_by_top_level_keys():
    plan = create_plan({"base": "few-shot", "datasets": "digits", "seeds": 2, "methods": "cc", "params": {}})
    cells = [(cell.info.dataset, cell.info.shots, cell.info.seed) for cell in plan.cells]
    assert cells == [("digits", 5, 0), ("digits", 5, 1)]


def test_base_keeps_settings_of_requested_datasets(mirror):
    plan = create_plan({"base": "few-shot", "datasets": ["cora", "ENZYMES"], "methods": ["cc"], "seeds": 1})
    epochs = {cell.info.dataset: cell.defaults.params["epochs"] for cell in plan.cells}
    assert list_rows(plan) == [("Cora", 0, "cc"), ("ENZYMES", 0, "cc")]
    assert epochs == {"Cora": 100, "ENZYMES": 60}


def test_base_runs_new_dataset_like_its_first():
    plan = create_plan({"base": "reproduce-prism", "datasets": "digits", "methods": "strong", "seeds": 1})
    assert list_rows(plan) == [("digits", 0.3, "strong"), ("digits", 0.5, "strong")]


def test_base_keeps_published_scores_of_remaining_rows(mirror):
    plan = create_plan({"base": "reproduce-prism", "datasets": "Letter-high", "methods": "deer", "seeds": 1})
    assert [cell.info.published for cell in plan.cells] == [0.7229]


def test_base_rejects_misspelled_parameter():
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        create_plan({"base": "few-shot", "datasets": "digits", "methods": "cc", "params": {"epoch": 1}})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"parts": [{}, {"shot": 1}]}, "part 2: Unknown key 'shot'"),
        ({"parts": [{}, "cc"]}, "part 2: should be a mapping"),
        ({"parts": [{"parts": [{}]}]}, "part 1: Unknown key 'parts'"),
        (
            {"parts": [{}, {"protocol": "prism-paper"}]},
            "the same `protocol`, but got 'strict' and 'prism-paper'",
        ),
        ({"part": [{}]}, "Did you mean 'parts'?"),
        ({"base": "quickstar"}, "Did you mean 'quickstart'?"),
    ],
)
def test_compose_parts_rejects_invalid_composition(overrides, message):
    assert_rejected(overrides, message)
