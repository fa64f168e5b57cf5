"""Encoding of the attributes of a user's PyG graphs as features."""

from collections.abc import Sequence
from typing import Any

import torch

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.readers.encoding import sort_naturally
from weakgraph.bench.data.readers.pyg.attributes import Attributes
from weakgraph.bench.data.validation.limits import check_feature_limits, check_limit

DEFAULT_FEATURES = ("x", "pos")


def read_features(attributes: Attributes, names: list[str], options: DatasetOptions) -> dict[str, Any]:
    """Return the feature fields of `RawGraphs`."""
    num_nodes = sum(attributes.sizes)
    numeric, numeric_names = [torch.empty(num_nodes, 0)], list[str]()
    categorical: dict[str, list[str]] = {}
    for name in names:
        if attributes.is_text(name):
            categorical[name] = attributes.read_text(name, "node")
            continue
        shape: Sequence[int] = getattr(attributes.get_values(name)[0], "shape", ())
        check_feature_limits("The data", num_nodes, len(numeric_names) + (shape[1] if len(shape) > 1 else 1))
        matrix = attributes.read_numbers(name, "node")
        width = matrix.shape[1]
        column_names = [name] if width == 1 else [f"{name}[{column}]" for column in range(width)]
        if name in options.categorical_columns:
            for column_name, column in zip(column_names, matrix.T.double().tolist(), strict=True):
                categorical[column_name] = ["" if value != value else f"{value + 0:.17g}" for value in column]
            continue
        if name in DEFAULT_FEATURES:
            # Saved models know the columns of x and pos by these names.
            column_names = [f"x{len(numeric_names) + column}" for column in range(width)]
        numeric.append(matrix.float())
        numeric_names += column_names
    types, type_names = [], []
    for name, texts in categorical.items():
        index = {category: code for code, category in enumerate(sort_naturally(set(texts) - {""}))}
        check_limit(name, "categories", len(index))
        type_names += [(name, category) for category in index]
        check_feature_limits("The data", num_nodes, len(numeric_names) + len(type_names))
        types.append(
            torch.tensor([index.get(text, -1) for text in texts])[:, None] == torch.arange(len(index))
        )
    return {
        "attributes": torch.cat(numeric, 1),
        "attribute_names": numeric_names,
        "types": torch.cat(types, 1) if types else None,
        "type_names": type_names,
    }
