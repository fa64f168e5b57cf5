"""DataFrames and Parquet files give the dataset that CSV files give."""

import numpy as np
import pandas as pd
import pytest
import torch

from tests.support.data.tables import EDGE_TABLE, FEATURES, INDICES, NODE_TABLE, SPECIES, write_tables
from weakgraph.bench.data.catalog import resolve_dataset
from weakgraph.bench.data.loading import load_dataset, load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.source import ReaderConfig
from weakgraph.bench.data.validation.limits import LIMITS
from weakgraph.bench.utils.errors import InputError


def load(directory, data, **keys):
    return load_dataset(resolve_dataset({"data": data, **keys}, directory), "strict")


@pytest.fixture(params=["frame", "parquet"])
def convert(request, tmp_path):
    def convert_tables(**frames):
        if request.param == "frame":
            return frames
        for role, frame in frames.items():
            frame.to_parquet(tmp_path / f"my_{role}.parquet")
        return {role: f"my_{role}.parquet" for role in frames}

    return convert_tables


def test_convert_frame_matches_csv_for_each_dtype(tmp_path, convert):
    nodes = NODE_TABLE.assign(
        label=pd.Categorical(np.where(INDICES % 7 == 0, None, SPECIES)),
        is_tall=INDICES % 3 == 0,
        age=pd.array(np.where(INDICES % 5 == 0, None, INDICES % 9), "Int64"),
        mass=np.where(INDICES % 4 == 0, np.nan, 1.125 + INDICES % 2),
        id=INDICES + 10**12,
    )
    edges = (EDGE_TABLE + 10**12).assign(weight=INDICES % 4 + 0.5, kind=np.array(["a", "b"])[INDICES % 2])
    expected = load(tmp_path, write_tables(tmp_path / "csv", nodes, edges=edges))
    actual = load(tmp_path, convert(nodes=nodes.set_index("id"), edges=edges.astype({"source": float})))
    assert actual.fingerprint == expected.fingerprint
    assert actual.feature_names == expected.feature_names
    assert torch.equal(actual.edge_weight, expected.edge_weight)
    assert torch.equal(actual.edge_attr, expected.edge_attr)


def test_convert_frame_reads_lists_as_vectors_and_candidate_sets(tmp_path, convert):
    sets = [[name, "yew"] if index % 2 else [name] for index, name in enumerate(SPECIES.tolist())]
    csv_nodes = NODE_TABLE.assign(label=["|".join(names) for names in sets])
    expected = load(tmp_path, write_tables(tmp_path / "csv", csv_nodes))
    nodes = pd.DataFrame({"id": INDICES, "label": sets, "f": list(FEATURES)})
    actual = load(tmp_path, convert(nodes=nodes, edges=EDGE_TABLE))
    assert torch.equal(actual.x, expected.x)
    assert torch.equal(actual.candidates, expected.candidates)


@pytest.mark.parametrize("offset", [0, 5])
def test_convert_frame_uses_an_unnamed_index_only_on_request(tmp_path, convert, offset):
    nodes = NODE_TABLE.drop(columns="id").set_axis(pd.RangeIndex(offset, offset + len(INDICES)))
    data = convert(nodes=nodes, edges=EDGE_TABLE + offset)
    with pytest.raises(InputError, match="'id'"):
        load(tmp_path, data)
    expected = load(tmp_path, write_tables(tmp_path / "csv"))
    assert load(tmp_path, data, columns={"id": "index"}).fingerprint == expected.fingerprint


def test_convert_frame_errors_name_the_row(tmp_path, convert):
    edges = EDGE_TABLE.assign(target=np.where(INDICES == 3, 99, INDICES))
    with pytest.raises(InputError, match="row 3: target '99' is not an id"):
        load(tmp_path, convert(nodes=NODE_TABLE, edges=edges))


def test_read_parquet_rejects_too_many_cells(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "table cells", 239)
    NODE_TABLE.assign(f0=0.5).to_parquet(tmp_path / "trees.parquet")
    with pytest.raises(InputError, match="240 table cells; the limit is 239"):
        load(tmp_path, "trees.parquet")


@pytest.mark.parametrize("name", ["trees.csv", "trees.parquet", None])
def test_read_tables_accepts_one_table_with_integer_headers(tmp_path, name):
    frame = pd.DataFrame(FEATURES).assign(label=SPECIES).rename(columns=str)
    frame.to_csv(tmp_path / "trees.csv", index=False)
    frame.to_parquet(tmp_path / "trees.parquet")
    expected = load(tmp_path, write_tables(tmp_path / "csv", edges=EDGE_TABLE[:0]))
    assert load(tmp_path, name or frame).fingerprint == expected.fingerprint


def test_load_tables_without_edges_matches_an_empty_edge_table(tmp_path, convert):
    expected = load(tmp_path, write_tables(tmp_path / "csv", edges=EDGE_TABLE[:0]))
    actual = load(tmp_path, convert(nodes=NODE_TABLE.drop(columns="id")))
    assert actual.fingerprint == expected.fingerprint
    assert "there is no edge table, so every node is isolated" in actual.notes


def test_resolve_dataset_accepts_a_mapping_of_frames_as_predict_passes_it(tmp_path):
    source = resolve_dataset({"nodes": NODE_TABLE, "edges": EDGE_TABLE}, tmp_path)
    assert load_dataset(source, "strict").fingerprint == load(tmp_path, write_tables(tmp_path)).fingerprint


def test_read_user_data_requires_an_edge_table_if_the_model_had_one(tmp_path, convert):
    def load_new_nodes(**tables):
        source = resolve_dataset({"data": convert(**tables)}, tmp_path)
        new_source = ReaderConfig.from_source(source).apply_to(resolve_dataset(NODE_TABLE[:2], tmp_path))
        return load_with_preprocessor(new_source, load_preprocessor(source, "strict"))[1]

    assert load_new_nodes(nodes=NODE_TABLE) == ["0", "1"]
    with pytest.raises(InputError, match="needs an edge table"):
        load_new_nodes(nodes=NODE_TABLE, edges=EDGE_TABLE)
