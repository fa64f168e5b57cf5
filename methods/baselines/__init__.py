"""Controls and baselines."""
