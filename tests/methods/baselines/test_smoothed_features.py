import pytest
import torch
from sklearn.linear_model import LogisticRegression

from references import prompts
from tests.methods.prompting.support import ITEMS, to_full_graph
from tests.support.method_cases import (
    build_test_method,
    compute_case_gradients,
    perturb_parameters,
)


@pytest.mark.parametrize("unit_length", [True, False])
def test_smoothed_features_matches_appnp(case, unit_length):
    method, task = build_test_method("smoothed-features", case, unit_length=unit_length)
    pool = case.graphs.level == "graph"
    data = case.batches(task.train)[1] if pool else to_full_graph(case)
    expected = perturb_parameters(method).head(prompts.compute_smoothed_features(data, method.params, pool))[
        ITEMS
    ]
    torch.testing.assert_close(method.predict(method.batches(case.graphs).batch(ITEMS)), expected)


@pytest.mark.parametrize("penalty", [0.1, 1.0])
def test_smoothed_features_has_optimum_of_logistic_regression(case, penalty):
    method, task = build_test_method("smoothed-features", case, noise=0, penalty=penalty)
    batch = method.batches(case.graphs).batch(task.train)
    fitted = LogisticRegression(alpha=penalty, tol=1e-8).fit(batch.x.dense(), task.candidates.argmax(1))
    method.head.load_state_dict(
        {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    )
    assert compute_case_gradients(method.loss(batch, task.train, task.candidates), method).abs().max() < 1e-5
