"""Deterministic hyperparameter sampling."""
