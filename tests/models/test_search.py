"""Each part of the default model, on a graph that calls for it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_data import view_from
from scipy.sparse import csr_array
from toy_tasks import graph_for, node_tables, with_split

import scalenet
from scalenet import InputError, NodeClassifier, NodeRegressor, generate_graph
from scalenet.graph import Split
from scalenet.models.ensemble import budget, costs, screening, table
from scalenet.models.ensemble.families import family_of
from scalenet.models.ensemble.findings import Findings
from scalenet.models.ensemble.network import network_of
from scalenet.models.ensemble.search import search
from scalenet.run import Run, by_default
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


def test_the_second_network_smooths_where_that_helps_and_is_deep_elsewhere():
    def second(graph):
        found = networks(candidates(graph, effort="thorough", epochs=1)[1])
        return next(it for it in found if it["normalisation"] == "dir")

    alike = homophilous(noise=0, homophily=0.8)
    blur = 3 * np.random.default_rng(0).standard_normal(alike.features.shape, np.float32)
    smooth = second(replace(alike, features=alike.features + blur))
    assert (smooth["scales"], smooth["loops"]) == (["A|At"], "add")
    deep = second(generate_graph(600, 3000, n_classes=3, n_features=4, signal=["A"], noise=0))
    assert (deep["scales"], deep["layers"], deep["dropout"]) == (["A"], 4, 0)


def only_networks_see():
    graph = generate_graph(900, 2700, n_classes=2, n_features=2, signal=["A"], noise=0)
    spread = graph.adjacency @ (np.abs(graph.features[:, 0]) - 0.8)  # No sum of features shows it.
    return replace(graph, labels=pd.Categorical(spread > 0))


def test_more_networks_follow_the_pilot_only_if_the_ensemble_gained_from_it():
    pilot, *others = networks(candidates(only_networks_see(), 600, 300)[1])
    assert len(others) >= 2
    assert min(it["epochs"] for it in others) > pilot["epochs"]
    assert max(it["layers"] for it in others) > pilot["layers"]
    only_labels_tell = homophilous(n_features=1, noise=0, homophily=1)
    blank = replace(only_labels_tell, features=0 * only_labels_tell.features)
    assert len(networks(candidates(blank)[1])) == 1


def test_nodes_with_nearly_the_same_neighbours_share_a_label_through_the_kernel():
    """Each of 150 groups of nodes points to its own six of only twenty targets."""
    random, n = np.random.default_rng(0), 900
    targets = np.array([random.choice(20, 6, replace=False) for _ in range(150)])
    group = random.integers(150, size=n)
    edges = np.ones(6 * n, np.float32), (np.repeat(np.arange(n), 6), targets[group].ravel())
    graph = replace(
        generate_graph(n, n_features=1),
        adjacency=csr_array(edges, shape=(n, n)),
        labels=pd.Categorical(random.integers(3, size=150)[group]),
    )
    found = candidates(graph, 600, 300, effort="quick", epochs=1)[1]
    best = {family_of(it.model): it.score for it in sorted(found, key=lambda it: it.score)}
    assert best["kernel"] > 0.95
    assert best["ridge"] < 0.8


def test_with_many_labels_one_svm_reads_own_and_neighbours_words():
    """The class is whichever has the most words among a node's own and its neighbours'."""
    random, n = np.random.default_rng(0), 4000
    graph, words = generate_graph(n, 2 * n), random.integers(300, size=(n, 5))
    entries = np.ones(5 * n, np.float32), (np.repeat(np.arange(n), 5), words.ravel())
    features = csr_array(entries, shape=(n, 300))
    own = features @ random.standard_normal((300, 4))
    near = graph.adjacency @ (features @ random.standard_normal((300, 4)))
    near /= np.sqrt(np.maximum(graph.adjacency.sum(axis=1), 1))[:, None]
    graph = replace(graph, features=features, labels=pd.Categorical((own + near).argmax(axis=1)))
    found = candidates(graph, 3000, 1000, effort="quick", epochs=1)[1]
    best = {family_of(it.model): it.score for it in sorted(found, key=lambda it: it.score)}
    assert best["svm"] > best["ridge"] + 0.1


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


@pytest.mark.parametrize("n_classes", [3, 130])
def test_the_work_stays_within_the_budget_whatever_the_classes(n_classes, monkeypatch):
    monkeypatch.setattr(budget, "_EFFORTS", {"standard": 0.2})
    graph = homophilous(3000, n_classes=n_classes)
    view = view_from(graph.adjacency, graph.features, graph.labels).with_sources()
    folds = [Fold(view.known[:2200], view.known[2200:])]
    screened, found = search(view, folds, resolve_settings({}), Run())
    fitted = [it.model for it in found if it not in screened.candidates]
    total = budget.Budget(view, resolve_settings({}), Run()).total
    assert 0 < sum(costs.cost(it, view, folds) for it in fitted) < total
    assert ("trees" in map(family_of, fitted)) == (n_classes == 3)


def test_on_a_tight_budget_screening_takes_a_sample_and_its_best_meet_every_label(monkeypatch):
    monkeypatch.setattr(screening, "_LABELS_TO_SCREEN", [100])
    monkeypatch.setattr("scalenet.models.ensemble.search._FOR_SCREENING", 0)
    screened, found = candidates(homophilous(noise=0), effort="quick", epochs=1)
    assert {len(it.held) for it in screened.candidates} == {100}
    assert {len(it.raw) for it in found} == {200}
    kept = [it for it in found if family_of(it.model) in ("ridge", "label-propagation")]
    assert 0 < len(kept) < len(screened.candidates)
    assert max(it.score for it in kept) > 0.85


def test_on_a_tight_budget_a_model_for_new_graphs_is_kept_though_labels_say_more(monkeypatch):
    monkeypatch.setattr(budget, "_EFFORTS", {"standard": 1e-6})
    graph = homophilous(homophily=1, noise=0, n_classes=12)
    blur = 3 * np.random.default_rng(0).standard_normal(graph.features.shape, np.float32)
    graph = replace(graph, features=graph.features + blur)
    new = replace(graph, labels=None, splits=(), ids=pd.RangeIndex(600, 1200))
    predicted = NodeClassifier().fit(graph).predictions(new).table["prediction"]
    assert np.mean(predicted.to_numpy() == np.asarray(graph.labels)) > 0.5


def test_a_table_with_fewer_scales_of_labels_still_learns_from_every_label():
    graph = homophilous()
    view = view_from(graph.adjacency, graph.features, graph.labels).with_sources()
    found = Findings(view, candidates(graph, effort="quick")[0], resolve_settings({}), {})
    full, fewer = table._linear(found, labels=True)
    assert len(fewer.label_scales) < len(full.label_scales)
    assert fewer.most_rows == full.most_rows


def test_labels_that_point_to_the_next_class_are_read_even_if_screening_samples(monkeypatch):
    monkeypatch.setattr(screening, "_LABELS_TO_SCREEN", [150])
    monkeypatch.setattr("scalenet.models.ensemble.search._FOR_SCREENING", 0)
    monkeypatch.setattr(table, "_FEWEST_FOR_A_PERCEPTRON", 2000)
    random, n = np.random.default_rng(0), 3000
    sources = np.repeat(np.arange(n), 2)
    targets = (sources + 1 + 4 * random.integers(n // 4, size=2 * n)) % n
    edges = csr_array((np.ones(2 * n, np.float32), (sources, targets)), (n, n))
    labels = pd.Categorical(np.arange(n) % 4)
    graph = replace(homophilous(n, signal=[]), adjacency=edges, labels=labels)
    _, found = candidates(graph, 2400, 600, effort="quick", epochs=1)
    (perceptron,) = (it for it in found if family_of(it.model) == "perceptron")
    assert {"A", "At"} <= set(perceptron.model.label_scales)
    assert perceptron.score > 0.95


def test_the_number_of_words_tells_what_no_one_word_does():
    random, n = np.random.default_rng(0), 500
    labels = np.arange(n) % 2
    words = random.random((n, 5000)) < np.where(labels, 0.006, 0.002)[:, None]
    unit = words / np.maximum(np.linalg.norm(words, axis=1, keepdims=True), 1)
    features = csr_array(unit, dtype=np.float32)
    graph = replace(homophilous(n), features=features, labels=pd.Categorical(labels))
    _, found = candidates(graph, effort="quick", epochs=1)
    assert max(it.score for it in found if family_of(it.model) == "linear") > 0.95


class Clock:
    """Moves only when it is read, so that a test does not depend on the machine's speed."""

    def __init__(self, monkeypatch, tick):
        self.now, self._tick = 0, tick
        for module in ("scalenet.run", "scalenet.models.ensemble.budget"):
            monkeypatch.setattr(f"{module}.monotonic", self)

    def __call__(self):
        self.now += self._tick
        return self.now


def test_without_a_time_limit_the_clock_changes_nothing(monkeypatch):
    def probabilities(tick):
        Clock(monkeypatch, tick)
        return NodeClassifier(effort="quick").fit(graph := homophilous()).predict_proba(graph)

    pd.testing.assert_frame_equal(probabilities(0), probabilities(1000), check_exact=True)


def test_a_time_limit_is_kept_and_more_time_buys_a_better_model(monkeypatch):
    def fitted(limit):
        clock = Clock(monkeypatch, tick=0.02)
        model = NodeClassifier(time_limit=limit).fit(only_networks_see())
        assert 0.1 * limit < clock.now < limit + 1
        return model

    hurried, longer = fitted(0.01), fitted(12)
    assert hurried.epochs_ == 0 < longer.epochs_
    assert longer.scores_["accuracy"] > hurried.scores_["accuracy"] + 0.03


def test_ranks_cannot_share_a_time_limit():
    with by_default(process_group=object()), pytest.raises(InputError, match="time limit"):
        NodeClassifier(time_limit=5).fit(homophilous())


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
