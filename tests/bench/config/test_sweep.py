import pytest

from tests.support.plans import assert_rejected


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"shot": 5}, "Unknown key 'shot'. Did you mean 'shots'?"),
        ({"seeds": "0-9"}, "not the string '0-9'"),
        ({"methods": None}, "methods is required"),
        ({"methods": []}, "methods is empty"),
        ({"methods": ["cc", 3]}, "methods item 2: should be a mapping"),
        ({"shots": 0}, "shots item 1: should be an integer >= 1 or 'all', not 0"),
        ({"shots": 2.5}, "not 2.5"),
        ({"noise": [0, 30]}, "noise item 2 should be less than 1, not 30"),
        ({"noise": "0,3"}, "noise item 1 should be a valid number, not '0,3'"),
        ({"noise": [0, 0.0]}, "listed twice"),
        ({"noise_model": "unifrom"}, "'uniform'"),
        ({"seeds": 0}, "seeds: should be a count from 1"),
        ({"seeds": [1, 1]}, "The seed 1 is listed twice"),
        ({"protocol": "srp-paper", "search": {"trials": 3}}, "no validation set"),
        ({"protocol": "prism-paper", "selection": "approximated-accuracy"}, "Remove `selection`"),
        ({"search": 20}, "search: should be a mapping with keys such as `trials:`, not 20"),
    ],
)
def test_sweep_config_rejects_invalid_value(overrides, message):
    assert_rejected(overrides, message)
