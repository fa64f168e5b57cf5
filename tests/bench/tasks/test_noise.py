"""The noise models."""

from dataclasses import replace

import pytest
import torch

from tests.support.data.tasks import sample_test_task
from tests.support.datasets import create_labeled_dataset, load_test_dataset
from weakgraph.bench.tasks import annotator


@pytest.mark.parametrize(
    ("model", "first_row"),
    [
        ("uniform", [1, 0.3, 0.3, 0.3]),
        ("pair", [1, 0.3, 0, 0]),
        ("missing", [1 - 0.2 * (1 - 0.7**3), 0.3, 0.3, 0.3]),
    ],
)
def test_sample_candidates_class_frequencies(model, first_row):
    dataset = create_labeled_dataset([5000] * 4)
    sets = sample_test_task(dataset, noise=0.3, noise_model=model).candidates.double()
    for label in range(4):
        assert sets[dataset.labels == label].mean(0).roll(-label).tolist() == pytest.approx(
            first_row, abs=0.02
        )
    assert torch.equal(
        sample_test_task(dataset, noise_model=model).candidates, torch.eye(4).bool()[dataset.labels]
    )


def test_sample_candidates_is_monotonic_in_noise():
    dataset = create_labeled_dataset([50] * 4)
    low, high = (
        sample_test_task(dataset, noise=0.2, shots=3).candidates,
        sample_test_task(dataset, noise=0.5).candidates,
    )
    assert (high >= low).all()
    assert not torch.equal(low, sample_test_task(dataset, noise=0.2, seed=1).candidates)


def test_instance_noise_matches_formula_without_leak(monkeypatch):
    monkeypatch.setattr(annotator, "NUM_STEPS", 15)
    monkeypatch.setattr(annotator, "MAX_CACHE_ENTRIES", 1)
    monkeypatch.setattr(annotator, "_logits_cache", {})
    dataset, state = load_test_dataset("digits"), torch.get_rng_state()
    sampled = sample_test_task(dataset, noise=0.2, noise_model="instance")
    assert torch.equal(state, torch.get_rng_state())
    logits, is_true = (
        annotator.compute_annotator_logits(dataset, sampled.train),
        torch.eye(10).bool()[dataset.labels],
    )
    distractor_scores = logits.softmax(1) * ~is_true
    probabilities = (0.2 * 10 * distractor_scores / distractor_scores.sum(1, keepdim=True)).clamp(max=1)
    top_distractor = probabilities.argmax(1, keepdim=True)
    assert sampled.candidates[is_true].all()
    assert sampled.candidates.gather(1, top_distractor).float().mean().item() == pytest.approx(
        probabilities.amax(1).mean().item(), abs=0.04
    )
    assert (sampled.candidates & ~is_true).float().mean().item() == pytest.approx(
        probabilities.mean().item(), abs=0.01
    )

    shuffled_labels = dataset.labels.roll(1).index_put((sampled.train,), dataset.labels[sampled.train])
    torch.manual_seed(123)
    relabeled = replace(dataset, labels=shuffled_labels, fingerprint="other")
    assert torch.equal(annotator.compute_annotator_logits(relabeled, sampled.train), logits)
    assert len(annotator._logits_cache) == 1

    other_features = load_test_dataset("digits", features="srp-paper")
    assert not torch.equal(other_features.x, dataset.x)
    assert torch.equal(
        sample_test_task(other_features, noise=0.2, noise_model="instance").candidates, sampled.candidates
    )


def test_flip_labels_samples_wrong_classes_uniformly_outside_the_test_set():
    dataset = create_labeled_dataset([20_000] * 4)
    task = sample_test_task(dataset, noise=0.3, noise_model="flip")
    assert (task.candidates.sum(1) == 1).all()
    offsets = (task.candidates.int().argmax(1) - dataset.labels) % 4
    for items in (task.train, task.validation):
        assert (offsets[items].bincount() / len(items)).tolist() == pytest.approx(
            [0.7, 0.1, 0.1, 0.1], abs=0.02
        )
    assert not offsets[task.test].any()


def test_flip_labels_is_nested_in_noise_and_skips_unlabeled_items():
    dataset = create_labeled_dataset([100] * 3)
    dataset = replace(dataset, labels=dataset.labels.masked_fill(dataset.origin < 20, -1))
    exact, low, high = (
        sample_test_task(dataset, noise=noise, noise_model="flip").candidates for noise in (0, 0.2, 0.5)
    )
    is_flipped = (low != exact).any(1)
    assert 0 < is_flipped.sum() < (high != exact).any(1).sum()
    assert torch.equal(low[is_flipped], high[is_flipped])
    assert torch.equal(high.any(1), dataset.labeled_mask)
