"""How the time and memory to read tables grow with their size.

    python benchmarks/own_data.py [--items 1000000] [--format csv|parquet|long] [--levels node graph]

Each size is read in a fresh process, first with an empty cache and then with a warm one.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

NODES_PER_GRAPH, EDGES_PER_NODE = 5, 5


def write_tables(directory: Path, level: str, items: int, table_format: str) -> None:
    """Four numeric features, one text feature and ten classes. Each small graph is a ring.

    The format "long" is CSV with the numeric features as node-feature-value rows.
    """
    tables = {}
    rng = np.random.default_rng(0)
    num_nodes = items if level == "node" else items * NODES_PER_GRAPH
    nodes = pd.DataFrame(rng.normal(size=(num_nodes, 4)).round(4)).add_prefix("x")
    nodes["kind"] = rng.choice(list("abcde"), num_nodes)
    labels = rng.integers(10, size=items)
    if level == "node":
        nodes["id"], nodes["label"] = np.arange(num_nodes), labels
        edges = pd.DataFrame(
            rng.integers(num_nodes, size=(num_nodes * EDGES_PER_NODE, 2)), columns=["source", "target"]
        )
    else:
        nodes["graph"], nodes["id"] = np.divmod(np.arange(num_nodes), NODES_PER_GRAPH)
        edges = pd.DataFrame(
            {"graph": nodes.graph, "source": nodes.id, "target": (nodes.id + 1) % NODES_PER_GRAPH}
        )
        tables["graphs"] = pd.DataFrame({"graph": np.arange(items), "label": labels})
    if table_format == "long":
        names = list(nodes.filter(like="x"))
        tables["features"] = nodes.melt(list(nodes.filter(["graph", "id"])), names, "feature")
        nodes = nodes.drop(columns=names)
    for role, table in (tables | {"nodes": nodes, "edges": edges}).items():
        if table_format == "parquet":
            table.to_parquet(directory / f"{role}.parquet")
        else:
            table.to_csv(directory / f"{role}.csv", index=False)


def measure_loading(directory: Path) -> tuple[float, float, float, float]:
    """Return the cold, warm and total CPU seconds to load and sample a task, and the added peak MB."""
    from weakgraph.bench.data.catalog import resolve_dataset
    from weakgraph.bench.data.loading import load_dataset
    from weakgraph.bench.schemas.records import TaskSpec
    from weakgraph.bench.tasks.task import sample_task

    os.environ["WEAKGRAPH_CACHE"] = str(directory / "cache")
    before, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    start_cpu_time = time.process_time()
    for _ in range(2):
        start_time = time.perf_counter()
        sample_task(load_dataset(resolve_dataset(directory, Path()), "strict"), TaskSpec(noise=0.3))
        seconds.append(time.perf_counter() - start_time)
    return (
        seconds[0],
        seconds[1],
        time.process_time() - start_cpu_time,
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--format", choices=("csv", "parquet", "long"), default="csv")
    parser.add_argument("--levels", choices=("node", "graph"), nargs="+", default=("node", "graph"))
    parser.add_argument("--sizes", type=int, default=3, help="the number of sizes, each twice the previous")
    args = parser.parse_args()
    print(
        "| Task | Items | First load (s) | Cached (s) | CPU, both (s) | Peak memory (MB) |\n"
        "|---|---|---|---|---|---|"
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as executor:
        for level in args.levels:
            for items in (args.items >> shift for shift in reversed(range(args.sizes))):
                with TemporaryDirectory() as directory:
                    executor.submit(write_tables, Path(directory), level, items, args.format).result()
                    cold, warm, cpu, memory = executor.submit(measure_loading, Path(directory)).result()
                print(
                    f"| {level} | {items:,} | {cold:.1f} | {warm:.1f} | {cpu:.1f} | {memory:,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
