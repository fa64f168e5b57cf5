"""Parsing and joining of CSV tables."""

import re
import unicodedata
from pathlib import Path

import pytest

from tests.support.data.tables import (
    CLASSES,
    EDGE_TABLE,
    FEATURES,
    INDICES,
    NODE_TABLE,
    edit_graph_task,
    edit_nodes,
    write_tables,
)
from tests.support.datasets import (
    EDGES,
    GRAPH_TASK,
    NODE_TASK,
    NODES,
    create_source,
    load_test_dataset,
    to_source_order,
    write_files,
)
from weakgraph.bench.data.loading import get_dataset_info, load_item_ids, load_preprocessor
from weakgraph.bench.data.readers.csv import table
from weakgraph.bench.utils.errors import InputError


def map_lines(transform):
    return lambda text: "".join(f"{transform(line)}\n" for line in text.splitlines())


def map_header(transform):
    return lambda text: transform(text[: text.index("\n")]) + text[text.index("\n") :]


def add_row_numbers(text):
    return "".join(f"{number or ''},{line}\n" for number, line in enumerate(text.splitlines()))


EQUIVALENT_FORMATS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "thousands": lambda text: text.replace("45000", '"45,000"').replace("1234.75", '"1,234.75"'),
    "European thousands": lambda text: text.translate({44: 59, 46: 44}).replace("45000", "45.000"),
    "typeset minus": lambda text: text.replace("-", "−"),
    "exponents": lambda text: text.replace("0.5", "5E-01").replace("1200", "+1.2e+3"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "header case": map_header(str.upper),
    "spaces": lambda text: text.replace(",", ",  ").replace("NA", "NA\u00a0"),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n \n"),
    "title": lambda text: 'Export of "May, 2024\nsep=,\n\n' + text,
    "trailing delimiters": map_lines(lambda line: f"{line},"),
    "all quoted": map_lines(lambda line: ",".join(f'"{cell}"' for cell in line.replace('"', "").split(","))),
    "row numbers": add_row_numbers,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("variation", EQUIVALENT_FORMATS)
@pytest.mark.parametrize("files", [NODE_TASK, GRAPH_TASK], ids=["nodes", "graphs"])
def test_read_csv_accepts_equivalent_formats(tmp_path, files, variation):
    def read_directory(directory):
        preprocessor = load_preprocessor(create_source(directory), "strict")
        return load_test_dataset(directory).fingerprint, preprocessor

    expected = read_directory(write_files(tmp_path, files))
    for name, text in files.items():
        assert (
            read_directory(write_files(tmp_path, files | {name: EQUIVALENT_FORMATS[variation](text)}))
            == expected
        )


def test_read_csv_node_task(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_CELLS", 10)
    source = create_source(write_files(tmp_path, NODE_TASK | {"edges": EDGES + "\n"}))
    dataset = load_test_dataset(tmp_path, "srp-paper")
    assert load_item_ids(source) == ["007", "NA", "café", "n4", "n5"]
    assert dataset.class_names == ("Größe", "kinase", "protease")
    assert to_source_order(dataset, dataset.labels) == [1, 2, -1, -1, 0]
    assert to_source_order(dataset, dataset.candidates.int())[2:4] == [[0, 1, 1], [0, 0, 0]]
    assert to_source_order(dataset, dataset.split) == [0, 0, 1, -1, 2]
    assert to_source_order(dataset, dataset.x)[3] == [0.125, 7, 0, 0, 1]
    assert sorted(dataset.origin[dataset.edge_index].T.tolist()) == [[0, 1], [1, 2], [2, 3], [4, 0]]
    info = get_dataset_info(source, dataset)
    assert (info.labelled_share, info.mean_candidates, info.has_ground_truth) == (0.8, 1.25, True)
    write_files(tmp_path, {"nodes": NODES.replace("Größe", "Größe|kinase")})
    assert not load_test_dataset(tmp_path).has_ground_truth


def test_read_csv_groups_nodes_by_graph(tmp_path):
    dataset = load_test_dataset(write_files(tmp_path, GRAPH_TASK), "prism-paper")
    ids = [load_item_ids(create_source(tmp_path))[index] for index in dataset.origin]
    charges = [part.tolist() for part in dataset.x[:, 0].split(dataset.ptr.diff().tolist())]
    assert dict(zip(ids, charges, strict=True)) == {"a": [0.5, -1.25], "b": [0.75, 15.5], "c": [0]}
    assert dict(zip(ids, dataset.labels.tolist(), strict=True)) == {"a": 1, "b": 0, "c": -1}
    edges = {tuple(pair) for pair in dataset.x[dataset.edge_index, 0].T.tolist() if pair[0] != pair[1]}
    assert edges == {(0.5, -1.25), (15.5, 0.75)}
    assert dataset.candidates is None


def test_read_csv_imputes_and_reports_changes(tmp_path):
    nodes = "id,label,size,kind,blank,split\na,2,1,x,,train\nb,10,n/a,,,\nc,None,,y,,test\nd,,5,y,,test\n"
    dataset = load_test_dataset(
        write_files(tmp_path, {"nodes": nodes, "edges": "Title\nsource,target,w\na,b,1\n"}), "srp-paper"
    )
    assert to_source_order(dataset, dataset.x) == [[1, 1, 0], [3, 0, 0], [3, 0, 1], [5, 0, 1]]
    assert dataset.class_names == ("2", "10", "None")
    assert dataset.notes == (
        "text columns read as categories: kind (2)",
        "empty text cells, encoded as all zeros: 1",
        "'None' read as a class; `unlabeled_values` can change that",
        "edges.csv: lines skipped above the header: 1",
        "missing values, replaced by the column mean: size (2), blank (4)",
        "features not used: blank",
    )
    assert dataset.split_notes == (
        "labeled items with no split, whose labels are not used: 1",
        "unlabeled items with a split, which are excluded from it: 1",
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (edit_nodes("n5", "NA"), "nodes.csv, line 6: id 'NA' appears twice"),
        (edit_nodes("n4", ""), "nodes.csv, line 5: an empty id"),
        (edit_nodes("-0.25", "#DIV/0!"), "line 3: mass '#DIV/0!' is not a plain number"),
        (edit_nodes("-0.25", "inf"), "line 3: mass 'inf'"),
        (edit_nodes("-0.25", "1e99"), "line 3: mass '1e99' is too large"),
        (edit_nodes("-0.25", '"-0,25"'), "line 3: mass '-0,25'"),
        (edit_nodes("-0.25", "-0,25"), "line 3: 7 cells, but the header has 6"),
        (edit_nodes(",3,base", ""), "line 3: 4 cells"),
        (edit_nodes("base", '"base'), "line 3: a quote"),
        (edit_nodes("base", "Acid"), "line 3: kind 'Acid' differs from 'acid'"),
        (edit_nodes("base", "acid."), "line 3: kind 'acid.' differs from 'acid'"),
        (edit_nodes("base", "ａｃｉｄ"), "line 3: kind 'ａｃｉｄ' differs from 'acid'"),
        (edit_nodes("Größe", "kinase\0"), "line 6: label 'kinase.x00' differs from 'kinase'"),
        (edit_nodes("kinase|protease", "kinase;protease"), "line 4: label 'kinase;protease' seems to list"),
        (edit_nodes("kinase|protease", "kinase|"), "line 4: label 'kinase.' has an empty candidate"),
        (edit_nodes("validation", "dev"), "line 4: split 'dev'"),
        (edit_nodes("count", "Mass"), "line 1: two columns are named 'mass'"),
        (edit_nodes("count", ""), "line 1: column 5 has no header"),
        (edit_nodes("label", "class"), "no 'label' column"),
        (edit_nodes("id,", "node,"), "header with 'id'"),
        (edit_nodes("kind", "graph"), "needs a graphs.csv"),
        (NODE_TASK | {"nodes": NODES + "Total,,,1238.125,46222,\n"}, "line 7: id 'Total'"),
        (NODE_TASK | {"nodes": NODES.encode("cp1252")}, "nodes.csv, line 4: this is not UTF-8"),
        (NODE_TASK | {"nodes": NODES.encode("utf-16")}, "nodes.csv, line 1: this is not UTF-8"),
        (NODE_TASK | {"nodes": "id,label\n"}, "no rows"),
        (NODE_TASK | {"edges": "\n" + EDGES + "\n7,NA\n"}, "edges.csv, line 8: source '7' is not an id"),
        ({"nodes": NODES}, "no edges.csv"),
        (
            {"nodes": "id;label;n\na;x;1.200\nb;y;3\n", "edges": "source,target"},
            "line 2: n '1.200' could have",
        ),
        (
            {"nodes": 'id,label,n\na,x,3\nb,y,"1,200"\n', "edges": "source,target"},
            "line 3: n '1,200' could have",
        ),
        ({"nodes": "id,label,n\na,x,3%\nb,y,4%\n", "edges": "source,target"}, "line 2: n '3%'"),
        ({"nodes": "id,label\na,x\nb,x\n", "edges": "source,target"}, "needs two classes"),
        (edit_graph_task("graphs", "c,\n", ""), "nodes.csv, line 6: graph 'c' is not in graphs.csv"),
        (edit_graph_task("graphs", "c,\n", "c,\nd,\n"), "graphs.csv, line 5: graph 'd' has no nodes"),
        (edit_graph_task("graphs", "c,\n", "c,\nc,\n"), "graphs.csv, line 5: graph 'c' appears twice"),
        (edit_graph_task("nodes", "atom", "label"), "belongs in graphs.csv"),
        (edit_graph_task("nodes", "b,2", "b,1"), "line 5: id '1' appears twice in its graph"),
        (edit_graph_task("edges", "b,2", "c,2"), "edges.csv, line 3: source '2' is not a node of that graph"),
        (GRAPH_TASK | {"edges": "source,target\n1,2\n"}, "edges.csv needs a 'graph' column"),
        (
            GRAPH_TASK | {"nodes": "id,graph\n1,a\n2,b\n3,c\n", "edges": "source,target\n1,2\n"},
            "line 2: target '2' is in another graph",
        ),
    ],
)
def test_read_csv_error_names_file_line_and_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=f"^custom: .*{message}"):
        load_test_dataset(write_files(tmp_path / "custom", files))


def test_read_csv_documentation_example(tmp_path):
    manual = (Path(__file__).parents[5] / "docs/how-to/use-your-own-data.md").read_text()
    dataset = load_test_dataset(
        write_files(
            tmp_path, {"nodes": re.search("```csv\n(.*?)```", manual, re.S)[1], "edges": "source,target"}
        )
    )
    assert to_source_order(dataset, dataset.candidates.int()) == [[1, 0], [1, 1], [0, 0]]


def test_read_csv_joins_features_by_id(tmp_path, clean_fingerprint):
    directory = write_tables(
        tmp_path / "joined",
        NODE_TABLE.drop(columns="f1"),
        features=NODE_TABLE[["id", "f1"]][::-1],
        notes=EDGE_TABLE,
    )
    assert load_test_dataset(directory).fingerprint == clean_fingerprint
    assert "files not used: notes.csv" in load_test_dataset(directory).notes
    (directory / "notes.csv").rename(directory / "other.csv")
    assert "files not used: other.csv" in load_test_dataset(directory).notes


def test_read_csv_joins_features_by_graph_and_id(tmp_path):
    features = "id,graph,mass\n1,c,5\n2,b,4\n2,a,3\n1,b,2\n1,a,1\n"
    dataset = load_test_dataset(write_files(tmp_path, GRAPH_TASK | {"features": features}), "prism-paper")
    assert sorted(dataset.x[:, :2].tolist()) == [[-1.25, 3], [0, 5], [0.5, 1], [0.75, 2], [15.5, 4]]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"nodes": NODE_TABLE.assign(label=FEATURES[:, 0].round(1))}, "nodes.csv: .*'label' is continuous"),
        ({"nodes": NODE_TABLE.assign(label=["1.1", "1.10", "2"] * 20)}, "'1.10' equals '1.1'"),
        (
            {"nodes": NODE_TABLE.assign(v=["1, 2"] * 59 + ["1, 2, 3"])},
            "line 61: v '1, 2, 3' is not 2 numbers",
        ),
        ({"nodes": NODE_TABLE.assign(v=["1, 2"] * 59 + ["1, x"])}, "line 61: v '1, x' is not a vector"),
        ({"nodes": NODE_TABLE.assign(fold=["train", "test"] * 30)}, "'fold' holds a split.*{split: fold}"),
        ({"nodes": NODE_TABLE.assign(train_mask=1, test_mask=INDICES % 2)}, "nodes.csv: .* overlap in 30"),
        ({"nodes": NODE_TABLE.assign(train_mask=2)}, "line 2: train_mask '2' is not true"),
        ({"nodes": NODE_TABLE.assign(train_mask=1, split="test")}, "defines the split twice"),
        ({"features": NODE_TABLE[["id"]][1:]}, "nodes.csv, line 2: id '0' has no row in features.csv"),
        ({"features": NODE_TABLE[["id", "f0"]]}, "both have a column 'f0'"),
        ({"features": NODE_TABLE[["id"]].assign(test_mask=1)}, "'test_mask' defines a split"),
        ({"features": NODE_TABLE[["id"]].assign(code=CLASSES)}, "features.csv: column 'code' is a recoding"),
    ],
)
def test_read_csv_rejects_invalid_table(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(write_tables(tmp_path, **tables))


def test_read_table_without_header_skips_comments_but_not_rows(tmp_path):
    directory = write_files(tmp_path, NODE_TASK | {"edges": "# from,to\n#N/A,007\n007,NA\nNA,n4\n"})
    with pytest.raises(InputError, match="line 2: column1 '#N/A' is not an id"):
        load_test_dataset({"data": directory, "columns": {"source": "column1", "target": "column2"}})
