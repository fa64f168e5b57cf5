"""Errors, validation, hashing, the cache, atomic files and provenance."""
