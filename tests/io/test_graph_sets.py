import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_graph_sets import needs_data

from scalenet import InputError, load_dataset, read_graph, read_graph_set
from scalenet.io import graph_sets

# Graph 1 is 1 -> 2, listed twice, and the lone node 4. Graph 2 is 5 -> 3.
TU = {
    "A": "1, 2\n1, 2\n5, 3\n",
    "graph_indicator": "1\n1\n2\n1\n2\n",
    "graph_labels": "-1\n1\n",
    "node_labels": "7\n8\n9\n7\n7\n",
    "node_attributes": "0.5, 1\n1.5, 2\n2.5, 3\n3.5, 4\n4.5, 5\n",
}


def write_tu(folder, **changes):
    folder.mkdir(parents=True)
    for part, text in (TU | changes).items():
        if text is not None:
            (folder / f"TOY_{part}.txt").write_text(text)
    return folder


def edges_of(graphs):
    ids = graphs.nodes.ids
    return sorted(zip(*(ids[end] for end in graphs.nodes.adjacency.nonzero()), strict=True))


def check_toy(graphs):
    assert (list(graphs.ids), list(graphs.labels)) == ([1, 2], [-1, 1])
    assert (list(graphs.nodes.ids), list(graphs.offsets)) == ([1, 2, 4, 3, 5], [0, 3, 5])
    assert edges_of(graphs) == [(1, 2), (5, 3)]
    assert list(graphs.nodes.adjacency.data) == [1, 1]
    assert list(graphs.node_types) == [7, 8, 7, 9, 7]
    assert list(graphs.nodes.columns["attribute_2"]) == [1, 2, 4, 3, 5]


def test_a_tu_folder_and_its_zip(tmp_path):
    folder = write_tu(tmp_path / "site" / "TOY")
    (folder / "._TOY_graph_indicator.txt").write_bytes(b"\0\5\26\7")
    check_toy(read_graph_set(folder))
    check_toy(read_graph_set(shutil.make_archive(tmp_path / "TOY", "zip", folder.parent)))


def test_a_tu_set_with_no_edges_and_no_labels(tmp_path):
    graphs = read_graph_set(write_tu(tmp_path / "t", A="", graph_labels=None, node_labels=None))
    assert (graphs.nodes.n_edges, graphs.labels, graphs.node_types) == (0, None, None)
    with pytest.raises(InputError, match=r"NAME_graph_labels\.txt"):
        graphs.check_labels()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": None}, "lacks TOY_A.txt"),
        ({"A": "1, 2\n1, 6\n"}, "Row 2 of TOY_A.txt names the node 6"),
        ({"A": "1, 2\n0, 1\n"}, "Row 2 of TOY_A.txt holds '0'"),
        ({"A": "1, 2\n1, 3\n"}, "Row 2 of TOY_A.txt joins graph 1 to graph 2"),
        ({"A": "1, 2\n1, x\n"}, "Row 2 of TOY_A.txt holds 'x'"),
        ({"A": "1 2\n"}, "should hold 2 comma-separated"),
        ({"graph_labels": "1\n"}, "has 1 rows, but there are 2 graphs"),
        ({"node_labels": "1\n"}, "has 1 rows, but there are 5 nodes"),
        ({"graph_indicator": ""}, "is empty"),
    ],
)
def test_a_broken_tu_set(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_graph_set(write_tu(tmp_path / "t", **changes))


def test_a_truncated_zip(tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "TOY", "zip", write_tu(tmp_path / "TOY")))
    archive.write_bytes(archive.read_bytes()[:200])
    with pytest.raises(InputError, match="not a whole zip"):
        read_graph_set(archive)


@pytest.fixture
def site(tmp_path, monkeypatch):
    (root := tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(graph_sets, "TU_ADDRESS", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("SCALENET_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield root
    server.shutdown()
    server.server_close()


def test_any_tu_set_by_name_is_downloaded_once(site, tmp_path):
    archive = shutil.make_archive(site / "TOY", "zip", write_tu(tmp_path / "z" / "TOY").parent)
    check_toy(read_graph_set("tu:TOY"))
    Path(archive).unlink()
    assert load_dataset("tu:TOY").name == "toy"


@pytest.mark.parametrize("body", [b"<html>Log in</html>", b"PK\3\4 cut short", None])
def test_a_bad_download_leaves_the_cache_clean(site, tmp_path, body):
    if body:
        (site / "TOY.zip").write_bytes(body)
    with pytest.raises(InputError):
        read_graph_set("tu:TOY")
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]


def test_wrong_names(site):
    with pytest.raises(InputError, match="Did you mean 'mutag'"):
        read_graph_set("mutga")
    with pytest.raises(InputError, match="not the name of a TU set"):
        read_graph_set("tu:../up")
    with pytest.raises(InputError, match="--label is for tables"):
        read_graph_set("mutag", label="y")
    with pytest.raises(InputError, match="would be tu:ENZYMES"):
        read_graph("ENZYMES")
    with pytest.raises(InputError, match="a set of graphs, not one graph"):
        read_graph("mutag")


@needs_data
def test_nci1_keeps_its_nodes_without_edges():
    graphs = read_graph_set("nci1")
    assert (len(graphs), len(graphs.node_types.categories)) == (4110, 37)
    assert graphs.nodes.isolated.sum() == 428


def frame(header, *rows):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


EDGES = frame("mol,from,to", "b,1,2", "a,1,2", "b,2,3")
NODES = frame("mol,id,atom,y", "b,1,C,no", "a,2,N,yes", "a,1,O,", "b,2,C,no", "c,1,H,")


def test_ids_may_restart_in_each_graph():
    graphs = read_graph_set(EDGES, nodes=NODES, graph="mol", label="y")
    assert (list(graphs.ids), list(graphs.offsets)) == (["b", "a", "c"], [0, 3, 5, 6])
    assert list(graphs.labels.astype(object)[:2]) == ["no", "yes"]
    assert list(graphs.labels.isna()) == [False, False, True]
    assert list(zip(*graphs.nodes.adjacency.nonzero(), strict=True)) == [(0, 1), (1, 2), (4, 3)]
    assert list(graphs.nodes.columns) == ["atom"]
    assert list(graphs.nodes.columns["atom"].fillna("?")) == ["C", "C", "?", "N", "O", "H"]


def test_only_the_nodes_name_their_graph_and_a_third_table_has_labels():
    nodes = pd.DataFrame({"id": ["x", "y", "z"], "g": [7, 8, 7], "y": [0, 1, 0]})
    labels = frame("g,y,part", "8,late,test", "7,early,train", "9,late,train")
    graphs = read_graph_set(
        frame("from,to", "z,x"),
        nodes=nodes,
        graphs=labels,
        graph="g",
        label="y",
        split_column="part",
    )
    assert (list(graphs.ids), list(graphs.labels)) == ([7, 8], ["early", "late"])
    assert edges_of(graphs) == [("z", "x")]
    assert (list(graphs.splits[0].train), list(graphs.splits[0].test)) == ([0], [1])
    assert not len(graphs.nodes.columns.columns)  # A copy of the label is no feature.
    assert "Graphs without nodes left out: 1, such as '9'." in graphs.notes


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (EDGES, frame("mol,id,y", "b,1,no", "b,2,yes"), "gives the graph 'b' the value 'yes'"),
        (EDGES.drop(columns="mol"), NODES, "If ids restart in each graph"),
        (frame("from,to", "1,2"), frame("mol,id,y", "a,1,no", "b,2,no"), "joins the graph 'a'"),
        (frame("from,to", "1,2", "1,3"), frame("mol,id,y", "a,1,no", "a,2,no"), "the node '3'"),
        (EDGES, NODES[:0], "the nodes frame has no rows"),
        (EDGES, NODES.rename(columns={"mol": "mols"}), "Did you mean 'mols'"),
        (EDGES.assign(mol=["a", None, "b"]), NODES, "Row 1 of the edges frame has no graph"),
    ],
)
def test_tables_that_contradict_themselves(edges, nodes, message):
    with pytest.raises(InputError, match=message):
        read_graph_set(edges, nodes=nodes, graph="mol", label="y")


def test_take_keeps_each_graph_whole():
    graphs = read_graph_set(EDGES, nodes=NODES, graph="mol", label="y")
    part = graphs.take([1, 0])
    assert (list(part.ids), list(part.offsets)) == (["a", "b"], [0, 2, 5])
    assert edges_of(part) == edges_of(graphs)
    assert part.take([1, 0]).digest() == graphs.take(np.array([True, True, False])).digest()
    assert part.digest() != graphs.take([0, 1]).digest()
