"""The checks that run on a user's data after any reader."""

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.edge_data import defer_edge_errors
from weakgraph.bench.data.split_codes import UNUSED
from weakgraph.bench.data.validation.edge_leakage import validate_no_edge_leak
from weakgraph.bench.data.validation.labels import validate_classes
from weakgraph.bench.data.validation.leakage import validate_no_leak
from weakgraph.bench.data.validation.limits import check_label_limits
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.text import format_list


def validate_graphs(raw: RawGraphs, schema: SourceSchema, options: DatasetOptions, has_labels: bool) -> None:
    """Check a reader's result, and append notes on missing values and unused labels to it.

    Args:
        raw: The graphs to check.
        schema: The source's column and file names, for error messages.
        options: The dataset keys. Setting `feature_columns` disables the leak check.
        has_labels: False for prediction inputs, of which only the features are checked.

    Raises:
        InputError: If a feature is infinite or encodes the label, or the labels are not classes.
    """
    _validate_features(raw)
    if has_labels:
        _validate_labels(raw, schema, options)
        raw.split_notes += _describe_split_mismatches(raw)
        if options.feature_columns is None:
            validate_no_leak(raw, schema)
        if raw.edge_attributes is not None and options.edge_feature_columns is None:
            with defer_edge_errors(raw.edge_errors, "edge_attr"):
                validate_no_edge_leak(raw)


def _validate_features(raw: RawGraphs) -> None:
    if not raw.num_nodes:
        raise InputError("There are no nodes.")
    if (is_infinite := raw.attributes.isinf().any(0)).any():
        name = raw.attribute_names[int(is_infinite.int().argmax())]
        raise InputError(f"Feature {name} has an infinite value.")
    missing_counts = zip(raw.attribute_names, raw.attributes.isnan().count_nonzero(0).tolist(), strict=True)
    if columns := [f"{name} ({count:,})" for name, count in missing_counts if count]:
        raw.notes.append(f"missing values, replaced by the column mean: {format_list(columns)}")


def _validate_labels(raw: RawGraphs, schema: SourceSchema, options: DatasetOptions) -> None:
    class_sizes = raw.labels[raw.labels >= 0].bincount() if raw.candidates is None else raw.candidates.sum(0)
    validate_classes(raw.class_names, class_sizes.numpy(), schema, options)
    check_label_limits("The data", len(raw.labels), len(raw.class_names))
    if len(raw.class_names) < 2:
        raise InputError(
            f"A task needs two classes, and the labels have {format_list(raw.class_names) or 'none'}. "
            "An empty label, or a negative one in an array, marks an unlabeled item."
        )


def _describe_split_mismatches(raw: RawGraphs) -> list[str]:
    if raw.split is None:
        return []
    is_labeled = raw.labels >= 0 if raw.candidates is None else raw.candidates.any(1)
    is_unlabeled = (raw.labels < 0) & ~is_labeled
    has_split = (raw.split.reshape(len(is_labeled), -1) != UNUSED).any(1)
    masks = {
        "labeled items with no split, whose labels are not used": is_labeled & ~has_split,
        "unlabeled items with a split, which are excluded from it": is_unlabeled & has_split,
    }
    return [f"{description}: {int(mask.sum()):,}" for description, mask in masks.items() if mask.any()]
