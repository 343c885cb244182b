import numpy as np
import pandas as pd
import pytest
from toy_logs import day, labelled, payments, spending_ahead

from scalenet import NodeClassifier, cross_validate, read_graph
from scalenet.fitting.holding_out import Conditions


def arriving(n_nodes=600):
    """Node k is active round day k, among nodes of its time."""
    rng = np.random.default_rng(0)
    payers = np.repeat(np.arange(n_nodes), 4)
    payees = (payers - rng.integers(1, 5, len(payers))).clip(0)
    return pd.DataFrame({"src": payers, "dst": payees, "ts": day(payers + rng.random(len(payers)))})


@pytest.mark.parametrize(
    ("log", "unlabelled", "by_time"),
    [
        (arriving(), [], True),
        (arriving(), range(500, 600), True),
        (arriving(), range(1, 600, 4), False),
        (payments(600, 9000), [], False),
    ],
    ids=["not yet there", "later", "of the same period", "all there from the start"],
)
def test_the_newest_nodes_are_held_out_if_the_model_is_for_newer_ones(log, unlabelled, by_time):
    nodes = labelled(600, range(0, 600, 3))
    graph = read_graph(log, nodes=nodes.assign(y=nodes["y"].drop(unlabelled)), label="y")
    train, val, test = Conditions.of(graph).split()
    first = log.melt("ts", ["src", "dst"]).groupby("value")["ts"].min()
    assert (first[train].max() < first[val].min() < first[test].min()) == by_time


def test_a_class_that_only_old_nodes_have_keeps_the_split_random():
    graph = read_graph(arriving(), nodes=labelled(600, range(100)), label="y")
    assert (Conditions.of(graph).split().test < 100).sum() == 20


def test_labels_that_only_old_neighbours_give_away_do_not_flatter_the_score():
    runs = np.repeat(np.random.default_rng(0).random(30) < 0.5, 20)
    log, nodes = arriving(), labelled(600, np.flatnonzero(runs))
    timed, untimed = (
        NodeClassifier(model="linear").fit(read_graph(it, nodes=nodes, label="y"))
        for it in (log, log.drop(columns="ts"))
    )
    assert timed.scores_["roc_auc"] < 0.75 < 0.9 < untimed.scores_["roc_auc"]
    assert any("latest first events" in note for note in timed.notes_)


def test_cross_validation_with_cutoffs_learns_only_from_earlier_rows(monkeypatch):
    log, seen, fit = payments(), [], NodeClassifier.fit
    graph = read_graph(log, labels=spending_ahead(log, range(10, 90, 10)), horizon="15d")
    monkeypatch.setattr(NodeClassifier, "fit", lambda self, it: seen.append(it) or fit(self, it))
    assert len(cross_validate(NodeClassifier(model="ridge"), graph, folds=3)) == 3
    for data in seen:
        ((train, _, test),) = data.splits
        assert data.times[train].max() + data.horizon <= data.times[test].min()


def test_an_interval_for_later_nodes_allows_for_their_own_luck():
    nodes = labelled(600, np.flatnonzero(np.random.default_rng(0).random(600) < 0.5))
    graph = read_graph(arriving(), nodes=nodes, label="y")
    later, alike = (
        np.ptp(NodeClassifier(model="ridge", split_by=it).fit(graph).scores_["accuracy_interval"])
        for it in ("time", "random")
    )
    assert later > 1.3 * alike
