"""Resolves the datasets of a sweep, and loads each on first use."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from weakgraph.bench.config.sweep import FoldsConfig, SplitConfig
from weakgraph.bench.data.catalog import DATASETS, resolve_dataset
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.loading import load_dataset
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.schemas.protocols import PUBLISHED_ENCODER_PROTOCOL, ProtocolName
from weakgraph.bench.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class PlannedDataset:
    """A dataset source, with the protocol that determines its preprocessing."""

    source: DatasetSource
    protocol: ProtocolName
    split: SplitConfig | None = None

    @property
    def config(self) -> Any:
        """The `datasets` item to store, with absolute paths. For in-memory objects, `data` is None."""
        source = self.source
        options = source.options.to_config()
        if source.path:
            tables = {role: str(path) for role, path in source.tables.items()}
            return {"name": source.name, "data": tables or str(source.path), **options}
        if source.data is not None and (options or source.name != source.registered_name):
            return {"name": source.name, "data": source.registered_name or None, **options}
        return source.name if source.name in DATASETS else f"tu:{source.name}"

    @cached_property
    def dataset(self) -> Dataset:
        dataset = load_dataset(self.source, self.protocol)
        if self.split == "public" and dataset.split is None:
            raise _create_missing_split_error(self.source)
        return dataset

    @cached_property
    def split_name(self) -> str:
        """The cells' `split`. It is empty if `split` equals the default, so that equal tasks merge."""
        if isinstance(self.split, FoldsConfig):
            return f"{self.split.folds}-fold"
        if self.split is None:
            return ""
        default = load_dataset(replace(self.source, split_mode=None), self.protocol)
        return "" if default.fingerprint == self.dataset.fingerprint else self.split

    @cached_property
    def with_published_features(self) -> Dataset:
        """The dataset with the features that the published encoders were trained on."""
        loaded = load_dataset(self.source, self.protocol, features=PUBLISHED_ENCODER_PROTOCOL.name)
        return self.dataset if loaded.original is None else loaded


def plan_dataset(
    value: Any, base_directory: Path, protocol: ProtocolName, split: SplitConfig | None = None
) -> PlannedDataset:
    """Resolve an item of a sweep's `datasets` without loading it.

    Args:
        value: A name, a path or a mapping.
        base_directory: The directory that paths are relative to.
        protocol: The sweep's protocol.
        split: The sweep's `split`.

    Returns:
        The dataset, which loads on first use.
    """
    source = resolve_dataset(str(value) if type(value) is int else value, base_directory)
    if split == "public" and not (source.is_user_data or source.metadata.has_public_split):
        raise _create_missing_split_error(source)
    split_mode = "folds" if isinstance(split, FoldsConfig) else split
    return PlannedDataset(replace(source, split_mode=split_mode), protocol, split)


def _create_missing_split_error(source: DatasetSource) -> InputError:
    if source.is_user_data:
        cause = "has no `split` column or masks"
    else:
        names = ", ".join(name for name, metadata in DATASETS.items() if metadata.has_public_split)
        cause = f"has no built-in published split (only {names} do)"
    return InputError(
        f"`split: public` does not apply to {source.name}, which {cause}. "
        "Use `split: {folds: 10}` or `split: random`."
    )
