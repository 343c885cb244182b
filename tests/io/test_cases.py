"""Small files as other programs write them, each of which is easy to misread."""

from pathlib import Path

import pytest
from graph_cases import edges_of, labels_of

from scalenet import InputError, NodeClassifier, read_graph

CASES = Path(__file__).with_name("cases")
KINDS = {"label": "kind"}
GRAPHS = {
    "adjacency-list/g.adjlist": ({}, "1>2 1>3 2>3 2>4 3>4 3>1 4>1 4>2", ""),
    "adjacency-matrix-csv/m.csv": ({}, "a>b b>c c>a d>a", ""),
    "age-header/rels.csv": ({}, "1>2 2>3 3>1", ""),
    "gephi-type-undirected/e.csv": ({}, "a>b b>a b>c c>b", ""),
    "gexf/g.gexf": ({}, "0>1 1>2", ""),
    "gml-repeated-edge/g.gml": (KINDS, "n0>n1 n1>n2", "n0=p n1=q n2=p"),
    "graphml-mixed-direction/g.graphml": (KINDS, "a>b b>c c>b", "a=p b=q c=p"),
    "graphml-nested/g.graphml": (KINDS, "a>b b>c", "a=p b=q c=p"),
    "graphml-undeclared-key/g.graphml": ({"label": "labels"}, "n1>n2", "n1=:Shop n2=:Buyer"),
    "mtx/g.mtx": ({}, "0>1 1>0 0>2 2>0 1>3 3>1", ""),
    "node-link/g.json": ({}, "a>b", ""),
    "nx-edgelist-two-attrs/g.edgelist": ({}, "1>2 1>3 2>3 3>1", ""),
    "ogb-raw/edge.csv.gz": (
        {"nodes": "node-label.csv.gz", "label": "1"},
        "0>1 1>2 2>3 3>4 4>5 5>0",
        "0=0 1=1 2=0 3=1 4=2 5=2",
    ),
    "same-name-twice/e.txt": ({"source": "1", "target": "2"}, "0>1 1>2", ""),
    "sif/g.sif": ({"nodes": "n.csv", **KINDS}, "G1>G2 G2>G3 G3>G4 G4>G1", "G1=p G2=q G3=p G4=q"),
    "txn-id-as-source/tx.csv": (
        {"nodes": "accounts.csv", "label": "fraud"},
        "1>2 2>3 3>4 4>1",
        "1=no 2=no 3=yes 4=yes",
    ),
}


@pytest.fixture
def read(monkeypatch):
    def in_its_folder(path, **options):
        folder, _, name = path.partition("/")
        monkeypatch.chdir(CASES / folder)
        return read_graph(name, **options)

    return in_its_folder


@pytest.mark.parametrize("path", GRAPHS)
def test_edges_and_labels(read, path):
    options, edges, labels = GRAPHS[path]
    graph = read(path, **options)
    assert {f"{a}>{b}" for a, b in edges_of(graph)} == set(edges.split())
    assert graph.n_nodes == len({*edges.replace(">", " ").split()}) + ("nested" in path)
    found = labels_of(graph) if labels else {}
    assert {f"{node}={label}" for node, label in found.items()} == set(labels.split())


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("cytoscape-edge-export/e.csv", {}, "--source and --target"),
        ("pajek/g.net", {}, "in the Pajek format"),
        ("label-r-na/e.csv", {"nodes": "n.csv", "label": "y"}, "--unlabelled 'NA'"),
        (
            "label-unknown/edgelist.csv",
            {"nodes": "classes.csv", "label": "class"},
            "'unknown' in 299 of 400 rows.*--unlabelled 'unknown'",
        ),
    ],
)
def test_refusals_name_the_cause(read, path, options, message):
    with pytest.raises(InputError, match=message):
        read(path, **options)


def test_rows_with_a_marker_are_predicted_as_a_real_class(read):
    options = {"nodes": "classes.csv", "label": "class", "unlabelled": "unknown"}
    graph = read("label-unknown/edgelist.csv", **options)
    predicted = NodeClassifier(model="linear").fit(graph).predict(graph)[graph.labels.isna()]
    assert (len(predicted), set(predicted)) == (299, {"1", "2"})


def test_three_masks_are_a_split(read):
    graph = read("mask-columns/e.csv", nodes="n.csv", label="label", split_column="train_mask")
    assert [part.tolist() for part in graph.splits[0]] == [[0, 1], [2, 3], [4, 5]]
    assert graph.columns.empty


def test_a_folder_of_edges_classes_and_features(read):
    graph = read("three-files/.", label="class", unlabelled="unknown")
    assert (graph.n_nodes, len(labels_of(graph)), graph.columns.shape[1]) == (300, 70, 4)
    assert (graph.ids[3], graph.labels[3]) == ("11025257", "2")
    assert graph.columns.iloc[3].tolist() == ["1", "-0.4930", "1.7731", "1.0615"]


def test_a_vector_in_a_cell_is_as_good_as_its_columns(read):
    models = [
        NodeClassifier(model="mlp", epochs=60).fit(
            read("binary-vector-in-cell/e.csv", nodes=nodes, label="label")
        )
        for nodes in ("n.txt", "n24.csv")
    ]
    assert [model.scores_["accuracy"] for model in models] == [1, 1]
    assert "'feature[5]' and 18 more: numbers" in models[0].notes_[0]


def test_a_class_of_one_is_named(read):
    graph = read("one-member-class/e.csv", nodes="n.csv", label="y")
    notes = NodeClassifier(model="mlp", epochs=3).fit(graph).notes_
    assert any("'lone'" in note and "scored" in note for note in notes)
