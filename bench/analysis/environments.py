"""The releases, libraries and hardware that trials ran on. Each column is a set of values, as text."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from weakgraph.bench.schemas.columns import ENVIRONMENT
from weakgraph.bench.utils.provenance import LIBRARIES, PROVENANCE_TAGS

SEPARATOR = "; "
LIBRARY_TAGS = [tag for tag in ("python", *LIBRARIES) if tag != "weakgraph"]


def get_environments(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the `ENVIRONMENT` columns of stored trials, from their provenance tags."""
    tags = trials.reindex(columns=PROVENANCE_TAGS).astype(object).fillna("")
    libraries = [
        SEPARATOR.join(
            f"{name} {version}" for name, version in zip(LIBRARY_TAGS, row, strict=True) if version
        )
        for row in tags[LIBRARY_TAGS].to_numpy()
    ]
    return tags.assign(release=tags["weakgraph"], libraries=libraries)[ENVIRONMENT]


def split_values(column: Iterable[str]) -> list[str]:
    """Return the distinct values in a column, in order of appearance."""
    texts = dict.fromkeys(column)
    return list(dict.fromkeys(value for text in texts for value in text.split(SEPARATOR) if value))


def merge_environments(rows: pd.DataFrame, group_column: str) -> pd.DataFrame:
    """Return the union of each `ENVIRONMENT` column over the rows of each group."""
    values: dict[object, list[list[str]]] = defaultdict(list)
    for group, *row in rows[[group_column, *ENVIRONMENT]].fillna("").drop_duplicates().to_numpy():
        values[group].append(row)
    merged = [
        [SEPARATOR.join(split_values(column)) for column in zip(*group_rows, strict=True)]
        for group_rows in values.values()
    ]
    return pd.DataFrame(merged, index=pd.Index(list(values), dtype=int), columns=ENVIRONMENT, dtype=str)


def describe_environment(rows: pd.DataFrame) -> str:
    """Return warnings on what differs between the trials of leaderboard `rows`, and on any GPU use."""
    library_versions = defaultdict(list)
    for library in split_values(rows["libraries"]):
        name, _, version = library.partition(" ")
        library_versions[name].append(version)
    devices = split_values(rows["device"])
    values_by_label = {
        "releases of weakgraph": split_values(rows["release"]),
        **{f"versions of {name}": versions for name, versions in library_versions.items()},
        "devices": devices,
        "processors": split_values(rows["processor"]),
    }
    differences = [
        f"{label}: {', '.join(values)}" for label, values in values_by_label.items() if len(values) > 1
    ]
    sentences = []
    if differences:
        sentences.append(f"These results come from different {'; '.join(differences)}.")
    if gpus := [device for device in devices if device != "cpu"]:
        sentences.append(f"Trials ran on a GPU ({', '.join(gpus)}), so a rerun may produce different scores.")
    return " ".join(sentences)
