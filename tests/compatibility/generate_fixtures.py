"""Write the fixture archive of an installed release: a results directory, saved models and their outputs.

Run it with the Python of that release, never to replace an existing archive:

    RELEASE_VENV/bin/python tests/compatibility/generate_fixtures.py
"""

import os
import random
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from weakgraph import bench
from weakgraph.methods import ENCODERS, METHODS

FIXTURE_DIRECTORY = Path(__file__).resolve().with_name("fixtures")
TABLE_NAMES = ("runs", "trials", "leaderboard", "pairwise")
CLASS_NAMES = ("ash", "elm", "oak")
ENCODER = {"objective": "random", "width": 8, "layers": 2}
SMALL_PARAMS = {"epochs": 6, "lr": 0.02, "width": 8, "refresh": 2, "turn": 2, "negatives": 8, "pca_dim": 2}
# Wider than the encoder plus pca_dim, so that SRP's first layer has a null-space channel.
NUM_NODE_FEATURES = 12


def sample_features(rng, label, num_features):
    return {f"f{index}": round(rng.gauss(index % 3 == label, 0.7), 3) for index in range(num_features)}


def write_csv_files(directory, **tables):
    directory.mkdir(parents=True)
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(directory / f"{name}.csv", index=False)


def write_node_dataset(directory, seed, num_nodes):
    rng = random.Random(seed)
    nodes = [
        {"id": f"n{node}", "label": CLASS_NAMES[node % 3], "soil": rng.choice(["clay", "sand"])}
        | sample_features(rng, node % 3, NUM_NODE_FEATURES)
        for node in range(num_nodes)
    ]
    edges = [
        {"source": f"n{node}", "target": f"n{(node + offset) % num_nodes}"}
        for node in range(num_nodes)
        for offset in (3, rng.randrange(4, num_nodes - 3))
    ]
    write_csv_files(directory, nodes=nodes, edges=edges)


def write_graph_dataset(directory, seed, num_graphs):
    rng, graphs, nodes, edges = random.Random(seed), [], [], []
    for graph in range(num_graphs):
        graphs.append({"graph": f"g{graph}", "label": CLASS_NAMES[graph % 3]})
        for node in range(rng.randrange(3, 7)):
            node_id = f"g{graph}n{node}"
            nodes.append({"id": node_id, "graph": f"g{graph}"} | sample_features(rng, graph % 3, 3))
            if node:
                edges.append({"source": node_id, "target": f"g{graph}n{rng.randrange(node)}"})
    write_csv_files(directory, graphs=graphs, nodes=nodes, edges=edges)


def configure_method(name, label=None, **params):
    fields = METHODS[name].Params.model_fields
    small_params = {key: value for key, value in SMALL_PARAMS.items() if key in fields}
    return {"name": name, "label": label or name, "params": small_params | params}


def build_model_sweeps():
    datasets = [{"name": level, "data": f"training/{level}"} for level in ("nodes", "graphs")]
    methods = [configure_method(name) for name in METHODS if name != "graphlora-transfer"]
    methods += [
        configure_method("prism", "prism-both", inference="both"),
        configure_method("srp", "srp-random", directions="random"),
    ]
    exact_methods = [configure_method("prism")]
    if "srp-prism" in METHODS:
        methods.append(configure_method("srp-prism", "srp-prism-full", substructures=True, spectral=True))
    architectures = [ENCODER | {"architecture": name, "label": name} for name in ENCODERS]
    encoder_methods = [configure_method(name) for name in ("srp", "graphlora", "fine-tune")]
    source = {"objective": "dgi", "architecture": "gat", "source": "training/source", "params": {"epochs": 1}}
    return {
        "transfer": {
            "datasets": datasets[0],
            "methods": configure_method("graphlora-transfer", rank=2),
            "encoders": ENCODER | source,
            "noise": 0.4,
        },
        "ambiguous": {"datasets": datasets, "methods": methods, "encoders": ENCODER, "noise": 0.4},
        "exact": {
            "datasets": datasets[1],
            # Release 0.1.0 cannot apply a prism model that was trained on exact labels.
            "methods": encoder_methods + (exact_methods if version("weakgraph") != "0.1.0" else []),
            "encoders": architectures,
        },
    }


def write_saved_models(root):
    for sweep_name, sweep in build_model_sweeps().items():
        runs = bench.run(sweep | {"shots": 4, "seeds": 1}, out=sweep_name, workers=1, quiet=True).runs
        for dataset, entry in zip(runs["dataset"], runs["entry"], strict=True):
            directory = root / "models" / f"{dataset}.{sweep_name}.{entry.replace('/', '.')}"
            bench.predict(sweep_name, dataset=dataset, entry=entry, save=directory)
            predictions = bench.predict(directory, data=str(root / "data" / dataset))
            predictions.to_csv(directory.with_name(f"{directory.name}.csv"), index=False)


def write_results(root):
    sweep = {
        "datasets": "digits-knn",
        "methods": [{"name": "cc", "params": {"width": 8}}, "linear-probe"],
        "encoders": ENCODER,
        "shots": 3,
        "noise": 0.2,
        "seeds": 3,
        "search": {"trials": 2, "only": ["lr"]},
        "params": {"epochs": 3},
    }
    tables = bench.run(sweep, out="results", workers=1, quiet=True)
    (root / "expected").mkdir()
    for name in TABLE_NAMES:
        getattr(tables, name).to_json(root / "expected" / f"{name}.json", orient="split", double_precision=15)
    bench.predict("results").head(40).to_csv(root / "expected" / "predictions.csv", index=False)
    # Rendered reports are large, and no command reads them.
    ignore = shutil.ignore_patterns("*.html", "*.png", "*.pdf", "*.svg", ".lock")
    shutil.copytree("results", root / "results", ignore=ignore)
    remove_machine_details(root / "results" / "mlflow.db")


def remove_machine_details(database_path):
    with closing(sqlite3.connect(database_path, autocommit=True)) as database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '')", [str(Path.cwd())])
        database.execute("UPDATE tags SET value = 'localhost 127.0.0.1' WHERE key = 'node'")
        database.execute("VACUUM")


def remove_owner(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return member


def write_archive():
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["WEAKGRAPH_CACHE"] = str(Path("cache").resolve())
        root = Path("archive").resolve()
        write_node_dataset(Path("training/nodes"), seed=0, num_nodes=60)
        write_node_dataset(Path("training/source"), seed=4, num_nodes=60)
        write_graph_dataset(Path("training/graphs"), seed=1, num_graphs=60)
        write_node_dataset(root / "data" / "nodes", seed=2, num_nodes=18)
        write_graph_dataset(root / "data" / "graphs", seed=3, num_graphs=12)
        write_saved_models(root)
        write_results(root)
        with tarfile.open(FIXTURE_DIRECTORY / f"{version('weakgraph')}.tar.xz", "x:xz") as archive:
            archive.add(root, ".", filter=remove_owner)


if __name__ == "__main__":
    write_archive()
