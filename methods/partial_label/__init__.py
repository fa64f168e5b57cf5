"""Methods that learn from candidate sets."""
