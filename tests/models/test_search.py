"""Each part of the default model, on a graph that calls for it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_data import view_from
from toy_tasks import graph_for, node_tables, with_split

import scalenet
from scalenet import NodeClassifier, NodeRegressor, generate_graph
from scalenet.graph import Split
from scalenet.models.ensemble import recipes, screening
from scalenet.models.ensemble.families import family_of
from scalenet.models.ensemble.network import network_of
from scalenet.models.ensemble.search import search
from scalenet.run import Run
from scalenet.settings.models import resolve_settings
from scalenet.tasks.splits import Fold


def candidates(graph, n_train=300, n_held=200, **options):
    view = view_from(graph.adjacency, graph.features, graph.labels).with_sources()
    folds = [Fold(view.known[:n_train], view.known[-n_held:])]
    return search(view.with_labels(folds[0].train), folds, resolve_settings(options), Run())


def networks(found):
    return [net.options for it in found if (net := network_of(it.model))]


def homophilous(n=600, **options):
    options = {"n_classes": 3, "n_features": 4, "signal": ["I"], "homophily": 0.9, **options}
    return generate_graph(n, 8 * n, **options)


def test_the_second_network_smooths_where_that_helps_and_is_deep_elsewhere(monkeypatch):
    monkeypatch.setattr("scalenet.models.ensemble.search._SHARE_THAT_EARNS_MORE", 1)
    alike = homophilous(noise=0, homophily=0.8)
    blur = 3 * np.random.default_rng(0).standard_normal(alike.features.shape, np.float32)
    _, smooth = networks(candidates(replace(alike, features=alike.features + blur), epochs=2)[1])
    assert (smooth["scales"], smooth["loops"]) == (["A|At"], "add")
    pointing = generate_graph(600, 3000, n_classes=3, n_features=4, signal=["A"], noise=0)
    _, deep = networks(candidates(pointing, epochs=2)[1])
    assert (deep["scales"], deep["layers"], deep["dropout"]) == (["A"], 4, 0)


def test_variants_are_tried_only_where_networks_earn_their_place():
    graph = generate_graph(900, 2700, n_classes=2, n_features=2, signal=["A"], noise=0)
    spread = graph.adjacency @ (np.abs(graph.features[:, 0]) - 0.8)  # No sum of features shows it.
    labelled = replace(graph, labels=pd.Categorical(spread > 0))
    trained = networks(candidates(labelled, 600, 300, epochs=100)[1])
    assert len(trained) >= 4
    assert max(it["layers"] for it in trained[2:]) > min(it["layers"] for it in trained[:2]) + 1
    only_labels_tell = homophilous(n_features=1, noise=0, homophily=1)
    blank = replace(only_labels_tell, features=0 * only_labels_tell.features)
    assert len(networks(candidates(blank, epochs=2)[1])) == 2


def test_with_few_labels_self_training_improves_on_the_ridge_model_that_it_starts_from():
    random, n = np.random.default_rng(0), 1500
    labels = random.integers(3, size=n)
    features = np.float32(
        random.standard_normal((n, 60)) + 0.35 * random.standard_normal((3, 60))[labels]
    )
    graph = replace(generate_graph(n, n, n_classes=3), features=features, labels=labels)
    found = candidates(graph, 24, 1000, effort="quick", epochs=1)[1]
    own = [it for it in found if family_of(it.model) == "ridge" and it.model.source == "columns"]
    plain, taught = (it.score for it in own if it.model.scale == "I")
    assert taught > plain + 0.05
    many = candidates(graph, 500, 500, effort="quick", epochs=1)[1]
    assert not any(getattr(it.model, "self_trained", False) for it in many)


def test_with_many_classes_tables_hold_no_labels_and_no_trees_are_grown():
    found = candidates(homophilous(1500, n_classes=130), 1000, effort="quick", epochs=1)[1]
    [linear] = [it.model for it in found if family_of(it.model) in ("linear", "trees")]
    assert (family_of(linear), linear.label_scales) == ("linear", [])


def test_a_large_graph_gets_one_quick_forest_and_one_small_network(monkeypatch):
    monkeypatch.setattr(recipes, "_LARGE", 1000)
    found = candidates(homophilous(noise=0), epochs=2)[1]
    [trees] = [it for it in found if family_of(it.model) == "trees"]
    assert max(trees.model.rounds) <= trees.model.most_rounds == 100
    assert trees.score > 0.85
    assert [it["batch_size"] for it in networks(found)] == [2048]


def test_screening_takes_a_sample_of_many_labels_and_only_its_best_meet_them_all(monkeypatch):
    monkeypatch.setattr(screening, "_ENOUGH_TO_SCREEN", 100)
    screened, found = candidates(homophilous(noise=0), effort="quick", epochs=1)
    assert {len(it.held) for it in screened.candidates} == {100}
    assert {len(it.raw) for it in found} == {200}
    kept = [it for it in found if family_of(it.model) in ("ridge", "label-propagation")]
    assert 0 < len(kept) <= 4
    assert max(it.score for it in kept) > 0.85


@pytest.mark.parametrize("family", ["ridge", "label-propagation", "linear", "trees"])
def test_a_simple_models_name_gives_that_family_alone(family):
    model = NodeClassifier(model=family).fit(graph_for("classification"))
    assert {*map(family_of, model.predictor.model.models)} == {family}
    with pytest.raises(scalenet.InputError, match="has no option 'epochs'"):
        NodeClassifier(model=family, epochs=3).fit(graph_for("classification"))


@pytest.mark.parametrize("family", ["linear", "trees"])
def test_a_table_reads_text_through_its_topics(family):
    edges, nodes = node_tables("classification", 600)
    random, codes = np.random.default_rng(0), nodes["y"].factorize()[0]
    nodes["x"] = [" ".join(f"w{w}" for w in 200 * k + random.integers(200, size=8)) for k in codes]
    graph = scalenet.read_graph(edges[:0], nodes=nodes, label="y")
    assert NodeClassifier(model=family).fit(graph).scores_["accuracy"] > 0.9


def test_residuals_travel_along_the_scale_that_carries_them():
    """Accounts that pay the same payee share an effect that no column shows."""
    random, n = np.random.default_rng(0), 900
    payee, x = random.integers(60, size=n), random.standard_normal(n)
    nodes = pd.DataFrame({"id": range(n), "x": x, "y": 3 * x + random.standard_normal(60)[payee]})
    edges = pd.DataFrame({"source": range(n), "target": n + payee})
    graph = with_split(scalenet.read_graph(edges, nodes=nodes, label="y"))
    model = NodeRegressor(model="linear").fit(graph)
    assert model.scores_["r2"] > 0.99  # x alone gives 0.9.
    weights = model.predictor.model.models[0].weights
    assert "AAt" in weights
    assert not weights.keys() & {"A", "At", "AA", "AtAt", "AtA"}
    no_labels = Split(np.arange(0), np.arange(0), np.arange(n))
    with pytest.warns(UserWarning, match="this graph has none"):
        assert (
            model.score(replace(graph, ids="new" + graph.ids.astype(str), splits=(no_labels,)))
            > 0.85
        )


def test_a_skewed_number_is_learnt_by_the_default_model():
    edges, nodes = node_tables("regression", 1500, noise=0.03)
    nodes["y"] = np.exp((nodes["y"] - 1000) / 4)
    model = NodeRegressor(effort="quick", epochs=30).fit(
        scalenet.read_graph(edges, nodes=nodes, label="y")
    )
    assert model.scores_["r2"] > 0.9
    assert 0.84 < model.scores_["interval_coverage"] < 0.96
