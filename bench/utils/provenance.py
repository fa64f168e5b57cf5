"""The library versions, commit and hardware that trials are tagged with."""

import platform
import subprocess
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from shutil import which

LIBRARIES = ("weakgraph", "torch", "torch_geometric", "numpy", "scipy", "ray", "optuna", "mlflow")
PROVENANCE_TAGS = ("python", *LIBRARIES, "commit", "processor", "device")
"""The tags of a trial's run that reports list. The worker sets `processor` and `device`."""


def collect_provenance() -> dict[str, str]:
    """Return this process's values of `PROVENANCE_TAGS`, except `device`."""
    return {
        "python": platform.python_version(),
        **get_versions(*LIBRARIES),
        **_get_commit_tag(),
        "processor": get_processor_name(),
    }


def get_versions(*libraries: str) -> dict[str, str]:
    """Return the version of each distribution in `libraries`, or "none" if it is not installed."""
    return {library: _get_version(library) for library in libraries}


@cache
def get_processor_name() -> str:
    """Return the CPU model, or the architecture if the model is unknown."""
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def _get_version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "none"


def _get_commit_tag() -> dict[str, str]:
    """Return the `commit` tag if weakgraph runs from a Git checkout."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists() or not which("git"):
        return {}
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
    commit = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip()
    return {"commit": commit} if commit else {}
