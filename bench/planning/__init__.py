"""Validation of a sweep, and its expansion into cells and trial keys."""
