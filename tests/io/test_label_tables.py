"""Labels in a table of their own, markers for none, masks, and other spellings of a number."""

import numpy as np
import pandas as pd
import pytest
from graph_cases import edges_of, graph_with, labels_of, write
from toy_tables import graph_of, tables

from scalenet import InputError, NodeClassifier, read_graph, read_graph_set
from scalenet.io.read import read_for_prediction

EDGES = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
NODES = pd.DataFrame({"user": list("dcba"), "age": [4, 3, 2, 1], "y": list("wxyz")})


def test_a_label_table_gives_labels_and_a_split_and_nothing_else(tmp_path):
    labels = write(tmp_path, "l.csv", "who,Y,split,why\nb,q,test,x\na,p,train,y\ne,p,val,z\n")
    graph = read_graph(EDGES, nodes=NODES, labels=labels)
    assert labels_of(graph) == {"a": "p", "b": "q", "e": "p"}
    assert [list(graph.ids[part]) for part in graph.splits[0]] == [["a"], ["e"], ["b"]]
    assert graph.columns.fillna(0).to_dict("list") == {"age": [4, 3, 2, 1, 0]}
    assert "Columns of l.csv not used, as it only gives labels: 'why'." in graph.notes


def test_the_label_is_asked_for_among_several_columns():
    labels = pd.DataFrame({"id": list("ab"), "risk": list("pq"), "tier": list("rs")})
    with pytest.raises(InputError, match=r"--label: .* has 'risk', 'tier'"):
        read_graph(EDGES, labels=labels)
    assert labels_of(read_graph(EDGES, labels=labels, label="tier")) == {"a": "r", "b": "s"}


def test_a_place_in_the_label_table_is_never_looked_up_in_the_node_table(tmp_path):
    nodes, labels = write(tmp_path, "n.csv", "a,5\nb,6\n"), write(tmp_path, "l.csv", "a,p\nb,q\n")
    graph = read_graph(EDGES, nodes=nodes, labels=labels, label=2)
    later = read_for_prediction(EDGES, nodes=nodes, **graph.reading)
    assert (list(graph.columns), list(later.columns), later.labels) == (["2"], ["2"], None)


@pytest.mark.parametrize("marker", ["NA", "unknown", "Unknown", "NULL", "\\N", "?", "nan", -1])
def test_a_possible_marker_is_asked_about_unless_gaps_mark_the_rows(marker):
    cells = [0, 1, marker, 0]
    with pytest.raises(InputError, match="--unlabelled"):
        graph_with({"y": cells}, label="y")
    graph = graph_with({"y": cells}, label="y", unlabelled=marker)
    assert labels_of(graph) == {"n0": 0, "n1": 1, "n3": 0}
    for values, options in (
        (cells, {"unlabelled": ""}),
        (cells, {"unlabelled": []}),
        ([*cells, None], {}),
    ):
        assert labels_of(graph_with({"y": values}, label="y", **options))["n2"] == marker


@pytest.mark.parametrize("cells", [[-1, 1, 1], [-2, -1, 0, 1, 2], ["+", "-", "+"]])
def test_classes_that_are_no_markers(cells):
    assert list(graph_with({"y": cells}, label="y").labels) == cells


def test_a_marker_that_was_not_named_is_still_asked_about():
    with pytest.raises(InputError, match="'unknown' in 1 of 3"):
        graph_with({"y": ["p", "q", "unknown"]}, label="y", unlabelled="unkown")


def test_markers_serve_numbers_and_whole_graphs():
    graph = graph_with({"y": [0.5, -999.0, 1.5]}, label="y", task="regression", unlabelled=-999)
    assert labels_of(graph) == {"n0": 0.5, "n2": 1.5}
    bonds = pd.DataFrame({"g": [1, 2, 3], "from": 0, "to": 1, "y": ["p", "q", "NA"]})
    with pytest.raises(InputError, match="--unlabelled 'NA'"):
        read_graph_set(bonds, graph="g", label="y")
    assert labels_of(read_graph_set(bonds, graph="g", label="y", unlabelled="NA")) == {
        1: "p",
        2: "q",
    }


@pytest.mark.parametrize("names", ["train_mask val_mask test_mask", "isTrain isValid isTest"])
def test_any_of_three_masks_names_the_split(names):
    masks = dict(zip(names.split(), np.eye(3, 4, dtype=int), strict=True))
    for name in masks:
        graph = graph_with({"y": list("pqpq"), **masks}, label="y", split_column=name)
        assert ([part.tolist() for part in graph.splits[0]], graph.columns.empty) == (
            [[0], [1], [2]],
            True,
        )
    with pytest.raises(InputError, match=r"Row 1 .* at most one"):
        graph_with({"y": list("pqpq"), **masks, name: [0, 1, 0, 0]}, split_column=name)


@pytest.mark.parametrize("spelling", ["{}.0", "{}.000", "{:.18e}"])
def test_a_whole_number_is_one_id_and_one_class_however_it_is_spelt(tmp_path, spelling):
    spelt = spelling.format
    edges = write(tmp_path, "e.csv", f"src,dst\n12,{spelt(7)}\n7,{spelt(12)}\n7,1e+05\n")
    nodes = write(tmp_path, "n.csv", f"id,y\n12,1\n7,{spelt(1)}\n100000,2\n")
    graph = read_graph(edges, nodes=nodes, label="y")
    assert set(edges_of(graph)) == {("12", "7"), ("7", "12"), ("7", "100000")}
    assert (labels_of(graph), read_graph(edges).n_nodes) == (
        {"12": "1", "7": "1", "100000": "2"},
        3,
    )
    with pytest.raises(InputError, match=r"Row 3 .* and row 2 has '12', which are one number"):
        read_graph(edges, nodes=write(tmp_path, "n.csv", f"id,y\n12,p\n{spelt(12)},q\n7,p\n"))


@pytest.mark.parametrize("ends", [("", ".0"), (".0", "")])
def test_a_model_knows_its_nodes_and_classes_in_the_other_spelling(ends):
    edges, nodes = tables(classes=(1, 2, 3), prefix=None)
    first, second = (
        graph_of(
            edges.astype(str) + end,
            nodes.assign(id=nodes["id"].astype(str) + end, topic=nodes["topic"].astype(str) + end),
        )
        for end in ends
    )
    model = NodeClassifier(model="linear").fit(first)
    expected, found = (model.predict_table(it).reset_index(drop=True) for it in (first, second))
    pd.testing.assert_frame_equal(found, expected)
