"""Transformation of raw graphs into a dataset."""
