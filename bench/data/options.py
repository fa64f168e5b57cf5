"""The sweep keys that configure how a user's data is read."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field

from weakgraph.bench.schemas.records import FrozenModel
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import check_names

ColumnRole = Literal[
    "id",
    "label",
    "source",
    "target",
    "graph",
    "split",
    "weight",
    "smiles",
    "feature_node",
    "feature",
    "value",
]
Scaling = Literal["standard", "min-max", "none"]
TABLE_ROLES = ("nodes", "edges", "graphs", "features")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET_SUFFIXES)


class DatasetOptions(FrozenModel):
    """The keys of a dataset mapping, other than `name` and `data`."""

    columns: dict[ColumnRole, str] = Field(
        default_factory=dict,
        description="The header or attribute name of each role: "
        f"{', '.join(f'`{role}`' for role in get_args(ColumnRole))}. By default the role's own name, "
        "but that of `id` for `feature_node`, and `edge_weight` for PyG's weights.",
    )
    ignore_columns: tuple[str, ...] = Field(default=(), description="Columns to drop.")
    feature_columns: tuple[str, ...] | None = Field(
        default=None,
        description="The exact set of feature columns, used in the file's order. They are exempt from the "
        "leak check.",
    )
    edge_feature_columns: tuple[str, ...] | None = Field(
        default=None, description="The same for the edge features."
    )
    categorical_columns: tuple[str, ...] = Field(
        default=(),
        description="Numeric columns to one-hot encode. Listing the label column declares its values to be "
        "classes.",
    )
    unlabeled_values: tuple[str, ...] | None = Field(
        default=None,
        description="The label values that mark an unlabeled item. `[]` makes every value a class.",
    )
    scaling: Scaling | None = Field(
        default=None,
        description="How numeric node features are scaled, instead of the protocol's rule: `standard`, "
        "`min-max` to [0, 1], or `none`. Binary columns and word counts are never scaled.",
    )

    def to_config(self) -> dict[str, Any]:
        """Return the keys that are set, as JSON values that `parse_options` accepts."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def validate_keys(self, supported_keys: Collection[str], source_format: str) -> None:
        """Raise InputError if a key outside `supported_keys` is set."""
        for key in self.to_config():
            if key not in supported_keys:
                raise InputError(f"`{key}` has no effect on {source_format}. Remove it.")


def parse_options(config: Mapping[str, Any]) -> DatasetOptions:
    """Validate the values of a dataset's option keys. A scalar is a list of one, and None is unset."""
    values: dict[str, Any] = {}
    for key, value in config.items():
        if value is None:
            continue
        if key == "columns":
            if not isinstance(value, Mapping):
                raise InputError(f"`columns` must be a mapping such as {{label: species}}, not {value!r}.")
            check_names("`columns` role", value, get_args(ColumnRole))
            values[key] = {role: _parse_name(key, name) for role, name in value.items()}
        elif key == "scaling":
            check_names("`scaling`", [value], get_args(Scaling))
            values[key] = value
        else:
            names = value if isinstance(value, list | tuple) else [value]
            values[key] = tuple(dict.fromkeys(_parse_name(key, name) for name in names))
    options = DatasetOptions(**values)
    for key in ("feature_columns", "edge_feature_columns", "categorical_columns"):
        if overlap := set(options.ignore_columns) & set(values.get(key, ())):
            raise InputError(f"{min(overlap)!r} is in both `ignore_columns` and `{key}`.")
    return options


def is_table_file(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()


def _parse_name(key: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"`{key}` must hold strings, not {value!r}. Put the value in quotes.")
    return str(value).strip()
