"""The description of where a dataset comes from and how to read it. No data is read here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlparse
from urllib.request import url2pathname

from pydantic import Field

from weakgraph.bench.data.options import DatasetOptions, is_table_file
from weakgraph.bench.schemas.records import FrozenModel
from weakgraph.methods.specs import Level


@dataclass(frozen=True)
class DatasetMetadata:
    """The properties of a dataset that are known before it is read."""

    reader: Literal[
        "planetoid",
        "geom-gcn",
        "heterophilous",
        "gnn-benchmark",
        "cora-llm",
        "flickr",
        "arxiv",
        "tu",
        "moleculenet",
        "cifar10",
        "digits",
        "digits-knn",
        "files",
        "frames",
        "objects",
    ]
    level: Level | None = None
    credit: str = ""
    known_leak: str = ""
    counts: tuple[int, int, int] | None = None
    """The expected (num_items, num_nodes, num_classes) of a download."""
    has_public_split: bool = False
    paper_standardizes: bool = False
    """Whether `prism-paper` standardizes its attributes."""
    paper_adds_self_loops: bool = True


@dataclass(frozen=True, eq=False)
class DatasetSource:
    """A dataset's name, location and reader options, as `resolve_dataset` returns them."""

    name: str
    metadata: DatasetMetadata
    is_builtin: bool = False
    path: Path | None = None
    """A user's directory or file; with `tables`, the node table."""
    data: Any = None
    """A user's PyG objects or, if `is_registered`, a function that returns them."""
    is_registered: bool = False
    split_mode: Literal["public", "random", "folds"] | None = None
    """The kind of the sweep's `split`. By default a user's split is kept, and a published one discarded."""
    options: DatasetOptions = field(default_factory=DatasetOptions)
    tables: Mapping[str, Any] = field(default_factory=dict)
    """The file or DataFrame of each table role, if `data` is a mapping."""
    table_names: Mapping[str, str] = field(default_factory=dict)
    """The file names that a model was trained on, by table role, to look for in a directory of new data."""
    registered_name: str = ""

    @property
    def is_user_data(self) -> bool:
        """Whether this is a user's files or objects, as opposed to a named public dataset."""
        return self.path is not None or self.data is not None

    @property
    def table_sources(self) -> Mapping[str, Any]:
        """`tables`, or the node table if the source is one table file or DataFrame."""
        if self.tables:
            return self.tables
        if self.metadata.reader == "frames":
            return {"nodes": self.data}
        return {"nodes": self.path} if self.path and is_table_file(self.path) else {}


class ReaderConfig(FrozenModel):
    """How a model's training data was read, so that new data is read in the same way."""

    options: DatasetOptions = Field(default_factory=DatasetOptions)
    table_names: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def from_source(cls, source: DatasetSource) -> ReaderConfig:
        names = {
            role: table.name if isinstance(table, Path) else f"{role}.csv"
            for role, table in source.table_sources.items()
        }
        return cls(options=source.options, table_names=names)

    def apply_to(self, source: DatasetSource) -> DatasetSource:
        """Return `source` with these settings, except for the keys that it sets itself."""
        overrides = {key: getattr(source.options, key) for key in source.options.to_config()}
        return replace(
            source, options=self.options.model_copy(update=overrides), table_names=self.table_names
        )


def get_mirror_directory() -> Path | None:
    """Return WEAKGRAPH_MIRROR as a path, or None if it is unset or a remote URL."""
    mirror = os.environ.get("WEAKGRAPH_MIRROR", "")
    if mirror.startswith("file://"):
        return Path(url2pathname(urlparse(mirror).path))
    return Path(mirror).expanduser() if mirror and "://" not in mirror else None
