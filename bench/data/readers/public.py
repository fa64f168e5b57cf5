"""Readers of public datasets. Files are fetched and verified here, so PyG's loaders download nothing."""

import io
import json
import pickle
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from torch_geometric.data import Data
from torch_geometric.datasets import Flickr, WebKB, WikipediaNetwork
from torch_geometric.io import read_planetoid_data, read_tu_data

from weakgraph.bench.data.download import fetch_file
from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.cora_llm import read_cora_llm
from weakgraph.bench.data.readers.encoding import from_arrays
from weakgraph.bench.data.readers.masks import MASK_NAMES, masks_to_split
from weakgraph.bench.data.readers.npz import read_npz
from weakgraph.bench.data.readers.tu import add_tu_annotations, add_tu_edge_features
from weakgraph.bench.data.source import DatasetMetadata, DatasetSource
from weakgraph.bench.data.split_codes import TEST, TRAIN, UNUSED, VALIDATION
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.ops.csr import counts_to_ptr

GITHUB = "https://raw.githubusercontent.com"
PLANETOID_URL = f"{GITHUB}/kimiyoung/planetoid/af6abf468a772cc055bec88c52e4d6f51b7c37e3/data"
WEBKB_URL = f"{GITHUB}/bingzhewei/geom-gcn/1124af17444d7fd09686504ec46caa3f39f4f632"
WIKIPEDIA_URL = f"{GITHUB}/graphdml-uiuc-jlu/geom-gcn/f1fc0d14b3b019c562737240d06ec83b07d16a8f"
HETEROPHILOUS_URL = (
    f"{GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data"
)
MOLECULENET_URL = "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets"
GNN_BENCHMARK_URL = f"{GITHUB}/shchur/gnn-benchmark/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz"
GNN_BENCHMARK_FILES = {"Photo": "amazon_electronics_photo.npz", "CS": "ms_academic_cs.npz"}
LINQS_URL = f"{GITHUB}/tkipf/pygcn/1600b5b748b3976413d1e307540ccc62605b4d6d/data/cora"
TAPE_URL = f"{GITHUB}/XiaoxinHe/TAPE/26f1e43b6aa9de39a8f68ab79d1f2b607d8baf01/gpt_preds"
TU_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
ARXIV_URL = "https://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip"
CIFAR10_URL = "https://data.pyg.org/datasets/benchmarking-gnns/CIFAR10_v2.zip"

READ_ERRORS = (
    BadZipFile,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    ValueError,
    pickle.PickleError,
    zlib.error,
)


class Workspace:
    """A temporary directory for a PyG loader, and the downloads that have no pinned hash."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.unpinned: list[Path] = []

    def fetch_unpinned(self, mirror_path: str, url: str) -> Path:
        self.unpinned.append(fetch_file(mirror_path, url, None))
        return self.unpinned[-1]

    def copy_pinned(self, mirror_path: str, url: str, subdirectory: str = "") -> None:
        pinned = dict(map(str.split, Path(__file__).with_name("checksums.txt").read_text().splitlines()))
        self.copy_file(fetch_file(mirror_path, url, pinned[mirror_path]), subdirectory)

    def copy_file(self, file: Path, subdirectory: str) -> None:
        (self.directory / subdirectory).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, self.directory / subdirectory)


def read_public_dataset(source: DatasetSource) -> RawGraphs:
    with _open_workspace(source.name) as workspace, redirect_stderr(io.StringIO()):
        raw = READERS[source.metadata.reader](source.name, workspace)
        counts = (len(raw.labels), raw.num_nodes, len(raw.class_names))
        if source.metadata.counts not in (None, counts):
            raise ValueError(f"(num_items, num_nodes, num_classes) is {counts}, not {source.metadata.counts}")
        return raw


@contextmanager
def _open_workspace(name: str) -> Iterator[Workspace]:
    """Yield a workspace. After a failed read, delete only the unpinned downloads that are corrupt."""
    workspace = None
    try:
        with TemporaryDirectory() as directory:
            workspace = Workspace(Path(directory))
            yield workspace
    except InputError:
        raise
    except READ_ERRORS as error:
        downloads = workspace.unpinned if workspace else []
        corrupt = [file for file in downloads if _is_corrupt(file)]
        for file in corrupt:
            file.unlink(missing_ok=True)
        if corrupt:
            advice = "The corrupt download was deleted. Try again, or point WEAKGRAPH_MIRROR at a good copy."
        elif isinstance(error, OSError | MemoryError) or not downloads:
            advice = "The download is kept. Reading needs free memory, and disk space in TMPDIR."
        else:
            advice = f"The download is kept in {downloads[0].parent}; delete it to fetch it again."
        cause = "out of memory" if isinstance(error, MemoryError) else str(error).split("\n")[0].rstrip(".")
        files = ", ".join(file.name for file in corrupt or downloads) or "its files"
        raise InputError(f"Could not read {name} from {files}: {cause}. {advice}") from error


def _is_corrupt(file: Path) -> bool:
    """Return whether the file violates its container format, as an error page or a truncated file does."""
    try:
        if file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".npy":
            np.load(file, mmap_mode="r")
        else:
            with ZipFile(file) as archive:
                return archive.testzip() is not None
    except BadZipFile, EOFError, ValueError, zlib.error:
        return True
    except MemoryError, OSError, RuntimeError:
        return False
    return False


def _from_node_data(data: Data) -> RawGraphs:
    split = masks_to_split({name: data[name] for name in MASK_NAMES.values()})
    return from_arrays(data.x, data.edge_index, data.y, split=split)


def _read_planetoid(name: str, workspace: Workspace) -> RawGraphs:
    for part in ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index"):
        file = f"ind.{name.lower()}.{part}"
        workspace.copy_pinned(f"planetoid/{file}", f"{PLANETOID_URL}/{file}")
    return _from_node_data(read_planetoid_data(str(workspace.directory), name))


def _read_geom_gcn(name: str, workspace: Workspace) -> RawGraphs:
    name = name.lower()
    loader, url, subdirectory = WebKB, WEBKB_URL, f"{name}/raw"
    if name in ("chameleon", "squirrel"):
        loader, url, subdirectory = WikipediaNetwork, WIKIPEDIA_URL, f"{name}/geom_gcn/raw"
    files = [f"new_data/{name}/out1_{part}.txt" for part in ("node_feature_label", "graph_edges")]
    files += [f"splits/{name}_split_0.6_0.2_{split}.npz" for split in range(10)]
    for file in files:
        workspace.copy_pinned(f"geom-gcn/{file}", f"{url}/{file}", subdirectory)
    return _from_node_data(loader(str(workspace.directory), name)[0])


def _read_heterophilous(name: str, workspace: Workspace) -> RawGraphs:
    file = f"{name.lower().replace('-', '_')}.npz"
    workspace.copy_pinned(f"heterophilous/{file}", f"{HETEROPHILOUS_URL}/{file}")
    return read_npz(workspace.directory / file)


def _read_gnn_benchmark(name: str, workspace: Workspace) -> RawGraphs:
    file = GNN_BENCHMARK_FILES[name]
    workspace.copy_pinned(f"gnn-benchmark/{file}", f"{GNN_BENCHMARK_URL}/{file}")
    return read_npz(workspace.directory / file)


def _read_cora_llm(name: str, workspace: Workspace) -> RawGraphs:
    for file in ("cora.content", "cora.cites"):
        workspace.copy_pinned(f"linqs/{file}", f"{LINQS_URL}/{file}")
    workspace.copy_pinned("tape/cora.csv", f"{TAPE_URL}/cora.csv")
    return read_cora_llm(*(workspace.directory / f"cora.{suffix}" for suffix in ("content", "cites", "csv")))


def _read_flickr(name: str, workspace: Workspace) -> RawGraphs:
    for file in ("adj_full.npz", "feats.npy", "class_map.json", "role.json"):
        drive_id = getattr(Flickr, f"{Path(file).stem}_id")
        url = f"https://drive.usercontent.google.com/download?id={drive_id}&confirm=t"
        workspace.copy_file(workspace.fetch_unpinned(f"flickr/{file}", url), "raw")
    return _from_node_data(Flickr(str(workspace.directory))[0])


def _read_arxiv(name: str, workspace: Workspace) -> RawGraphs:
    with ZipFile(workspace.fetch_unpinned("ogb/arxiv.zip", ARXIV_URL)) as archive:

        def read_table(part: str) -> np.ndarray:
            file = archive.extract(f"arxiv/{part}.csv.gz", workspace.directory)
            return np.loadtxt(file, delimiter=",", ndmin=2)

        x, edges, y = (read_table(f"raw/{part}") for part in ("node-feat", "edge", "node-label"))
        split = torch.full((len(y),), UNUSED)
        for code, part in ((TRAIN, "train"), (VALIDATION, "valid"), (TEST, "test")):
            split[torch.from_numpy(read_table(f"split/time/{part}")).long()] = code
    return from_arrays(x, edges.T, y[:, 0], split=split)


def _read_cifar10(name: str, workspace: Workspace) -> RawGraphs:
    with ZipFile(workspace.fetch_unpinned("gnn-benchmark/CIFAR10_v2.zip", CIFAR10_URL)) as archive:
        # PyG's loader would fall back to unrestricted unpickling, and this file has no pinned hash.
        parts = torch.load(archive.extract("CIFAR10_v2.pt", workspace.directory), "cpu", weights_only=True)
    graphs = [graph for part in parts for graph in part]
    ptr = counts_to_ptr(torch.tensor([len(graph["x"]) for graph in graphs]))
    return from_arrays(
        torch.cat([torch.cat([graph["x"], graph["pos"]], 1) for graph in graphs]),
        torch.cat([graph["edge_index"] + start for graph, start in zip(graphs, ptr, strict=False)], 1),
        [int(graph["y"]) for graph in graphs],
        ptr,
        split=torch.tensor(
            [code for code, part in zip((TRAIN, VALIDATION, TEST), parts, strict=True) for _ in part]
        ),
    )


def _read_bbbp(name: str, workspace: Workspace) -> RawGraphs:
    # Imported on use, since RDKit is optional.
    from weakgraph.bench.data.readers.smiles.reader import read_smiles_table

    file = f"{name}.csv"
    workspace.copy_pinned(f"moleculenet/{file}", f"{MOLECULENET_URL}/{file}")
    options = DatasetOptions(columns={"id": "num", "label": "p_np"})
    source = DatasetSource(name, DatasetMetadata("files"), path=workspace.directory / file, options=options)
    return read_smiles_table(source, has_labels=True)[0]


def _read_tu(name: str, workspace: Workspace) -> RawGraphs:
    parts = {}
    with ZipFile(workspace.fetch_unpinned(f"tu/{name}.zip", f"{TU_URL}/{name}.zip")) as archive:
        for member in archive.namelist():
            part = Path(member).stem.removeprefix(f"{name}_")
            if part in ("A", "graph_indicator", "node_attributes"):
                # PyG drops a last line that has no newline.
                (workspace.directory / f"{name}_{part}.txt").write_bytes(
                    archive.read(member).rstrip() + b"\n"
                )
            elif part in (
                "node_labels",
                "graph_labels",
                "graph_attributes",
                "edge_labels",
                "edge_attributes",
            ):
                # Read separately, because PyG discards the original class and node label values.
                parts[part] = Path(archive.extract(member, workspace.directory / "labels"))
    data, slices, _ = read_tu_data(str(workspace.directory), name)
    ptr = slices["x"] if "x" in slices else counts_to_ptr(torch.as_tensor(data._num_nodes))
    graph_ids = np.flatnonzero(ptr.diff().numpy()) + 1
    edges_per_graph = slices["edge_index"].diff()
    raw = from_arrays(
        torch.empty(int(ptr[-1]), 0) if data.x is None else data.x,
        data.edge_index + ptr[: len(edges_per_graph)].repeat_interleave(edges_per_graph),
        torch.full((len(graph_ids),), -1),
        ptr.unique_consecutive(),
    )
    add_tu_annotations(raw, name, parts, graph_ids)
    add_tu_edge_features(raw, parts, workspace.directory / f"{name}_A.txt")
    return raw


READERS: dict[str, Callable[[str, Workspace], RawGraphs]] = {
    "planetoid": _read_planetoid,
    "geom-gcn": _read_geom_gcn,
    "heterophilous": _read_heterophilous,
    "gnn-benchmark": _read_gnn_benchmark,
    "cora-llm": _read_cora_llm,
    "flickr": _read_flickr,
    "arxiv": _read_arxiv,
    "cifar10": _read_cifar10,
    "tu": _read_tu,
    "moleculenet": _read_bbbp,
}
