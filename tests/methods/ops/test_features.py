import pytest
import torch

from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import dropout_features, is_bag_of_words, normalize_rows

SIGNED = torch.tensor([[1, -3, 0], [0, 0, 0], [0, 2, 0]], dtype=torch.float64)


def test_dropout_features_uses_one_mask_forward_and_backward():
    torch.manual_seed(0)
    dense = torch.rand(60, 50) * (torch.rand(60, 50) < 0.3)
    dropped = dropout_features(CSRMatrix.from_dense(dense), 0.75, training=True)
    is_kept = dropped.to_dense() != 0
    torch.testing.assert_close(dropped.to_dense(), 4 * dense * is_kept)
    assert float(is_kept.sum() / dense.count_nonzero()) == pytest.approx(0.25, abs=0.05)

    weight, gradient = torch.randn(50, 4, requires_grad=True), torch.randn(60, 4)
    (dropped @ weight).backward(gradient)
    torch.testing.assert_close(weight.grad, dropped.to_dense().T @ gradient)


def test_dropout_features_is_the_identity_in_evaluation():
    x = CSRMatrix.from_dense(SIGNED)
    assert dropout_features(x, 0.5, training=False) is x


def test_normalize_rows_keeps_signs_and_zero_rows():
    expected = torch.tensor([[0.25, -0.75, 0.0], [0.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
    torch.testing.assert_close(normalize_rows(SIGNED), expected)
    torch.testing.assert_close(normalize_rows(CSRMatrix.from_dense(SIGNED)).to_dense(), expected)


def test_is_bag_of_words_requires_sparse_nonnegative_features():
    assert is_bag_of_words(CSRMatrix.from_dense(SIGNED.abs()))
    assert not is_bag_of_words(CSRMatrix.from_dense(SIGNED))
    assert not is_bag_of_words(SIGNED.abs())
