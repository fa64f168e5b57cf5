"""Tensor operations: the CSR matrix, lazy features, losses and layers."""
