import pytest
import torch

from tests.support.datasets import load_test_dataset


@pytest.mark.usefixtures("mirror")
def test_read_cora_llm_aligns_candidates_with_true_labels():
    dataset = load_test_dataset("Cora-LLM")
    assert (dataset.x.shape, dataset.edge_index.shape[1]) == ((2708, 1433), 10_556)
    assert dataset.candidates.sum(1).float().mean() == pytest.approx(1.55, abs=0.005)
    is_covered = dataset.candidates[torch.arange(2708), dataset.labels]
    assert is_covered.float().mean() == pytest.approx(0.776, abs=0.001)
    source, target = dataset.labels[dataset.edge_index]
    assert (source == target).float().mean() == pytest.approx(0.81, abs=0.005)


@pytest.mark.usefixtures("mirror")
def test_load_dataset_reads_photo():
    dataset = load_test_dataset("Photo")
    assert (dataset.x.shape, dataset.num_classes, dataset.edge_index.shape[1]) == ((7650, 745), 8, 238_162)
