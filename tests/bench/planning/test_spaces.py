import pytest

from tests.support.plans import assert_rejected


def with_space(**dimensions):
    return {"methods": {"name": "cc", "space": dimensions}, "search": {"trials": 3}}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (with_space(lr={"low": 0, "high": 1}), "search space of lr: lr should be greater than 0, not 0"),
        (with_space(lr={"low": 2, "high": 1}), "low (2) must be below high (1)"),
        (with_space(lr={"low": 0.1, "hihg": 1}), "Did you mean 'high'?"),
        (with_space(lr={"low": "a", "high": 1}), "low should be a valid"),
        (with_space(lr=0.1), "should be a list of choices"),
        (with_space(epochs={"low": 1, "high": 2, "step": 0.5}), "epochs should be a valid integer"),
        (
            with_space(epochs={"low": 1, "high": 4, "step": 2}),
            "step (2) must be a positive divisor of the range from 1 to 4",
        ),
        (with_space(epochs=[5, -1]), "not -1"),
    ],
)
def test_validate_space_rejects_invalid_dimension(overrides, message):
    assert_rejected(overrides, message)
