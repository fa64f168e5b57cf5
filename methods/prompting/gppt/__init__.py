"""GPPT."""
