"""Weights and features at the ends of the floats' range."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from toy_tables import QUICK, tables
from toy_tasks import set_tables

import scalenet
from scalenet import InputError
from scalenet.features.codes import Number
from scalenet.io.values import Parsed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DEFAULT = {"effort": "quick", "epochs": 5}
TINY = np.finfo(np.float32).tiny


def chain_of(*weights):
    ends = np.arange(len(weights))
    edges = pd.DataFrame({"source": ends, "target": ends + 1, "w": weights})
    return scalenet.read_graph(edges, weight="w")


@pytest.mark.parametrize(
    ("given", "kept", "note"),
    [
        ([3, 1e-35, 3e38], [3, 1e-35, 3e38], None),
        ([0.05, 1e-60, 0], [0.05, TINY], "raised to 1.2e-38: 1."),
        ([1e-60, 4e-60, 0], [0.25, 1], "divided by the largest, 4e-60."),
        ([1e308, 5e307, 1e-300], [1, 0.5, TINY], "divided by the largest, 1e+308."),
    ],
)
def test_a_weight_is_kept_as_given_or_the_change_is_told(given, kept, note):
    graph = chain_of(*given)
    assert graph.adjacency.data.tolist() == np.float32(kept).tolist()
    assert note in " ".join(graph.notes) if note else "eights" not in " ".join(graph.notes)


def test_a_weight_that_dwarfs_ordinary_ones_beyond_float32_is_refused():
    with pytest.raises(InputError, match="too large for 32-bit"):
        chain_of(1, 1e39)


def weighted(weights):
    edges, nodes = tables(noise=1)
    edges = edges.drop_duplicates()
    edges["w"] = weights(np.random.default_rng(0).uniform(0.5, 1, len(edges)))
    return scalenet.read_graph(edges, nodes=nodes, label="topic", weight="w")


def check_learns(graph, kind=scalenet.NodeClassifier, **options):
    model = kind(**options, test_share=0.2).fit(graph)
    assert np.isfinite(model.predict_proba(graph).to_numpy()).all()
    assert model.scores_["accuracy"] > 0.75


@pytest.mark.parametrize(
    "weights",
    [lambda w: w * 1e-60, lambda w: w * 3e38, lambda w: 1e-80 ** (2 * w - 1)],
    ids=["tiny", "huge", "p-values"],
)
def test_the_default_model_learns_from_extreme_weights(weights):
    check_learns(weighted(weights), **DEFAULT)


@pytest.mark.parametrize("size", [1e-60, 1e-25, 1e25, 3e38, 1e308])
@pytest.mark.parametrize("batch_size", [0, 32])
def test_scalenet_predicts_the_same_in_any_unit_of_weight(size, batch_size):
    options = QUICK | {"epochs": 3, "beta": 0.5, "normalisation": "row", "batch_size": batch_size}
    expected, found = (
        scalenet.NodeClassifier(**options, fanout=100).fit(graph).predict_proba(graph)
        for graph in (weighted(lambda w: w), weighted(lambda w: w * size))
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("size", [1e-300, 1.7e308])
@pytest.mark.parametrize(
    "values",
    [np.linspace(-1, 1, 50), np.linspace(0.5, 1, 50), np.geomspace(1e-6, 1, 50), np.eye(50)[0] / 2],
    ids=["signed", "offset", "skewed", "mostly zeros"],
)
def test_a_column_is_encoded_the_same_in_any_unit(values, size):
    def encoded(values):
        return Number.fit(Parsed(values, np.zeros(50, bool), ".")).scaled(values)

    np.testing.assert_allclose(encoded(values * size), encoded(values), atol=1e-9)


def test_a_column_over_the_whole_range_keeps_its_order():
    values = np.geomspace(1e-300, 1e308, 50)
    encoded = Number.fit(Parsed(values, np.zeros(50, bool), ".")).scaled(values)[:, 0]
    assert (np.diff(encoded) >= 0).all()
    assert (np.diff(encoded[25:]) > 0).all()


@pytest.mark.parametrize("options", [{}, {"model": "gin", "epochs": 10}], ids=str)
def test_a_set_of_graphs_is_learnt_from_extreme_weights_and_columns(options):
    edges, nodes, graphs = set_tables("classification")
    tables = {"nodes": nodes.assign(x=nodes["x"] * 1e308), "graphs": graphs}
    data = scalenet.read_graph_set(
        edges.assign(w=3e38), **tables, graph="mol", label="y", weight="w"
    )
    check_learns(data, scalenet.GraphClassifier, **options)


def with_matrix(size, width):
    """Only the matrix tells the class."""
    edges, nodes = tables()
    graph = scalenet.read_graph(edges[:1], nodes=nodes[["id", "topic"]], label="topic")
    features = np.eye(width, dtype=np.float32)[graph.labels.codes] * np.float32(size)
    return replace(graph, features=features if width < 10 else csr_array(features))


@pytest.mark.parametrize("size", [2e-38, 1e-30, 3e38])
@pytest.mark.parametrize("width", [3, 200], ids=["dense", "sparse"])
def test_an_extreme_matrix_is_scaled_by_the_default_model_and_refused_by_a_network(size, width):
    graph = with_matrix(size, width)
    check_learns(graph, **DEFAULT)
    check_learns(graph, model="linear")
    with pytest.raises(InputError, match="Rescale it"):
        scalenet.NodeClassifier(**QUICK).fit(graph)


@pytest.mark.parametrize("value", [1e308, np.nan])
def test_a_matrix_that_float32_cannot_hold_is_refused(value):
    graph = replace(with_matrix(1, 3), features=np.full((150, 3), value))
    with pytest.raises(InputError, match="gaps, or values too large"):
        scalenet.NodeClassifier().fit(graph)


def test_predictions_that_overflow_are_refused():
    model = scalenet.NodeClassifier(**QUICK).fit(with_matrix(1, 3))
    with pytest.raises(InputError, match="outputs overflow"):
        model.predict(with_matrix(3.4e38, 3))
