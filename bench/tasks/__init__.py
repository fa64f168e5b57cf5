"""Sampling of splits and candidate sets."""
