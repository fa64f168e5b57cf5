"""The cache directory: the only one that weakgraph writes to without being given its path."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return `WEAKGRAPH_CACHE` as an absolute path, or else the platform's user cache directory."""
    return Path(os.environ.get("WEAKGRAPH_CACHE") or user_cache_path("weakgraph")).expanduser().absolute()
