"""A compressed sparse row matrix whose product with a dense one is fast forward and backward."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def counts_to_ptr(counts: Tensor) -> Tensor:
    """Return the offsets, [num_segments + 1], of consecutive segments with sizes `counts`, [num_segments]."""
    return F.pad(counts.cumsum(0), (1, 0))


def gather_segments(ptr: Tensor, segments: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Concatenate the segments of `ptr` that `segments` indexes.

    Returns:
        The new offsets, [len(segments) + 1], each element's new segment index, [num_elements], and each
        element's original position, [num_elements].
    """
    starts = ptr[segments]
    counts = ptr[segments + 1] - starts
    new_ptr = counts_to_ptr(counts)
    segment_index = torch.repeat_interleave(counts)
    positions = (starts - new_ptr[:-1]).index_select(0, segment_index)
    return new_ptr, segment_index, positions.add_(torch.arange(len(segment_index), device=ptr.device))


class CSRMatrix:
    """A sparse matrix in compressed sparse row format. `matrix @ dense` is differentiable in `dense`.

    In an adjacency matrix, a row is a target node and its columns are the source nodes.

    Args:
        ptr: Row offsets, of shape [num_rows + 1]. Row r has the entries ptr[r]:ptr[r + 1].
        col: Each entry's column, of shape [num_entries].
        num_columns: The number of columns.
        weight: Each entry's value, of shape [num_entries], or None for ones. It receives no gradient.
        symmetric: Whether the matrix equals its transpose.
    """

    def __init__(
        self,
        ptr: Tensor,
        col: Tensor,
        num_columns: int,
        weight: Tensor | None = None,
        symmetric: bool = False,
    ) -> None:
        self.ptr, self.col, self.weight, self.symmetric = ptr, col, weight, symmetric
        self.shape = (len(ptr) - 1, num_columns)
        self._build_transpose: Callable[[], CSRMatrix] | None = None

    @classmethod
    def from_entries(
        cls, row: Tensor, col: Tensor, shape: tuple[int, int], weight: Tensor | None = None
    ) -> CSRMatrix:
        """Build a matrix of `shape` from unsorted coordinates and values, each of shape [num_entries]."""
        order = row.argsort(stable=True)
        ptr = counts_to_ptr(row.bincount(minlength=shape[0]))
        return cls(ptr, col[order], shape[1], None if weight is None else weight[order])

    @classmethod
    def from_dense(cls, dense: Tensor) -> CSRMatrix:
        """Build a matrix from the nonzero entries of `dense`."""
        row, col = dense.nonzero(as_tuple=True)
        return cls(counts_to_ptr(row.bincount(minlength=len(dense))), col, dense.shape[1], dense[row, col])

    @classmethod
    def from_segments(cls, ptr: Tensor, segment_index: Tensor, weight: Tensor | None) -> CSRMatrix:
        """Build the matrix, [num_segments, num_elements], of weighted sums over consecutive segments."""
        positions = torch.arange(len(segment_index) + 1, device=ptr.device)
        matrix = cls(ptr, positions[:-1], len(segment_index), weight)
        return matrix.with_transpose(lambda: cls(positions, segment_index, len(ptr) - 1, weight))

    @cached_property
    def counts(self) -> Tensor:
        """The number of entries in each row, of shape [num_rows]."""
        return self.ptr.diff()

    @cached_property
    def row(self) -> Tensor:
        """The row of each entry, of shape [num_entries]."""
        return torch.repeat_interleave(self.counts, output_size=len(self.col))

    @cached_property
    def entry_aggregator(self) -> CSRMatrix:
        """The matrix, [num_rows, num_entries], of weighted sums of per-entry values over each row."""
        return CSRMatrix.from_segments(self.ptr, self.row, self.weight)

    @property
    def T(self) -> CSRMatrix:
        """The transpose, computed on first use."""
        return self if self.symmetric else self._transposed

    @cached_property
    def _transposed(self) -> CSRMatrix:
        if self._build_transpose:
            return self._build_transpose()
        return CSRMatrix.from_entries(self.col, self.row, (self.shape[1], self.shape[0]), self.weight)

    def with_transpose(self, build_transpose: Callable[[], CSRMatrix]) -> CSRMatrix:
        """Register a function that builds the transpose on demand without sorting, and return self."""
        self._build_transpose = build_transpose
        return self

    @cached_property
    def _transpose_pattern(self) -> CSRMatrix:
        """The transpose, with each entry's position in this matrix as its weight."""
        positions = torch.arange(len(self.col), device=self.col.device)
        return CSRMatrix.from_entries(self.col, self.row, (self.shape[1], self.shape[0]), positions)

    def replace_weights(self, weight: Tensor) -> CSRMatrix:
        """Return a matrix with the values `weight`, [num_entries]. All calls share one sort for `T`."""

        def build_transpose() -> CSRMatrix:
            pattern = self._transpose_pattern
            assert pattern.weight is not None
            return CSRMatrix(pattern.ptr, pattern.col, self.shape[0], weight.index_select(0, pattern.weight))

        return CSRMatrix(self.ptr, self.col, self.shape[1], weight).with_transpose(build_transpose)

    def select(self, rows: Tensor) -> CSRMatrix:
        """Return the rows that `rows` indexes, as a matrix of shape [len(rows), num_columns]."""
        ptr, segment_index, entries = gather_segments(self.ptr, rows)
        weight = None if self.weight is None else self.weight.index_select(0, entries)
        selected = CSRMatrix(ptr, self.col.index_select(0, entries), self.shape[1], weight)
        selected.row = segment_index
        return selected

    def extract_diagonal_blocks(self, nodes: Tensor) -> CSRMatrix:
        """Return the submatrix of `nodes`, which must list complete graphs, each in its original order."""
        edges = self.select(nodes)
        # Both endpoints of an edge are in one graph, so their indices shift by the same offset.
        col = edges.col - nodes.index_select(0, edges.row) + edges.row
        blocks = CSRMatrix(edges.ptr, col, len(nodes), edges.weight, self.symmetric)
        blocks.row = edges.row
        return blocks

    def remap_columns(self, column_index: Tensor, num_columns: int) -> CSRMatrix:
        """Return a matrix with column c moved to `column_index[c]`. Colliding columns are summed."""
        return CSRMatrix(self.ptr, column_index.index_select(0, self.col), num_columns, self.weight)

    def filter_entries(self, mask: Tensor, symmetric: bool = False) -> CSRMatrix:
        """Return a matrix with only the entries where `mask`, of shape [num_entries], is True."""
        weight = None if self.weight is None else self.weight[mask]
        return CSRMatrix(counts_to_ptr(mask)[self.ptr], self.col[mask], self.shape[1], weight, symmetric)

    def scale(self, left: Tensor | None, right: Tensor | None = None) -> CSRMatrix:
        """Return diag(left) · self · diag(right). None stands for the identity."""
        weight = self.weight
        for scale, index in ((left, self.row), (right, self.col)):
            if scale is not None:
                factor = scale.index_select(0, index)
                weight = factor if weight is None else weight * factor
        scaled = CSRMatrix(self.ptr, self.col, self.shape[1], weight, self.symmetric and left is right)
        scaled.row = self.row
        return scaled.with_transpose(lambda: self.T.scale(right, left))

    def add_self_loops(self) -> CSRMatrix:
        """Return an unweighted adjacency with exactly one self-loop per node, last in its row."""
        is_loop = self.row == self.col
        without_loops = self.filter_entries(~is_loop) if is_loop.any() else self
        positions = torch.arange(self.shape[0] + 1, device=self.ptr.device)
        result = CSRMatrix(without_loops.ptr + positions, self.col, self.shape[1], symmetric=self.symmetric)
        result.row = torch.repeat_interleave(
            result.counts, output_size=len(without_loops.col) + self.shape[0]
        )
        destinations = without_loops.row + torch.arange(len(without_loops.col), device=positions.device)
        result.col = result.row.index_copy(0, destinations, without_loops.col)
        return result

    def to_dense(self) -> Tensor:
        """Return a dense tensor of shape [num_rows, num_columns]."""
        weight = (
            torch.ones_like(self.col, dtype=torch.get_default_dtype()) if self.weight is None else self.weight
        )
        return weight.new_zeros(self.shape).index_put_((self.row, self.col), weight, accumulate=True)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if dense.requires_grad and torch.is_grad_enabled():
            return _SparseDenseProduct.apply(self, dense)
        return F.embedding_bag(
            self.col,
            dense.detach().contiguous(),
            self.ptr,
            mode="sum",
            per_sample_weights=self.weight,
            include_last_offset=True,
        )


class _SparseDenseProduct(torch.autograd.Function):
    """Backpropagates with the transpose, since `embedding_bag`'s backward sorts on every call."""

    @staticmethod
    def forward(ctx: Any, sparse: CSRMatrix, dense: Tensor) -> Tensor:
        ctx.sparse = sparse
        return sparse @ dense

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.sparse.T @ gradient
