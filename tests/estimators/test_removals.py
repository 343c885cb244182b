from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from toy_graph_sets import stars
from toy_tables import fit, graph_of, tables

import scalenet
from scalenet.auto.context import Context
from scalenet.estimators import removals
from scalenet.scales.matrix import Scales
from scalenet.scales.muting import muting
from scalenet.settings.models import MODELS
from scalenet.settings.network import MatrixSettings
from scalenet.train.model import NodeData

SMALL = graph_of(*tables(60))


def pointing(n=400, noise_columns=1, **reading):
    """Each node points to one other, whose colour is its topic."""
    random = np.random.default_rng(0)
    colour, target = random.choice(["red", "blue"], n), random.permutation(n)
    noise = {f"noise{k}": random.standard_normal(n) for k in range(noise_columns)}
    nodes = pd.DataFrame({"id": range(n), "colour": colour, **noise, "topic": colour[target]})
    edges = pd.DataFrame({"source": range(n), "target": target})
    return scalenet.read_graph(edges, nodes=nodes, label="topic", **reading)


def losses(classifier, most=20, balanced=False):
    held_out = classifier.held_out_
    found = removals.measure(classifier.trial(held_out), held_out, most, balanced=balanced)
    return {removal.name: removal.loss for removal in found}


@pytest.mark.parametrize("weighting", ["walks", "binary"])
@pytest.mark.parametrize("loops", ["keep", "add"])
def test_a_muted_word_loses_its_edges_and_no_other_word_does(weighting, loops):
    adjacency = pointing(20).adjacency
    settings = MatrixSettings(weighting=weighting, loops=loops, normalisation="none")

    def dense(scale):
        chain = Scales(adjacency, settings).chain(scale)
        return np.linalg.multi_dot([np.eye(20), *(factor.toarray() for factor in chain)])

    before = {scale: dense(scale) for scale in ("A", "At", "AA")}
    with muting(lambda word: word == ("A",)):
        np.testing.assert_array_equal(dense("A"), np.eye(20) * (loops == "add"))
        np.testing.assert_array_equal(dense("AA"), before["AA"])
        np.testing.assert_array_equal(dense("A|At") > 0, before["At"] > 0)
    np.testing.assert_array_equal(dense("A"), before["A"])


def test_a_blend_that_walks_letter_by_letter_mutes_whole_words():
    graph, ones = pointing(20), np.ones((20, 1), np.float32)
    context = Context(NodeData(graph.adjacency, ones, np.zeros(20, int), 2, graph.ids), None)
    with muting(lambda word: word in [("A",), ("At", "At")]):
        assert not context.mean(("A",), ones).any()
        assert not context.mean(("At", "At"), ones).any()
        assert context.mean(("A", "At"), ones).any()
        assert context.degrees("A").any()


@pytest.mark.parametrize(("reverse", "used"), [(False, "A"), (True, "At")])
def test_the_planted_scale_direction_and_column_are_found(reverse, used):
    found = losses(fit(pointing(reverse=reverse), layers=1, gamma=0.5, epochs=40))
    direction = {"A": "out-edges", "At": "in-edges"}[used]
    matter = {"the features", "the edges", direction, used, "colour"}
    assert {name for name, loss in found.items() if loss > 0.3} == matter
    assert len(found) == 10
    assert all(abs(found[name]) < 0.05 for name in found.keys() - matter)


@pytest.mark.parametrize("model", MODELS)
def test_a_trial_repeats_the_scored_predictions_and_every_model_takes_removals(model):
    options = {"effort": "quick"} if model == "auto" else {"hidden": 4}
    classifier = scalenet.NodeClassifier(model=model, epochs=2, **options).fit(SMALL)
    held_out = classifier.held_out_
    trial = classifier.trial(held_out)
    assert classifier.refitted_
    assert (trial.data.labels[trial.positions] == -1).all()
    again = trial.model.probabilities(trial.data)[trial.positions]
    np.testing.assert_allclose(again, held_out.test.raw, atol=1e-5)
    assert np.isfinite([*losses(classifier, most=6).values()]).all()


@pytest.mark.parametrize("options", [{}, {"model": "gin", "epochs": 3}])
def test_a_trial_of_graphs_repeats_the_scored_predictions(options):
    classifier = scalenet.GraphClassifier(**options).fit(stars())
    trial = classifier.trial(classifier.held_out_)
    again = trial.model.probabilities(trial.data)
    np.testing.assert_allclose(again, classifier.held_out_.test.raw, atol=1e-5)
    if not options:
        assert losses(classifier) == pytest.approx({"the features": 0, "the edges": 0.5})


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
    shuffled = removals._shuffling(dense, spans)()["features"]
    sparse = removals._shuffling(csr_array(dense), spans)()["features"]
    np.testing.assert_array_equal(sparse.toarray(), shuffled)
    assert (shuffled != dense).any(axis=0).tolist() == [False, True, False, True, False]


def test_a_balanced_loss_counts_each_class_alike():
    edges, nodes = tables(300, classes=["common"] * 9 + ["rare"])
    classifier = fit(graph_of(edges, nodes), metric="balanced_accuracy")
    held_out = classifier.held_out_

    class Majority:
        def probabilities(self, data):
            return np.tile(np.float32([1, 0]), (300, 1))

    trial = replace(classifier.trial(held_out), model=Majority())
    for balanced, score, left in [(True, "balanced_accuracy", 0.5), (False, "accuracy", 0.9)]:
        [removal] = removals.measure(trial, held_out, 1, balanced=balanced)
        assert removal.loss == pytest.approx(classifier.scores_[score] - left)


def test_a_larger_graph_is_allowed_fewer_removals():
    def allowed(n):
        index = pd.RangeIndex(n)
        return removals.affordable(scalenet.Graph(csr_array((n, n)), index, pd.DataFrame()))

    assert allowed(100) == removals.MOST_REMOVALS > allowed(500_000) > allowed(11_000_000) == 0
