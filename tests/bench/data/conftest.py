"""Fixtures shared by the data tests."""

import pytest

from tests.support.data.tables import write_tables
from tests.support.datasets import load_test_dataset


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("WEAKGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WEAKGRAPH_MIRROR", str(tmp_path / "mirror"))
    for directory in ("tu", "planetoid", "flickr", "ogb", "gnn-benchmark"):
        (tmp_path / "mirror" / directory).mkdir(parents=True)
    return tmp_path / "mirror"


@pytest.fixture
def clean_fingerprint(tmp_path):
    return load_test_dataset(write_tables(tmp_path / "clean")).fingerprint
