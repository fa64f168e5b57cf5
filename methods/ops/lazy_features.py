"""Lazy node features: one row per distinct node, and low-rank terms stored as their factors."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from weakgraph.methods.ops.csr import CSRMatrix


@dataclass(frozen=True, eq=False)
class Rows:
    """A lazy matrix of shape [num_nodes, num_features], whose row v is (values + shift)[index[v]].

    Subgraphs overlap, so a wide input is not copied per node: `rows @ matrix` multiplies the distinct rows,
    and the narrow result is gathered afterwards.

    Args:
        values: The distinct rows, dense or sparse, of shape [num_distinct_nodes, num_features].
        index: Each node's row of `values`, of shape [num_nodes]. None stands for the identity.
        shift: A term added to `values`.
        memo: The cache of `constant`. Only a batch's input features, which never change, have one.
    """

    values: Tensor | CSRMatrix
    index: Tensor | None = None
    shift: LowRank | None = None
    memo: dict[Hashable, Any] | None = None

    @property
    def is_plain(self) -> bool:
        """Whether `dense()` returns `values` itself, with no computation."""
        return isinstance(self.values, Tensor) and self.index is None and self.shift is None

    def constant[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached if the rows are a batch's input features.

        Args:
            key: Identifies the computation.
            compute: A function that reads no weights. For one that does, see `snapshots.compute_cached`.
        """
        if self.memo is None:
            return compute()
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]

    def record_use(self, key: Hashable) -> bool:
        """Return whether these rows are a batch's input features, and were used under `key` before."""
        if self.memo is None:
            return False
        was_used = (key, "used") in self.memo
        self.memo[key, "used"] = True
        return was_used

    def get_distinct_rows(self) -> Tensor:
        """Return values + shift as a dense tensor of shape [num_distinct_nodes, num_features]."""
        values = self.values if isinstance(self.values, Tensor) else self.values.to_dense()
        return values if self.shift is None else values + self.shift.get_distinct_rows()

    def dense(self) -> Tensor:
        """Return a dense tensor of shape [num_nodes, num_features]."""
        return (
            self.get_distinct_rows()
            if self.index is None
            else self.get_distinct_rows().index_select(0, self.index)
        )

    def select(self, nodes: Tensor) -> Rows:
        """Return the input features of the nodes that `nodes` indexes, with an empty cache."""
        index = None
        if self.index is not None:
            nodes, index = self.index.index_select(0, nodes).unique(return_inverse=True)
        values = self.values
        values = values.index_select(0, nodes) if isinstance(values, Tensor) else values.select(nodes)
        return Rows(values, index, memo={})

    def aggregate(self, sparse: CSRMatrix) -> Tensor:
        """Return sparse · self. The rows are gathered per node only if they require a gradient."""
        values = self.get_distinct_rows()
        if self.index is None:
            return sparse @ values
        if values.requires_grad:
            return sparse @ values.index_select(0, self.index)
        return sparse.remap_columns(self.index, len(values)) @ values

    def map(self, function: Callable[[Tensor], Tensor]) -> Rows:
        """Apply a row-wise function once per distinct node.

        Args:
            function: Maps [num_rows, num_features] to [num_rows, num_outputs].

        Returns:
            Rows of shape [num_nodes, num_outputs].
        """
        return Rows(function(self.get_distinct_rows()), self.index)

    def __matmul__(self, matrix: Tensor) -> Rows:
        """Return self · matrix, for `matrix` of shape [num_features, num_outputs]."""
        product = self.values @ matrix
        if self.shift is not None:
            product = product + (self.shift @ matrix).get_distinct_rows()
        return Rows(product, self.index)


@dataclass(frozen=True, eq=False)
class LowRank:
    """The lazy product rows · factors[0] · factors[1] ⋯ + bias, of shape [num_nodes, width].

    The encoder evaluates it in the cheapest order.

    Args:
        rows: The left operand, of shape [num_nodes, rank].
        factors: Matrices whose product has shape [rank, width].
        bias: A vector added to every row, of shape [width].
    """

    rows: Rows
    factors: tuple[Tensor, ...] = ()
    bias: Tensor | None = None

    def __matmul__(self, matrix: Tensor) -> LowRank:
        """Return self · matrix, by multiplying only the last factor and the bias."""
        last_factor = [factor @ matrix for factor in self.factors[-1:]] or [matrix]
        return LowRank(
            self.rows, (*self.factors[:-1], *last_factor), None if self.bias is None else self.bias @ matrix
        )

    def _compute_coefficients(self) -> Rows:
        """Return the product of everything before the last factor."""
        return reduce(Rows.__matmul__, self.factors[:-1], self.rows)

    def get_distinct_rows(self) -> Tensor:
        """Return the evaluated product, of shape [num_distinct_nodes, width]."""
        values = reduce(Rows.__matmul__, self.factors, self.rows).get_distinct_rows()
        return values if self.bias is None else values + self.bias

    def added_to(self, base: Tensor) -> Tensor:
        """Return base + self in a new tensor. Both have shape [num_nodes, width]."""
        if self.rows.index is not None:
            return self.get_distinct_rows().index_select(0, self.rows.index).add_(base)
        if not self.factors:
            return base + self.get_distinct_rows()
        total = torch.addmm(base, self._compute_coefficients().get_distinct_rows(), self.factors[-1])
        return total if self.bias is None else total.add_(self.bias)

    def pool(self, readout: CSRMatrix) -> Tensor:
        """Return readout · self, of shape [num_items, width]. Each row of `readout` must sum to one."""
        return LowRank(Rows(self.rows.aggregate(readout)), self.factors, self.bias).get_distinct_rows()

    def apply_layer_norm(self, gate: Tensor) -> LowRank:
        """Return LayerNorm(self) · gate in low-rank form, for `gate` of shape [num_nodes]."""
        coefficients, basis = self._compute_coefficients().dense(), self.factors[-1]
        if self.bias is not None:
            coefficients = torch.cat([coefficients, coefficients.new_ones(len(coefficients), 1)], 1)
            basis = torch.cat([basis, self.bias[None]])
        basis = basis - basis.mean(1, keepdim=True)
        variance = torch.linalg.vecdot(coefficients @ (basis @ basis.T / basis.shape[1]), coefficients)
        scale = gate * (variance.clamp(min=0) + 1e-5).rsqrt()
        return LowRank(Rows(coefficients * scale[:, None]), (basis,))
