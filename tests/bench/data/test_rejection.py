"""One rejection lists every problem, and its suggested keys load the data."""

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.support.data.tables import EDGE_TABLE, INDICES, MASKS, NODE_TABLE, SPECIES, TITLES, write_tables
from tests.support.datasets import load_test_dataset, write_files
from weakgraph.bench.utils.errors import InputError

LONG_FEATURES = NODE_TABLE.drop(columns="label").melt("id")
SNAP_COMMENTS = "# Directed graph: trees.txt\n# Nodes: 60 Edges: 60\n"


def to_csv(table, headers, **options):
    return table.to_csv(index=False, header=headers and headers.split(), **options)


EXPORTS = {
    "gephi": {
        "trees [Nodes].csv": to_csv(NODE_TABLE.assign(title=TITLES), "Id species f0 f1 Label"),
        "trees [Edges].csv": to_csv(EDGE_TABLE.assign(kind="Undirected"), "Source Target Type"),
    },
    "musae": {
        "trees_target.csv": to_csv(NODE_TABLE[["id", "label"]], "id target"),
        "trees_edges.csv": to_csv(EDGE_TABLE, "node_1 node_2"),
        "trees_features.csv": to_csv(LONG_FEATURES, "node_id feature_id value"),
    },
    "snap": {
        "trees.txt": SNAP_COMMENTS + "# " + to_csv(EDGE_TABLE, "FromNodeId ToNodeId", sep="\t"),
        "trees-labels.txt": to_csv(NODE_TABLE, False, sep=" "),
    },
    "headerless": {
        "trees.cites": SNAP_COMMENTS + to_csv(EDGE_TABLE, False, sep=" "),
        "trees.content": to_csv(NODE_TABLE, False, sep="\t"),
    },
    "duplicate-header": {
        "nodes.csv": to_csv(NODE_TABLE, "id label f0 f1"),
        "edges.csv": to_csv(EDGE_TABLE, "node_id node_id"),
    },
    "dgl": {
        "nodes.csv": to_csv(
            NODE_TABLE[["id", "label"]].assign(
                f=NODE_TABLE.f0.astype(str) + ", " + NODE_TABLE.f1.astype(str)
            ),
            "node_id label feat",
        ),
        "edges.csv": to_csv(EDGE_TABLE, "src_id dst_id"),
    },
    "neo4j": {
        "trees.csv": to_csv(NODE_TABLE, "treeId:ID(Tree) :LABEL f0:float f1:float"),
        "near.csv": to_csv(EDGE_TABLE.assign(kind="NEAR"), ":START_ID(Tree) :END_ID(Tree) :TYPE"),
    },
    "neptune": {
        "vertices.csv": to_csv(NODE_TABLE, "~id ~label f0 f1"),
        "edges.csv": to_csv(EDGE_TABLE.assign(key=INDICES), "~from ~to ~id"),
    },
}


def read_rejection(config):
    with pytest.raises(InputError) as error:
        load_test_dataset(config)
    return str(error.value)


def paste_keys(config, message):
    assert "The data loads with these keys" in message
    return load_test_dataset(config | yaml.safe_load(message.split("set them for the dataset:\n")[1]))


@pytest.mark.parametrize("files", EXPORTS.values(), ids=EXPORTS)
def test_describe_rejection_keys_load_each_export_like_clean_files(tmp_path, files):
    config = {"data": write_files(tmp_path / "export", files, suffix="")}
    message = read_rejection(config)
    assert all(f"  {name}: '" in message for name in files)
    expected = load_test_dataset(write_tables(tmp_path / "clean"))
    assert paste_keys(config, message).fingerprint == expected.fingerprint


@pytest.mark.parametrize("is_in_memory", [False, True])
def test_describe_rejection_lists_problems_that_earlier_ones_hide(tmp_path, is_in_memory):
    labels, parts = (
        np.where(INDICES % 10 == 0, "unknown", SPECIES),
        np.select(list(MASKS.values()), list(MASKS), ""),
    )
    nodes = NODE_TABLE.assign(label=labels, part=parts, code=INDICES // 20, price="$5", notes=INDICES % 2)
    tables = {
        "nodes": nodes.rename(columns={"id": "tree_id", "label": "class"}),
        "edges": EDGE_TABLE.set_axis(["from", "to"], axis=1),
    }
    config = {
        "data": tables if is_in_memory else write_tables(tmp_path / "export", **tables),
        "ignore_columns": ["notes"],
    }
    message = read_rejection(config)
    for cause in ("'id'", "'source'", "no 'label'", "'unknown'", "price '$5'", "holds a split", "recoding"):
        assert cause in message
    clean = NODE_TABLE.assign(label=np.where(labels == "unknown", "", labels), split=parts)
    assert (
        paste_keys(config, message).fingerprint
        == load_test_dataset(write_tables(tmp_path / "clean", clean)).fingerprint
    )


def test_describe_rejection_does_not_claim_to_resolve_invalid_rows(tmp_path):
    edges = pd.concat([EDGE_TABLE, pd.DataFrame({"source": [99], "target": [0]})])
    nodes = NODE_TABLE.assign(price="$5", split="dev")
    message = read_rejection(write_tables(tmp_path, nodes, edges=edges))
    for cause in ("source '99'", "price '$5'", "split 'dev'", "resolve some of the problems"):
        assert cause in message


def test_describe_rejection_suggests_no_files_if_roles_are_ambiguous(tmp_path):
    text = NODE_TABLE.to_csv(index=False)
    message = read_rejection(
        write_files(tmp_path, {"a": text, "b": text, "links": EDGE_TABLE.to_csv(index=False)})
    )
    assert "b.csv: 'id', 'label', 'f0', 'f1'" in message
    assert "these keys" not in message.lower()


def test_describe_rejection_adds_the_edge_table_beside_a_single_table(tmp_path):
    config = {"data": write_tables(tmp_path) / "nodes.csv"}
    assert paste_keys(config, read_rejection(config)).fingerprint == load_test_dataset(tmp_path).fingerprint
