from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated_data import view_from
from scipy.sparse import csr_array
from toy_graph_sets import stars
from toy_tables import fit, graph_of, tables

import scalenet
from scalenet.fitting import importance
from scalenet.fitting.encoding import view_of
from scalenet.models.base import Inputs
from scalenet.run import Run
from scalenet.scales.matrix import Scales
from scalenet.settings.models import MODELS
from scalenet.settings.network import MatrixSettings

SMALL = graph_of(*tables(60))


def pointing(n=400, noise_columns=1, **reading):
    """Each node points to one other, whose colour is its topic."""
    random = np.random.default_rng(0)
    colour, target = random.choice(["red", "blue"], n), random.permutation(n)
    noise = {f"noise{k}": random.standard_normal(n) for k in range(noise_columns)}
    nodes = pd.DataFrame({"id": range(n), "colour": colour, **noise, "topic": colour[target]})
    edges = pd.DataFrame({"source": range(n), "target": target})
    return scalenet.read_graph(edges, nodes=nodes, label="topic", **reading)


def losses(estimator, most=20):
    scored = estimator.predictor.scored
    found = importance.measure(scored, scored.target.default_metric, most, Run())
    return {removal.name: removal.loss for removal in found}


def repeated(estimator):
    """The test rows predicted again, and as they were when scored."""
    scored = estimator.predictor.scored
    fit = scored.last
    assert not len(fit.view.known.among(fit.test))
    view = view_of(scored.data, fit.problem.encoder, fit.target).with_labels(fit.view.known)
    again = fit.target.answers(fit.model.predict(view, fit.test))
    return again.evidence, fit.answers().evidence


@pytest.mark.parametrize("weighting", ["walks", "binary"])
@pytest.mark.parametrize("loops", ["keep", "add"])
def test_a_muted_word_loses_its_edges_and_no_other_word_does(weighting, loops):
    adjacency = pointing(20).adjacency
    settings = MatrixSettings(weighting=weighting, loops=loops, normalisation="none")

    def dense(scale, muted=frozenset()):
        chain = Scales(adjacency, settings, muted).chain(scale)
        return np.linalg.multi_dot([np.eye(20), *(factor.toarray() for factor in chain)])

    muted = frozenset([("A",)])
    np.testing.assert_array_equal(dense("A", muted), np.eye(20) * (loops == "add"))
    np.testing.assert_array_equal(dense("AA", muted), dense("AA"))
    np.testing.assert_array_equal(dense("A|At", muted) > 0, dense("At") > 0)


def test_a_view_that_walks_letter_by_letter_mutes_whole_words():
    graph, ones = pointing(20), np.ones((20, 1), np.float32)
    whole = view_from(graph.adjacency, ones, graph.labels)
    view = whole.without(paths=[("A",), ("At", "At")])
    assert not view.mean(("A",), ones).any()
    assert not view.mean(("At", "At"), ones).any()
    assert view.mean(("A", "At"), ones).any()
    assert view.degrees("A").any()
    assert whole.mean(("A",), ones).any()


@pytest.mark.parametrize(("reverse", "used"), [(False, "A"), (True, "At")])
def test_the_planted_scale_direction_and_column_are_found(reverse, used):
    found = losses(fit(pointing(reverse=reverse), layers=1, gamma=0.5, epochs=40))
    direction = {"A": "out-edges", "At": "in-edges"}[used]
    matter = {"the features", "the edges", direction, used, "colour"}
    assert {name for name, loss in found.items() if loss > 0.3} == matter
    assert len(found) == 10
    assert all(abs(found[name]) < 0.05 for name in found.keys() - matter)


@pytest.mark.parametrize("model", MODELS)
def test_a_refit_leaves_the_scored_model_as_it_was_and_every_model_takes_removals(model, tmp_path):
    options = {"hidden": 4, "epochs": 2} if "hidden" in MODELS[model].options else {}
    options |= {
        "auto": {"effort": "quick"},
        "grid": {"store": str(tmp_path), "beta": -1, "gamma": -1},
    }.get(model, {})
    classifier = scalenet.NodeClassifier(model=model, **options).fit(SMALL)
    assert classifier.refitted_
    np.testing.assert_allclose(*repeated(classifier), atol=1e-5)
    assert np.isfinite([*losses(classifier, most=6).values()]).all()


@pytest.mark.parametrize("options", [{}, {"model": "gin", "epochs": 3}])
def test_so_does_a_refit_of_graphs(options):
    classifier = scalenet.GraphClassifier(**options).fit(stars())
    np.testing.assert_allclose(*repeated(classifier), atol=1e-5)
    if not options:
        assert losses(classifier) == pytest.approx({"the features": 0, "the edges": 0.5})


def test_a_scale_is_taken_from_a_scalenet_of_whole_graphs():
    options = {"model": "scalenet", "self_term": False, "layers": 1, "readout": "max", "epochs": 30}
    found = losses(scalenet.GraphClassifier(**options).fit(stars()))
    assert max(found["A"], found["At"]) > 0.3


def test_an_undirected_graph_has_no_directions_and_a_scale_for_each_length():
    found = losses(fit(pointing(100, undirected=True), beta=0.5, epochs=2))
    assert [*found] == ["the features", "the edges", "A", "AA", "colour", "noise0"]


def test_of_many_columns_the_most_telling_are_tried_alone():
    edges, nodes = tables()
    noise = np.random.default_rng(1).standard_normal((len(nodes), 30))
    nodes = nodes.join(pd.DataFrame(noise).add_prefix("a"))
    found = losses(fit(graph_of(edges, nodes), model="mlp"), most=4)
    assert [*found] == ["the features", "the edges", "x", "the other 31 columns together"]
    assert found["the edges"] == 0


def test_features_made_from_the_edges_are_named_as_such():
    edges, nodes = tables()
    found = losses(fit(graph_of(edges, nodes[["id", "topic"]]), epochs=1), most=1)
    assert [*found] == ["the degrees that stand in for features"]


def test_sparse_columns_are_shuffled_as_dense_ones_are():
    dense = np.arange(30, dtype=np.float32).reshape(6, 5)
    spans = [slice(1, 2), slice(3, 4)]
    shuffled = view_from(csr_array((6, 6)), dense, [0, 1] * 3).without(columns=spans).features
    sparse = (
        view_from(csr_array((6, 6)), csr_array(dense), [0, 1] * 3).without(columns=spans).features
    )
    np.testing.assert_array_equal(sparse.toarray(), shuffled)
    assert (shuffled != dense).any(axis=0).tolist() == [False, True, False, True, False]


def test_a_balanced_loss_counts_each_class_alike():
    edges, nodes = tables(300, classes=["common"] * 9 + ["rare"])
    classifier = fit(graph_of(edges, nodes), metric="balanced_accuracy")

    class Majority:
        inputs = Inputs

        def predict_without(self, view, rows, **removed):
            return np.tile(np.float32([100, 0]), (len(rows), 1))

    scored = classifier.predictor.scored
    scored = replace(scored, fits=[replace(scored.last, model=Majority())])
    for score, left in [("balanced_accuracy", 0.5), ("accuracy", 0.9)]:
        [removal] = importance.measure(scored, score, 1, Run())
        assert removal.loss == pytest.approx(classifier.scores_[score] - left)


@pytest.mark.parametrize(
    "removed",
    [{"columns": [slice(None)]}, {"edges": True}, {"ids": True}, {"paths": [("A",), ("At", "A")]}],
)
def test_an_ensemble_that_reuses_outputs_gives_what_a_whole_prediction_does(removed):
    graph = scalenet.generate_graph(600, n_classes=3, n_features=4, homophily=0.5)
    stems = np.array(["shop", "bank", "club", "other"])[
        np.maximum(np.asarray(graph.labels), np.arange(600) % 4)
    ]
    graph = replace(graph, ids=pd.Index([f"{stem}-{k}" for k, stem in enumerate(stems)]))
    fit = scalenet.NodeClassifier(effort="quick", epochs=5).fit(graph).predictor.scored.last
    assert {it.inputs().features for it in fit.model.models} == {True, False}
    without = fit.model.predict(fit.view.without(**removed), fit.test)
    assert not np.allclose(without, fit.model.predict(fit.view, fit.test), atol=1e-3)
    for _ in range(2):
        reused = fit.model.predict_without(fit.view, fit.test, **removed)
        np.testing.assert_allclose(reused, without, atol=1e-5)


def test_a_larger_graph_is_allowed_fewer_removals():
    def allowed(n):
        index = pd.RangeIndex(n)
        return importance.affordable(scalenet.Graph(csr_array((n, n)), index, pd.DataFrame()))

    assert allowed(100) == importance.MOST_REMOVALS > allowed(500_000) > allowed(11_000_000) == 0
