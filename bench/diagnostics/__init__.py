"""The spectral analysis behind `weakgraph diagnose`."""
