import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch_geometric.data import Batch, Data

from tests.support.data.pyg_graphs import PATH, create_graph, create_graphs, load_pyg_tu
from tests.support.data.tables import EDGE_TABLE, INDICES, NUM_NODES, SPECIES, write_tables
from tests.support.datasets import load_test_dataset
from weakgraph.bench.data.items import build_items
from weakgraph.bench.utils.errors import InputError

WEIGHTS = 0.5 + INDICES % 7
BONDS = np.array(["single", "double"])[INDICES % 2]


def load_data(data, protocol="strict", **keys):
    return load_test_dataset({"name": "data", "data": data, **keys}, protocol)


def load_tables(directory, columns, protocol="strict", **keys):
    return load_data(str(write_tables(directory, edges=EDGE_TABLE.assign(**columns))), protocol, **keys)


def get_edge_values(dataset, name, edges):
    """Return the values of `edges`, which has source order node indices, in a node task."""
    pairs = map(tuple, dataset.origin[dataset.edge_index].T.tolist())
    values = dict(zip(pairs, getattr(dataset, name).tolist(), strict=True))
    return [values[source, target] for source, target in edges.tolist()]


def list_graph_edges(graph):
    return sorted(torch.cat([graph.edge_index.T, graph.edge_attr], 1).tolist())


def assert_same_edge_features(dataset, expected):
    graphs = build_items(dataset, None, edge_inputs=["edge_attr"]).to_pyg()
    assert list(map(list_graph_edges, graphs)) == [
        list_graph_edges(expected[i]) for i in dataset.origin.tolist()
    ]


@pytest.mark.usefixtures("mirror")
def test_tu_readers_return_the_bond_types_of_pyg(tmp_path):
    expected = load_pyg_tu("MUTAG", tmp_path)
    for dataset in (load_test_dataset("MUTAG"), load_data(str(tmp_path / "MUTAG")), load_data(expected)):
        assert_same_edge_features(dataset, expected)


@pytest.mark.usefixtures("mirror")
def test_tu_reader_defers_a_wrong_line_count(tmp_path):
    load_pyg_tu("MUTAG", tmp_path)
    (tmp_path / "MUTAG/raw/MUTAG_edge_labels.txt").write_text("0\n1\n")
    with pytest.raises(InputError, match=r"edge_labels\.txt has 2 lines, and needs 7,442 to match the edges"):
        load_data(str(tmp_path / "MUTAG")).resolve_edge_inputs(["edge_attr"])
    assert load_data(str(tmp_path / "MUTAG"), ignore_columns="edge_attr").edge_inputs == []


def test_csv_reader_encodes_edge_columns(tmp_path, clean_fingerprint):
    lengths = (INDICES * 7 % 5).astype(float)
    dataset = load_tables(tmp_path, {"Weight": WEIGHTS, "bond": BONDS, "length": lengths})
    expected = np.stack(
        [(lengths - lengths.mean()) / lengths.std(ddof=1), BONDS == "double", BONDS == "single"], 1
    )
    for edges in (EDGE_TABLE.to_numpy(), EDGE_TABLE.to_numpy()[:, ::-1]):
        assert get_edge_values(dataset, "edge_weight", edges) == WEIGHTS.tolist()
        np.testing.assert_allclose(get_edge_values(dataset, "edge_attr", edges), expected, atol=1e-6)
    assert dataset.fingerprint == clean_fingerprint


@pytest.mark.parametrize(
    "columns",
    [
        {"edge_id": INDICES * 17 % 101},
        {"n": 5 + INDICES * 7 % NUM_NODES},
        {"name": [f"edge {index}" for index in INDICES]},
        {"label": BONDS},
        {"train_mask": INDICES % 2},
    ],
)
def test_csv_reader_reports_identifiers_and_roles_as_unused(tmp_path, columns):
    dataset = load_tables(tmp_path, columns)
    assert dataset.edge_inputs == []
    assert any(note.endswith(f"columns not used: {min(columns)}") for note in dataset.notes)


def test_csv_reader_applies_the_dataset_keys(tmp_path):
    columns = {"cost": WEIGHTS, "type_id": INDICES % 2, "other": INDICES % 5}
    path = str(write_tables(tmp_path, edges=EDGE_TABLE.assign(**columns)))
    dataset = load_data(
        path, columns={"weight": "cost"}, edge_feature_columns="type_id", categorical_columns="type_id"
    )
    assert get_edge_values(dataset, "edge_weight", EDGE_TABLE.to_numpy()) == WEIGHTS.tolist()
    assert get_edge_values(dataset, "edge_attr", EDGE_TABLE.to_numpy()) == [[1, 0], [0, 1]] * 30
    assert "edges.csv: columns not used: other" in dataset.notes


@pytest.mark.parametrize(
    ("columns", "name", "message"),
    [
        ({"weight": [1, -2] * 30}, "edge_weight", "line 3: weight '-2' is negative"),
        ({"weight": ["1", ""] * 30}, "edge_weight", "line 3: an empty weight is not a number"),
        ({"weight": BONDS}, "edge_weight", "must hold numbers"),
        ({"size": ["1", "2", "5%"] * 20}, "edge_attr", "line 4: size '5%' is not a plain number"),
        ({"host": SPECIES}, "edge_attr", "'host' determines the label"),
        ({"host": np.roll(SPECIES, 1)}, "edge_attr", "'host' determines the label"),
    ],
)
def test_csv_reader_defers_edge_errors(tmp_path, clean_fingerprint, columns, name, message):
    dataset = load_tables(tmp_path, columns)
    assert dataset.fingerprint == clean_fingerprint
    assert dataset.resolve_edge_inputs({"edge_attr", "edge_weight"} - {name}) == set()
    with pytest.raises(InputError, match=message):
        dataset.resolve_edge_inputs([name])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("edge_attr", torch.ones(3, 2), "3 rows in graph 0, which has 59 edges"),
        ("edge_attr", torch.full((59, 2), torch.nan), "NaN or infinite value at edge 0"),
        ("edge_attr", [object()] * 59, "must be numbers"),
        ("edge_weight", 3 - torch.arange(59), "negative value: -1 at edge 4"),
        ("edge_weight", torch.ones(59, 2), "2 values per edge"),
    ],
)
def test_pyg_reader_defers_edge_errors(name, value, message):
    dataset = load_data(create_graph(**{name: value}))
    assert dataset.fingerprint == load_data(create_graph()).fingerprint
    with pytest.raises(InputError, match=message):
        dataset.resolve_edge_inputs([name])


def test_pyg_reader_splits_the_edge_features_of_a_batch():
    graphs = create_graphs()
    for index, graph in enumerate(graphs):
        graph.edge_attr = 10.0 * index + torch.arange(graph.num_edges)[:, None]
    batch = Batch.from_data_list(graphs)
    order = torch.arange(batch.num_edges).flip(0)
    batch.edge_index, batch.edge_attr = batch.edge_index[:, order], batch.edge_attr[order]
    assert_same_edge_features(load_data(batch, "srp-paper"), graphs)


@pytest.mark.parametrize("form", ["edge_weight", "adj", "adj_t", "npz"])
def test_readers_read_the_values_of_an_adjacency_as_weights(tmp_path, form):
    graph, weights = create_graph(), WEIGHTS[:-1]
    matrix = csr_array((weights, tuple(PATH.numpy())), shape=(60, 60))
    arrays = {f"adj_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "g.npz", attr_matrix=graph.x, labels=graph.y, **arrays)
    data = {
        "edge_weight": create_graph(edge_weight=torch.tensor(weights)),
        "adj": Data(x=graph.x, y=graph.y, adj=matrix),
        "adj_t": Data(x=graph.x, y=graph.y, adj_t=torch.tensor(matrix.toarray()).T),
        "npz": str(tmp_path / "g.npz"),
    }[form]
    assert get_edge_values(load_data(data, "srp-paper"), "edge_weight", PATH.T) == weights.tolist()
    assert load_data(data, ignore_columns="edge_weight").edge_inputs == []
