"""The `strong` baseline."""
