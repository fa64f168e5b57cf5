"""Public datasets: real ones from a mirror, and small files in the formats of the large ones."""

import errno
import gzip
import io
import json
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
import scipy.sparse
import torch
from torch_geometric.io import read_planetoid_data

from tests.support.data.pyg_graphs import load_pyg_tu
from tests.support.data.raw_files import PicklePayload
from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_dataset
from weakgraph.bench.data.readers import public
from weakgraph.bench.data.source import get_mirror_directory
from weakgraph.bench.data.split_codes import TEST, TRAIN, VALIDATION
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.utils.cache import get_cache_directory
from weakgraph.bench.utils.errors import InputError

TU = {"A": "1, 2\n2, 1\n3, 4\n4, 3", "graph_indicator": "1\n1\n2\n2\n3", "graph_labels": "1\n-1\n1"}


def write_zip(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def write_tu_zip(mirror, name):
    write_zip(mirror / f"tu/{name}.zip", {f"{name}/{name}_{part}.txt": text for part, text in TU.items()})


def write_cifar_zip(mirror, content):
    torch.save(content, buffer := io.BytesIO())
    write_zip(mirror / "gnn-benchmark/CIFAR10_v2.zip", {"CIFAR10_v2.pt": buffer.getvalue()})


def load_without_count_check(name, protocol="srp-paper", split_mode=None):
    source = replace(create_source(name), split_mode=split_mode)
    return load_dataset(replace(source, metadata=replace(source.metadata, counts=None)), protocol)


@pytest.mark.parametrize(
    ("name", "num_nodes", "num_features", "num_edges", "num_classes"),
    [("Cora", 2708, 1433, 10556, 7), ("PubMed", 19717, 500, 88648, 3), ("Texas", 183, 1703, 325, 5),
     ("Chameleon", 2277, 2325, 36101, 5), ("Chameleon-filtered", 890, 2325, 17708, 5)],
)  # fmt: skip
def test_read_public_matches_published_sizes(mirror, name, num_nodes, num_features, num_edges, num_classes):
    paper = load_test_dataset(name, "srp-paper")
    assert (*paper.x.shape, paper.edge_index.shape[1], paper.num_classes) == (
        num_nodes,
        num_features,
        num_edges,
        num_classes,
    )
    assert torch.equal(load_test_dataset(name).x, paper.x)


def sample_public_split(name, seed):
    dataset = load_dataset(replace(create_source(name), split_mode="public"), "strict")
    task = sample_task(dataset, TaskSpec(seed=seed))
    return [sorted(dataset.origin[items].tolist()) for items in (task.train, task.validation, task.test)]


@pytest.mark.parametrize("name", ["Cora", "CiteSeer", "PubMed"])
def test_read_planetoid_split_matches_pyg_masks(mirror, name):
    data = read_planetoid_data(str(get_mirror_directory() / "planetoid"), name)
    expected = [data[f"{part}_mask"].nonzero()[:, 0].tolist() for part in ("train", "val", "test")]
    assert load_test_dataset(name).split is None
    assert sample_public_split(name, seed=0) == sample_public_split(name, seed=3) == expected


@pytest.mark.parametrize(
    ("name", "file", "suffix", "index"),
    [
        ("Texas", "geom-gcn/splits/texas_split_0.6_0.2_3.npz", "mask", ...),
        ("Chameleon-filtered", "heterophilous/chameleon_filtered.npz", "masks", 3),
    ],
)
def test_read_public_seed_selects_one_of_ten_splits(mirror, name, file, suffix, index):
    with np.load(get_mirror_directory() / file) as arrays:
        masks = [arrays[f"{part}_{suffix}"][index] for part in ("train", "val", "test")]
    assert sample_public_split(name, seed=13) == [np.flatnonzero(mask).tolist() for mask in masks]


def test_read_public_matches_pyg_tu_dataset(mirror, tmp_path):
    actual, expected = load_test_dataset("ENZYMES", "prism-paper"), load_pyg_tu("ENZYMES", tmp_path)
    for item in range(0, 600, 7):
        graph, start, end = expected[int(actual.origin[item])], actual.ptr[item], actual.ptr[item + 1]
        edges = actual.edge_index[:, (actual.edge_index[0] >= start) & (actual.edge_index[0] < end)] - start
        loops = [[node, node] for node in range(graph.num_nodes)]
        assert edges.T.tolist() == sorted(graph.edge_index.T.tolist() + loops)
        assert torch.equal(actual.x[start:end], graph.x)
        assert actual.labels[item] == graph.y
    assert load_test_dataset(tmp_path / "ENZYMES").fingerprint == load_test_dataset("ENZYMES").fingerprint


def test_read_public_never_executes_unpinned_pickle(mirror_directory, tmp_path):
    write_cifar_zip(mirror_directory, PicklePayload(tmp_path / "ran"))
    with pytest.raises(InputError, match=r"CIFAR10_v2\.zip"):
        load_test_dataset("CIFAR10")
    assert not (tmp_path / "ran").exists()


def test_read_public_discards_error_page(mirror_directory):
    (mirror_directory / "tu/Mine.zip").write_text("<html>Too many requests</html>")
    with pytest.raises(InputError, match=r"Mine.zip.*WEAKGRAPH_MIRROR"):
        load_test_dataset("Mine")
    write_tu_zip(mirror_directory, "Mine")
    dataset = load_test_dataset("mine")
    assert (dataset.name, dataset.class_names) == ("Mine", ("-1", "1"))
    assert to_source_order(dataset, dataset.ptr.diff()) == [2, 2, 1]
    assert dataset.x.argmax(1).tolist() == dataset.edge_index[0].bincount(minlength=5).tolist()


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), MemoryError(), IndexError("bug")])
def test_read_public_keeps_intact_download_after_error(mirror_directory, monkeypatch, error):
    def raise_error(*_):
        raise error

    write_tu_zip(mirror_directory, "Mine")
    monkeypatch.setattr(public, "read_tu_data", raise_error)
    with pytest.raises(InputError, match="The download is kept"):
        load_test_dataset("Mine")
    assert (get_cache_directory() / "downloads/tu/Mine.zip").read_bytes() == (
        mirror_directory / "tu/Mine.zip"
    ).read_bytes()


def test_read_public_deletes_download_with_wrong_checksum(mirror_directory):
    write_tu_zip(mirror_directory, "Mine")
    path = mirror_directory / "tu/Mine.zip"
    path.write_bytes(path.read_bytes().replace(b"3, 4", b"3, 5"))
    with pytest.raises(InputError, match="corrupt download was deleted"):
        load_test_dataset("Mine")
    assert not (get_cache_directory() / "downloads/tu/Mine.zip").exists()


def test_read_public_drops_and_reports_empty_graphs(mirror_directory):
    parts = TU | {"graph_indicator": "2\n2\n4\n4\n5", "graph_labels": "9\n1\n9\n-1\n1\n9"}
    write_zip(
        mirror_directory / "tu/Mine.zip", {f"Mine/Mine_{part}.txt": text for part, text in parts.items()}
    )
    dataset = load_test_dataset("Mine")
    assert to_source_order(dataset, dataset.labels) == [1, 0, 1]
    assert sorted(dataset.origin.repeat_interleave(dataset.ptr.diff())[dataset.edge_index[0]]) == [0, 0, 1, 1]
    assert "graphs with no nodes, dropped: 3 (ids 1, 3, 6)" in dataset.notes


def test_read_public_verifies_counts(mirror_directory):
    write_tu_zip(mirror_directory, "MUTAG")
    with pytest.raises(InputError, match=r"\(3, 5, 2\), not \(188, 3371, 2\)"):
        load_test_dataset("MUTAG")


def test_read_flickr(mirror_directory):
    directory = mirror_directory / "flickr"
    scipy.sparse.save_npz(
        directory / "adj_full.npz", scipy.sparse.csr_matrix([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    )
    np.save(directory / "feats.npy", np.array([[1.0, 2], [3, 4], [5, 6]]))
    (directory / "class_map.json").write_text(json.dumps({"2": 0, "0": 1, "1": 1}))
    (directory / "role.json").write_text(json.dumps({"tr": [0], "va": [1], "te": [2]}))
    dataset = load_without_count_check("flickr")
    assert to_source_order(dataset, dataset.x) == [[1, 2], [3, 4], [5, 6]]
    assert to_source_order(dataset, dataset.labels) == [1, 1, 0]
    assert sorted(dataset.origin[dataset.edge_index].T.tolist()) == [[0, 1], [1, 0]]
    dataset = load_without_count_check("flickr", "strict", "public")
    assert to_source_order(dataset, dataset.split) == [TRAIN, VALIDATION, TEST]


def test_read_arxiv(mirror_directory):
    tables = {"node-feat": b"0.5,-1\n2,3\n4,5\n", "edge": b"2,0\n", "node-label": b"1\n0\n1\n"}
    members = {f"arxiv/raw/{name}.csv.gz": gzip.compress(text) for name, text in tables.items()}
    for name, text in {"train": b"2\n", "valid": b"0\n", "test": b"1\n"}.items():
        members[f"arxiv/split/time/{name}.csv.gz"] = gzip.compress(text)
    write_zip(mirror_directory / "ogb/arxiv.zip", members)
    dataset = load_without_count_check("ogbn-arxiv")
    assert to_source_order(dataset, dataset.x) == [[0.5, -1], [2, 3], [4, 5]]
    assert to_source_order(dataset, dataset.labels) == [1, 0, 1]
    assert dataset.origin[dataset.edge_index].T.tolist() == [[2, 0]]
    assert load_without_count_check("ogbn-arxiv", "strict").edge_index.shape == (2, 2)
    dataset = load_without_count_check("ogbn-arxiv", "strict", "public")
    assert to_source_order(dataset, dataset.split) == [VALIDATION, TEST, TRAIN]


def test_read_cifar10_split_applies_under_prism_paper_or_on_request(mirror_directory):
    graph = {
        "x": torch.full((2, 3), 0.5),
        "pos": torch.full((2, 2), 2.0),
        "edge_index": torch.tensor([[0], [1]]),
    }
    write_cifar_zip(
        mirror_directory, [[graph | {"y": torch.tensor([n % 2])} for n in range(size)] for size in (4, 2, 3)]
    )
    dataset = load_test_dataset("cifar10", "prism-paper")
    sampled = sample_task(dataset, TaskSpec(protocol="prism-paper"))
    assert sorted(dataset.origin[sampled.validation].tolist()) == [4, 5]
    assert (len(sampled.train), len(sampled.test)) == (4, 3)
    assert dataset.x[0].tolist() == [0.5, 0.5, 0.5, 2, 2]
    assert dataset.edge_index.T.tolist() == [[node, node + 1] for node in range(0, 18, 2)]
    assert load_test_dataset("cifar10").split is None
    assert torch.equal(load_without_count_check("cifar10", "strict", "public").split, dataset.split)
