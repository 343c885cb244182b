"""Which way of holding out is taken, and what it keeps apart."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from toy_logs import labelled, payments
from toy_tables import graph_of, tables, with_split
from toy_tasks import set_tables

import scalenet
from scalenet import InputError, NodeClassifier
from scalenet.features.neighbourhoods import communities
from scalenet.fitting.holding_out import Conditions
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.tasks.classes import Classes
from scalenet.tasks.splits import plan_folds


def by(data, split_by):
    return Conditions.of(data, EvaluationSettings(split_by=split_by))


def keeping(graph, rows):
    labels = graph.labels.copy()
    labels[np.setdiff1d(np.arange(graph.n_nodes), rows)] = np.nan
    return replace(graph, labels=labels)


@pytest.mark.parametrize("count", [30, 300, 1500])
def test_labels_that_are_a_random_sample_are_held_out_at_random(count):
    for seed in range(12):
        graph = scalenet.generate_graph(2000, 8000, n_features=4, homophily=0.7, seed=seed)
        rows = np.random.default_rng(seed).permutation(2000)[:count]
        found = Conditions.of(keeping(graph, rows), seed=seed)
        assert (found.way, found.changes) == ("random", [])


def test_communities_are_about_as_modular_as_networkxs():
    network = nx.planted_partition_graph(12, 40, 0.2, 0.01, seed=0)
    found = communities(nx.to_scipy_sparse_array(network, dtype=np.float32))
    ours = [np.flatnonzero(found == k) for k in range(found.max() + 1)]
    theirs = nx.community.louvain_communities(network, seed=0)
    assert nx.community.modularity(network, ours) > nx.community.modularity(network, theirs) - 0.02


def test_labelled_communities_are_held_out_whole():
    edges = nx.to_pandas_edgelist(nx.planted_partition_graph(40, 20, 0.5, 0.0005, seed=0))
    topics = pd.Series(np.arange(800) // 20 % 2).where(np.arange(800) < 400)
    splits = Conditions.of(
        graph_of(edges, pd.DataFrame({"id": range(800), "topic": topics}))
    ).splits()
    assert sorted(np.concatenate([it.test for it in splits])) == [*range(400)]
    assert np.mean([np.isin(it.test // 20, it.train // 20).mean() for it in splits]) < 0.15


@pytest.mark.parametrize("place", ["feature", "ignored", "label table"])
def test_a_group_is_in_one_part_and_one_inner_fold_and_is_no_feature(place):
    edges, nodes = tables(400)
    nodes["Site"] = site = np.random.default_rng(0).integers(25, size=400)
    if place == "label table":
        labels, nodes = nodes[["id", "topic", "Site"]], nodes[["id", "x"]]
        graph = scalenet.read_graph(edges, nodes=nodes, labels=labels, label="topic")
    else:
        graph = graph_of(edges, nodes, ignore=["Site"] * (place == "ignored"))
    found, target = by(graph, "site"), Classes.of(graph.labels)
    assert "Site" not in found.data.columns
    for split in (*found.splits(), found.split()):
        assert sum(len(set(site[part])) for part in split) == 25
        assert 40 < len(split.test) < 120
    train, val = map(target.examples(graph.labels).among, (split.train, split.val))
    for fold in plan_folds(
        target, train, val, learn_from_val=True, seed=0, hold_out=found.hold_out
    ):
        assert not set(site[fold.train.rows]) & set(site[fold.held.rows])


def test_what_only_a_group_gives_away_does_not_flatter_the_score():
    random = np.random.default_rng(0)
    site = np.arange(600) // 15
    nodes = pd.DataFrame(random.standard_normal((40, 40))[site]).add_prefix("x")
    nodes = nodes.assign(id=range(600), site=site, topic=random.integers(2, size=40)[site])
    graph = graph_of(pd.DataFrame({"source": [0], "target": [1]}), nodes)
    model = NodeClassifier(model="linear", split_by="site")
    low, high = model.fit(graph).scores_["accuracy_interval"]
    assert low < 0.5 < high
    assert high - low > 0.2  # There are 40 sites, not 600 nodes.
    assert scalenet.cross_validate(model, graph, folds=3)["accuracy"].mean() < 0.75
    assert NodeClassifier(model="linear").fit(graph).scores_["accuracy"] > 0.9


def test_graphs_are_held_out_by_a_column_of_their_table():
    edges, nodes, graphs = set_tables("classification")
    graphs["scaffold"] = np.arange(120) % 12
    data = scalenet.read_graph_set(edges, nodes=nodes, graphs=graphs[::-1], graph="mol", label="y")
    scaffolds = graphs.set_index("mol")["scaffold"][data.ids].to_numpy()
    for train, _, test in by(data, "scaffold").splits():
        assert not set(scaffolds[train]) & set(scaffolds[test])


@pytest.mark.parametrize(
    ("name", "asked", "by_time"),
    [
        ("year", None, True),
        ("created_at", None, True),
        ("born", None, False),
        ("born", "born", True),
        ("year", "random", False),
    ],
)
def test_a_date_of_the_nodes_orders_the_split_if_later_ones_are_to_be_predicted(
    name, asked, by_time
):
    edges, nodes = tables(500)
    days = pd.date_range("2001-01-01", periods=500, freq="10D")
    nodes[name] = days.year if name == "year" else days.strftime("%Y-%m-%d")
    graph = graph_of(edges, nodes.assign(topic=nodes["topic"][:400]))
    train, val, test = by(graph, asked).split()
    assert (train.max() < val.min() < test.min()) == by_time


def test_nodes_that_the_table_lacks_do_not_cost_the_others_their_columns():
    edges, nodes = tables(600)
    found = Conditions.of(graph_of(edges, nodes[:400]))
    assert ([*found.data.columns], found.changes) == (["x", "z"], [])


def test_a_column_that_the_test_rows_of_a_given_split_lack_is_left_out():
    edges, nodes = tables()
    nodes = with_split(nodes)
    found = Conditions.of(graph_of(edges, nodes.assign(z=nodes["z"].mask(nodes["part"] == "test"))))
    assert (
        found.sentence(1)
        == "The split was used as given; 'z' was left out, as the nodes to predict lack it."
    )


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("sight", "Did you mean 'site'"),
        ("time", "needs times on the edges"),
        ("site", "two or more groups"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(asked, message):
    edges, nodes = tables()
    with pytest.raises(InputError, match=message):
        by(graph_of(edges, nodes.assign(site="a")), asked)


@pytest.mark.parametrize("ignore", [[], ["tags"]])
def test_a_column_of_lists_makes_no_groups(ignore):
    edges, nodes = tables()
    nodes["tags"] = [["a", str(k % 3)] for k in range(len(nodes))]
    with pytest.raises(InputError, match="one value in each cell"):
        by(graph_of(edges, nodes, ignore=ignore), "tags")


def test_two_groups_can_be_cross_validated():
    edges, nodes = tables()
    graph = graph_of(edges, nodes.assign(site=np.arange(len(nodes)) % 2))
    assert len(scalenet.cross_validate(NodeClassifier(model="ridge", split_by="site"), graph)) == 2


@pytest.mark.parametrize("sites", [1, 4])
def test_groups_that_leave_one_class_to_score_are_refused(sites):
    edges, nodes = tables(400, classes=("ill", "well"))
    nodes["site"] = np.where(nodes["topic"] == "ill", -1, np.arange(400) % sites)
    with pytest.raises(InputError, match="outside one group of 'site'"):
        by(graph_of(edges, nodes), "site")


@pytest.mark.parametrize("labels", [[1.5, 2.5, 3.5], [0] * 30 + [0.5, 0.7]])
def test_no_fold_is_left_with_one_value_to_learn(labels):
    edges, nodes = tables()
    graph = graph_of(edges, nodes.assign(topic=pd.Series(labels)), task="regression")
    for seed in range(10):
        found = Conditions.of(graph, seed=seed)
        for split in (*found.splits(), found.untested()):
            assert len(set(graph.labels[split.train])) > 1
    assert scalenet.NodeRegressor(model="ridge").fit(graph).folds_ > 1


def test_cross_validation_without_a_fold_is_refused():
    edges, nodes = tables()
    graph = graph_of(edges, nodes.assign(topic=pd.Series(["art", "law"])))
    with pytest.raises(InputError, match="too few to hold any out"):
        scalenet.cross_validate(NodeClassifier(model="ridge"), graph, folds=2)


def test_screening_on_no_row_of_the_rare_class_is_undefined():
    edges, nodes = tables()
    nodes = nodes.assign(topic="well", born=pd.date_range("2001", periods=150))
    nodes["part"] = np.repeat(["train", "val", "test"], [90, 30, 30])
    nodes.loc[:3, "topic"] = "ill"
    model = NodeClassifier(model="ridge", split_by="born").fit(graph_of(edges, nodes))
    assert "own features undefined" in " ".join(model.notes_)


def test_an_ignored_column_is_offered_once():
    with pytest.raises(InputError, match=r"'time', 'z', 'x'\.$"):
        by(graph_of(*tables(), ignore=["z"]), "hospital")


def test_a_row_whose_only_column_is_empty_is_still_one_to_predict():
    edges, nodes = tables(400)
    found = Conditions.of(graph_of(edges, nodes[["id"]].join(nodes[["x", "topic"]][:300])))
    assert "'x' was left out" in found.sentence()


def test_nodes_with_few_events_are_not_taken_for_later_ones():
    log = payments(500, 6000)
    quiet = (log[["src", "dst"]] >= 350).any(axis=1) & (log.index % 7 > 0)
    graph = scalenet.read_graph(log[~quiet], nodes=labelled(350, range(0, 350, 3)), label="y")
    found = Conditions.of(graph)
    assert (found.way, found.thins) == ("random", True)


def test_years_are_held_out_in_order_and_unique_values_are_no_groups():
    edges, nodes = tables(400)
    graph = graph_of(edges, nodes.assign(year=2000 + nodes.index // 40, key=nodes.index * 7))
    assert by(graph, "year").split().test.min() == 320
    with pytest.raises(InputError, match="no two rows have the same 'key'"):
        by(graph, "key")


@pytest.mark.parametrize(("blank", "split"), [(20, False), (20, True), (80, True)])
def test_a_few_blank_rows_do_not_cost_the_model_its_columns(blank, split):
    edges, nodes = tables(600)
    nodes = with_split(nodes) if split else nodes
    found = Conditions.of(graph_of(edges, nodes[["id"]].join(nodes.drop(columns="id")[blank:])))
    assert ([*found.data.columns], found.changes) == (["x", "z"], [])
