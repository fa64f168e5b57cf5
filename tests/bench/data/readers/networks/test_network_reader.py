import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from tests.support.datasets import create_source, load_test_dataset, write_files
from weakgraph.bench.data.loading import load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.readers.dispatch import read_user_data
from weakgraph.bench.data.readers.networks import records
from weakgraph.bench.data.validation.limits import LIMITS
from weakgraph.bench.utils.errors import InputError

WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "gexf": nx.write_gexf}
FORMATS = [*WRITERS, "gml.gz", "graphml.gz", "networkx"]
SPECIES = {"columns": {"label": "species"}}


def create_graph(graph_type=nx.Graph, num_nodes=36):
    rng = np.random.default_rng(0)
    graph = graph_type()
    for node in range(num_nodes):
        species, soil = str(rng.choice(["ash", "elm", "chêne"])), str(rng.choice(["clay", "sand"]))
        graph.add_node(node, species=species, height=rng.normal(), soil=soil)
    del graph.nodes[1]["height"], graph.nodes[2]["species"]
    for node in range(num_nodes):
        graph.add_edge(node, (node * 5 + 2) % num_nodes, weight=rng.random(), length=rng.normal())
    return graph


def write_graph(graph, directory, suffix):
    if suffix == "networkx":
        return graph
    WRITERS[suffix.removesuffix(".gz")](graph, path := directory / f"trees.{suffix}")
    return path


def read_raw(data, **keys):
    return read_user_data(create_source({"data": data} | keys), None)[0]


def write_text(directory, suffix, text):
    return write_files(directory, {"g": text}, suffix) / f"g{suffix}"


def write_graphml(directory, body, keys=""):
    label = '<key id="l" for="all" attr.name="label"><default>a</default></key>'
    return write_text(directory, ".graphml", f"<graphml>{label}{keys}{body}</graphml>")


def assert_same_tensors(actual, expected):
    assert (actual.class_names, actual.feature_names) == (expected.class_names, expected.feature_names)
    for name, value in vars(expected).items():
        if isinstance(value, torch.Tensor):
            assert torch.equal(getattr(actual, name), value), name


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("graph_type", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_reader_matches_csv(tmp_path, monkeypatch, suffix, graph_type):
    monkeypatch.setattr(records, "CHUNK_ROWS", 7)
    graph = create_graph(graph_type)
    if graph.is_multigraph():
        graph.add_edge(0, 2, weight=3.0, length=0.5)
    nodes = pd.DataFrame([{"id": node} | data for node, data in graph.nodes(data=True)])
    edges = nx.to_pandas_edgelist(graph.to_directed())[["source", "target", "weight", "length"]]
    files = {"nodes": nodes.to_csv(index=False), "edges": edges.to_csv(index=False)}
    paths = write_files(tmp_path / "csv", files), write_graph(graph, tmp_path, suffix)
    for protocol in ("strict", "prism-paper"):
        expected, actual = (load_test_dataset({"data": path} | SPECIES, protocol) for path in paths)
        assert expected.edge_feature_names == ("length",)
        assert_same_tensors(actual, expected)


def test_reader_reads_several_graphs_as_graph_task(tmp_path):
    graphs = [nx.path_graph(size) for size in (2, 3, 4)]
    writer = nx.GraphMLWriter()
    for graph, label in zip(graphs, "aba", strict=True):
        graph.graph |= {"label": label, "name": f"g{len(graph)}"}
        nx.set_node_attributes(graph, "C", "label")
        writer.add_graph_element(graph)
    with (path := tmp_path / "g.graphml").open("wb") as file:
        writer.dump(file)
    for data in (graphs, path):
        raw = read_raw(data, columns={"graph": "name"})
        assert (raw.level, raw.ptr.tolist(), raw.labels.tolist()) == ("graph", [0, 2, 5, 9], [0, 1, 0])
        assert (raw.ids, raw.type_names) == (["g2", "g3", "g4"], [("node_label", "C")])
        assert raw.edge_index.shape[1] == 12


@pytest.mark.parametrize("suffix", [*WRITERS, "networkx"])
def test_reader_applies_saved_preprocessor(tmp_path, suffix):
    graph = create_graph()
    source = create_source({"data": write_graph(graph, tmp_path, suffix)} | SPECIES)
    expected, preprocessor = load_test_dataset({"data": graph} | SPECIES), load_preprocessor(source, "strict")
    for _, data in graph.nodes(data=True):
        data.pop("species", None)
    write_graph(graph, tmp_path, suffix)
    actual, ids = load_with_preprocessor(source, preprocessor)
    assert ids == [str(node) for node in graph]
    assert torch.equal(actual.x[actual.origin.argsort()], expected.x[expected.origin.argsort()])


def test_reader_finds_file_in_directory(tmp_path):
    write_graph(create_graph(), write_files(tmp_path, {"readme": "text"}, ".md"), "gexf")
    assert "files not used: readme.md" in load_test_dataset({"data": tmp_path} | SPECIES).notes


def test_reader_rejects_caption_and_leak(tmp_path):
    graph = create_graph()
    with pytest.raises(InputError, match=r"caption.*species"):
        load_test_dataset(write_graph(graph, tmp_path, "gexf"))
    nx.set_node_attributes(graph, nx.get_node_attributes(graph, "species"), "genus")
    with pytest.raises(InputError, match="genus"):
        load_test_dataset({"data": graph} | SPECIES)


def test_reader_excludes_gephi_drawing():
    graph = create_graph()
    for node, data in graph.nodes(data=True):
        data |= dict.fromkeys(("label", "r", "g", "b", "size", "x", "y"), node) | {"viz": {"size": 1}}
    raw = read_raw(graph, ignore_columns=["viz", "r"], **SPECIES)
    assert raw.attribute_names == ["height"]
    assert "node attributes not used: viz, r, g, b, size, x, y, label" in raw.notes
    assert read_raw(graph, feature_columns=["x", "y"], **SPECIES).attribute_names == ["x", "y"]


def test_reader_converts_lists_and_arrays():
    graph = nx.Graph()
    graph.add_node("a", label=[0, 2], x=np.array([0.5, 1]), tags=["p", "q"])
    graph.add_node("b", label=torch.tensor(1), x=torch.tensor([2, 3]))
    graph.add_node("c", label=float("nan"), x=[4, 5])
    raw = read_raw(graph)
    assert raw.attributes.tolist() == [[0.5, 1], [2, 3], [4, 5]]
    assert raw.candidates.int().tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert "node attributes not used: tags" in raw.notes
    graph.nodes["a"]["label"] = [0, 1, 0]
    with pytest.raises(InputError, match="one-hot"):
        read_raw(graph)


def test_graphml_applies_defaults_and_merges_nested_graphs(tmp_path):
    keys = '<key id="h" for="node" attr.name="x" attr.type="double"><default>1.5</default></key>'
    keys += '<key id="y" for="node" yfiles.type="nodegraphics"/>'
    body = """<graph edgedefault="directed"><node id="p"><data key="y"><shape/></data>
    <graph><node id="q"><data key="h">2</data><data key="l">b</data></node></graph></node><node id="r"/>
    <edge id="0" source="p" target="q"/><edge id="0" source="q" target="r" directed="false"/></graph>"""
    raw = read_raw(write_graphml(tmp_path, body, keys))
    assert (raw.ids, raw.labels.tolist()) == (["q", "p", "r"], [1, 0, 0])
    assert raw.attributes.tolist() == [[2], [1.5], [1.5]]
    assert raw.edge_index.T.tolist() == [[1, 0], [0, 2], [2, 0]]
    assert "node attributes not used: nodegraphics" in raw.notes


def test_gml_reads_duplicate_edges_and_exponents(tmp_path):
    text = """Creator "a graph [ 1e5" graph\n[ directed 1
    node [ id 1 label "Zoë 1e5" value 0 x 1e-05 graphics [ x 3 ] ] node [ id 2 label "Bo" value 1 x NaN ]
    edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]"""
    raw = read_raw(write_text(tmp_path, ".gml", text), columns={"label": "value", "id": "label"})
    assert (raw.ids, raw.attribute_names) == (["Zoë 1e5", "Bo"], ["x"])
    assert raw.attributes[:, 0].tolist() == pytest.approx([1e-5, float("nan")], nan_ok=True)
    assert raw.edge_index.tolist() == [[0, 0], [1, 1]]


def test_gml_reads_numeric_and_other_edges_alike(tmp_path):
    text = """graph [ directed 1 comment "edge [ source 2 target 1 ]\n\n" node [ id 1 label "a" ]
    node [ id 2 label "b" ] # edge [ source 2 target 2 ]
    edge [ source 1 target 2 weight 0.5 ] edge [ source 1 target 1 weight 2e1 ]
    edge [ target 1 source 2 weight 3 ] ]"""
    raw = read_raw(write_text(tmp_path, ".gml", text))
    edges = sorted(zip(*raw.edge_index.tolist(), raw.edge_weight.tolist(), strict=True))
    assert edges == [(0, 0, 20), (0, 1, 0.5), (1, 0, 3)]


def test_gexf_reads_gephi_export(tmp_path):
    text = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz">
    <graph defaultedgetype="directed"><attributes class="node">
    <attribute id="0" title="Label" type="liststring"/>
    <attribute id="1" title="size" type="listdouble"><default>[1.0, 2.0]</default></attribute></attributes>
    <attributes class="node" mode="dynamic"><attribute id="2" title="score" type="float"/></attributes>
    <nodes><node id="p" label="P"><viz:size value="9"/><attvalues><attvalue for="0" value="[a, b]"/>
    <attvalue for="2" value="1" start="0"/></attvalues></node>
    <node id="q" label="Q"><attvalues><attvalue for="0" value="b"/><attvalue for="1" value="[3.0, 4.0]"/>
    </attvalues></node></nodes>
    <edges><edge source="p" target="q" weight="2.5"/><edge source="q" target="p"/></edges></graph></gexf>"""
    raw = read_raw(write_text(tmp_path, ".gexf", text))
    assert raw.candidates.int().tolist() == [[1, 1], [0, 1]]
    assert (raw.attributes.tolist(), raw.edge_weight.tolist()) == ([[1, 2], [3, 4]], [2.5, 1])
    assert "node attributes not used: score, the XML attribute label, <size>" in raw.notes


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<graph><node id="a"/><node id="a"/></graph>', "row 1: id 'a' appears twice"),
        ('<graph><node id="a"/><edge source="a" target="b"/></graph>', "target 'b' is not an id"),
        ("<graph><hyperedge/></graph>", "hyperedge"),
        ('<graph><node id="a"><data key="z">1</data></node></graph>', "no key z"),
        ("<graph>", r"g\.graphml: mismatched tag: line 1"),
        ("<graph/>", "no nodes"),
    ],
)
def test_graphml_rejects_invalid_file(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        read_raw(write_graphml(tmp_path, body))


@pytest.mark.parametrize("name", ["graphml", "gexf"])
def test_reader_rejects_xml_entities(tmp_path, name):
    with pytest.raises(InputError, match="XML entity 'a'"):
        read_raw(write_text(tmp_path, f".{name}", f'<!DOCTYPE x [<!ENTITY a "b">]><{name}>&a;</{name}>'))


def test_reader_limits_uncompressed_size(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 1000)
    with pytest.raises(InputError, match="uncompressed data has 1,001 bytes"):
        read_raw(write_text(tmp_path, ".gml.gz", gzip.compress(b" " * 5000)))


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        ([create_graph(), None], {}, "Item 1 of the list is a NoneType"),
        (create_graph(), {"source": "from"}, "no effect"),
        (create_graph(), {"id": "soil"}, "duplicate values"),
    ],
)
def test_reader_rejects_invalid_networkx_input(data, columns, message):
    with pytest.raises(InputError, match=message):
        read_raw(data, columns=columns)
