import pytest

from tests.support.plans import SMALL_SWEEP, assert_rejected, plan_sweep
from weakgraph.bench.planning.planner import create_plan


def test_published_scores_match_their_cells():
    plan = plan_sweep(
        noise=[0, 0.3], seeds=1, published={"dataset": "Digits", "noise": 0.3, "percent": {"cc": 68.11}}
    )
    assert [cell.info.published for cell in plan.cells] == [None, 0.6811]


def test_published_scores_match_any_part():
    published = {"dataset": "digits-knn", "percent": {"lws": 50}}
    plan = create_plan(
        SMALL_SWEEP
        | {
            "parts": [{"noise": 0.3}, {"datasets": "digits-knn", "methods": ["proden", "lws"]}],
            "published": published,
        }
    )
    assert {cell.info.entry for cell in plan.cells if cell.info.published} == {"lws"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"published": {"dataset": "digits", "percent": {"ccc": 50}}}, "Did you mean 'cc'?"),
        (
            {"published": {"dataset": "digits", "noise": 0.5, "percent": {"cc": 50}}},
            "does not run digits with `noise: 0.5`",
        ),
    ],
)
def test_check_published_rejects_unmatched_value(overrides, message):
    assert_rejected(overrides, message)
