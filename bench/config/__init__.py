"""The schema of a sweep file."""
