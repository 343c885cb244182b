"""New data that differs from the fit's in form alone gives the same result, or is refused."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import labelled, payments, spending_ahead
from toy_tables import fit, graph_of, tables

import scalenet
from scalenet import InputError, NodeClassifier

EDGES, NODES = tables(300)
EDGES["amount"] = np.arange(len(EDGES)) % 7 + 1
NODES["zip_code"] = 10 * (NODES["topic"].factorize()[0] + 1)
NODES["colour"] = np.resize(["red", "blue"], 300)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fit(graph_of(EDGES, NODES)).save(path := tmp_path_factory.mktemp("model") / "model")
    return scalenet.load(path)


@pytest.mark.parametrize(
    "reading",
    [{"weight": "amount"}, {"reverse": True}, {"undirected": True}],
    ids=lambda it: next(iter(it)),
)
def test_a_graph_that_was_read_otherwise_is_refused_either_way(model, reading):
    graph, (option,) = graph_of(EDGES, NODES, **reading), reading
    other = fit(graph, epochs=1)
    assert len(other.predictions(graph).table) == 300
    with pytest.raises(InputError, match=f"read with {option}=.*read without {option}"):
        other.predict(graph_of(EDGES, NODES))
    with pytest.raises(InputError, match=f"read without {option}.*read with {option}="):
        model.score(graph)


def test_ends_that_were_named_the_other_way_round_must_be_again():
    other = fit(graph_of(EDGES, NODES, source="target", target="source"), epochs=1)
    with pytest.raises(InputError, match="read with source='target'"):
        other.predict(graph_of(EDGES, NODES))


def test_edges_that_run_both_ways_already_need_no_option():
    edges = EDGES[["source", "target"]]
    other = fit(graph := graph_of(edges, NODES, undirected=True))
    both = pd.concat([edges, edges[["target", "source"]].set_axis(edges.columns, axis=1)])
    again = other.predict(graph_of(both.drop_duplicates(), NODES))
    pd.testing.assert_series_equal(again, other.predict(graph))


def test_another_horizon_and_a_forgotten_kind_are_refused():
    log = payments().rename(columns={"kind": "channel"})
    reading = {
        "labels": spending_ahead(log, [20, 40, 60, 80]),
        "horizon": "10d",
        "edge_type": "channel",
    }
    model = NodeClassifier(model="ridge").fit(scalenet.read_graph(log, **reading))
    model.predictions(scalenet.read_graph(log, **reading | {"horizon": "240h"}))
    for change in ({"horizon": "1d"}, {"edge_type": None}):
        with pytest.raises(InputError, match=f"read with {next(iter(change))}="):
            model.predictions(scalenet.read_graph(log, **reading | change))


@pytest.mark.parametrize(
    "change",
    [
        {"zip_code": NODES["zip_code"].astype(float).astype(str)},
        {"colour": NODES["colour"].str.upper()},
        {"colour": " " + NODES["colour"].str.title()},
    ],
)
def test_other_spellings_of_categories_change_nothing(model, change):
    tables = (model.predict_table(graph_of(EDGES, it)) for it in (NODES, NODES.assign(**change)))
    pd.testing.assert_frame_equal(*tables)


def test_nor_do_upper_cased_kinds_of_edge():
    log, nodes = payments(), labelled(200, range(0, 200, 3))
    graphs = [
        scalenet.read_graph(it, nodes=nodes, label="y")
        for it in (log, log.assign(kind=log["kind"].str.upper()))
    ]
    model = fit(graphs[0], scales=["A[card]"], test_share=0.2)
    pd.testing.assert_frame_equal(*(model.predictions(it).table for it in graphs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.nan}, "'x' of the nodes to predict is empty"),
        (
            {"x": NODES["x"][:200], "topic": NODES["topic"][:200]},
            "'x' of the nodes to predict is empty",
        ),
        ({"colour": NODES["colour"].str[0]}, "has values such as '[rb]', where the fit had 'blue'"),
    ],
)
def test_an_emptied_or_recoded_column_is_refused(model, change, message):
    with pytest.raises(InputError, match=message):
        model.predict(graph_of(EDGES, NODES.assign(**change)))


def test_so_is_an_emptied_column_of_the_edges(model):
    with pytest.raises(InputError, match="'amount' of edges is empty"):
        model.predict(graph_of(EDGES.assign(amount=np.nan), NODES))


def test_some_gaps_or_a_few_nodes_are_no_fault(model):
    assert len(model.predict(graph_of(EDGES, NODES.assign(x=NODES["x"][::2])))) == 300
    few = NODES.assign(x=NODES["x"][3:], topic=NODES["topic"][3:])
    assert len(model.predict(graph_of(EDGES, few))) == 300


def test_a_later_month_is_no_recoding():
    model = fit(graph_of(EDGES, NODES.assign(batch=np.resize(["2024-Q1", "2024-Q2"], 300))))
    assert len(model.predict(graph_of(EDGES, NODES.assign(batch="2024-Q3")))) == 300


def test_names_of_columns_in_another_case_change_nothing():
    log, nodes = payments(), labelled(200, range(0, 200, 3), age=np.arange(200) % 7)
    graphs = [
        scalenet.read_graph(log.rename(columns=case), nodes=nodes.rename(columns=case), label="y")
        for case in (str.lower, str.upper)
    ]
    model = fit(graphs[0], scales=["A[card]"], test_share=0.2)
    pd.testing.assert_frame_equal(*(model.predictions(it).table for it in graphs))
