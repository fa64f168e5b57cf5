"""Tables of SMILES."""

import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from tests.support.datasets import create_source, load_test_dataset, to_source_order, write_files
from weakgraph.bench.data.loading import load_item_ids, load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.readers import public
from weakgraph.bench.data.readers.smiles.featurization import featurize_molecules
from weakgraph.bench.data.source import ReaderConfig
from weakgraph.bench.prediction.inference import _predict_new_data
from weakgraph.bench.utils.errors import InputError

MOLECULES = "smiles,label\nCCO,a\nc1ccccc1,b\nOCC,a\nC1=CC=CC=C1,b\nCC#N,a\n[Na+].[Cl-],b\n"


def write_molecules(directory, text=MOLECULES):
    return write_files(directory, {"mine": text}) / "mine.csv"


def list_categories(names, row):
    return [category for (_, category), is_set in zip(names, row, strict=True) if is_set]


def test_featurize_molecules_encodes_atoms_and_bonds():
    raw, _ = featurize_molecules(["[U+3]", "c1ccccc1[O-]"], "test")
    atoms = [list_categories(raw.type_names, row) for row in raw.types]
    assert atoms[0][:3] == ["other", "0", "other"]
    assert atoms[1] == ["C", "2", "0", "1", "SP2", "True", "True"]
    assert atoms[7] == ["O", "1", "-1", "0", "SP2", "False", "False"]
    bonds = dict(zip(map(tuple, raw.edge_index.T.tolist()), raw.edge_types, strict=True))
    assert (raw.ptr.tolist(), len(bonds)) == ([0, 1, 8], 14)
    assert list_categories(raw.edge_type_names, bonds[2, 1]) == ["AROMATIC", "True", "True"]
    assert list_categories(raw.edge_type_names, bonds[7, 6]) == ["SINGLE", "True", "False"]


@pytest.mark.parametrize("text", ["", "C1CC", "CC O", "CC\nO", "CCé", "N/A", "C(C)(C)(C)(C)C", "C" * 5001])
def test_featurize_molecules_masks_invalid_string(text, capfd):
    assert featurize_molecules([text, "C"], "test")[1].tolist() == [False, True]
    assert capfd.readouterr().err == ""


def test_read_smiles_table_matches_csv(tmp_path):
    path = write_molecules(tmp_path, "smiles,label\nC=O,a\nOCC,b\n")
    tables = {
        "nodes": "graph,id,atom_element\n0,0,C\n0,1,O\n1,2,O\n1,3,C\n1,4,C\n",
        "edges": "source,target,bond_type\n0,1,DOUBLE\n2,3,SINGLE\n3,4,SINGLE\n",
        "graphs": "graph,label\n0,a\n1,b\n",
    }
    source = create_source(
        {"data": path, "feature_columns": "atom_element", "edge_feature_columns": "bond_type"}
    )
    preprocessor = load_preprocessor(source, "strict")
    dataset = load_with_preprocessor(source, preprocessor)[0]
    expected = load_with_preprocessor(create_source(write_files(tmp_path / "csv", tables)), preprocessor)[0]
    assert (dataset.x.sum(), dataset.edge_attr.sum()) == (5, 6)
    assert dataset.fingerprint == expected.fingerprint
    assert torch.equal(dataset.edge_attr, expected.edge_attr)


def test_read_smiles_table_accepts_frames_and_parquet(tmp_path):
    frame = pd.read_csv(path := write_molecules(tmp_path))
    frame.to_parquet(tmp_path / "mine.parquet")
    sources = [path, frame, {"data": tmp_path / "mine.parquet", "columns": {"smiles": "smiles"}}]
    assert len({load_test_dataset(source).fingerprint for source in sources}) == 1


def test_read_smiles_table_reports_skipped_rows_and_unused_input(tmp_path):
    text = "Title\nName;Structure;Active;Fold;Mass\nx;CCO;a;train;1\ny;C1C;c;test;2\nz;F/C=C/F;a|b;test;3\n"
    columns = {"smiles": "Structure", "label": "Active", "id": "Name", "split": "Fold"}
    config = {"data": write_molecules(tmp_path, text), "columns": columns}
    dataset = load_test_dataset(config)
    assert load_item_ids(create_source(config)) == ["x", "z"]
    assert to_source_order(dataset, dataset.candidates) == [[True, False], [True, True]]
    assert to_source_order(dataset, dataset.split) == [0, 2]
    assert set(dataset.notes) == {
        "molecules whose stereochemistry or isotopes are not used: 1",
        "mine.csv: rows skipped for an invalid SMILES: 1 of 3 (line 4 'C1C')",
        "mine.csv: lines skipped above the header: 1",
        "mine.csv: columns not used: mass",
    }


def test_read_smiles_table_groups_duplicates(tmp_path):
    dataset = load_test_dataset(write_molecules(tmp_path))
    groups = to_source_order(dataset, dataset.groups)
    assert [groups.index(group) for group in groups] == [0, 1, 0, 1, 4, 5]


def test_read_public_dataset_groups_duplicates_of_bbbp(tmp_path, mirror_directory, monkeypatch):
    frame = pd.read_csv(write_molecules(tmp_path)).rename(columns={"label": "p_np"})
    frame.rename_axis("num").to_csv(tmp_path / "BBBP.csv")
    monkeypatch.setattr(public, "fetch_file", lambda *_: tmp_path / "BBBP.csv")
    assert len(load_test_dataset("bbbp").groups.unique()) == 4


def test_predict_new_data_keeps_a_row_per_input_row(tmp_path):
    preprocessor = load_preprocessor(create_source(write_molecules(tmp_path)), "strict")
    model = SimpleNamespace(
        spec=SimpleNamespace(method="size"),
        select_edge_inputs=lambda dataset: (),
        compute_logits=lambda dataset: torch.eye(2)[(dataset.ptr.diff() > 2).long()],
    )
    path = write_molecules(tmp_path / "new", "SMILES\nbad\nCCCBr\nC1\nC1C\nI\nCCS\n?\n")
    table = _predict_new_data(model, preprocessor, ReaderConfig(), path, [])
    assert table["id"].tolist() == list("0123456")
    assert table["class"].tolist() == ["", "b", "", "", "a", "b", ""]
    assert table["p_a"].isna().tolist() == (table["class"] == "").tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": {"label": "active"}}, "no 'active' column"),
        ({"columns": {"smiles": "label"}}, "no valid SMILES in 6 rows"),
        ({"columns": {"split": "fold"}}, "split column"),
        ({"columns": {"weight": "mass"}}, "role for SMILES"),
        ({"feature_columns": "mass"}, "atom_element"),
        ({"data": ".", "columns": {"smiles": "smiles"}}, "one table"),
    ],
)
def test_read_smiles_table_rejects_invalid_key(tmp_path, monkeypatch, keys, message):
    monkeypatch.chdir(tmp_path)
    tables = write_files(tmp_path, {"mine": MOLECULES, "nodes": "id\n", "edges": "source,target\n"})
    with pytest.raises(InputError, match=message):
        load_test_dataset({"data": tables / "mine.csv"} | keys)


def test_read_smiles_table_names_the_extra_without_rdkit(tmp_path, monkeypatch):
    monkeypatch.setenv("WEAKGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "rdkit", None)
    for module in ("reader", "featurization"):
        monkeypatch.delitem(sys.modules, f"weakgraph.bench.data.readers.smiles.{module}", raising=False)
    with pytest.raises(InputError, match=r"pip install 'weakgraph\[chem\]'"):
        load_test_dataset(write_molecules(tmp_path))
