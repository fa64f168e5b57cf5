"""Name resolution and dataset registration."""

import pytest

from tests.support.data.raw_files import create_pairs
from tests.support.datasets import create_source, load_test_dataset
from weakgraph.bench.data import catalog
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize(
    ("name", "expected"), [("Coar", "Cora"), ("ENZYME", "ENZYMES"), ("IMDB-BINRY", "IMDB-BINARY")]
)
@pytest.mark.usefixtures("mirror_directory")
def test_resolve_dataset_suggests_nearest_name(name, expected):
    with pytest.raises(InputError, match=f"Did you mean '{expected}'"):
        create_source(name)


@pytest.mark.usefixtures("mirror_directory")
def test_resolve_dataset_needs_no_download():
    names = ["citeseer", "tu:mutag", "imdb-binary", "tu:Brand-New"]
    assert [(s.name, s.is_builtin) for s in map(create_source, names)] == [
        ("CiteSeer", True),
        ("MUTAG", True),
        ("IMDB-BINARY", False),
        ("Brand-New", False),
    ]


@pytest.mark.parametrize(
    "value", ["./absent", "tu:../x", "", 7, None, {"name": "a"}, {"name": "a", "data": "DD"}]
)
@pytest.mark.usefixtures("mirror_directory")
def test_resolve_dataset_rejects_invalid_value(value):
    with pytest.raises(InputError):
        create_source(value)


def test_register_dataset_adds_unique_name(monkeypatch):
    monkeypatch.setattr(catalog, "DATASETS", dict(catalog.DATASETS))
    monkeypatch.setattr(catalog, "_REGISTERED", {})
    catalog.register_dataset("Pairs", "graph")(lambda: create_pairs(y=[0, 1, 1]))
    assert (load_test_dataset("pairs").name, load_test_dataset("pairs").num_items) == ("Pairs", 3)
    with pytest.raises(InputError, match="already"):
        catalog.register_dataset("cora", "node")(list)


def test_resolve_dataset_prefers_user_data_to_a_later_built_in_name(monkeypatch, tmp_path):
    assert catalog.resolve_dataset("Photo", tmp_path).is_builtin
    (tmp_path / "Photo").mkdir()
    assert catalog.resolve_dataset("Photo", tmp_path).path == tmp_path / "Photo"
    monkeypatch.setitem(catalog.DATASETS, "CS", catalog.DATASETS["CS"])
    monkeypatch.setattr(catalog, "_REGISTERED", {})
    catalog.register_dataset("CS", "graph")(create_pairs)
    assert catalog.resolve_dataset("CS", tmp_path).data is create_pairs
