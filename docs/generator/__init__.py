"""The renderers that `docs/generate.py` calls, one module per kind of reference section."""
