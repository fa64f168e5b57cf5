"""The reader of CSV tables."""
