"""The rejection of a user's data: its problems, its tables, and the sweep lines that resolve them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from weakgraph.bench.data.options import parse_options
from weakgraph.bench.data.problems import ProblemCollector, merge_keys
from weakgraph.bench.data.readers.csv.suggestions import describe_table
from weakgraph.bench.data.readers.files import list_table_files
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.utils.errors import InputError

MAX_RETRIES = 12


def describe_rejection(
    source: DatasetSource, error: InputError, read: Callable[[DatasetSource], object]
) -> str:
    """Return the message for `error`, and for the errors that `read` raises once its keys are applied."""
    collector = ProblemCollector()
    collector.add_error(error)
    applied: dict[str, Any] = {}
    candidate, is_resolved = source, False
    for _ in range(MAX_RETRIES):
        if collector.keys == applied:
            break
        try:
            candidate, applied = _apply_keys(source, collector.keys), collector.keys
        except InputError:  # The keys contradict those that the user set.
            break
        try:
            read(candidate)
            is_resolved = True
        except InputError as next_error:
            collector.add_error(next_error)

    lines = collector.problems[:1]
    if further := collector.problems[1:]:
        lines += ["Further problems:", *(f"  - {problem}" for problem in further)]
    if tables := _list_tables(candidate):
        lines += ["Tables:", *(f"  {describe_table(table, name)}" for name, table in tables.items())]
    if applied:
        outcome = (
            "The data loads with these keys" if is_resolved else "These keys resolve some of the problems"
        )
        lines.append(f"{outcome}. Check the columns that they name, and set them for the dataset:")
        config = {"data": applied.get("data")} | candidate.options.to_config()
        lines += [f"    {key}: {_format_yaml(value)}" for key, value in config.items() if key in applied]
    return "\n".join(lines)


def _apply_keys(source: DatasetSource, keys: Mapping[str, Any]) -> DatasetSource:
    config = merge_keys(source.options.to_config(), keys)
    if tables := {role: Path(path) for role, path in config.pop("data", {}).items()}:
        source = replace(source, path=tables["nodes"], tables=tables)
    return replace(source, options=parse_options(config))


def _list_tables(source: DatasetSource) -> dict[str, Any]:
    if source.table_sources or not (source.path and source.path.is_dir()):
        return {f"the {role} table": table for role, table in source.table_sources.items()}
    return {path.name: path for path in list_table_files(source.path)[:20]}


def _format_yaml(value: object) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf)
    return text.strip()
