from references import prompts
from tests.methods.prompting.support import ITEMS
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_random_encoder,
)


def test_fine_tune_matches_reference(case):
    method, task = build_test_method("fine-tune", case, create_random_encoder(case, "gin"))
    reference, (batch, data), candidates = (
        prompts.LinearProbe(method),
        case.batches(ITEMS),
        task.candidates[ITEMS],
    )
    assert_same_loss(
        method.loss(batch, ITEMS, candidates), method, reference.loss(data, candidates), reference
    )
