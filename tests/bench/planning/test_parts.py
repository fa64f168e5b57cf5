import json

import pytest

from tests.support.plans import SMALL_SWEEP, assert_rejected, list_trial_keys
from tests.support.plugins import restore_registries  # noqa: F401
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.planning.summary import format_plan
from weakgraph.bench.prediction.refit import replan_run
from weakgraph.bench.utils.errors import InputError

PARTS = [{"noise": 0.3, "params": {"epochs": 3}}, {"datasets": "digits-knn", "methods": ["proden", "lws"]}]


def test_parts_plan_like_separate_sweeps():
    plan = create_plan(SMALL_SWEEP | {"parts": PARTS})
    assert list_trial_keys(plan) == list_trial_keys(*(create_plan(SMALL_SWEEP | part) for part in PARTS))
    assert list_trial_keys(create_plan(json.loads(json.dumps(plan.info.sweep)))) == list_trial_keys(plan)
    assert [dataset.name for dataset in plan.info.datasets] == ["digits", "digits-knn"]
    assert "2 settings, 3 entries, 2 seeds: 6 cells" in format_plan(plan)


def test_parts_reject_plugins_with_one_name(tmp_path):
    parts = []
    for label in "ab":
        plugin = tmp_path / f"{label}.py"
        plugin.write_text(
            "from weakgraph.methods import METHODS, NetworkMethod\n"
            "@METHODS.register('mine')\nclass Mine(NetworkMethod): pass\n"
        )
        parts.append({"methods": {"name": "mine", "label": label}, "plugins": plugin})
    with pytest.raises(InputError, match="mine"):
        create_plan(SMALL_SWEEP | {"parts": parts})


def test_parts_do_not_report_encoders_that_one_uses():
    assert not create_plan(SMALL_SWEEP | {"encoders": "random", "parts": [{}, {"methods": "gpf"}]}).info.notes


def test_refit_finds_cell_in_any_part():
    plan = create_plan(SMALL_SWEEP | {"parts": [*PARTS, {"shots": 5, "seeds": [7]}]})
    for cell in plan.cells:
        run = cell.info.model_dump() | {"key": cell.info.trial_keys[0]}
        assert replan_run(plan.info, run, None)[1].defaults == cell.defaults


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"parts": [{}, {}]}, "Two parts run cc on digits"),
        ({"parts": [{}, {"seeds": [7], "params": {"epochs": 1}}]}, "Two parts run cc on digits"),
        (
            {"parts": [{}, {"methods": "lws", "search": {"trials": 2}}]},
            "1 and 2 on digits with shots all and noise 0. Entries need equal budgets",
        ),
    ],
)
def test_check_part_conflicts_rejects_overlap(overrides, message):
    assert_rejected(overrides, message)
