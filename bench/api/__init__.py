"""The Python API, and the orchestration that it shares with the command line."""
