import pytest
import torch

from references import prompts
from tests.methods.prompting.support import ITEMS
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_random_encoder,
)


@pytest.mark.parametrize(("architecture", "batch_norm_drifts"), [("gcn", False), ("gin", True)])
def test_graphprompt_matches_reference(case, architecture, batch_norm_drifts):
    method, task = build_test_method(
        "graphprompt", case, create_random_encoder(case, architecture).freeze(batch_norm_drifts)
    )
    reference = prompts.GraphPrompt(method.train())
    (batch, data), candidates = case.batches(ITEMS), task.candidates[ITEMS]
    assert_same_loss(
        method.loss(batch, ITEMS, candidates), method, reference.loss(data, candidates), reference
    )
    method.eval().after_epoch(1)
    reference.eval().fit(case.batches(task.train)[1], task.candidates)
    torch.testing.assert_close(method.predict(batch), reference(data))
