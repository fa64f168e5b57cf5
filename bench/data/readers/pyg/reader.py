"""A user's PyG objects: one `Data` for a node task, or several for a graph task."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.encoding import (
    encode_candidate_sets,
    encode_labels,
    find_unlabeled,
    sort_naturally,
)
from weakgraph.bench.data.readers.pyg.attributes import Attributes
from weakgraph.bench.data.readers.pyg.edge_data import add_edge_data, list_edge_attributes
from weakgraph.bench.data.readers.pyg.features import DEFAULT_FEATURES, read_features
from weakgraph.bench.data.readers.pyg.graphs import (
    EDGE_ATTRIBUTES,
    Graph,
    count_nodes,
    get_edge_attribute,
    join_edges,
    list_graphs,
    read_edges,
)
from weakgraph.bench.data.readers.pyg.splits import MASK_ALIASES, read_split
from weakgraph.bench.data.split_codes import TEST, UNUSED
from weakgraph.bench.data.validation.limits import check_label_limits, check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list
from weakgraph.methods.ops.csr import counts_to_ptr
from weakgraph.methods.specs import Level

TARGET_ATTRIBUTES = {"y", "candidates", "split", *(name for names in MASK_ALIASES.values() for name in names)}
NON_FEATURES = {*TARGET_ATTRIBUTES, *EDGE_ATTRIBUTES, "batch", "ptr", "id", "n_id", "node_id"}


def read_pyg_objects(
    data: Any, level: Level | None = None, has_labels: bool = True, options: DatasetOptions | None = None
) -> RawGraphs:
    """Read a container of PyG graphs. Without a `level`, a single graph is a node task."""
    all_options = options or DatasetOptions()
    weight_name, edge_feature_names = list_edge_attributes(all_options)
    edge_names = {weight_name, *edge_feature_names}
    graphs = list_graphs(data, edge_names)
    _validate_options(graphs, all_options)
    node_categories = tuple(
        name for name in all_options.categorical_columns if name not in edge_feature_names
    )
    options = all_options.model_copy(update={"categorical_columns": node_categories})
    level = level or ("node" if len(graphs) == 1 else "graph")
    if level == "node" and len(graphs) > 1:
        raise InputError(f"A node task has one graph, not {len(graphs)}.")
    label_name, split_name = options.columns.get("label", "y"), options.columns.get("split", "split")
    edges = [read_edges(graph, f"Graph {index}") for index, graph in enumerate(graphs)]
    node_rows = (*DEFAULT_FEATURES, *(options.feature_columns or ()), *options.categorical_columns)
    label_rows = (label_name, "candidates") if level == "node" else ()
    sizes = [count_nodes(*pair, node_rows, label_rows) for pair in zip(graphs, edges, strict=True)]
    if 0 in sizes:
        raise InputError(f"Graph {sizes.index(0)} has no nodes.")
    check_limit("The data", "nodes", sum(sizes))

    attributes = Attributes(graphs, sizes, level)
    attributes.names = [
        name for name in attributes.names if name not in {*options.ignore_columns, *edge_names}
    ]
    attributes.used |= {"num_nodes", *(get_edge_attribute(graph) or "" for graph in graphs)}
    ptr = counts_to_ptr(torch.tensor(sizes))
    raw = RawGraphs(
        level=level,
        edge_index=join_edges(edges, ptr),
        ptr=ptr,
        labels=torch.full((attributes.num_items,), -1),
        class_names=(),
        ids=attributes.read_text(options.columns["id"], level) if "id" in options.columns else (),
        **read_features(attributes, _select_features(attributes, options, has_labels), options),
    )
    if has_labels:
        raw.split = read_split(attributes, split_name, raw.split_notes)
        _add_labels(raw, attributes, label_name, options.unlabeled_values)
    else:
        attributes.used |= {*TARGET_ATTRIBUTES, label_name, split_name}
    if unused := [name for name in attributes.names if name not in attributes.used]:
        raw.notes.append(f"not used: {', '.join(unused)}")
    add_edge_data(raw, graphs, edges, all_options)
    return raw


def _validate_options(graphs: list[Graph], options: DatasetOptions) -> None:
    if roles := sorted(options.columns.keys() - {"id", "label", "split", "weight"}):
        raise InputError(f"For PyG objects, `columns` takes id, label, split and weight, not {roles[0]}.")
    present = sorted({name for graph in graphs for name in graph})
    if {"adj", "adj_t"} & set(present) and "edge_weight" in options.ignore_columns:
        present.append("edge_weight")  # The matrix's values.
    names_by_key = {
        "columns": tuple(options.columns.values()),
        "feature_columns": options.feature_columns or (),
        "edge_feature_columns": options.edge_feature_columns or (),
        "categorical_columns": options.categorical_columns,
        "ignore_columns": options.ignore_columns,
    }
    for key, names in names_by_key.items():
        for name in names:
            if name not in present:
                raise InputError(
                    f"`{key}` names {name!r}, but the attributes are {format_list(present, 20)}."
                )
            if key != "ignore_columns" and name in options.ignore_columns:
                raise InputError(f"{name!r} is in both `{key}` and `ignore_columns`.")
    for name in (*names_by_key["feature_columns"], *options.categorical_columns):
        if name in (options.columns.get("label", "y"), "candidates"):
            raise InputError(f"{name!r} holds the labels, so it cannot be a feature.")


def _select_features(attributes: Attributes, options: DatasetOptions, has_labels: bool) -> list[str]:
    if options.feature_columns is not None:
        return list(dict.fromkeys(options.feature_columns))
    reserved = set(options.columns.values())
    defaults = [name for name in DEFAULT_FEATURES if name in attributes.names and name not in reserved]
    if defaults:
        return list(dict.fromkeys([*defaults, *options.categorical_columns]))
    node_attributes = [
        name
        for name in attributes.names
        if name not in NON_FEATURES | reserved | set(options.categorical_columns)
        and not name.startswith("edge_")
        and not name.endswith("_mask")
        and attributes.has_row_per_node(name)
    ]
    if not has_labels:
        # The model's preprocessor selects among them by name. Text may be identifiers, too many to encode.
        return [
            *options.categorical_columns,
            *(name for name in node_attributes if not attributes.is_text(name)),
        ]
    if node_attributes and not options.categorical_columns:
        raise InputError(
            f"There is no x, but these attributes have a value per node: {format_list(node_attributes, 20)}. "
            "List the features in `feature_columns` (an empty list uses degrees), "
            "and name a label in `columns`."
        )
    return list(options.categorical_columns)


def _add_labels(raw: RawGraphs, attributes: Attributes, name: str, unlabeled: Sequence[str] | None) -> None:
    has_labels, has_candidates = name in attributes.names, "candidates" in attributes.names
    if not has_labels and not has_candidates:
        raise InputError(
            f"The data has neither y nor candidates. Its attributes: {format_list(attributes.names, 20)}. "
            "Name the label with `columns: {label: NAME}`."
        )
    if has_labels and not has_candidates and attributes.is_text(name):
        _add_text_labels(raw, attributes.read_text(name, raw.level), unlabeled or ())
        return
    y = _read_classes(attributes, name) if has_labels else torch.full((attributes.num_items,), torch.nan)
    raw.labels, raw.class_names = encode_labels(y, unlabeled)
    if has_candidates:
        candidates = attributes.read_numbers("candidates", raw.level).float().nan_to_num(0)
        if (candidates < 0).any():
            raise InputError(f"candidates must hold 0 or 1, not {float(candidates.min()):g}.")
        _add_candidates(raw, candidates > 0, y.masked_fill(find_unlabeled(y, unlabeled) | (y < 0), -1).long())


def _read_classes(attributes: Attributes, name: str) -> Tensor:
    """Return a class number per item, or NaN for an empty one-hot row."""
    attributes.validate_item_level(
        name, "one class per item: a number, or a one-hot row of shape [1, classes]"
    )
    y = attributes.read_numbers(name, attributes.level).double()
    if y.shape[1] == 1:
        return y[:, 0]
    if ((y == 0) | (y == 1)).all() and (y.sum(1) <= 1).all():
        return y.argmax(1).double().masked_fill(y.sum(1) == 0, torch.nan)
    raise InputError(
        f"{name} must hold one class per item. Put candidate sets in `candidates`, items × classes."
    )


def _add_text_labels(raw: RawGraphs, texts: list[str], unlabeled: Sequence[str]) -> None:
    sets = [
        set() if text in unlabeled else {name.strip() for name in text.split("|")} - {""} for text in texts
    ]
    raw.class_names = sort_naturally(set().union(*sets))
    check_label_limits("The data", len(sets), len(raw.class_names))
    index = {name: column for column, name in enumerate(raw.class_names)}
    members = torch.zeros(len(sets), len(index), dtype=torch.bool)
    rows = [row for row, names in enumerate(sets) for _ in names]
    members[rows, [index[name] for names in sets for name in names]] = True
    fields = encode_candidate_sets(members)
    raw.labels, raw.candidates = fields["labels"], fields["candidates"]


def _add_candidates(raw: RawGraphs, candidates: Tensor, y: Tensor) -> None:
    """Beside candidates, y is the ground truth: it scores the methods, and no method sees it."""
    if y.max() >= candidates.shape[1]:
        raise InputError(f"y holds class {int(y.max())}, but candidates has {candidates.shape[1]} columns.")
    raw.class_names = [str(number) for number in range(candidates.shape[1])]
    is_hidden = (y >= 0) & ~candidates.any(1)
    if raw.split is not None:
        columns = raw.split.reshape(len(y), -1)
        if (test_only := is_hidden & (columns == TEST).any(1)).any():
            raw.test_only = test_only
            raw.split = columns.masked_fill(test_only[:, None] & (columns != TEST), UNUSED).squeeze(1)
            candidates = candidates | (test_only[:, None] & (y[:, None] == torch.arange(candidates.shape[1])))
            is_hidden &= ~test_only
    if is_hidden.any():
        raw.notes.append(f"items with y but no candidates, which are unlabeled: {int(is_hidden.sum()):,}")
    exact = encode_candidate_sets(candidates)
    raw.labels = torch.where((y >= 0) & ~is_hidden, y, exact["labels"])
    # Singletons that differ from y stay candidate sets, since methods train on `labels` if there are none.
    raw.candidates = exact["candidates"] if torch.equal(raw.labels, exact["labels"]) else candidates
