"""The assignment of roles to the columns of a user's tables, under the dataset keys."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from weakgraph.bench.data.options import ColumnRole, DatasetOptions
from weakgraph.bench.data.readers.csv.table import Table
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import check_names

NODE_ROLES: tuple[ColumnRole, ...] = ("id", "graph", "label", "split")


@dataclass(frozen=True)
class Headers:
    """The lower-case header of each role. It is empty if another role has taken the default header."""

    id: str
    graph: str
    label: str
    split: str
    source: str
    target: str
    weight: str
    feature_node: str

    @classmethod
    def from_options(cls, options: DatasetOptions) -> Headers:
        columns = options.columns
        assigned = [columns[role] for role in NODE_ROLES if role in columns]
        node_headers = {role: columns.get(role, "" if role in assigned else role) for role in NODE_ROLES}
        endpoints = columns.get("source", "source"), columns.get("target", "target")
        is_weight_taken = "weight" in (
            *endpoints,
            node_headers["graph"],
            *(options.edge_feature_columns or ()),
        )
        weight = columns.get("weight", "" if is_weight_taken else "weight")
        headers = cls(
            **node_headers,
            source=endpoints[0],
            target=endpoints[1],
            weight=weight,
            feature_node=columns.get("feature_node", node_headers["id"]),
        )
        if len(set(assigned)) < len(assigned) or not headers.id or len({*endpoints, weight}) < 3:
            raise InputError(f"`columns` assigns two roles to one column: {columns}.")
        required = {headers.id, headers.source, headers.target, *columns.values()}
        if ignored := required & set(options.ignore_columns):
            raise InputError(f"{min(ignored)!r} has a role, so it cannot be in `ignore_columns`.")
        return headers

    @property
    def node_roles(self) -> tuple[str, ...]:
        return self.id, self.graph, self.label, self.split

    @property
    def edge_roles(self) -> tuple[str, ...]:
        return self.source, self.target, self.graph, self.weight


def normalize_column_names(options: DatasetOptions) -> DatasetOptions:
    """Return `options` with its column names in lower case, as a `Table` has them."""

    def lower(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str.lower, names)))

    return DatasetOptions(
        columns={role: name.lower() for role, name in options.columns.items()},
        ignore_columns=lower(options.ignore_columns),
        feature_columns=None if options.feature_columns is None else lower(options.feature_columns),
        edge_feature_columns=options.edge_feature_columns and lower(options.edge_feature_columns),
        categorical_columns=lower(options.categorical_columns),
        unlabeled_values=options.unlabeled_values,
    )


def validate_column_names(tables: Mapping[str, Table], headers: Headers, options: DatasetOptions) -> None:
    """Raise InputError if a key names a column that is absent, or on which the key has no effect."""
    items = tables.get("graphs", tables["nodes"])
    for role, table in (
        ("label", items),
        ("split", items),
        ("graph", tables["nodes"]),
        ("weight", tables["edges"]),
    ):
        if role in options.columns:
            check_names(f"`columns` {role} column of {table.name}", [getattr(headers, role)], table.columns)
    if "features" not in tables and (roles := {"feature_node", "feature", "value"} & options.columns.keys()):
        raise InputError(f"`columns` sets {min(roles)}, which has no effect without `features` in `data`.")
    all_columns = {name for table in tables.values() for name in table.columns}
    check_names("column in `ignore_columns`", options.ignore_columns, all_columns)
    node_columns = {name for role in ("nodes", "features") if role in tables for name in tables[role].columns}
    features = node_columns - set(headers.node_roles)
    edge_features = set(tables["edges"].columns) - set(headers.edge_roles)
    if options.edge_feature_columns is not None:
        check_names("column in `edge_feature_columns`", options.edge_feature_columns, edge_features)
        edge_features = set(options.edge_feature_columns)
    else:
        edge_features -= set(headers.node_roles)
    categorical = [
        name for name in options.categorical_columns if name not in {headers.label, *edge_features}
    ]
    for key, names in (
        ("feature_columns", options.feature_columns or ()),
        ("categorical_columns", categorical),
    ):
        if misused := (all_columns - features) & set(names):
            raise InputError(f"`{key}` lists {min(misused)!r}, which has a role or is not a node column.")
        check_names(f"column in `{key}`", names, features)
    if options.feature_columns is not None and (unused := set(categorical) - set(options.feature_columns)):
        raise InputError(f"`categorical_columns` lists {min(unused)!r}, which is not in `feature_columns`.")
