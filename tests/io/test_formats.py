"""Containers and graph formats, as programs other than NetworkX write them."""

import gzip
import json
import shutil

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from graph_cases import edges_of, labels_of, write

from scalenet import InputError, read_graph

EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
PATH = {("a", "b"): 1, ("b", "c"): 1}


def test_a_zip_is_read_as_its_folder(tmp_path):
    folder = tmp_path / "outer" / "graph"
    (folder.parent / "__MACOSX").mkdir(parents=True)
    folder.mkdir()
    EDGES.to_csv(folder / "edges.csv", index=False)
    write(folder, "nodes.csv", "id,y\na,p\nb,q\n")
    path = shutil.make_archive(tmp_path / "graph", "zip", folder.parent)
    graph = read_graph(path, label="y")
    assert (edges_of(graph), labels_of(graph)) == (PATH, {"a": "p", "b": "q"})
    with pytest.raises(InputError, match=r"graph\.zip holds several files"):
        read_graph(EDGES, nodes=path)


def test_parts_of_a_table(tmp_path):
    for name in ("edges", "nodes.parquet"):
        (tmp_path / name).mkdir()
        write(tmp_path / name, "_SUCCESS", "")
    for k in range(2):
        EDGES[k : k + 1].to_csv(tmp_path / "edges" / f"part-0000{k}-c000.csv", index=False)
    parts = [{"id": ["a"], "y": [None]}, {"id": ["b", "c"], "y": ["p", "q"], "late": [1, 2]}]
    for k, part in enumerate(parts):
        pd.DataFrame(part).to_parquet(tmp_path / "nodes.parquet" / f"part.{k}.parquet")
    graph = read_graph(tmp_path, label="y")
    assert (edges_of(graph), labels_of(graph)) == (PATH, {"b": "p", "c": "q"})
    assert graph.columns["late"].fillna(0).tolist() == [0, 1, 2]


def test_a_partition_is_a_column(tmp_path):
    nodes = pd.DataFrame({"id": list("abc"), "y": list("pqp")})
    nodes.to_parquet(tmp_path / "nodes", partition_cols=["y"])
    graph = read_graph(EDGES, nodes=tmp_path / "nodes", label="y")
    assert labels_of(graph) == {"a": "p", "b": "q", "c": "p"}


def test_partitions_as_polars_writes_them(tmp_path):
    nodes = pl.DataFrame({"id": list("abc"), "year": [2020, 2021, 2020]})
    nodes.write_parquet(tmp_path / "nodes", partition_by="year")
    graph = read_graph(EDGES, nodes=tmp_path / "nodes")
    assert dict(zip(graph.ids, graph.columns["year"], strict=True)) == dict(nodes.rows())


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        EDGES.to_excel(book, sheet_name="Now", index=False)
        pd.concat([EDGES + "x"] * 9).to_excel(book, sheet_name="Old", index=False)
        book.sheets["Old"].sheet_state = "hidden"
    assert edges_of(read_graph(tmp_path / "book.xlsx")) == PATH


def test_a_repeated_name(tmp_path):
    nodes = write(tmp_path, "n.csv", "id,y,note,id,y,note\na,p,1,a,p,2\nb,q,3,b,q,4\n")
    graph = read_graph(EDGES, nodes=nodes, label="y")
    assert (labels_of(graph), list(graph.columns)) == (
        {"a": "p", "b": "q"},
        ["note (3)", "note (6)"],
    )
    with pytest.raises(InputError, match="2 columns called 'note'"):
        read_graph(EDGES, nodes=nodes, label="note")


def test_gephi_may_mix_directions(tmp_path):
    text = "Source,Target,Type,Weight\na,b,Directed,2\nb,c,Undirected,3\nc,c,Undirected,4\n"
    graph = read_graph(write(tmp_path, "e.csv", text), weight="weight")
    assert edges_of(graph) == {("a", "b"): 2, ("b", "c"): 3, ("c", "b"): 3, ("c", "c"): 4}
    assert edges_of(read_graph(EDGES.assign(type=["mutual", "bank"]))) == PATH


def test_gml_as_igraph_writes_it(tmp_path):
    text = """Creator "igraph"\nVersion 1\ngraph\n[ directed 1
    node [ id 0 name "1e-05" size NaN ] node [ id 1 name "b" size 2E3 ]
    edge [ source 0 target 1 weight 1e-05 ] edge [ source 0 target 1 weight 2.5e-05 ] ]"""
    graph = read_graph(write(tmp_path, "g.txt", text), id="name", weight="weight")
    assert edges_of(graph) == {("1e-05", "b"): pytest.approx(3.5e-05)}
    assert graph.columns["size"].fillna(0).tolist() == [0, 2000]


def test_every_graph_of_a_graphml_file_is_read(tmp_path):
    text = """<graphml><key id="k" for="node" attr.name="y"><default>p</default></key>
    <graph edgedefault="directed"><node id="a"/><node id="b"/><edge source="a" target="b"/></graph>
    <graph edgedefault="undirected"><node id="c"><data key="k">q</data></node>
    <edge source="b" target="c"/></graph></graphml>"""
    graph = read_graph(write(tmp_path, "g.graphml", text), label="y")
    assert edges_of(graph) == PATH | {("c", "b"): 1}
    assert labels_of(graph) == {"a": "p", "b": "p", "c": "q"}
    with pytest.raises(InputError, match="two nodes have the id 'a'"):
        read_graph(write(tmp_path, "g.graphml", text.replace('id="c"', 'id="a"')))


def test_gexf_as_gephi_writes_it(tmp_path):
    text = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
    <graph defaultedgetype="undirected"><nodes><node id="a" label="Ann"><viz:size value="2"/></node>
    <node id="b" label="Bo"/><node id="c" label="Cy"/></nodes><edges>
    <edge source="a" target="b" type="directed" weight="2"/><edge source="b" target="c"/>
    </edges></graph></gexf>"""
    graph = read_graph(write(tmp_path, "g.gexf", text), weight="weight")
    assert edges_of(graph) == {("a", "b"): 2, ("b", "c"): 1, ("c", "b"): 1}
    assert graph.columns.to_dict("list") == {"label": ["Ann", "Bo", "Cy"]}


def test_d3_links_nodes_by_their_places(tmp_path):
    links = [{"source": 0, "target": 1}, {"source": 1, "target": 2}]
    for key, options in (("id", {}), ("name", {"id": "name"})):
        text = json.dumps({"nodes": [{key: node} for node in "abc"], "links": links})
        assert edges_of(read_graph(write(tmp_path, "g.json", text), **options)) == PATH


def test_sif_has_several_targets_and_lone_nodes(tmp_path):
    graph = read_graph(write(tmp_path, "g.sif", "gene a\tbinds to\tb\tc\nd\n"))
    assert (set(edges_of(graph)), graph.n_nodes) == ({("gene a", "b"), ("gene a", "c")}, 4)


NETWORK = nx.gnm_random_graph(300, 900, seed=0, directed=True)
ROWS = [[node, *NETWORK[node]] for node in NETWORK]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join(nx.generate_adjlist(NETWORK)), "adjacency list"),
        ("\n".join(f"n{a}\t" + ",".join(f"n{b}" for b in rest) for a, *rest in ROWS), "adjacency"),
        ("node,to\n" + "\n".join(f'{a},"{rest}"' for a, *rest in ROWS), "adjacency list"),
        ("\n".join(f"{k} {(k + 1) % 30} {(k + 7) % 30}" for k in range(30)), "adjacency list"),
        ("% comment\n5 6\n2 3\n1 3 4\n1 2 5\n2 5\n3 4\n", "METIS"),
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", "METIS"),
        ("4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n", "may count its nodes and edges"),
        ("\n".join(nx.generate_pajek(NETWORK)), "Pajek"),
        ("digraph G {\na -> b;\n}", "DOT"),
        ("c a graph\np edge 2 1\ne 1 2\n", "DIMACS"),
        ("0,1,0,0,1\n1,0,0,1,0\n0,0,1,1,0\n1,1,0,0,0\n0,1,0,1,1\n1,0,1,0,0\n", "--source"),
    ],
    ids=range(11),
)
def test_other_layouts_are_never_taken_for_an_edge_list(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(tmp_path, "graph.txt", text))


def test_the_user_may_say_that_it_is_an_edge_list(tmp_path):
    path = write(tmp_path, "graph.txt", "4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n")
    assert read_graph(path, edge_header=False).n_edges == 6


def test_the_folder_of_an_ogb_dataset(tmp_path):
    files = {
        "raw/edge": "0,1\n1,2\n",
        "raw/num-node-list": "4\n",
        "raw/num-edge-list": "2\n",
        "raw/node-feat": "0.5,1\n0,2\n1,3\n1,4\n",
        "raw/node-label": "1\n0\n1\nnan\n",
        "split/time/train": "2\n1\n",
        "split/time/valid": "0\n",
        "split/time/test": "3\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write(tmp_path, f"{name}.csv.gz", gzip.compress(text.encode()))
    for folder in (tmp_path, tmp_path / "raw"):
        graph = read_graph(folder)
        assert (set(edges_of(graph)), labels_of(graph)) == ({(0, 1), (1, 2)}, {0: 1, 1: 0, 2: 1})
        assert np.array_equal(graph.features, [[0.5, 1], [0, 2], [1, 3], [1, 4]])
        assert [part.tolist() for part in graph.splits[0]] == [[1, 2], [0], [3]]


@pytest.mark.parametrize("first", [0, 1])
def test_rows_without_ids_are_counted_as_the_edges_count(tmp_path, first):
    edges = pd.DataFrame({"src": [0, 1], "dst": [1, 2]}) + first
    nodes, labels = write(tmp_path, "x.csv", "0.1,5\n0.2,6\n0.3,7\n"), tmp_path / "y.csv"
    graph = read_graph(edges, nodes=nodes, labels=write(tmp_path, "y.csv", "label\np\nq\np\n"))
    assert labels_of(graph) == {str(first + k): label for k, label in enumerate("pqp")}
    assert graph.columns["2"].tolist() == ["5", "6", "7"]
    with pytest.raises(InputError, match="has no id column"):
        read_graph(edges, labels=write(tmp_path, labels.name, "label\np\n\nq\np\n"), label="label")


@pytest.mark.parametrize("corner", ["", "source"])
@pytest.mark.parametrize("columns", [11, 12, 13, 30])
@pytest.mark.parametrize("header", [False, True])
def test_a_matrix_without_the_same_ids_both_ways_is_refused(tmp_path, header, columns, corner):
    cells = np.random.default_rng(0).random((12, columns)) < 0.2
    matrix = pd.DataFrame(cells.astype(int), columns=range(3, columns + 3)).rename_axis(corner)
    with pytest.raises(InputError, match="--source and --target"):
        read_graph(write(tmp_path, "a.csv", matrix.to_csv(header=header)))


def test_an_edge_index_with_a_column_for_each_edge_is_refused(tmp_path):
    np.savetxt(tmp_path / "edges.txt", [np.arange(20), np.arange(20) + 1], fmt="%d")
    with pytest.raises(InputError, match="a column for each edge"):
        read_graph(tmp_path / "edges.txt")


@pytest.mark.parametrize("text", ["1 2 3\n2 3 3\n3 4 1\n", "4 1\n1 4\n1 2\n2 4\n"])
def test_a_few_edges_are_neither_a_matrix_nor_metis(tmp_path, text):
    edges = {tuple(line.split()[:2]) for line in text.splitlines()}
    assert set(edges_of(read_graph(write(tmp_path, "e.txt", text)))) == edges


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_the_ids_of_an_adjacency_list_may_hold_spaces(tmp_path, delimiter):
    network = nx.DiGraph([("Ann Lee", "Bo"), ("Ann Lee", "Cy de Vos"), ("Bo", "Ann Lee")])
    nx.write_adjlist(network, tmp_path / "g.adjlist", delimiter=delimiter)
    assert set(edges_of(read_graph(tmp_path / "g.adjlist"))) == set(network.edges)


@pytest.mark.parametrize("text", ["a\tb c\nb\tc\n", "a b,c\nb c\n", "a: b, c\nb: c\nc:\n"])
def test_an_adjacency_list_may_mix_separators(tmp_path, text):
    graph = read_graph(write(tmp_path, "g.adjlist", text))
    assert set(edges_of(graph)) == {("a", "b"), ("a", "c"), ("b", "c")}


@pytest.mark.parametrize("network", [nx.karate_club_graph(), nx.gn_graph(20, seed=0)])
def test_a_multiline_adjacency_list_is_refused_by_name(tmp_path, network):
    nx.write_multiline_adjlist(network, tmp_path / "g.txt")
    with pytest.raises(InputError, match="multiline adjacency list"):
        read_graph(tmp_path / "g.txt")


@pytest.mark.parametrize(("key", "ids"), [("name", "abc"), ("key", "abc"), ("id", (1, 2, 3))])
def test_links_find_their_nodes_by_any_key(tmp_path, key, ids):
    nodes = [{"y": y, key: node} for node, y in zip(ids, "pqp", strict=True)]
    links = [{"source": str(ids[0]), "target": str(ids[1])}]
    path = write(tmp_path, "g.json", json.dumps({"nodes": nodes, "links": links}))
    graph = read_graph(path, label="y")
    assert (list(graph.ids), set(edges_of(graph))) == (list(ids), {(ids[0], ids[1])})


def test_json_lines_are_not_taken_for_delimited_text(tmp_path):
    EDGES.to_json(tmp_path / "edges.ndjson", orient="records", lines=True)
    with pytest.raises(InputError, match="Save it as CSV"):
        read_graph(tmp_path / "edges.ndjson")


def test_each_part_may_have_a_byte_order_mark(tmp_path):
    for k in range(2):
        EDGES[k : k + 1].to_csv(tmp_path / f"part-{k}.csv", index=False, encoding="utf-8-sig")
    assert edges_of(read_graph(tmp_path)) == PATH


def test_a_matrix_market_line_without_a_break_does_not_crash_the_process(tmp_path):
    start = b"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1"
    assert read_graph(write(tmp_path, "g.mtx", start + b" ")).adjacency.toarray()[1, 0] == 1
    with pytest.raises(InputError, match="NUL bytes"):
        read_graph(write(tmp_path, "g.mtx", start + b" \0\n"))
