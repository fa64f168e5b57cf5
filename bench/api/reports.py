"""The implementation of `weakgraph report`: reads the sources and validates the output directory."""

from pathlib import Path

from weakgraph.bench.analysis.paired_tests import PairedTest
from weakgraph.bench.analysis.sources import ResultSource
from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.reporting.writer import STAMP_FILE, write_source_reports
from weakgraph.bench.schemas.columns import RUNS_FILE
from weakgraph.bench.schemas.records import Metric
from weakgraph.bench.tracking.manifest import MANIFEST_FILE, lock_directory, read_manifest
from weakgraph.bench.tracking.reader import read_results
from weakgraph.bench.tracking.sqlite_store import DATABASE_FILE
from weakgraph.bench.tracking.store import StoreError
from weakgraph.bench.utils.errors import InputError

DEFAULT_OUTPUT_DIRECTORY = Path("results/combined")


def rebuild_reports(
    paths: list[Path], out: Path | None, test: PairedTest, metric: Metric | None = None
) -> tuple[Tables, Path]:
    """Rebuild the report on one or more sources, without training.

    Args:
        paths: Results directories and runs.csv files.
        out: The output directory. It defaults to the directory of a single stored sweep, and otherwise to
            results/combined.
        test: The paired test, "t" or "wilcoxon".
        metric: The test score that ranks the entries. None keeps the sources' own.

    Returns:
        The tables and the output directory.

    Raises:
        InputError: If a source is unreadable, or the output directory is unwritable or has other results.
    """
    is_single_sweep = len(paths) == 1 and _has_store(paths[0])
    directory = out or (paths[0] if is_single_sweep else DEFAULT_OUTPUT_DIRECTORY)
    try:
        if is_single_sweep and directory.resolve() == paths[0].resolve():
            with lock_directory(directory):
                source = _read_source(directory).with_metric(metric)
                return write_source_reports([source], directory, test, rebuild=True), directory
        sources = [_read_source(path).with_metric(metric) for path in paths]
        _validate_output_directory(directory, paths)
        return write_source_reports(sources, directory, test, rebuild=True), directory
    except StoreError as error:
        raise InputError(f"Cannot read the store. {error}") from error
    except OSError as error:
        raise InputError(f"Cannot write the report in {directory}: {error}. Change --out.") from error


def _read_source(path: Path) -> ResultSource:
    if not path.exists():
        raise InputError(f"The source {path} does not exist.")
    if path.is_file():
        return ResultSource.from_csv(path)
    if (path / RUNS_FILE).exists() and not _has_store(path):
        return ResultSource.from_csv(path / RUNS_FILE)
    return ResultSource.from_results(read_results(path))


def _has_store(directory: Path) -> bool:
    """Return whether `directory` has a store. Published results have only CSV files."""
    if not (directory / MANIFEST_FILE).exists():
        return False
    return (directory / DATABASE_FILE).exists() or read_manifest(directory).tracking_uri is not None


def _validate_output_directory(directory: Path, paths: list[Path]) -> None:
    """Allow overwriting only a combined report, because all its files are derived."""
    source_paths = {(path.parent if path.name == RUNS_FILE else path).resolve() for path in paths}
    has_other_results = (directory / RUNS_FILE).exists() and not (directory / STAMP_FILE).exists()
    if directory.resolve() in source_paths or has_other_results or (directory / MANIFEST_FILE).exists():
        raise InputError(f"{directory} contains results that this report would overwrite. Change --out.")
