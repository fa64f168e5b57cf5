"""The dataset keys for PyG objects, which extend the reader with single columns of `x` and `pos`."""

import re

from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers.column_selection import select_features
from weakgraph.bench.data.readers.pyg.edge_data import list_edge_attributes
from weakgraph.bench.data.readers.pyg.graphs import list_graphs
from weakgraph.bench.data.readers.pyg.reader import read_pyg_objects
from weakgraph.bench.data.source import DatasetSource

_MATRIX_COLUMN = re.compile(r"x\d+")


def read_pyg_source(
    data: object, source: DatasetSource, preprocessor: Preprocessor | None
) -> tuple[RawGraphs, SourceSchema]:
    """Read a source's PyG objects. With a saved model's `preprocessor`, labels are not read."""
    level = preprocessor.level if preprocessor else source.metadata.level
    options = source.options if preprocessor is None else _drop_absent_attributes(source.options, data)
    label = options.columns.get("label", "y")
    # The reader takes attribute names; x0, x1 and so on are single columns of x and pos.
    matrix_columns = tuple(name for name in options.ignore_columns if _MATRIX_COLUMN.fullmatch(name))
    attribute_options = options.model_copy(
        update={
            "ignore_columns": tuple(name for name in options.ignore_columns if name not in matrix_columns),
            "categorical_columns": tuple(name for name in options.categorical_columns if name != label),
        }
    )
    raw = read_pyg_objects(data, level, has_labels=preprocessor is None, options=attribute_options)
    select_features(raw, DatasetOptions(ignore_columns=matrix_columns), validate=preprocessor is None)
    return raw, SourceSchema(label)


def _drop_absent_attributes(options: DatasetOptions, data: object) -> DatasetOptions:
    """Allow prediction inputs to lack the label, split, edge and ignored attributes of the training data."""

    if not options.to_config():
        return options
    present = {name for graph in list_graphs(data) for name in graph}
    ignored = [name for name in options.ignore_columns if name in present or _MATRIX_COLUMN.fullmatch(name)]
    columns = {role: name for role, name in options.columns.items() if name in present}
    update = {"columns": columns, "ignore_columns": tuple(ignored)}
    # A model that uses an absent edge attribute raises its own error.
    absent = set(list_edge_attributes(options)[1]) - present
    for key in ("edge_feature_columns", "categorical_columns"):
        if names := getattr(options, key):
            update[key] = tuple(name for name in names if name not in absent)
    return options.model_copy(update=update)
