"""The `weakgraph` command."""
