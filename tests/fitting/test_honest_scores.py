"""The score that is reported is the score on the nodes that the model is for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, r2_score
from toy_tables import graph_of, tables
from toy_tasks import node_tables

import scalenet
from scalenet import NodeClassifier

BRIEF = {"effort": "quick", "epochs": 15}


def outcome(edges, nodes, hidden, **options):
    """The model, and its predictions for the nodes whose labels were hidden."""
    graph = graph_of(edges, nodes.assign(topic=nodes["topic"].mask(hidden)))
    model = NodeClassifier(**options or BRIEF).fit(graph)
    table = model.predictions(graph).table.loc[nodes["id"][hidden]]
    return model, table.assign(right=table["prediction"] == nodes["topic"][hidden].to_numpy())


def check(model, table, *, gap=0.06):
    low, high = model.scores_["accuracy_interval"]
    assert low <= table["right"].mean() <= high
    assert table["confidence"].mean() == pytest.approx(table["right"].mean(), abs=gap)


def weak(n, **options):
    """Labels say much of their neighbours', and columns little."""
    return tables(n, noise=3, **options)


def test_nodes_in_another_component():
    edges, nodes = map(pd.concat, zip(weak(600), weak(900, seed=1, prefix="m"), strict=True))
    hidden = nodes["id"].str.startswith("m").to_numpy()
    model, table = outcome(edges, nodes, hidden, model="linear")
    check(model, table)
    assert "lie further from known labels" in model.held_out_
    flattering, _ = outcome(edges, nodes, hidden, model="linear", split_by="random")
    assert flattering.scores_["accuracy_interval"][0] > model.scores_["accuracy_interval"][1]


@pytest.mark.parametrize("blank", [None, "unknown", "pending", np.resize(["open", "new"], 2000)])
def test_a_telling_column_that_the_nodes_to_predict_lack(blank):
    edges, nodes = tables(2000, noise=1)
    hidden = np.arange(2000) >= 800
    status = nodes["topic"].str.upper().mask(hidden, blank)
    model, table = outcome(edges[:1], nodes.assign(status=status), hidden, model="linear")
    check(model, table)
    assert "'status' was left out, as the nodes to predict lack it" in model.held_out_
    _, without_it = outcome(edges[:1], nodes, hidden, model="linear")
    pd.testing.assert_frame_equal(table, without_it)


def test_a_telling_column_that_half_of_them_lack():
    edges, nodes = tables(3000, noise=1)
    hidden = np.arange(3000) >= 1500
    status = nodes["topic"].str.upper().mask(hidden & (np.arange(3000) % 2 == 0))
    model, table = outcome(edges[:1], nodes.assign(status=status), hidden, model="linear")
    check(model, table)
    assert table["right"][1::2].mean() > 0.99


def test_labels_on_the_best_connected_nodes():
    graph = scalenet.generate_graph(4000, 12_000, n_features=5, signal=["I"], homophily=0.75)
    edges = pd.DataFrame(np.transpose(graph.adjacency.nonzero()), columns=["source", "target"])
    degrees = np.bincount(edges.to_numpy().ravel(), minlength=4000)
    nodes = pd.DataFrame({"id": range(4000), "topic": np.asarray(graph.labels)})
    hidden = degrees < np.quantile(degrees, 0.75)
    model, table = outcome(edges, nodes, hidden, model="label-propagation")
    check(model, table)
    flattering, _ = outcome(edges, nodes, hidden, model="label-propagation", split_by="random")
    assert flattering.scores_["accuracy_interval"][0] > table["right"].mean()


def test_thirty_labels_make_no_node_surer_than_it_is_right():
    runs = [
        outcome(*weak(500, seed=seed), np.arange(500) >= 30, model="linear")[1] for seed in range(6)
    ]
    table = pd.concat(runs)
    assert table["confidence"].mean() == pytest.approx(table["right"].mean(), abs=0.06)
    assert table["confidence"].max() < 31 / 32
    sure = table[table["confidence"] > 0.8]
    assert len(sure) < 30 or sure["right"].mean() > 0.7


def test_162_labels_are_all_scored_with_the_keys_of_any_fit():
    edges, nodes = tables(1000, noise=1)
    model, table = outcome(edges, nodes, np.arange(1000) >= 162)
    check(model, table)
    assert model.scores_["n"] == 162
    assert (
        model.scores_.keys()
        == NodeClassifier(model="ridge").fit(graph_of(edges, nodes)).scores_.keys()
    )


def test_score_on_a_new_graph_is_what_predict_gets_there():
    model = NodeClassifier(model="label-propagation").fit(graph_of(*weak(400)))
    edges, nodes = weak(600, seed=1, prefix="m")
    hidden = np.arange(600) % 5 == 0
    predicted = model.predict(graph_of(edges, nodes.assign(topic=nodes["topic"].mask(hidden))))
    real = np.mean(predicted.to_numpy()[hidden] == nodes["topic"][hidden])
    assert model.score(graph_of(edges, nodes)) == pytest.approx(real, abs=0.04)
    assert real > 0.9


def rings(month, seed):
    """Fraud comes in short-lived rings, so the labels of one month say nothing of the next."""
    random, n = np.random.default_rng(seed), 1200
    ring = np.arange(n) // 6
    fraud = (random.random(n) < 0.12)[ring]
    payers = np.repeat(np.arange(n), 3)
    payees = 6 * ring[payers] + random.integers(6, size=3 * n)
    times = pd.Timestamp(2025, month, 1) + pd.to_timedelta(payers / 45, unit="D")
    ids = np.array([f"{month}-{k}" for k in range(n)])
    edges = pd.DataFrame({"payer": ids[payers], "payee": ids[payees], "time": times})
    x = 0.8 * fraud + random.standard_normal(n)
    return graph_of(edges, pd.DataFrame({"id": ids, "x": x, "topic": fraud}))


def test_next_months_accounts():
    model, later = NodeClassifier(model="linear").fit(rings(1, 0)), rings(2, 1)
    unlabelled = replace(later, labels=None)
    stated = model.predictions(unlabelled).table["p_True"]
    low, high = model.scores_["average_precision_interval"]
    assert low < average_precision_score(np.asarray(later.labels), stated) < high < 0.95


def test_the_intervals_of_a_number_hold_in_another_component():
    (edges, nodes), (far_edges, far) = (node_tables("regression", 600, seed, 1) for seed in (0, 1))
    far = far.assign(id=far["id"] + 600)
    both = pd.concat([nodes, far.assign(y=np.nan)])
    graph = scalenet.read_graph(pd.concat([edges, far_edges + 600]), nodes=both, label="y")
    model = scalenet.NodeRegressor(model="linear").fit(graph)
    table, y = model.predictions(graph).table.loc[far["id"]], far["y"].to_numpy()
    assert 0.8 < np.mean((table["low"] <= y) & (y <= table["high"])) < 0.97
    low, high = model.scores_["r2_interval"]
    assert low < r2_score(y, table["prediction"]) < high
