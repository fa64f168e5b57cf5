"""The CPU time and peak memory to load a .mat file, a heterophilous-graphs .npz file and a CSV of SMILES.

    python benchmarks/array_and_smiles_readers.py [--nodes 100000]

Each file is loaded in a fresh process, with an empty cache. Imports are not measured.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.io import savemat
from scipy.sparse import csc_array

NUM_FEATURES, NUM_CLASSES, NUM_SPLITS, EDGES_PER_NODE = 16, 10, 10, 5
CHAIN_LENGTH, ATOMS_PER_MOLECULE = 19, 25


def write_mat(path: Path, num_nodes: int) -> None:
    rng = np.random.default_rng(0)
    target = np.eye(NUM_CLASSES, dtype=bool)[:, rng.integers(NUM_CLASSES, size=num_nodes)]
    candidates = target | (rng.random(target.shape) < 0.2)
    labels = {"target": csc_array(target, dtype=float), "partial_target": csc_array(candidates, dtype=float)}
    savemat(path, {"data": rng.normal(size=(num_nodes, NUM_FEATURES)), **labels})


def write_npz(path: Path, num_nodes: int) -> None:
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(NUM_SPLITS, num_nodes))
    np.savez(
        path,
        node_features=rng.normal(size=(num_nodes, NUM_FEATURES)).astype(np.float32),
        node_labels=rng.integers(NUM_CLASSES, size=num_nodes),
        edges=rng.integers(num_nodes, size=(num_nodes * EDGES_PER_NODE, 2)),
        train_masks=codes == 0,
        val_masks=codes == 1,
        test_masks=codes == 2,
    )


def write_smiles(path: Path, num_nodes: int) -> None:
    """Each molecule is a benzene ring with a random chain."""
    rng = np.random.default_rng(0)
    chains = rng.choice(list("CCNOS"), (num_nodes // ATOMS_PER_MOLECULE, CHAIN_LENGTH))
    rows = [f"c1ccccc1{''.join(chain)},{rng.integers(NUM_CLASSES)}\n" for chain in chains]
    path.write_text("smiles,label\n" + "".join(rows))


def measure_loading(path: Path, reader_module: str) -> tuple[float, float]:
    """Return the CPU seconds and the added peak MB."""
    from weakgraph.bench.data.catalog import resolve_dataset
    from weakgraph.bench.data.loading import load_dataset

    for module in (f"readers.{reader_module}", "readers.smiles.source", "validation.graphs"):
        import_module(f"weakgraph.bench.data.{module}")
    os.environ["WEAKGRAPH_CACHE"] = str(path.with_name("cache"))
    before, start_time = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    load_dataset(resolve_dataset(path, Path()), "strict")
    seconds = time.process_time() - start_time
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    num_nodes = parser.parse_args().nodes
    cases = ((".mat", write_mat, "mat"), (".npz", write_npz, "npz"), (".csv", write_smiles, "smiles.reader"))
    print("| Format | Nodes | CPU time (s) | Peak memory (MB) |\n|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor:
        for suffix, write_file, reader_module in cases:
            with TemporaryDirectory() as directory:
                path = Path(directory) / f"data{suffix}"
                executor.submit(write_file, path, num_nodes).result()
                seconds, memory = executor.submit(measure_loading, path, reader_module).result()
            print(f"| {suffix} | {num_nodes:,} | {seconds:.1f} | {memory:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
