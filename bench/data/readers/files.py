"""Format detection and content hashing for a user's files."""

import hashlib
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from weakgraph.bench.data.options import TABLE_ROLES, DatasetOptions, is_table_file
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.problems import DatasetError
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers import networks
from weakgraph.bench.data.readers.column_selection import (
    list_feature_columns,
    remove_ignored_edge_data,
    remove_unlabeled_classes,
    select_features,
)
from weakgraph.bench.data.readers.networks.formats import get_network_format
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.data.validation.limits import check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list

SUPPORTED_FORMATS = (
    "a directory or zip with nodes.csv and edges.csv, or with TU files such as NAME_A.txt; an .npz or "
    ".mat file; "
    "a GraphML, GML or GEXF file; "
    "one CSV or Parquet table without edges; "
    "or tables of other names, as `data: {nodes: FILE, edges: FILE}` with `columns: {id: HEADER, "
    "label: HEADER, source: HEADER, target: HEADER}`"
)
TEXT_TABLE_SUFFIXES = (".txt", ".edges", ".edgelist", ".cites", ".content")
TU_PARTS = (
    "a",
    "graph_indicator",
    *(f"{level}_{kind}" for level in ("graph", "node", "edge") for kind in ("labels", "attributes")),
)


@dataclass(frozen=True)
class _DataFiles:
    paths: Mapping[str, Path]
    """Tables by role, or TU files by lower-case name."""
    tu_prefix: str | None = None
    unused: list[str] = field(default_factory=list)


def hash_files(source: DatasetSource) -> list[object]:
    """Return the names and hashes of the source's files, and the unused file names, which notes mention."""
    assert source.path
    files = _find_files(source, source.path) if source.tables or source.path.is_dir() else None
    paths = files.paths if files else {source.path.suffix: source.path}
    for path in paths.values():
        check_limit(path.name, "bytes", path.stat().st_size)
    return [{key: [path.name, _hash_file(path)] for key, path in paths.items()}, files and files.unused]


def read_files(
    source: DatasetSource, preprocessor: Preprocessor | None = None
) -> tuple[RawGraphs, SourceSchema]:
    """Read the source's files. With a saved model's `preprocessor`, labels are not read."""
    path = source.path
    assert path
    try:
        if source.tables or path.is_dir():
            return _read_directory(source, path, preprocessor)
        if path.suffix.lower() == ".zip":
            with ZipFile(path) as archive, TemporaryDirectory() as directory:
                check_limit(
                    "The uncompressed archive",
                    "bytes",
                    sum(member.file_size for member in archive.infolist()),
                )
                archive.extractall(directory)
                try:
                    return _read_directory(source, Path(directory), preprocessor)
                except DatasetError as error:
                    if "data" not in error.keys:
                        raise
                    raise InputError(f"{error} Extract {path.name} to name its files in `data`.") from error
        if path.suffix.lower() == ".npz":
            from weakgraph.bench.data.readers.npz import read_npz

            raw = read_npz(path, has_labels=preprocessor is None, options=source.options)
            # The reader has applied the class numbers in `unlabeled_values`; class names remain.
            names = tuple(
                value
                for value in source.options.unlabeled_values or ()
                if not re.fullmatch(r"-?[\d.]+", value)
            )
            options = source.options.model_copy(update={"unlabeled_values": names})
            schema = SourceSchema("labels", path.name, (), dict.fromkeys(raw.attribute_names, path.name))
            return _apply_options(raw, schema, options, preprocessor, "an .npz file")
        if path.suffix.lower() == ".mat":
            from weakgraph.bench.data.readers.mat import read_mat

            raw = read_mat(path, preprocessor is None, source.options)
            schema = SourceSchema("labels", path.name, (), dict.fromkeys(raw.attribute_names, path.name))
            return _apply_options(raw, schema, source.options, preprocessor, "a .mat file")
        if get_network_format(path):
            return networks.read_network_file(path, source.options, preprocessor)
        if is_table_file(path):
            return _read_single_table(source, path, preprocessor)
    except InputError:
        raise
    except (BadZipFile, LookupError, OSError, RuntimeError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"Could not read {path.name}: {error}.") from error
    raise InputError(f"{path.name} has an unsupported format. A dataset is {SUPPORTED_FORMATS}.")


def list_table_files(directory: Path) -> list[Path]:
    """Return the files in `directory`, or else in its subdirectories, that could be delimited or Parquet."""
    paths = _list_files(directory, "*") or _list_files(directory, "*/*")
    return [path for path in paths if is_table_file(path) or path.suffix.lower() in TEXT_TABLE_SUFFIXES]


def _create_role_error(message: str, directory: Path) -> DatasetError:
    from weakgraph.bench.data.readers.csv.suggestions import suggest_data_keys

    return DatasetError(message, suggest_data_keys(list_table_files(directory)[:20]))


def _read_single_table(
    source: DatasetSource, path: Path, preprocessor: Preprocessor | None
) -> tuple[RawGraphs, SourceSchema]:
    from weakgraph.bench.data.readers.csv.reader import read_tables

    if path.stem.lower() == "nodes" and any(
        other.stem.lower() == "edges" for other in list_table_files(path.parent)
    ):
        raise _create_role_error(
            f"{path.name} has an edge table beside it. Pass their directory, "
            f"or `data: {{nodes: FILE}}` to omit the edges.",
            path.parent,
        )
    return read_tables({"nodes": path}, source.options, preprocessor)


def _read_directory(
    source: DatasetSource, directory: Path, preprocessor: Preprocessor | None
) -> tuple[RawGraphs, SourceSchema]:
    files = _find_files(source, directory)
    if "network" in files.paths:
        raw, schema = networks.read_network_file(files.paths["network"], source.options, preprocessor)
    elif files.tu_prefix is None:
        from weakgraph.bench.data.readers.csv.reader import read_tables

        if "edges" not in files.paths and "edges" in (source.tables or source.table_names or TABLE_ROLES):
            raise _create_role_error(
                "There is no edges.csv beside nodes.csv. If there are no edges, pass nodes.csv itself. "
                "A file of another name goes in `data: {nodes: FILE, edges: FILE}`.",
                files.paths["nodes"].parent,
            )
        raw, schema = read_tables(files.paths, source.options, preprocessor)
    else:
        from weakgraph.bench.data.readers.tu import read_tu_directory

        raw = read_tu_directory(files.paths, files.tu_prefix, has_labels=preprocessor is None)
        schema = _build_tu_schema(raw, files)
        _apply_options(raw, schema, source.options, preprocessor, "TU files")
    if files.unused:
        raw.notes.append(f"files not used: {format_list(files.unused)}")
    return raw, schema


def _build_tu_schema(raw: RawGraphs, files: _DataFiles) -> SourceSchema:
    names = {key.removeprefix(f"{files.tu_prefix}_"): path.name for key, path in files.paths.items()}
    feature_files = dict.fromkeys(list_feature_columns(raw), names.get("node_labels.txt", ""))
    feature_files |= dict.fromkeys(raw.attribute_names, names.get("node_attributes.txt", ""))
    label_file = names.get("graph_labels.txt") or names.get("graph_attributes.txt", "")
    return SourceSchema("labels", label_file, (), feature_files)


def _apply_options(
    raw: RawGraphs,
    schema: SourceSchema,
    options: DatasetOptions,
    preprocessor: Preprocessor | None,
    source_format: str,
) -> tuple[RawGraphs, SourceSchema]:
    """Apply the dataset keys to a format that has no headers."""
    if preprocessor is None:
        options.validate_keys(
            set(DatasetOptions.model_fields) - {"columns", "edge_feature_columns"}, source_format
        )
        if features := set(options.categorical_columns) - {schema.label_column}:
            raise InputError(
                f"`categorical_columns` has no effect on {min(features)!r} in {source_format}. "
                f"It accepts only {schema.label_column!r} there."
            )
        remove_unlabeled_classes(raw, schema, options)
    options = remove_ignored_edge_data(raw, options)
    select_features(raw, options, validate=preprocessor is None)
    return raw, schema


def _find_files(source: DatasetSource, directory: Path) -> _DataFiles:
    """Locate the dataset's files, which may be in a subdirectory, as in a zip or in PyG's raw/."""
    if source.tables:
        return _DataFiles(source.tables)
    naming_schemes = [{role: role + suffix for role in TABLE_ROLES} for suffix in (".csv", ".parquet")]
    if source.table_names:
        naming_schemes.insert(0, {role: name.lower() for role, name in source.table_names.items()})
    for pattern, scheme in (
        (pattern, scheme) for pattern in ("*", "*/*", "*/raw/*") for scheme in naming_schemes
    ):
        matches = [path for path in sorted(directory.glob(pattern)) if _is_marker_file(path, scheme["nodes"])]
        if len(matches) > 1:
            names = ", ".join(str(path.relative_to(directory)) for path in matches[:3])
            raise InputError(f"There are several datasets here ({names}). Move each to a separate directory.")
        if not matches:
            continue
        siblings, marker = _list_files(matches[0].parent, "*"), matches[0].name.lower()
        prefix = None if marker == scheme["nodes"] else marker.removesuffix("_a.txt")
        tu_names = [f"{prefix}_{part}.txt" for part in TU_PARTS]
        expected = scheme if prefix is None else {name: name for name in tu_names}
        by_name = {path.name.lower(): path for path in siblings}
        paths = {key: by_name[name] for key, name in expected.items() if name in by_name}
        return _DataFiles(paths, prefix, [path.name for path in siblings if path not in paths.values()])
    matches = _list_files(directory, "*") or _list_files(directory, "*/*")
    if len(network_paths := [path for path in matches if get_network_format(path)]) == 1:
        unused = [path.name for path in matches if path not in network_paths]
        return _DataFiles({"network": network_paths[0]}, unused=unused)
    contents = format_list([_describe_file(path) for path in matches[:20]] + [""] * (len(matches) - 20), 20)
    raise _create_role_error(
        f"No data found. Files here: {contents or 'none'}. A dataset is {SUPPORTED_FORMATS}.", directory
    )


def _list_files(directory: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(directory.glob(pattern)) if path.is_file() and path.name[0] != "."]


def _describe_file(path: Path) -> str:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return path.name
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return f"{path.name} (header {file.readline(120).strip()!r})"


def _is_marker_file(path: Path, nodes_name: str) -> bool:
    # macOS adds a hidden metadata file for every file in a zip.
    name = path.name.lower()
    return path.is_file() and (name == nodes_name or (name.endswith("_a.txt") and not name.startswith(".")))


def _hash_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Could not read {path.name}: {error.strerror}.") from error
