import torch
from hypothesis import given
from hypothesis import strategies as st

from weakgraph.methods.ops.csr import CSRMatrix


@given(st.integers(0, 999), st.integers(1, 6), st.integers(1, 6), st.integers(0, 20))
def test_csr_matrix_matches_dense_product_and_gradient(seed, num_rows, num_columns, num_entries):
    torch.manual_seed(seed)
    row, col = torch.randint(num_rows, (num_entries,)), torch.randint(num_columns, (num_entries,))
    sparse = CSRMatrix.from_entries(row, col, (num_rows, num_columns), torch.randn(num_entries))
    left, right = torch.randn(num_rows), torch.randn(num_columns)
    matrix = torch.randn(num_columns, 3, requires_grad=True)
    actual, expected = sparse.scale(left, right) @ matrix, left[:, None] * sparse.to_dense() * right @ matrix
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(out.sin().sum(), matrix) for out in (actual, expected)))
