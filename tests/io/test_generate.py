import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from scalenet import InputError, generate_graph


def views(graph):
    """The features summed along each scale, written out apart from the package's own code."""
    a, x = graph.adjacency, graph.features
    return {
        "I": x,
        "A": a @ x,
        "At": a.T @ x,
        "undirected": (a + a.T) @ x,
        "AAt": a @ (a.T @ x) - a.sum(axis=1)[:, None] * x,
    }


def accuracy(view, graph):
    rows = view / np.linalg.norm(view, axis=1, keepdims=True).clip(min=1e-3)
    labels, half = graph.labels.codes, graph.n_nodes // 2
    return RidgeClassifier().fit(rows[:half], labels[:half]).score(rows[half:], labels[half:])


@pytest.mark.parametrize("scale", ["I", "A", "At", "AAt"])
def test_only_the_chosen_scale_carries_the_label(scale):
    graph = generate_graph(4000, n_classes=4, n_features=6, signal=[scale])
    scores = {name: accuracy(view, graph) for name, view in views(graph).items()}
    del scores["undirected"]
    assert scores.pop(scale) > 0.8
    assert max(scores.values()) < 0.4


def test_opposite_weights_leave_nothing_in_the_undirected_graph():
    graph = generate_graph(4000, n_classes=2, n_features=4, signal={"A": 1, "At": -1})
    seen = views(graph)
    assert accuracy(seen["A"], graph) > 0.65
    assert accuracy(seen["undirected"], graph) < 0.55


def test_without_a_signal_the_labels_are_even_and_unlearnable():
    graph = generate_graph(4000, n_classes=4, n_features=6, signal=[], noise=0)
    assert np.bincount(graph.labels.codes).min() > 900
    assert max(accuracy(view, graph) for view in views(graph).values()) < 0.29


def test_homophily_is_the_share_of_edges_drawn_within_a_class():
    graph = generate_graph(4000, n_classes=4, n_features=0, signal=["I"], homophily=0.6, noise=0)
    sources, targets = graph.labels.codes[np.array(graph.adjacency.nonzero())]
    assert np.mean(sources == targets) == pytest.approx(0.6 + 0.4 / 4, abs=0.03)
    assert graph.features is None


def test_edges_are_distinct_and_have_hubs_at_both_ends():
    adjacency = generate_graph(5000, 30_000, n_features=1).adjacency
    assert adjacency.nnz == adjacency.sum() == 30_000
    assert adjacency.has_canonical_format
    assert not adjacency.diagonal().any()
    for degrees in adjacency.sum(axis=0), adjacency.sum(axis=1):
        assert degrees.max() > 50 * np.median(degrees)


def test_every_one_of_many_classes_occurs():
    assert len(generate_graph(4000, n_classes=60).labels.unique()) == 60


def test_the_seed_decides_everything():
    first, again, other = (generate_graph(300, seed=seed) for seed in (1, 1, 2))
    assert (first.adjacency != again.adjacency).nnz == 0
    assert np.array_equal(first.features, again.features)
    assert first.labels.equals(again.labels)
    assert not first.labels.equals(other.labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 1}, "n_classes=1: should be 2 or more"),
        ({"homophily": 2}, "homophily=2: should be from 0 to 1"),
        ({"signal": ["B"]}, "'B' is not a scale"),
        ({"n_edges": 10**9}, "the limit is"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        generate_graph(100, **options)
