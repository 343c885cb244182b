"""What holds for every model and every target, on nodes and on whole graphs."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from toy_requests import assert_alike, parted
from toy_tasks import TASKS, graph_for, node_tables, set_for, with_split

import scalenet
from scalenet.estimators.public import estimator_for
from scalenet.settings.graph_models import GRAPH_MODELS
from scalenet.settings.models import MODELS

pytestmark = pytest.mark.filterwarnings("ignore:.*relies on known labels", "ignore:.*one class")

NETWORK = {"epochs": 40, "hidden": 16, "learning_rate": 0.05, "dropout": 0}
OWN = {
    ("nodes", "auto"): {"effort": "quick", "epochs": 20},
    ("nodes", "grid"): {"alpha": 0.5, "beta": -1, "gamma": -1},
    ("nodes", "mini-batches"): {"model": "sage", "batch_size": 64, "epochs": 15},
}
# Far above the score of a constant, which is about 0.35, 0.4 and 0.
LEARNT = {"classification": 0.55, "multilabel": 0.6, "regression": 0.4}
CASES = [("nodes", name) for name in [*MODELS, "mini-batches"]]
CASES += [("graphs", name) for name in GRAPH_MODELS]


def data_for(items, task, seed=0):
    return (graph_for if items == "nodes" else set_for)(task, seed=seed)


def unfitted(items, name, data, store):
    options = {"model": name} | OWN.get((items, name), {})
    takes = (MODELS if items == "nodes" else GRAPH_MODELS)[options["model"]].accepted
    shared = (
        NETWORK
        | {"store": store}
        | ({"readout": "mean", "epochs": 25} if items == "graphs" else {})
    )
    shared = {} if name == "auto" else {key: it for key, it in shared.items() if key in takes}
    return estimator_for(data)(**shared | options)


@pytest.fixture(
    scope="module", params=[(*it, task) for it in CASES for task in TASKS], ids="-".join
)
def case(request, tmp_path_factory):
    items, name, task = request.param
    data, before = with_split(data_for(items, task)), torch.get_rng_state()
    assert data.task == task
    model = unfitted(items, name, data, str(tmp_path_factory.mktemp("store"))).fit(data)
    assert torch.equal(before, torch.get_rng_state())
    return model, data


def test_it_learns_and_its_table_has_the_columns_of_its_task(case):
    model, data = case
    assert model.score(data) == pytest.approx(model.scores_[model.settings_.metric], abs=1e-4)
    assert model.score(data) > LEARNT[data.task]
    table = model.predict_table(data)
    assert table.index.equals(data.ids)
    if data.task == "regression":
        assert [*table][:3] == ["prediction", "low", "high"]
        assert (table["low"] <= table["prediction"]).all()
        assert (table["prediction"] <= table["high"]).all()
        return
    probabilities = model.predict_proba(data)
    assert probabilities.stack().between(0, 1).all()
    if data.task == "multilabel":
        assert [*table][:5] == ["prediction", "p_a", "p_b", "p_c", "p_d"]
        assert set(table["prediction"].str.split(";").explode()) <= set("abcd")
    else:
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


def test_saved_or_pickled_it_predicts_the_same_on_new_data(case, tmp_path):
    model, data = case
    new = data_for(data.items, data.task, seed=1)
    model.save(tmp_path / "model")
    for copy in (scalenet.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert copy.scores_ == model.scores_
        pd.testing.assert_frame_equal(copy.predict_table(new), model.predict_table(new))


def test_no_test_label_reaches_a_prediction(case):
    model, data = case
    test, labels = data.splits[0].test, data.labels.copy()
    labels[test] = labels[test[::-1]]
    changed = replace(data, labels=labels)
    pd.testing.assert_frame_equal(model.predict_table(changed), model.predict_table(data))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("items", "name"), [("nodes", "auto"), ("nodes", "gcn"), ("graphs", "auto")]
)
def test_no_test_label_reaches_a_fit(items, name, task):
    data = with_split(data_for(items, task))
    labels = data.labels.copy()
    labels[data.splits[0].test] = labels[data.splits[0].train[0]]
    first, second = (
        unfitted(items, name, data, "").fit(it) for it in (data, replace(data, labels=labels))
    )
    pd.testing.assert_frame_equal(first.predict_table(data), second.predict_table(data))
    assert first.scores_ != second.scores_


def test_it_gives_reasons_and_scores_a_few_rows_as_it_does_all(case):
    model, data = case
    ids, whole = data.ids[[5, 3]], model.predict_table(data)
    assert_alike(model.predict_table(data, ids=ids), whole, 1e-3)
    reasons = model.explain(data, ids[:1], most=3)
    assert [*reasons] == ["id", "reason", "effect", "column", "neighbour"]
    assert reasons["effect"].abs().is_monotonic_decreasing
    assert reasons["effect"].iloc[0]
    if data.items == "nodes":
        edges, nodes = node_tables(data.task)
        request = parted(edges, nodes, [299])
        scorer = model.prepare(scalenet.read_graph(request.edges, nodes=request.nodes, label="y"))
        grown = scalenet.read_graph(edges, nodes=request.grown[1], label="y")
        table = scorer.predict(**request.request).drop(columns="split")
        # Weights that are solved for on the labels stay as they were prepared.
        tolerance = 0.05 if model.predictor.model.inputs().solves else 0.02
        assert_alike(table, model.predict_table(grown).drop(columns="split"), tolerance)
