"""Random graphs, saved by the real writers of pandas, NetworkX, SciPy and Arrow, read back."""

import json
from functools import partial

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from graph_cases import edges_of, labels_of

from scalenet import read_graph

WORDS = ["ann", "José", "007", "7", "NA", "null", "1e3", "C#", "Zoë", "x.y", "O'Day", "北京"]
AWKWARD = ["Lee, Ann", 'say "hi"', "a;b", "<b>&amp;", "back\\slash", "two words"]
WEIGHTS = [1e-05, 0.25, 1.0, 3.0, 2.5e10]
SEEDS = range(6)


def random_graph(seed, ids):
    """Every node has an edge, and some have no label."""
    random = np.random.default_rng(seed)
    ids = [ids[k] for k in random.permutation(len(ids))]
    network = nx.DiGraph()
    for k, node in enumerate(ids):
        network.add_node(node, **({"y": str(random.choice(["p", "q"]))} if k % 4 else {}))
    pairs = [(k, random.integers(len(ids))) for k in range(len(ids))]
    for source, target in [*pairs, *random.integers(len(ids), size=(seed * len(ids) // 2 + 3, 2))]:
        network.add_edge(ids[source], ids[target], weight=float(random.choice(WEIGHTS)))
    return network


def ids_for(seed, awkward=True):
    return [list(range(14)), WORDS, WORDS + AWKWARD * awkward][seed % 3]


def assert_same(graph, network, weighted=True, labelled=True):
    found = {(str(a), str(b)): weight for (a, b), weight in edges_of(graph).items()}
    edges = network.to_directed().edges(data="weight")
    assert found == pytest.approx({(str(a), str(b)): w if weighted else 1 for a, b, w in edges})
    assert sorted(map(str, graph.ids)) == sorted(map(str, network))
    if labelled:
        wanted = nx.get_node_attributes(network, "y")
        assert {str(k): y for k, y in labels_of(graph).items()} == {
            str(k): wanted[k] for k in wanted
        }


def partitioned(frame, path):
    frame.assign(part=np.arange(len(frame)) % 3).to_parquet(path, partition_cols=["part"])


def csv(**options):
    return partial(pd.DataFrame.to_csv, **{"index": False} | options)


TABLE_WRITERS = {
    **{f"t.csv{packed}": csv() for packed in ("", ".gz", ".GZ", ".bz2", ".xz", ".zip")},
    "indexed.csv": csv(index=True),
    "t.tsv": csv(sep="\t"),
    "spaces.txt": csv(sep=" "),
    "german.csv": csv(sep=";", decimal=",", lineterminator="\r\n"),
    "quoted.csv": csv(quoting=1),
    "spark.csv": csv(quoting=2, doublequote=False, escapechar="\\"),
    "r.txt": csv(sep=" ", quoting=2, index=True, index_label=False),
    "utf16.txt": csv(sep="\t", encoding="utf-16"),
    "t.xlsx": partial(pd.DataFrame.to_excel, index=False),
    "t.parquet": pd.DataFrame.to_parquet,
    "t.parquet.gzip": partial(pd.DataFrame.to_parquet, compression="gzip"),
    "parts": partitioned,
}
FRAMES = {
    "pandas": lambda frame: frame,
    "arrow": pa.table,
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "duckdb": lambda frame: duckdb.from_arrow(pa.table(frame)),
}


def tables(network):
    nodes = pd.DataFrame(network.nodes(data="y"), columns=["id", "y"])
    return nx.to_pandas_edgelist(network), nodes


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", TABLE_WRITERS)
def test_tables(tmp_path, name, seed):
    network = random_graph(seed, ids_for(seed))
    paths = tmp_path / f"e{name}", tmp_path / f"n{name}"
    for frame, path in zip(tables(network), paths, strict=True):
        TABLE_WRITERS[name](frame, path)
    assert_same(read_graph(paths[0], nodes=paths[1], label="y", weight="weight"), network)
    assert_same(read_graph(paths[0], labels=paths[1], weight="weight"), network)


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("library", FRAMES)
def test_frames(library, seed):
    network = random_graph(seed, ids_for(seed))
    edges, nodes = map(FRAMES[library], tables(network))
    assert_same(read_graph(edges, nodes=nodes, label="y", weight="weight"), network)


def write_node_link(network, path, links):
    path.write_text(json.dumps(nx.node_link_data(network, edges=links)), encoding="utf-8")


GRAPH_WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.graphml.gz": nx.write_graphml,
    "g.xml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "links.json": partial(write_node_link, links="links"),
    "edges.json": partial(write_node_link, links="edges"),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", GRAPH_WRITERS)
def test_graph_files(tmp_path, name, seed):
    network = random_graph(seed, ids_for(seed))
    network = network.to_undirected() if seed % 2 else network
    network.add_node("alone")
    GRAPH_WRITERS[name](network, tmp_path / name)
    assert_same(read_graph(tmp_path / name, label="y", weight="weight"), network)


LIST_WRITERS = {
    "default.edgelist": (nx.write_edgelist, "weight"),
    "commas.csv": (partial(nx.write_edgelist, delimiter=","), "weight"),
    "weighted.txt": (nx.write_weighted_edgelist, 3),
    "bare.txt": (partial(nx.write_edgelist, data=False), None),
    "g.adjlist": (nx.write_adjlist, None),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", LIST_WRITERS)
def test_lists(tmp_path, name, seed):
    network = random_graph(seed, ids_for(seed, awkward=False))
    nx.set_edge_attributes(network, 'it\'s, "so"' if seed % 2 else np.float64(2), "note")
    write, weight = LIST_WRITERS[name]
    write(network, tmp_path / name)
    graph = read_graph(tmp_path / name, nodes=tables(network)[1], label="y", weight=weight)
    assert_same(graph, network, weighted=weight is not None)


@pytest.mark.parametrize("command", [".venv/bin/tool", "tool", "make.py", r"C:\bin\tool.exe", ""])
def test_the_command_that_wrote_an_adjacency_list_is_no_node(tmp_path, monkeypatch, command):
    monkeypatch.setattr("sys.argv", [command, "--out", "g"])
    nx.write_adjlist(nx.DiGraph([("#tag", "a"), ("a", "b")]), tmp_path / "g.adjlist")
    assert [*edges_of(read_graph(tmp_path / "g.adjlist"))] == [("#tag", "a"), ("a", "b")]


@pytest.mark.parametrize("seed", SEEDS)
def test_numpy_writes_ids_as_floats(tmp_path, seed):
    network = random_graph(seed, list(range(14)))
    np.savetxt(tmp_path / "edges.txt", np.array(network.edges))
    graph = read_graph(tmp_path / "edges.txt", nodes=tables(network)[1], label="y")
    assert_same(graph, network, weighted=False)


MATRIX_WRITERS = {
    "m.mtx": scipy.io.mmwrite,
    "dense.mtx": lambda path, matrix: scipy.io.mmwrite(path, matrix.toarray()),
    "m.npz": scipy.sparse.save_npz,
    "m.txt": lambda path, matrix: np.savetxt(path, matrix.toarray()),
    "m.csv": lambda path, matrix: pd.DataFrame(matrix.toarray()).to_csv(path),
    "no-index.csv": lambda path, matrix: pd.DataFrame(matrix.toarray()).to_csv(path, index=False),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", MATRIX_WRITERS)
def test_matrices(tmp_path, name, seed):
    network = random_graph(seed, list(range(14)))
    network = network.to_undirected() if seed % 2 else network
    MATRIX_WRITERS[name](tmp_path / name, nx.to_scipy_sparse_array(network, range(14)))
    assert_same(read_graph(tmp_path / name, weight="values"), network, labelled=False)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["indexed.csv", "r.txt", "t.parquet", "frame"])
def test_matrices_with_names(tmp_path, name, seed):
    network = random_graph(seed, ids_for(seed))
    data = nx.to_pandas_adjacency(network).sample(frac=1, random_state=0).rename(columns=str)
    if name != "frame":
        TABLE_WRITERS[name](data, data := tmp_path / name)
    assert_same(read_graph(data, nodes=tables(network)[1], label="y", weight="values"), network)
