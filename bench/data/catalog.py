"""The named datasets, and the resolution of a sweep's `datasets` entries to sources."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from weakgraph.bench.data.options import TABLE_ROLES, DatasetOptions, parse_options
from weakgraph.bench.data.source import DatasetMetadata, DatasetSource, get_mirror_directory
from weakgraph.bench.utils.errors import InputError, create_unknown_name_error
from weakgraph.bench.utils.validation import check_names
from weakgraph.methods.specs import Level

_TU = "TUDataset (Morris et al. 2020)"
_PLANETOID = "Yang, Cohen and Salakhutdinov 2016"
_WEBKB = "CMU WebKB (Craven et al. 1998); Pei et al. 2020"
_WIKIPEDIA = "Rozemberczki, Allen and Sarkar 2021; Pei et al. 2020"
_FILTERED_WIKIPEDIA = "Rozemberczki, Allen and Sarkar 2021; Platonov et al. 2023"
_NCI = "Wale and Karypis 2006; Shervashidze et al. 2011"
_DIGITS = "Alpaydin and Kaynak 1998, as shipped with scikit-learn"
_DUPLICATE_NODES_LEAK = "Many nodes are duplicates of others, so test labels leak into training."


def _describe_tu(credit: str, counts: tuple[int, int, int], standardize: bool = False) -> DatasetMetadata:
    return DatasetMetadata("tu", "graph", f"{credit}; {_TU}", counts=counts, paper_standardizes=standardize)


_describe_with_split = partial(DatasetMetadata, has_public_split=True)

DATASETS: dict[str, DatasetMetadata] = {
    "Cora": _describe_with_split("planetoid", "node", f"Sen et al. 2008; {_PLANETOID}"),
    "CiteSeer": _describe_with_split("planetoid", "node", f"Sen et al. 2008; {_PLANETOID}"),
    "PubMed": _describe_with_split("planetoid", "node", f"Namata et al. 2012; {_PLANETOID}"),
    "Flickr": _describe_with_split("flickr", "node", "Zeng et al. 2020", counts=(89_250, 89_250, 7)),
    "ogbn-arxiv": _describe_with_split(
        "arxiv", "node", "Open Graph Benchmark (Hu et al. 2020)", counts=(169_343, 169_343, 40)
    ),
    "Cornell": _describe_with_split("geom-gcn", "node", _WEBKB),
    "Texas": _describe_with_split("geom-gcn", "node", _WEBKB),
    "Wisconsin": _describe_with_split("geom-gcn", "node", _WEBKB),
    "Chameleon": _describe_with_split("geom-gcn", "node", _WIKIPEDIA, _DUPLICATE_NODES_LEAK),
    "Squirrel": _describe_with_split("geom-gcn", "node", _WIKIPEDIA, _DUPLICATE_NODES_LEAK),
    "Chameleon-filtered": _describe_with_split("heterophilous", "node", _FILTERED_WIKIPEDIA),
    "Squirrel-filtered": _describe_with_split("heterophilous", "node", _FILTERED_WIKIPEDIA),
    "Photo": DatasetMetadata("gnn-benchmark", "node", "McAuley et al. 2015; Shchur et al. 2018"),
    "CS": DatasetMetadata("gnn-benchmark", "node", "Shchur et al. 2018"),
    "Cora-LLM": DatasetMetadata("cora-llm", "node", "Sen et al. 2008; model-labeled by He et al. 2024"),
    "digits-knn": DatasetMetadata("digits-knn", "node", _DIGITS),
    "ENZYMES": _describe_tu("Borgwardt et al. 2005; Schomburg et al. 2004", (600, 19_580, 6)),
    "DD": _describe_tu("Dobson and Doig 2003; Shervashidze et al. 2011", (1178, 334_925, 2)),
    "NCI1": _describe_tu(_NCI, (4110, 122_747, 2)),
    "NCI109": _describe_tu(_NCI, (4127, 122_494, 2)),
    "Mutagenicity": _describe_tu("Kazius, McGuire and Bursi 2005; Riesen and Bunke 2008", (4337, 131_488, 2)),
    "MUTAG": _describe_tu("Debnath et al. 1991; Kriege and Mutzel 2012", (188, 3371, 2)),
    "PROTEINS": _describe_tu("Borgwardt et al. 2005; Dobson and Doig 2003", (1113, 43_471, 2)),
    "Letter-high": _describe_tu("Riesen and Bunke 2008", (2250, 10_507, 15), standardize=True),
    "COIL-DEL": _describe_tu(
        "Riesen and Bunke 2008; Nene, Nayar and Murase 1996", (3900, 83_995, 100), standardize=True
    ),
    "COLORS-3": _describe_tu("Knyazev, Taylor and Amer 2019", (10_500, 643_773, 11)),
    "BBBP": DatasetMetadata("moleculenet", "graph", "Martins et al. 2012; MoleculeNet (Wu et al. 2018)"),
    "CIFAR10": _describe_with_split(
        "cifar10", "graph", "Krizhevsky 2009; Dwivedi et al. 2020", paper_adds_self_loops=False
    ),
    "digits": DatasetMetadata("digits", "graph", _DIGITS),
}

_OVERRIDABLE_NAMES = {"bbbp", "chameleon-filtered", "cora-llm", "cs", "photo", "squirrel-filtered"}
"""Built in since 0.4.0. A registered dataset or a local path with such a name takes precedence."""

_REGISTERED: dict[str, Callable[[], Any]] = {}


def register_dataset(name: str, level: Level, credit: str = "") -> Callable[[Callable[[], Any]], Any]:
    """Return a decorator that registers a dataset, so that a sweep can refer to it by name.

    The decorated function takes no arguments. It returns one PyG `Data` for a node task, or a sequence of
    them for a graph task.

    Args:
        name: The dataset's name. It must differ, ignoring case, from every name that was built into 0.3.0.
        level: `"node"` or `"graph"`.
        credit: The citation that reports print.

    Returns:
        A decorator that returns its function unchanged.
    """

    def register(load: Callable[[], Any]) -> Callable[[], Any]:
        reserved_names = {*map(str.lower, DATASETS)} - _OVERRIDABLE_NAMES
        if name not in _REGISTERED and name.lower() in reserved_names:
            raise InputError(f"There is already a dataset named {name!r}.")
        DATASETS[name] = DatasetMetadata("objects", level, credit)
        _REGISTERED[name] = load
        return load

    return register


def resolve_dataset(value: Any, base_dir: Path) -> DatasetSource:
    """Resolve an entry of a sweep's `datasets`, without reading or downloading the data.

    Args:
        value: A name, a path, PyG objects, or a mapping with `data` and dataset keys.
        base_dir: The directory that relative paths start from.

    Returns:
        The source to pass to `load_dataset`.
    """
    if isinstance(value, Mapping):
        return _resolve_mapping(value, Path(base_dir))
    if isinstance(value, str):
        return _resolve_string(value.strip(), Path(base_dir))
    if isinstance(value, Path):
        return _resolve_path(Path(base_dir) / value.expanduser())
    if _is_frame(value):
        return DatasetSource("data", DatasetMetadata("frames"), data=value)
    if not hasattr(value, "__len__"):
        raise InputError(f"A dataset is a name, a path, or PyG Data or Dataset objects, not {value!r}.")
    name = getattr(value, "name", None) or None
    return DatasetSource(name if isinstance(name, str) else "data", DatasetMetadata("objects"), data=value)


def _resolve_mapping(config: Mapping[str, Any], base_dir: Path) -> DatasetSource:
    if "nodes" in config and config.keys() <= set(TABLE_ROLES) and any(map(_is_frame, config.values())):
        return _resolve_tables(config, base_dir)
    if misplaced := [role for role in TABLE_ROLES if role in config]:
        raise InputError(f"`{misplaced[0]}` belongs under `data`: {{data: {{nodes: FILE, edges: FILE}}}}.")
    check_names("dataset key", config, ["name", "data", *DatasetOptions.model_fields])
    if "data" not in config or not isinstance(config.get("name", ""), str):
        raise InputError("A dataset mapping needs a `data` key, and its `name` must be a string.")
    data = config["data"]
    source = _resolve_tables(data, base_dir) if isinstance(data, Mapping) else resolve_dataset(data, base_dir)
    options = parse_options({key: value for key, value in config.items() if key not in ("name", "data")})
    if not source.is_user_data:
        options.validate_keys((), f"the built-in dataset {source.name}")
        if "name" in config:
            raise InputError(
                f"{source.name} cannot be renamed; `name` applies only to files and PyG objects."
            )
    return replace(source, name=config.get("name", source.name), options=options)


def _resolve_tables(config: Mapping[str, Any], base_dir: Path) -> DatasetSource:
    check_names("`data` key", config, TABLE_ROLES)
    if "nodes" not in config:
        raise InputError("`data` as a mapping needs `nodes`.")
    tables = dict(config)
    for role, value in config.items():
        if _is_frame(value):
            continue
        if not isinstance(value, str | Path):
            raise InputError(
                f"`{role}` in `data` must be a path or a DataFrame, not a {type(value).__name__}."
            )
        tables[role] = (base_dir / Path(value).expanduser()).resolve()
        if not tables[role].is_file():
            raise InputError(f"There is no {role} file {tables[role]}. Paths are relative to the sweep file.")
    if any(map(_is_frame, tables.values())):
        return DatasetSource("data", DatasetMetadata("frames"), data=config, tables=tables)
    return DatasetSource(
        tables["nodes"].parent.name, DatasetMetadata("files"), path=tables["nodes"], tables=tables
    )


def _is_frame(value: Any) -> bool:
    """Whether `value` is a DataFrame or an Arrow table. Paths must resolve without importing pandas."""
    if isinstance(value, str | Path):
        return False
    import pandas as pd
    import pyarrow as pa

    return isinstance(value, pd.DataFrame | pa.Table)


def _resolve_string(text: str, base_dir: Path) -> DatasetSource:
    name = text.removeprefix("tu:").strip()
    canonical = _match_name(name, DATASETS)
    path = base_dir / Path(text).expanduser()
    if text.lower() in _OVERRIDABLE_NAMES and canonical not in _REGISTERED and path.exists():
        return _resolve_path(path)
    if canonical and canonical != text and path.exists():
        raise InputError(f"Dataset {text!r} is ambiguous. Write ./{text} for yours, or {canonical}.")
    if canonical in _REGISTERED:
        return DatasetSource(
            canonical,
            DATASETS[canonical],
            data=_REGISTERED[canonical],
            is_registered=True,
            registered_name=canonical,
        )
    if canonical:
        return DatasetSource(canonical, DATASETS[canonical], is_builtin=True)
    if not re.fullmatch(r"[\w-]*", name) or (name and path.exists()):
        return _resolve_path(path)
    tu_names = _list_tu_names()
    canonical = _match_name(name, tu_names)
    if canonical or (name and text.startswith("tu:")):
        return DatasetSource(canonical or name, DatasetMetadata("tu", "graph", _TU))
    error = create_unknown_name_error("dataset", text, DATASETS)
    error_with_tu = create_unknown_name_error("dataset", text, [*DATASETS, *tu_names])
    raise error_with_tu if "Did you mean" in str(error_with_tu) else error


def _match_name(name: str, valid_names: Iterable[str]) -> str | None:
    return {valid_name.lower(): valid_name for valid_name in valid_names}.get(name.lower())


def _list_tu_names() -> list[str]:
    directory = get_mirror_directory()
    mirrored = [path.stem for path in directory.glob("tu/*.zip")] if directory else []
    return Path(__file__).with_name("tu_names.txt").read_text().split() + mirrored


def _resolve_path(path: Path) -> DatasetSource:
    if not path.exists():
        raise InputError(f"The dataset {path} does not exist. Paths are relative to the sweep file.")
    path = path.resolve()
    return DatasetSource(path.name if path.is_dir() else path.stem, DatasetMetadata("files"), path=path)
