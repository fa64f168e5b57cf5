import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from weakgraph.bench.training import scoring


@given(st.integers(0, 999), st.integers(3, 5))
def test_macro_f1_and_auroc_match_scikit_learn(seed, num_classes):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randint(3, (30, num_classes), generator=generator).float()
    labels = torch.cat(
        [torch.arange(num_classes), torch.randint(num_classes, (30 - num_classes,), generator=generator)]
    )
    assert scoring.macro_f1(logits, labels) == pytest.approx(
        metrics.f1_score(labels, logits.argmax(1), average="macro")
    )
    expected = metrics.roc_auc_score(labels, logits.double().softmax(1), multi_class="ovr")
    assert scoring.auroc(logits, labels) == pytest.approx(expected)


def test_approximated_accuracy_is_zero_when_the_candidates_mass_underflows():
    logits = torch.tensor([[0.0, 0.0, 1e4], [1.0, 0.0, 0.0]])
    candidates = torch.tensor([[True, True, False], [True, True, False]])
    assert scoring.covering_rate(logits, candidates) == 0.5
    assert scoring.approximated_accuracy(logits, candidates) == pytest.approx(torch.tensor(1.0).sigmoid() / 2)
