import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_cases import dense, edges_of, labels_of, write
from scipy.sparse import csr_array, csr_matrix

from scalenet import InputError, read_graph

FEATURES = np.array([[0.3, 0], [0, 2], [0, 0]], dtype=np.float32)
MATRIX = csr_array([[0, 5, 0], [0, 2, 0], [0, 0, 0]])


def network(kind=nx.DiGraph):
    graph = kind([("a", "b", {"w": 2.5}), ("b", "c", {"w": 1})])
    graph.add_node("alone")
    nx.set_node_attributes(graph, {"a": "x", "b": "z"}, "topic")
    nx.set_node_attributes(graph, {"a": 3, "c": 4}, "age")
    return graph


@pytest.mark.parametrize("form", ["object", "graphml", "gml"])
def test_networkx_and_its_formats(tmp_path, form):
    data = network()
    if form != "object":
        getattr(nx, f"write_{form}")(network(), data := tmp_path / f"graph.{form}")
    graph = read_graph(data, label="topic", weight="w")
    assert list(graph.ids) == ["a", "b", "c", "alone"]
    assert edges_of(graph) == {("a", "b"): 2.5, ("b", "c"): 1}
    assert labels_of(graph) == {"a": "x", "b": "z"}
    assert graph.columns.fillna(0).to_dict("list") == {"age": [3, 0, 4, 0]}


def test_networkx_of_other_kinds():
    assert read_graph(network(nx.Graph)).n_edges == 4
    assert edges_of(read_graph(nx.MultiDiGraph([(1, 2), (1, 2)]))) == {(1, 2): 1}
    assert list(read_graph(nx.grid_2d_graph(1, 2)).ids) == [(0, 0), (0, 1)]
    nodes = pd.DataFrame({"id": ["c", "a"], "y": [0, 1]})
    assert labels_of(read_graph(network(), nodes=nodes, label="y")) == {"c": 0, "a": 1}
    with pytest.raises(InputError, match="'a' -> 'b' has None for its weight"):
        read_graph(network(), weight="cost")


def stored(prefix, matrix):
    return {f"{prefix}_{k}": getattr(matrix, k) for k in ("data", "indices", "indptr", "shape")}


@pytest.mark.parametrize(
    "arrays",
    [
        {"edges": [[0, 1], [1, 1]], "node_features": FEATURES, "node_labels": [0, 1, 0]},
        {**stored("adj", MATRIX), **stored("attr", csr_array(FEATURES)), "labels": [0, 1, 0]},
    ],
)
def test_an_npz_is_loaded_unchanged(tmp_path, arrays):
    np.savez(tmp_path / "graph.npz", **arrays)
    graph = read_graph(tmp_path / "graph.npz")
    assert edges_of(graph) == {(0, 1): 1, (1, 1): 1}
    assert np.array_equal(dense(graph.features), FEATURES)
    assert list(graph.labels) == [0, 1, 0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"edges": np.array([{}, {}])}, "plain arrays"),
        ({"other": [1]}, "holds no graph"),
        ({"edges": [[0, 3]], "node_features": FEATURES}, "names the node 3"),
        ({"edges": [[0, 10**12]]}, "nodes, and the limit"),
        ({"edges": [[0, 1]], "node_features": [[0], [np.nan]]}, "Feature 0 of node 1 is nan"),
        ({"edges": [[0, 1]], "node_features": [[0], [1e308]]}, "largest feature is 1e\\+308"),
        ({"edges": [[0, 1]], "node_features": [[0], [1e-60]]}, "largest feature is 1e-60"),
        ({"edges": [[0, 1]], "node_features": FEATURES, "node_labels": [0]}, "1 labels for 3"),
        ({"edges": [[0, 1]], "train_masks": [1, 1], "test_masks": [0, 1]}, "Node 1 is in two"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "graph.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "graph.npz")


def test_scipy_with_a_row_for_each_node():
    nodes = pd.DataFrame({"name": list("pqr"), "y": ["x", "z", None]})
    graph = read_graph(csr_matrix(MATRIX), nodes=nodes, label="y", weight="values")
    assert (edges_of(graph), labels_of(graph)) == ({(0, 1): 5, (1, 1): 2}, {0: "x", 1: "z"})


def test_pyg_objects_are_copied():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.data")
    data = pyg.Data(torch.tensor(FEATURES), torch.tensor([[0], [1]]), y=torch.tensor([1, 0, -1]))
    data.train_mask, data.test_mask = torch.eye(3, dtype=torch.bool)[:2]
    graph = read_graph(data)
    data.x += 1
    data.edge_index += 1
    assert (edges_of(graph), labels_of(graph)) == ({(0, 1): 1}, {0: 1, 1: 0})
    assert np.array_equal(graph.features, FEATURES)
    assert [part.tolist() for part in vars(graph.splits[0]).values()] == [[0], [], [1]]
    data.edge_index = torch.tensor([[0, 1], [1, 2], [2, 0]])
    with pytest.raises(InputError, match=r"two rows and a column an edge, not \(3, 2\)"):
        read_graph(data)


def test_a_folder(tmp_path):
    write(tmp_path, "README.txt", "About")
    write(tmp_path, "mail.txt", "0 1\n")
    write(tmp_path, "mail-labels.txt", "0 5\n1 6\n")
    assert labels_of(read_graph(tmp_path, label=2)) == {"0": "5", "1": "6"}
    write(tmp_path, "more.txt", "1 0\n")
    with pytest.raises(InputError, match=r"mail\.txt or more\.txt"):
        read_graph(tmp_path)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("absent.csv", {}, "absent.csv does not exist"),
        ("squirel", {}, "Did you mean 'squirrel'"),
        ("telegram", {}, "both a dataset's name and a path"),
        (42, {}, "Cannot read a graph from int"),
        (csr_array((2, 3)), {}, "must be square"),
        (MATRIX, {"label": "y"}, "--label is about a node table"),
        (MATRIX, {"source": "y"}, "--source is only for an edge table"),
        (MATRIX, {"nodes": pd.DataFrame({"id": [0, 1, 9]})}, "has the id '9'"),
        (pd.DataFrame([[0, 1]]), {"label": "y"}, "give one with --nodes"),
    ],
)
def test_mistakes(tmp_path, monkeypatch, data, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "telegram").mkdir()
    with pytest.raises(InputError, match=message):
        read_graph(data, **options)


@pytest.mark.parametrize(
    ("folder", "options", "counts"),
    [
        ("email", {"label": "2"}, (1_005, 25_571, 42, 0)),
        ("cora", {"label": "last", "reverse": True}, (2_708, 5_429, 7, 1_433)),
        ("facebook", {"label": "page_type", "tokens": "facebook.json"}, (22_470, 171_002, 4, 3)),
    ],
)
def test_files_as_their_authors_publish_them(monkeypatch, folder, options, counts):
    path = Path(os.environ.get("SCALENET_DATA", "absent"), "as-published", folder)
    if not path.exists():
        pytest.skip("needs the published files under SCALENET_DATA")
    monkeypatch.chdir(path)
    graph = read_graph(".", **options)
    found = graph.n_nodes, graph.n_edges, len(graph.labels.categories), graph.columns.shape[1]
    assert found == counts
