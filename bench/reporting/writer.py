"""The writer of a report's files. It skips rendering if the records and the code are unchanged."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from weakgraph.bench.analysis.dataset_ranking import rank_across_datasets
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.paired_tests import PairedTest
from weakgraph.bench.analysis.sources import ResultSource, merge_sources
from weakgraph.bench.analysis.tables import Tables
from weakgraph.bench.reporting.latex import render_latex
from weakgraph.bench.reporting.markdown import render_markdown
from weakgraph.bench.schemas.columns import RUNS_FILE
from weakgraph.bench.schemas.csv_codec import to_csv
from weakgraph.bench.schemas.results import StoredSweep
from weakgraph.bench.utils.atomic import replace_files
from weakgraph.bench.utils.directories import get_cache_directory
from weakgraph.bench.utils.environment import override_environment
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json

STAMP_FILE = ".report.json"
"""Records a digest of the report's inputs, and the size of each of its files."""
PublishCallback = Callable[[list[Path]], None]


def import_html_renderer() -> None:
    """Import the HTML renderer and Matplotlib. A caller can do this while it waits for trials."""
    # On import Matplotlib creates its directories, by default in the home directory.
    with override_environment(
        MPLCONFIGDIR=os.environ.get("MPLCONFIGDIR") or str(get_cache_directory() / "matplotlib")
    ):
        import weakgraph.bench.reporting.html  # noqa: F401


def write_reports(results: StoredSweep, directory: Path, publish: PublishCallback | None = None) -> Tables:
    """Write a sweep's reports, unless they are up to date.

    Args:
        results: The sweep's planned cells and stored trials.
        directory: The output directory.
        publish: Called with the paths of the files, if they were written.

    Returns:
        The sweep's tables.
    """
    return write_source_reports([ResultSource.from_results(results)], directory, publish=publish)


def write_source_reports(
    sources: list[ResultSource],
    directory: Path,
    test: PairedTest = "t",
    rebuild: bool = False,
    publish: PublishCallback | None = None,
) -> Tables:
    """Write one report on one or more sources.

    Args:
        sources: The sources to merge.
        directory: The output directory.
        test: The paired test, "t" or "wilcoxon".
        rebuild: Whether to render the files even if they are up to date.
        publish: Called with the paths of the files, if they were written.

    Returns:
        The tables of the merged sources.

    Raises:
        InputError: If a report with no finished cell would replace one that has results.
    """
    merged = merge_sources(sources)
    tables = Tables.from_source(merged, test)
    if tables.runs.empty and _has_results(directory):
        raise InputError(
            f"The store has no finished cell of this sweep, so the reports in {directory} are not replaced. "
            "Resume the sweep with `weakgraph run`, or change --out."
        )
    texts = {
        f"{name}.csv": to_csv(getattr(tables, name)) for name in ("runs", "trials", "leaderboard", "pairwise")
    }
    # Reports that were written without `publish` must still be published by the next run.
    digest = hash_json(_hash_inputs(texts, sources), publish is not None)
    previous_stamp = _read_stamp(directory)
    if not rebuild and previous_stamp == _create_stamp(digest, directory, list(previous_stamp["files"])):
        return tables

    files = _render_files(merged.name, tables, sources, texts)
    replace_files({directory / name: content for name, content in files.items()})
    for figure in directory.glob("figures/*"):
        name = f"figures/{figure.name}"
        if name in previous_stamp["files"] and name not in files:
            figure.unlink()
    if publish:
        publish([directory / name for name in files])
    stamp = _create_stamp(digest, directory, list(files))
    replace_files({directory / STAMP_FILE: json.dumps(stamp, indent=1).encode()})
    return tables


def _has_results(directory: Path) -> bool:
    """Return whether the runs.csv in `directory` has a row below the header."""
    path = directory / RUNS_FILE
    return path.is_file() and len(path.read_bytes().splitlines()) > 1


def _render_files(
    name: str, tables: Tables, sources: list[ResultSource], csv_texts: dict[str, str]
) -> dict[str, bytes]:
    import_html_renderer()
    from weakgraph.bench.reporting.html import render_html

    views, rankings = split_by_setting(tables), rank_across_datasets(tables.leaderboard)
    page, figures = render_html(name, sources, views, rankings)
    texts = csv_texts | {
        "report.html": page,
        "leaderboard.md": render_markdown(name, views, rankings),
        "leaderboard.tex": render_latex(views, rankings),
    }
    files = {name: text.encode() for name, text in texts.items()}
    for figure in figures:
        files |= {f"figures/{figure.name}.png": figure.png, f"figures/{figure.name}.pdf": figure.pdf}
    return files


def _hash_inputs(csv_texts: dict[str, str], sources: list[ResultSource]) -> str:
    package = Path(__file__).parent
    code_paths = sorted(
        [*package.glob("*.py"), *package.glob("templates/*"), *package.parent.glob("analysis/*.py")]
    )
    metadata = [
        (source.name, source.info and source.info.model_dump(mode="json"), source.provenance)
        for source in sources
    ]
    return hash_json(csv_texts, metadata, [path.read_text(encoding="utf-8") for path in code_paths])


def _create_stamp(digest: str, directory: Path, names: list[str]) -> dict[str, Any]:
    sizes = {name: (directory / name).stat().st_size for name in names if (directory / name).exists()}
    return {"digest": digest, "files": sizes}


def _read_stamp(directory: Path) -> dict[str, Any]:
    try:
        return json.loads((directory / STAMP_FILE).read_text())
    except OSError, ValueError:
        return {"digest": "", "files": {}}
