"""Plans of a small sweep."""

import pytest

from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError

SMALL_SWEEP = {"datasets": "digits", "methods": "cc", "seeds": 2}
TINY_ENCODER = {"objective": "graphcl", "width": 8, "layers": 2, "params": {"epochs": 1}}


def plan_sweep(**overrides):
    return create_plan(SMALL_SWEEP | overrides)


def list_trial_keys(*plans):
    """Return the trial keys of each cell."""
    return [cell.info.trial_keys for plan in plans for cell in plan.cells]


def assert_rejected(overrides, message):
    """Assert that planning raises a one-line InputError that contains `message`."""
    with pytest.raises(InputError) as error:
        plan_sweep(**overrides)
    assert message in str(error.value)
    assert "\n" not in str(error.value)
