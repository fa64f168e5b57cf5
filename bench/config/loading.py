"""Reads a sweep from a file, a built-in name or a mapping."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from weakgraph.bench.config.composition import compose_parts
from weakgraph.bench.config.sweep import BUILTIN_SWEEPS, SweepConfig
from weakgraph.bench.utils.errors import InputError, create_unknown_name_error
from weakgraph.bench.utils.validation import add_error_context
from weakgraph.search_spaces.yaml_parser import parse_yaml

MAX_FILE_BYTES = 1_000_000


def read_sweep(sweep: str | Path | Mapping[str, Any]) -> tuple[list[SweepConfig], str, Path]:
    """Read a sweep and validate it against the schema.

    Args:
        sweep: The path of a YAML file, the name of a built-in sweep, or a mapping with a file's keys.

    Returns:
        The sweep's parts, its name, and the directory that its paths are relative to.

    Raises:
        InputError: If the sweep does not exist or is invalid.
    """
    if isinstance(sweep, Mapping):
        with add_error_context("The sweep"):
            return compose_parts(sweep), "sweep", Path.cwd()
    path = _find_sweep_file(sweep)
    config = _read_yaml(path)
    with add_error_context(path.name):
        return compose_parts({} if config is None else config), path.stem, path.absolute().parent


def _find_sweep_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if builtin_path := BUILTIN_SWEEPS.get(str(name).lower()):
        return builtin_path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no sweep file {name}.")
    local_files = [file.name for file in Path.cwd().glob("*.y*ml")]
    raise create_unknown_name_error("sweep", str(name), [*BUILTIN_SWEEPS, *local_files])


def _read_yaml(path: Path) -> Any:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"{path} is too large: it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
    try:
        return parse_yaml(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}, {error}") from None
