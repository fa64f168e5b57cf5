"""The dataset keys for formats without headers, whose features are named x0, x1 and so on."""

import torch

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.utils.validation import check_names


def list_feature_columns(raw: RawGraphs) -> list[str]:
    return list(dict.fromkeys([*raw.attribute_names, *(column for column, _ in raw.type_names)]))


def select_features(raw: RawGraphs, options: DatasetOptions, validate: bool) -> None:
    """Apply `ignore_columns` and `feature_columns` in place. Unknown names are errors if `validate`."""
    if not options.ignore_columns and options.feature_columns is None:
        return
    columns = set(list_feature_columns(raw))
    if validate:
        check_names("column in `ignore_columns`", options.ignore_columns, columns)
        check_names("column in `feature_columns`", options.feature_columns or (), columns)
    selected = columns if options.feature_columns is None else set(options.feature_columns)
    selected -= set(options.ignore_columns)
    indices = [index for index, name in enumerate(raw.attribute_names) if name in selected]
    raw.attributes, raw.attribute_names = (
        raw.attributes[:, indices],
        [raw.attribute_names[i] for i in indices],
    )
    if raw.types is not None:
        indices = [index for index, (name, _) in enumerate(raw.type_names) if name in selected]
        raw.types, raw.type_names = raw.types[:, indices], [raw.type_names[i] for i in indices]


def remove_ignored_edge_data(raw: RawGraphs, options: DatasetOptions) -> DatasetOptions:
    """Apply "edge_attr" and "edge_weight" in `ignore_columns` in place. Return the options without them."""
    remaining = []
    for name in options.ignore_columns:
        has_error = raw.edge_errors.pop(name, None) is not None
        if name == "edge_attr" and (has_error or raw.edge_attributes is not None):
            raw.edge_attributes, raw.edge_types = None, None
        elif name == "edge_weight" and (has_error or raw.edge_weight is not None):
            raw.edge_weight = None
        else:
            remaining.append(name)
    return options.model_copy(update={"ignore_columns": tuple(remaining)})


def remove_unlabeled_classes(raw: RawGraphs, schema: SourceSchema, options: DatasetOptions) -> None:
    """Apply `unlabeled_values` in place to data with exact labels."""
    # Imported on use, since a cached dataset must load without pyarrow.
    from weakgraph.bench.data.validation.labels import find_unlabeled_values

    unlabeled = find_unlabeled_values(raw.class_names, schema, options, raw.notes)
    is_class = torch.tensor([*(name not in unlabeled for name in raw.class_names), False])
    raw.labels = torch.where(is_class, is_class.cumsum(0) - 1, -1)[raw.labels]
    raw.class_names = [name for name in raw.class_names if name not in unlabeled]
