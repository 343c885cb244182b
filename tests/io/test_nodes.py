import json

import numpy as np
import pandas as pd
import pytest
from graph_cases import edges_of, graph_with, labels_of, write

from scalenet import InputError, read_graph
from scalenet.io.read import read_for_prediction

EDGES = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})


def read(folder, text, **options):
    return read_graph(EDGES, nodes=write(folder, "nodes.csv", text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "Node ID,y\na,x\nb,z\nc,x\n",
        ",y\na,x\nb,z\nc,x\n",
        "y,who\nx,a\nz,b\nx,c\n",
        "id,who,y\n1,a,x\n2,b,z\n3,c,x\n",
        "who,y\na,x\nb,z\nc,x\nd\nb,z\n",
        "who,y\na,x\nb,z\nc,x\nTotal,3\n",
    ],
)
def test_the_id_column_is_found_by_name_or_values(tmp_path, text):
    assert labels_of(read(tmp_path, text, label="y")) == {"a": "x", "b": "z", "c": "x"}


def test_a_row_number_is_not_taken_for_integer_ids():
    nodes = pd.DataFrame({"Unnamed: 0": [0, 1, 2], "user": [2, 0, 1], "y": ["x", "y", "z"]})
    graph = read_graph(pd.DataFrame({"src": [0, 1], "dst": [1, 2]}), nodes=nodes, label="y")
    assert labels_of(graph) == {2: "x", 0: "y", 1: "z"}


@pytest.mark.parametrize("index", [None, pd.Index([0, 1, 2], name="who")])
def test_ids_may_be_the_index_of_a_frame(index):
    nodes = pd.DataFrame({"size": [1, 2, 1], "y": ["x", "y", "z"]}, index)
    graph = read_graph(pd.DataFrame({"src": [0, 1], "dst": [1, 2]}), nodes=nodes, label="y")
    assert labels_of(graph) == {0: "x", 1: "y", 2: "z"}
    assert list(graph.columns) == ["size"]


def test_a_table_without_a_header_is_used_by_place(tmp_path):
    graph = read(tmp_path, "a,5,\nb,6,x\nc,7,z\n", label="last")
    assert (list(graph.ids), labels_of(graph)) == (list("abcd"), {"b": "x", "c": "z"})
    assert graph.columns["2"].tolist()[:3] == ["5", "6", "7"]
    later = read_for_prediction(
        EDGES, nodes=write(tmp_path, "n.csv", "a,5\nb,6\n"), **graph.reading
    )
    assert later.labels is None
    assert list(later.columns) == ["2"]
    assert list(read(tmp_path, "a,\nb,x\nc,z\n", label=2).ids) == list("abcd")


def test_ids_match_by_text_and_keep_their_type(tmp_path):
    big = 1234567890123456789
    nodes = tmp_path / "nodes.parquet"
    pd.DataFrame({"id": [7, big], "y": pd.array([big, None])}).to_parquet(nodes)
    graph = read_graph(write(tmp_path, "e.csv", f"7,{big}\n7,8\n"), nodes=nodes, label="y")
    assert set(edges_of(graph)) == {(7, big), (7, 8)}
    assert labels_of(graph) == {7: big}
    assert read_graph(pd.DataFrame({"src": [7, 8], "dst": ["8", 7.0]})).ids.tolist() == [7, 8]


def test_a_node_that_the_table_lacks_is_kept_and_counted(tmp_path):
    graph = read(tmp_path, "id,y,age\nc,x,1\na,z,2\nb,x,3\ne,x,4\n", label="y")
    assert list(graph.ids) == list("cabed")
    assert graph.columns["age"].isna().tolist() == graph.labels.isna().tolist() == [0, 0, 0, 0, 1]
    summary = " ".join(graph.summary())
    assert "without label or features: 1, such as 'd'" in summary
    assert "without neighbours: 1, such as 'e'" in summary


def test_nodes_without_any_edges(tmp_path):
    graph = read_graph(write(tmp_path, "e.csv", "src,dst\n"), nodes=pd.DataFrame({"id": [4, 5]}))
    assert (list(graph.ids), graph.n_edges) == ([4, 5], 0)


def test_classes_have_one_order_whatever_their_type():
    for labels in ([10, 2, None, 1], ["10", "2", "", "1"]):
        assert graph_with({"y": labels}, label="y").labels.codes.tolist() == [2, 1, -1, 0]
    assert graph_with({"y": [10, 2, None]}, label="y").labels.categories.dtype == np.int64


def test_classes_that_look_alike_are_pointed_out():
    notes = graph_with({"y": ["Spam", "spam", "ham"]}, label="y").notes
    assert "The classes 'Spam' and 'spam' look alike but stay apart." in notes


def test_the_split_column(tmp_path):
    text = "id,y,part\nb,x,Validation\na,x,train\nc,,test\ne,,train\nf,z,\n"
    graph = read(tmp_path, text, label="y", split_column="part")
    (split,) = graph.splits
    assert [list(graph.ids[p]) for p in (split.train, split.val, split.test)] == [*map(list, "abc")]
    assert graph.columns.empty


def test_columns_to_use_or_ignore():
    columns = {"y": ["x", "z"], "p": 1, "q": 2, "r": 3}
    assert list(graph_with(columns, label="y", use=["r", "y"]).columns) == ["r"]
    assert list(graph_with(columns, label="y", ignore="q").columns) == ["p", "r"]


def test_saved_options_serve_a_table_without_labels(tmp_path):
    options = {"label": "y", "split_column": "part", "ignore": ["note"], "reverse": True}
    fitted = read(tmp_path, "id,y,part,note,age\na,x,train,,1\nb,z,val,,2\n", **options)
    assert json.loads(json.dumps(fitted.reading)) == options
    for text in ("id,age\na,1\nb,2\n", "id,y,age\na,,1\nb,,2\n"):
        later = read_for_prediction(EDGES, nodes=write(tmp_path, "new.csv", text), **options)
        assert (list(later.columns), edges_of(later)) == (["age"], edges_of(fitted))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,topic\na,x\nb,z\n", {"label": "topik"}, "Did you mean 'topic'"),
        ("id,topic\na,x\nb,z\n", {"ignore": ["topik"]}, "Did you mean 'topic'"),
        ("id,topic\na,x\nb,z\n", {"lable": "topic"}, "Did you mean 'label'"),
        ("a,x\nb,z\n", {"label": "topic"}, "no header row"),
        ("id,y\na,x\nb,z\na,z\n", {}, "Row 4 of nodes.csv repeats the id 'a' of row 2"),
        ("id,y\na,x\n,z\nb,x\n", {}, "Row 3 of nodes.csv has no id"),
        ("id,y\nA,x\nB,z\nc,x\n", {}, "Most ids in the edges, such as 'a'"),
        ("id,y\n", {}, "has no rows"),
        ("id,s\na,train\nb,tset\n", {"split_column": "s"}, "Row 3 of nodes.csv has 'tset'"),
    ],
)
def test_mistakes(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([f"name {k}" for k in range(50)], "names nodes rather than classes"),
        (["x", "x", None], "only one class in the column 'y', 'x'"),
        ([None, ""], "no labels in the column 'y'"),
    ],
)
def test_labels_that_cannot_be_learnt(labels, message):
    with pytest.raises(InputError, match=message):
        graph_with({"y": labels}, label="y").check_labels()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", '{"b": [1, "x"], "a": [2], "c": [], "q": [3]}'),
        ("t.csv", "id,token\nb,1\na,2\nb,x\nq,3\n"),
        ("t.csv", "b,1 x\na,2\nq,3\n"),
    ],
)
def test_tokens(tmp_path, name, text):
    tokens = read_graph(EDGES, tokens=write(tmp_path, name, text)).columns["tokens"]
    assert tokens.dropna().to_dict() == {0: ["2"], 1: ["1", "x"]}


@pytest.mark.parametrize(
    "text", ["{", "[1]", '{"a": {"x": 1}}', '{"a": [[1]]}', '{"q": [1]}', "{}"]
)
def test_bad_tokens(tmp_path, text):
    with pytest.raises(InputError, match=r"t\.json"):
        read_graph(EDGES, tokens=write(tmp_path, "t.json", text))
