"""A results directory's manifest (the plan, the format version and the store's URI) and its lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from weakgraph.bench.schemas.records import FormatHeader
from weakgraph.bench.schemas.results import CellInfo, SweepInfo
from weakgraph.bench.utils.atomic import write_atomically
from weakgraph.bench.utils.errors import InputError

MANIFEST_FORMAT = 2
MANIFEST_FILE = "manifest.json"


class Manifest(FormatHeader):
    """The content of manifest.json."""

    tracking_uri: str | None
    """None for the database in the results directory, so that the directory can be moved."""
    experiment: str
    """The name that the experiment was created with."""
    experiment_id: str | None = None
    """None in format 1, and until the experiment has been created."""
    experiment_creation_time: int | None = None
    provenance: dict[str, str]
    info: SweepInfo
    cells: list[CellInfo]


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of `directory`. Raise InputError if it is missing, corrupt or too new."""
    path = directory / MANIFEST_FILE
    if not path.is_file():
        raise InputError(f"{directory} is not a results directory: it has no {MANIFEST_FILE}.")
    text = path.read_bytes()
    try:
        format_version = FormatHeader.model_validate_json(text).format
        if format_version > MANIFEST_FORMAT:
            raise InputError(
                f"{directory} has format {format_version}; "
                f"this release reads {MANIFEST_FORMAT}. Upgrade weakgraph."
            )
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path} is corrupt, or is not weakgraph's: {error.errors()[0]['msg']}.") from error


def write_manifest(directory: Path, manifest: Manifest) -> None:
    write_atomically(directory / MANIFEST_FILE, manifest.model_dump_json().encode())


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Hold the write lock of `directory`. The operating system releases it if the process dies."""
    lock = FileLock(directory / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another weakgraph is running in {directory}. Wait for it, or change --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
