import numpy as np
import pandas as pd
import pytest
from numpy.linalg import matrix_power
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from torch_geometric.utils import to_dense_adj
from torch_geometric_signed_directed.utils import directed_features_in_out
from toy_digraph import WEIGHTED, A, N, dense, edges, index_of, scaled, sparse

from scalenet import InputError
from scalenet.scales import product, proximity
from scalenet.scales.proximity import Proximities, pagerank
from scalenet.settings.network import MatrixSettings

RAW = MatrixSettings(loops="add", normalisation="none")


def inception(matrix, order, weights, union=False, settings=RAW):
    graph = Proximities(sparse(matrix), settings)
    return dense(graph.inception(order, weights, union=union, teleport=0.1))


def with_missing_loops(matrix):
    return matrix + np.diag(matrix.diagonal() == 0)


def test_pagerank_is_the_eigenvector_of_the_chain_with_one_more_state():
    steps = (A + np.eye(N)) / (A + np.eye(N)).sum(axis=1, keepdims=True)
    chain = np.block([[0.9 * steps, np.full((N, 1), 0.1)], [np.full((1, N), 1 / N), 0]])
    values, vectors = np.linalg.eig(chain.T)
    leading = vectors[:N, values.real.argmax()].real
    assert_allclose(pagerank(sparse(steps), 0.1), leading / leading.sum(), rtol=1e-8)


@pytest.mark.parametrize("density", [0.005, 0.1], ids=["built sparse", "built dense"])
@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("union", [False, True])
def test_higher_orders(density, order, union):
    matrix = edges(n=100, density=density)
    looped = matrix + np.eye(100)
    half = matrix_power(looped / looped.sum(axis=1, keepdims=True), order - 1)
    meeting, parting = half @ half.T, half.T @ half
    kept = (np.logical_or if union else np.logical_and)(meeting > 0, parting > 0)
    assert_allclose(inception(matrix, order, "uniform", union), kept)
    assert_allclose(inception(matrix, order, "computed", union), kept * (meeting + parting) / 2)


def test_1ig_is_the_undirected_gcn_whatever_the_weights():
    ours = inception(WEIGHTED, 1, "uniform", settings=MatrixSettings(loops="add"))
    assert_allclose(ours, scaled(np.maximum(A, A.T) + np.eye(N)))


@pytest.mark.parametrize(
    ("weights", "quartiles"),
    [
        ("random", [2500, 7500]),
        ("two peaks", [1e-3, 1000]),
        ("three peaks", [1.07e-3, 932]),
    ],
)
def test_random_weights_keep_the_entries_and_are_drawn_once(weights, quartiles):
    matrix = edges(n=150)
    drawn = inception(matrix, 1, weights)
    assert np.array_equal(drawn > 0, inception(matrix, 1, "uniform") > 0)
    assert np.array_equal(drawn, inception(matrix, 1, weights))
    assert_allclose(np.quantile(drawn[drawn > 0], [0.25, 0.75]), quartiles, rtol=0.05)


def test_sym_divides_by_the_degree_of_the_shared_neighbour_and_pygsd_by_its_other_degree():
    outward, inward = (np.maximum(A.sum(axis=axis), 1)[:, None] for axis in (1, 0))
    graph = Proximities(sparse(A), MatrixSettings(normalisation="none"))
    first, common_source, common_target = map(dense, graph.symmetric(uniform=False))
    assert_allclose(first, np.maximum(A, A.T) + np.eye(N))
    assert_allclose(common_source, with_missing_loops(A.T @ (A / outward)))
    assert_allclose(common_target, with_missing_loops(A @ (A.T / inward)))
    _, entries, weights, _, _ = directed_features_in_out(index_of(A), N)
    theirs = to_dense_adj(entries, edge_attr=weights, max_num_nodes=N)[0]
    assert_allclose(theirs, A.T @ (A / inward), rtol=1e-6)


def test_1ym_has_the_entries_of_sym():
    graph = Proximities(sparse(WEIGHTED), MatrixSettings(normalisation="none"))
    pairs = zip(graph.symmetric(uniform=True), graph.symmetric(uniform=False), strict=True)
    for uniform, computed in pairs:
        assert np.array_equal(dense(uniform), dense(computed) > 0)


def test_a_proximity_that_does_not_fit_is_refused(monkeypatch):
    for module in (product, proximity):
        monkeypatch.setattr(module, "available_bytes", lambda: 100)
    with pytest.raises(InputError, match="order 2 has too many entries"):
        inception(A, 2, "uniform")


@pytest.mark.parametrize("weights", ["random", "two peaks", "three peaks"])
def test_two_nodes_keep_their_random_weight_in_a_grown_graph(weights):
    def drawn(edges, ids):
        graph = Proximities(csr_array(edges), MatrixSettings(normalisation="none"), ids=ids)
        *_, matrix = graph.inception(1, weights, union=False, teleport=0.1)
        return matrix.toarray()

    grown = np.float32(np.random.default_rng(0).random((30, 30)) < 0.3)
    ids = pd.Index([f"n{k}" for k in range(30)])
    before, after = drawn(grown[1:, 1:], ids[1:]), drawn(grown, ids)
    np.testing.assert_array_equal(before, after[1:, 1:])
    assert len(np.unique(before)) > 100
