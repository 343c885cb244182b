"""The claims of the ScaleNet paper, held against this package's own matrices and layers.

docs/theory.md lists them. Where a claim needs a condition or is false, a test breaks it.
"""

from functools import reduce
from itertools import product
from math import comb

import numpy as np
import pytest
import torch
from numpy.linalg import matrix_power
from numpy.testing import assert_allclose
from toy_digraph import A, N, X, dense, index_of, randomised, scaled, sparse

from scalenet.nn import ScaleNet
from scalenet.nn.gcn import GCN
from scalenet.nn.hermitian import MagNet
from scalenet.nn.sage import SAGE
from scalenet.scales.hermitian import magnetic
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings

I = np.eye(N)  # noqa: E741
FEATURES = X.double().numpy()
LINEAR = {"relu": False, "comb2": "last", "hidden": 3, "normalisation": "none", "self_term": False}


def matrix(scale, adjacency=A, **options):
    settings = MatrixSettings(**{"normalisation": "none", **options})
    return dense(Scales(sparse(adjacency), settings).chain(scale))


def network(kind=ScaleNet, **options):
    """With random weights, and biases of zero."""
    return kind(3, 3, generator=torch.Generator().manual_seed(0), **options).double().eval()


def output(net, adjacency=A, x=FEATURES):
    return net(torch.tensor(x), index_of(adjacency)).detach().numpy()


def weights(net):
    """For each layer of a ScaleNet, the weights of each scale."""
    return [[w.detach().numpy() for w in layer.aggregates[0].weights] for layer in net.layers]


def differ(a, b):
    return np.abs(a - b).max() > 1e-3


@pytest.mark.parametrize(
    ("scale", "expansion"),
    [
        ("AAt", A @ A.T + A + A.T + I),
        ("AtA", A.T @ A + A + A.T + I),
        ("AA", A @ A + 2 * A + I),
        ("AtAt", A.T @ A.T + 2 * A.T + I),
    ],
)
def test_self_loop_expansions_hold_for_walks_and_as_sets_for_binary_products(scale, expansion):
    assert_allclose(matrix(scale, loops="add"), expansion)
    binary = matrix(scale, loops="add", weighting="binary")
    assert np.array_equal(binary, expansion > 0)
    assert differ(binary, expansion)


def squared_and_doubled(k, bias=0.0, **options):
    """The outputs of k layers on AA, and of 2k layers on A whose weights multiply to theirs."""
    deep = network(**LINEAR | options, scales=["A"], layers=2 * k)
    shallow = network(**LINEAR | options, scales=["AA"], layers=k)
    for j, layer in enumerate(shallow.layers):
        (first,), (second,) = weights(deep)[2 * j : 2 * j + 2]
        layer.aggregates[0].weights[0].data = torch.tensor(first @ second)
    deep.layers[0].aggregates[0].biases.data += bias
    return shallow, deep


@pytest.mark.parametrize("k", [1, 2, 3])
def test_k_layers_on_aa_equal_2k_on_a(k):
    assert_allclose(*map(output, squared_and_doubled(k)), atol=1e-9)


@pytest.mark.parametrize(
    "change", [{"relu": True}, {"weighting": "binary"}, {"normalisation": "dir"}]
)
def test_but_not_with_relu_binary_products_or_normalisation(change):
    assert differ(*map(output, squared_and_doubled(2, **change)))


def test_nor_with_a_bias_which_the_second_layer_on_a_turns_into_a_degree():
    shallow, deep = squared_and_doubled(1, bias=1.0)
    gap = output(deep) - output(shallow)
    assert_allclose(gap, A @ np.ones((N, 3)) @ weights(deep)[1][0], atol=1e-9)
    assert differ(gap, gap[0])  # No bias on AA, which is the same for every node, makes up for it.


def sum_over_words(net, keep=lambda word: True):
    total = 0
    for word in filter(keep, product([0, 1], repeat=len(net.layers))):
        walk = reduce(np.matmul, [(A, A.T)[letter] for letter in reversed(word)])
        maps = [layer[letter] for layer, letter in zip(weights(net), word, strict=True)]
        total = total + walk @ FEATURES @ reduce(np.matmul, maps)
    return total


def test_a_linear_bidirectional_network_is_a_sum_over_all_words():
    net = network(**LINEAR, scales=["A", "At"], layers=3)
    assert_allclose(output(net), sum_over_words(net), atol=1e-9)
    net = network(**LINEAR | {"relu": True}, scales=["A", "At"], layers=3)
    assert differ(output(net), sum_over_words(net))


@pytest.mark.parametrize(
    ("scales", "words"), [(["AAt", "AtA"], [(1, 0), (0, 1)]), (["AA", "AtAt"], [(0, 0), (1, 1)])]
)
def test_a_dropout_version_is_the_sum_over_some_of_the_words(scales, words):
    deep = network(**LINEAR, scales=["A", "At"], layers=2)
    shallow = network(**LINEAR, scales=scales, layers=1)
    first, second = weights(deep)
    for weight, (a, b) in zip(shallow.layers[0].aggregates[0].weights, words, strict=True):
        weight.data = torch.tensor(first[a] @ second[b])
    assert_allclose(output(shallow), sum_over_words(deep, words.__contains__), atol=1e-9)


@pytest.mark.parametrize(("loops", "step"), [("keep", A), ("add", A + I)])
def test_k_layers_read_the_ends_of_walks_of_length_k(loops, step):
    net = network(**LINEAR | {"normalisation": "dir"}, scales=["A"], layers=3, loops=loops)
    jacobian = torch.autograd.functional.jacobian(lambda x: net(x, index_of(A)), X.double())
    assert np.array_equal(jacobian.abs().sum((1, 3)) > 0, matrix_power(step, 3) > 0)


def test_with_loops_all_distances_share_one_weight_matrix_contrary_to_theory_3():
    net = network(**LINEAR, scales=["A"], layers=3, loops="add")
    shared = reduce(np.matmul, [layer[0] for layer in weights(net)])
    binomial = sum(comb(3, j) * matrix_power(A, j) for j in range(4))
    assert_allclose(output(net), binomial @ FEATURES @ shared, atol=1e-9)


def test_the_square_of_a_normalised_matrix_has_the_degrees_in_the_middle():
    undirected = np.maximum(A, A.T) + I
    roots = np.diag(undirected.sum(axis=1) ** -0.5)
    square = matrix_power(matrix("A", undirected, normalisation="sym"), 2)
    assert_allclose(square, roots @ undirected @ roots @ roots @ undirected @ roots)
    assert differ(square, roots @ undirected @ undirected @ roots)


def test_no_weights_undo_normalisation_contrary_to_theory_1():
    raw, normalised = (matrix("A", normalisation=it) @ FEATURES for it in ("none", "dir"))
    best, *_ = np.linalg.lstsq(raw, normalised)
    assert differ(raw @ best, normalised)


def test_scales_need_not_agree_on_a_class_as_definition_7_asks():
    # In the path 0 -> 1 -> 2, node 0 reads node 1 along A and node 2 along AA.
    path, x = np.eye(3, k=1), np.eye(3)
    net = network(GCN, layers=1, direction="out", loops="keep")
    net.layers[0].aggregate.weights[0].data = torch.eye(3).double()
    assert output(net, path, x)[0].argmax() == 1
    assert output(net, path @ path, x)[0].argmax() == 2


@pytest.mark.parametrize("q", [0.1, 0.25])
def test_table_8_with_d_the_geometric_mean_of_the_two_degrees(q):
    # 0 -> 1 and 1 <-> 2, so that the degrees of A_s are 1/2, 3/2 and 1.
    real, imaginary = map(dense, magnetic(sparse(np.array([[0, 1, 0], [0, 0, 1], [0, 1, 0]])), q))
    h, angle = real + 1j * imaginary, 2 * np.pi * q
    assert_allclose(h[0, 1], 0.5 / np.sqrt(0.5 * 1.5) * np.exp(1j * angle))
    assert_allclose(h[1, 0], 0.5 / np.sqrt(0.5 * 1.5) * np.exp(-1j * angle))
    assert_allclose(h[1, 2], 1 / np.sqrt(1.5 * 1))
    assert h[0, 2] == 0


def skew_part(adjacency, q):
    """The right side of Eq. 14."""
    degrees = (adjacency + adjacency.T).sum(axis=1) / 2
    roots = np.diag(np.where(degrees > 0, degrees, 1) ** -0.5)
    return 0.5 * np.sin(2 * np.pi * q) * roots @ (adjacency - adjacency.T) @ roots


def test_equation_14_holds_for_binary_edges_only():
    assert_allclose(dense(magnetic(sparse(A), 0.1)[1]), skew_part(A, 0.1))
    assert differ(dense(magnetic(sparse(2 * A), 0.1)[1]), skew_part(2 * A, 0.1))


def linear_magnet(q, **options):
    """One layer without bias, and its weights W1 to W4."""
    net = network(MagNet, **{"layers": 1, "hidden": 4, "relu": False, "q": q} | options)
    matrices = [*net.layers[0].weights, *net.head.weight.T.chunk(2)]
    return net, *(weight.detach().numpy() for weight in matrices)


@pytest.mark.parametrize("relu", [False, True])
def test_equation_19_holds_without_an_activation(relu):
    net, w1, w2, w3, w4 = linear_magnet(0.1, relu=relu)
    cosines = np.where(A == A.T, 1, np.cos(2 * np.pi * 0.1))
    u, v, x = scaled((A + A.T) / 2) * cosines, skew_part(A, 0.1), FEATURES
    expected = x @ w1 @ (w3 + w4) - u @ x @ w2 @ (w3 + w4) + v @ x @ w2 @ (w3 - w4)
    assert differ(output(net), expected) == relu


@pytest.mark.parametrize(
    ("q", "adjacency", "equal"),
    [(0, A, True), (0.25, np.maximum(A, A.T), True), (0.25, A, False), (0.5, A, False)],
)
def test_magnet_is_normalised_sage_if_q_is_0_or_the_graph_undirected(q, adjacency, equal):
    magnet, w1, w2, w3, w4 = linear_magnet(q)
    sage = network(SAGE, layers=1, normalisation="sym", direction="out")
    neighbours, own = sage.layers[0].aggregate.weights
    neighbours.data, own.data = torch.tensor(-w2 @ (w3 + w4)), torch.tensor(w1 @ (w3 + w4))
    halves = (adjacency + adjacency.T) / 2
    logits = sage(X.double(), index_of(halves), torch.tensor(halves[halves.nonzero()]))
    assert differ(output(magnet, adjacency), logits.detach().numpy()) != equal


def test_otherwise_no_sage_is_magnet_since_only_magnet_sees_the_edges_reversed():
    magnet, sage = linear_magnet(0.25)[0], randomised(network(SAGE, normalisation="sym")).double()
    assert_allclose(output(sage, A), output(sage, A.T))
    assert differ(output(magnet, A), output(magnet, A.T))


def test_at_a_quarter_turn_the_real_part_keeps_only_two_way_edges():
    assert np.array_equal(dense(magnetic(sparse(A), 0.25)[0]) != 0, A * A.T)


def test_magnets_alleged_mistake_is_the_rescaling_that_chebyshev_polynomials_need():
    real, imaginary = map(dense, magnetic(sparse(A), 0.1))
    h = real + 1j * imaginary
    assert np.abs(np.linalg.eigvalsh(-h)).max() <= 1 + 1e-12
    assert np.linalg.eigvalsh(I - h).max() > 1.5
