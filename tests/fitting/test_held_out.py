"""Test labels reach nothing but the scores, and no other label is scored as held out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from toy_tables import QUICK, fit, graph_of, tables, with_split

from scalenet import InputError
from scalenet.fitting import predictor
from scalenet.fitting.encoding import in_id_order
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import Problem, fit_split
from scalenet.graph import Split
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.run import Run
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import resolve_settings

pytestmark = pytest.mark.filterwarnings("ignore:The labels being scored are hidden")


class Spy(Model):
    """Records whose labels each call was shown, and repeats any label that it can see."""

    def __init__(self):
        self.shown = []

    def fit(self, view, val, run):
        self.shown.append(("fit", set(view.ids[(view.known + val).rows])))
        return Fitted(val, np.zeros((len(val), view.target.width), np.float32))

    def refit(self, view, run):
        self.shown.append(("refit", set(view.ids[view.known.rows])))

    def predict(self, view, rows):
        self.shown.append(("predict", set(view.ids[view.known.rows])))
        classes = np.full(len(view.ids), view.target.width - 1)
        classes[view.known.rows] = view.known.y
        return view.target.dense(classes[rows])

    def inputs(self):
        return Inputs(labels=1)


@pytest.fixture
def spy(monkeypatch):
    spy = Spy()
    monkeypatch.setattr(predictor, "make_model", lambda settings: spy)
    return spy


def ids_in(nodes, *parts):
    return set(nodes["id"][nodes["part"].isin(parts)])


def test_with_a_split_no_call_shows_the_model_a_test_label(spy):
    edges, nodes = tables()
    nodes = with_split(nodes)
    graph = graph_of(edges, nodes)
    model = fit(graph)
    model.score(graph)
    model.predictions(graph_of(edges, nodes.drop(columns="part")))
    assert [call for call, _ in spy.shown] == ["fit", *["predict"] * 4]
    assert all(ids == ids_in(nodes, "train", "val") for _, ids in spy.shown)


def test_without_a_split_it_is_scored_first_and_then_learns_from_every_label(spy):
    graph = graph_of(*tables())
    model = fit(graph, test_share=0.2)
    assert [(call, len(ids)) for call, ids in spy.shown] == [
        ("fit", 120),
        ("predict", 120),
        ("refit", 150),
        ("predict", 150),
    ]
    assert model.score(graph) == model.scores_["accuracy"] == pytest.approx(1 / 3)
    assert set(model.predictions(graph).table["split"]) == {"train"}


def test_few_labels_are_each_scored_by_a_fit_that_never_saw_it(spy):
    edges, nodes = tables()
    model = fit(graph_of(edges, nodes))
    calls, shown = zip(*spy.shown, strict=True)
    assert calls == ("fit",) * 6 + ("predict",) * 5 + ("refit", "predict")
    assert shown[:5] == shown[6:11]
    hidden = [it for ids in shown[:5] for it in set(nodes["id"]) - ids]
    assert sorted(hidden) == sorted(nodes["id"])
    assert (model.scores_["n"], model.folds_) == (150, 5)
    assert model.scores_["accuracy"] == pytest.approx(1 / 3)


def test_on_request_a_given_split_is_scored_and_then_every_label_is_learnt_from(spy):
    edges, nodes = tables()
    graph = graph_of(edges, nodes := with_split(nodes))
    model = fit(graph, refit=True)
    known, every = ids_in(nodes, "train", "val"), set(nodes["id"])
    assert spy.shown == [("fit", known), ("predict", known), ("refit", every), ("predict", every)]
    assert set(model.predictions(graph).table["split"]) == {"train"}
    assert spy.shown[-1][1] == every
    assert model.score(graph) == model.scores_["accuracy"] == fit(graph).scores_["accuracy"]
    assert not fit(graph_of(edges, nodes.drop(columns="part")), refit=False).refitted_


def test_labels_already_learnt_from_are_not_scored_on_a_changed_graph(spy):
    edges, nodes = tables()
    model = fit(graph_of(edges, nodes))
    with pytest.raises(InputError, match="already learnt from"):
        model.score(graph_of(edges[20:], nodes))
    with pytest.raises(InputError, match="already learnt from"):
        model.score(graph_of(edges, with_split(nodes)))


def test_new_labels_are_hidden_while_scored_and_are_inputs_when_predicting(spy):
    edges, nodes = tables()
    model = fit(graph_of(edges, nodes.assign(topic=nodes["topic"].mask(nodes.index >= 100))))
    later = graph_of(edges, nodes)
    assert model.score(later) == (nodes["topic"][100:] == "math").mean()
    assert all(set(nodes["id"][:100]) < ids and len(ids) == 145 for _, ids in spy.shown[-10:])
    model.predictions(later)
    assert spy.shown[-1][1] == set(nodes["id"])


def test_another_graph_with_the_same_ids_is_scored_on_all_its_labels(spy):
    model = fit(graph_of(*tables()))
    other = graph_of(*tables(seed=1))
    assert model.score(other) == pytest.approx(1 / 3)
    assert model.predictions(other).table["split"].isna().all()


def test_without_validation_labels_some_training_labels_stand_in(spy):
    edges, nodes = tables()
    nodes = with_split(nodes).replace({"part": {"val": "train"}})
    model = fit(graph_of(edges, nodes))
    assert [call for call, _ in spy.shown] == ["fit", "refit", "predict", "predict"]
    assert all(ids == ids_in(nodes, "train") for _, ids in spy.shown)
    assert model.scores_["n"] == 30


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_scrambled_or_missing_test_labels_give_the_same_model(metric):
    edges, nodes = tables(classes=("art", "law", "math", "math", "math"))
    nodes = with_split(nodes)
    in_test = nodes["part"] == "test"
    scrambled = np.random.default_rng(0).choice(["art", "law", "a new class"], len(nodes))
    graphs = [
        graph_of(edges, nodes.assign(topic=nodes["topic"].mask(in_test, other)))
        for other in (nodes["topic"], scrambled, None)
    ]
    first, second, third = (fit(graph, metric=metric, patience=12, epochs=60) for graph in graphs)
    for model, graph in ((second, graphs[1]), (third, graphs[2])):
        assert (model.settings_, model.epochs_) == (first.settings_, first.epochs_)
        pd.testing.assert_frame_equal(model.predict_table(graph), first.predict_table(graphs[0]))
    assert first.scores_["accuracy"] > 0.7 > second.scores_["accuracy"]
    assert third.scores_ is None


def test_a_study_gets_the_scores_of_the_split_that_fit_is_told_to_use():
    rows = np.arange(150)
    splits = (Split(rows[:90], rows[90:120], rows[120:]), Split(rows[60:], rows[:40], rows[40:60]))
    graph = replace(graph_of(*tables()), splits=splits)
    model = fit(graph, split_index=1)
    ordered, _ = in_id_order(graph)
    problem = Problem.of(Conditions.of(ordered, EvaluationSettings(split_index=1)))
    scores = Scored.of([fit_split(problem, resolve_settings(QUICK), Run())]).scores
    assert scores == model.scores_
    assert (scores["n"], scores["accuracy"]) == (20, model.score(graph))
    with pytest.raises(InputError, match="no split 2: its splits are 0 to 1"):
        fit(graph, split_index=2)


def test_a_class_without_test_nodes_is_named():
    def unscored(nodes):
        return [it for it in fit(graph_of(edges, nodes), epochs=1).notes_ if "no test" in it]

    edges, nodes = tables()
    assert unscored(nodes) == []
    nodes.loc[0, "topic"] = "lone"
    assert unscored(nodes) == ["Classes too small to be scored, with no test nodes: 'lone'."]
    assert unscored(with_split(nodes)) == [
        "Classes that the split leaves unscored, with no test nodes: 'lone'."
    ]
