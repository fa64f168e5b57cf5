from unittest.mock import Mock

import pytest
import torch

from weakgraph.bench.conformance.fixtures import ALL_ITEMS, MethodUnderTest
from weakgraph.bench.prediction.model import Model

FITTING_FUNCTIONS = {
    "strong": "baselines.strong.ridge.RidgeRegression.__init__",
    "graphprompt": "prompting.graphprompt.compute_class_means",
    "gppt": "prompting.gppt.method.fit_kmeans",
    "srp-prism": "hybrid.srp_prism.balance_classes",
}


@pytest.mark.parametrize("level", ["node", "graph"])
@pytest.mark.parametrize("method", FITTING_FUNCTIONS)
def test_compute_logits_fits_nothing(method, level, monkeypatch):
    trial = MethodUnderTest(method, level).default_trial
    result = trial.train()
    monkeypatch.setattr(
        f"weakgraph.methods.{FITTING_FUNCTIONS[method]}", Mock(side_effect=RuntimeError("fitted"))
    )
    model = Model.from_training_result(trial.spec, trial.inputs, result)
    torch.testing.assert_close(model.compute_logits(trial.inputs.dataset), result.logits(ALL_ITEMS))
    with pytest.raises(RuntimeError, match="fitted"):
        trial.train()
