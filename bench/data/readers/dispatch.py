"""Selection of a source's reader. Readers are imported on use, so that a cached dataset loads quickly."""

from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.raw_graphs import RawGraphs, SourceSchema
from weakgraph.bench.data.readers import networks
from weakgraph.bench.data.readers.files import read_files
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.utils.errors import InputError


def read_named_dataset(source: DatasetSource) -> RawGraphs:
    """Read a built-in dataset or a dataset of the TU collection, downloading it if necessary."""
    if source.metadata.reader in ("digits", "digits-knn"):
        from weakgraph.bench.data.readers.digits import read_digits, read_digits_knn

        return read_digits() if source.metadata.reader == "digits" else read_digits_knn()
    from weakgraph.bench.data.readers.public import read_public_dataset

    return read_public_dataset(source)


def read_user_data(
    source: DatasetSource, preprocessor: Preprocessor | None
) -> tuple[RawGraphs, SourceSchema]:
    """Read a user's files or PyG objects. With a saved model's `preprocessor`, labels are not read."""
    from weakgraph.bench.data.readers.smiles.source import is_smiles_source

    if is_smiles_source(source):
        from weakgraph.bench.data.readers.smiles.reader import read_smiles_table

        return read_smiles_table(source, has_labels=preprocessor is None)
    is_trained_with_edges = preprocessor and (not source.table_names or "edges" in source.table_names)
    if is_trained_with_edges and source.table_sources and "edges" not in source.table_sources:
        raise InputError(
            "The model needs an edge table, and the data has none. Pass a directory with the node and edge "
            "tables. If there are no edges, the edge table needs only its header."
        )
    if source.path:
        return read_files(source, preprocessor)
    if source.metadata.reader == "frames":
        from weakgraph.bench.data.readers.csv.reader import read_tables

        return read_tables(source.table_sources, source.options, preprocessor)
    data = source.data() if source.is_registered else source.data
    if networks.is_networkx_data(data):
        return networks.read_networkx_graphs(data, source.metadata.level, source.options, preprocessor)
    from weakgraph.bench.data.readers.pyg.source import read_pyg_source

    return read_pyg_source(data, source, preprocessor)
