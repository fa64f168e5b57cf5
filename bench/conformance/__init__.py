"""The checks behind `weakgraph check`."""
