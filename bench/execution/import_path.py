"""Keeps the user's files from shadowing the libraries that a worker imports."""

import os
import sys
from itertools import takewhile
from pathlib import Path


def demote_driver_directories() -> None:
    """Move the entries that precede the standard library to the end of `sys.path`, except PYTHONPATH's.

    Ray prepends the driver's working and script directories, where a `profile.py` would break torch.
    """
    requested = {
        Path(entry).absolute() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry
    }
    leading = takewhile(lambda entry: Path(entry) != Path(os.__file__).parent, sys.path)
    # Ray also prepends the directory of the packages that it vendors.
    demoted = [entry for entry in leading if Path(entry) not in requested and "site-packages" not in entry]
    sys.path[:] = [entry for entry in sys.path if entry not in demoted] + demoted
