"""The task, as the values of the label column tell it."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from toy_tasks import graph_for, node_tables, with_split

from scalenet import InputError, NodeClassifier, NodeRegressor, read_graph, read_graph_set

RANDOM = np.random.default_rng(0)
N = 2000
TOWNS = ["Washington, DC", "Portland, OR", "Portland, ME", "Salem, OR", "Salem, MA", "Boston, MA"]
TAGS = [
    RANDOM.choice(list("abcdefgh"), RANDOM.integers(1, 4), replace=False).tolist() for _ in range(N)
]


def tables(values, name="y"):
    edges = pd.DataFrame({"source": range(len(values)), "target": np.roll(range(len(values)), 1)})
    return edges, pd.DataFrame({"id": range(len(values)), name: values})


def read(values, name="y", **options):
    edges, nodes = tables(values, name)
    return read_graph(edges, nodes=nodes, label=name, **options)


def zipf(count):
    shares = 1 / np.arange(1, count + 1)
    return RANDOM.choice(count, N, p=shares / shares.sum())


COLUMNS = {
    "fractions": (RANDOM.random(50), "regression"),
    "decimal commas": (
        [f"{it:.1f}".replace(".", ",") for it in 10 * RANDOM.random(N)],
        "regression",
    ),
    "money": ([f"${it:,.2f}" for it in 1e5 * RANDOM.random(50)], "regression"),
    "many whole numbers": (np.arange(100) // 2 * 37, "regression"),
    "megabytes": (RANDOM.lognormal(2.5, 0.9, N).round(), "regression"),
    "marks out of 100": (RANDOM.normal(55, 20, N).clip(0, 100).round(), "regression"),
    "counts": (RANDOM.negative_binomial(0.7, 0.08, N), "regression"),
    "mostly nothing": (
        (RANDOM.random(N) > 0.9) * RANDOM.integers(9000, size=N),
        "regression",
    ),
    "postcodes": ([f"{it:05}" for it in RANDOM.integers(900, size=N)], "classification"),
    "places": (
        [*TOWNS, "Remote", "Paris, France", "Salem, OR, USA"] * 9,
        "classification",
    ),
    "tuples as text": ([str(tuple(it)) for it in TAGS], "multilabel"),
    "Postgres arrays": (["{" + ",".join(it) + "}" for it in TAGS], "multilabel"),
    "stars": (RANDOM.integers(1, 6, N), "classification"),
    "half stars": (RANDOM.integers(1, 11, N) / 2, "classification"),
    "even classes": (RANDOM.integers(0, 100, N), "classification"),
    "classes from the commonest down": (zipf(60), "classification"),
    "uneven classes": (RANDOM.permutation(60)[zipf(60)], "classification"),
    "codes": (RANDOM.integers(10_000, 99_999, 60)[zipf(60)], "classification"),
    "lists": (TAGS, "multilabel"),
    "lists as text": ([*map(str, TAGS)], "multilabel"),
    "arrays as text": ([str(np.array(it)) for it in TAGS], "multilabel"),
    **{
        f"joined by {mark!r}": ([*map(mark.join, TAGS)], "multilabel")
        for mark in (";", ",", "|", ", ")
    },
    "numbered tags": ([",".join(str(ord(tag)) for tag in it) for it in TAGS], "multilabel"),
    "one with a comma": (["Washington, DC", "Ohio", "Utah"] * 9, "classification"),
    "towns": (TOWNS * 9, "classification"),
    "levels": (["a|b|c", "a|b|d", "a|e|f", "a|e", "g|h"] * 9, "classification"),
    "ranges": (["[0, 10]", "[11, 20]", "[21, 30]"] * 9, "classification"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_the_values_tell_the_task_in_a_frame_and_in_a_file_and_the_run_says_so(name, tmp_path):
    values, task = COLUMNS[name]
    edges, nodes = tables(values)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    for source in (nodes, tmp_path / "nodes.csv"):
        graph = read_graph(edges, nodes=source, label="y")
        assert graph.task == task
        assert any(f"the task is {task}. --task" in line for line in graph.summary())


def test_a_name_settles_what_even_frequencies_cannot():
    values = RANDOM.integers(18, 80, N)
    assert (read(values, "age").task, read(values, "region_id").task) == (
        "regression",
        "classification",
    )


def test_a_codes_name_wins_over_its_many_values():
    assert read(RANDOM.integers(10_000, 10_250, 600), "zip_code").task == "classification"
    assert read(RANDOM.random(50), "label").task == "regression"


@pytest.mark.parametrize(
    "cells",
    [
        ["{a,b}", "{b}", "{}", "{a,c}"],
        ["('a', 'b')", "('b',)", "()", "('a', 'c')"],
        ["{'a', 'b'}", "{'b'}", "set()", "{'a', 'c'}"],
        [["a", "b"], "b", [], ["a", "c"]],
    ],
)
def test_lists_in_any_spelling_give_the_same_labels(cells):
    assert list(read(cells, task="multilabel").labels) == [("a", "b"), ("b",), (), ("a", "c")]


def test_joined_flags_are_places_and_what_cannot_be_labels_is_refused():
    assert list(read(["0;1;1", "1;1;0", "1;0;1"]).labels) == [(1, 2), (0, 1), (0, 2)]
    with pytest.raises(InputError, match="nested lists"):
        read([["a", ["b"]], ["a"]])
    with pytest.raises(InputError, match="No row has several labels"):
        NodeClassifier().fit(read([*map(" ".join, TAGS)], task="multilabel"))
    with pytest.raises(InputError, match="only the task 'multilabel'"):
        NodeClassifier(task="classification").fit(read(TAGS))


def test_predictions_are_joined_as_the_fit_was_and_another_graph_may_be_joined_otherwise():
    edges, nodes = node_tables("multilabel")
    spaced = nodes.assign(y=nodes["y"].str.replace(";", " | "))
    model = NodeClassifier(model="linear").fit(graph := read_graph(edges, nodes=spaced, label="y"))
    assert "a | b" in set(model.predict(graph))
    assert model.score(with_split(graph_for("multilabel", seed=1))) > 0.9


def test_a_task_that_is_given_wins():
    assert read(COLUMNS["stars"][0], task="regression").task == "regression"
    assert read(COLUMNS["megabytes"][0], task="classification").task == "classification"
    towns = NodeClassifier(model="mlp", epochs=1).fit(read(TOWNS * 9, task="multilabel"))
    assert "DC" in towns.classes_


def test_the_estimator_settles_a_task_that_could_be_either():
    quick = {"model": "mlp", "epochs": 1}
    assert "r2" in NodeRegressor(**quick).fit(read(COLUMNS["stars"][0])).scores_
    assert NodeClassifier(**quick).fit(read(COLUMNS["megabytes"][0])).classes_.dtype == np.int64
    with pytest.raises(InputError, match="needs a NodeRegressor"):
        NodeClassifier().fit(read(COLUMNS["fractions"][0]))
    with pytest.raises(InputError, match="Regression needs numbers"):
        NodeRegressor().fit(read(TOWNS * 9))


def test_words_for_a_gap_are_rows_to_predict_and_other_words_are_refused():
    numbers = [f"{it:.3f}" for it in RANDOM.random(50)]
    graph = read(["NA", "-", None, "1.5", *numbers])
    np.testing.assert_array_equal(np.asarray(graph.labels, float)[:4], [np.nan] * 3 + [1.5])
    with pytest.raises(InputError, match="the value '>100', which is no number"):
        read([">100", *numbers])


def test_pairs_that_could_be_decimals_are_refused():
    pairs = [f"{a},{b}" for a in range(1, 9) for b in range(1, 9) if a != b]
    with pytest.raises(InputError, match="--task regression or --task multilabel"):
        read(pairs)


def test_several_numbers_a_row_are_refused():
    with pytest.raises(InputError, match="several numbers a row"):
        read(RANDOM.random((9, 2)).tolist())


def test_a_pyg_object_keeps_negative_numbers_and_gives_rows_of_flags_as_labels():
    def labels(y):
        graph = read_graph(Data(edge_index=torch.tensor([[0], [1]]), y=y, num_nodes=len(y)))
        return graph.task, list(graph.labels)

    numbers = torch.arange(-10, 10) / 4
    assert labels(numbers) == ("regression", numbers.tolist())
    flags = torch.tensor([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    assert labels(flags) == ("multilabel", [(0, 2), (), (1,)])


def test_a_graphs_label_may_be_called_target():
    edges = pd.DataFrame({"source": ["a", "c"], "target": ["b", "d"], "type": "single"})
    nodes = pd.DataFrame({"graph": [0, 0, 1, 1], "id": list("abcd")})
    graphs = pd.DataFrame({"graph": [0, 1], "target": [-0.5, 2.5]})
    found = read_graph_set(
        edges, nodes=nodes, graphs=graphs, graph="graph", label="target", task="regression"
    )
    assert (list(found.labels), found.nodes.adjacency.nnz) == ([-0.5, 2.5], 2)


def test_a_tu_sets_one_graph_attribute_is_its_number(tmp_path):
    files = {
        "A": "1, 2\n3, 4\n",
        "graph_indicator": "1\n1\n2\n2\n",
        "graph_attributes": "0.5\n-2\n",
    }
    for name, text in files.items():
        (tmp_path / f"T_{name}.txt").write_text(text)
    graphs = read_graph_set(tmp_path)
    assert (graphs.task, list(graphs.labels)) == ("regression", [0.5, -2])
