"""Whole networks against PyGSD on the same weights, or against their formulas where it has none."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric_signed_directed import nn as pygsd
from torch_geometric_signed_directed import utils
from toy_digraph import WEIGHTED, A, N, X, dense, index_of, randomised, sparse, weights_of

from scalenet.nn.hermitian import MagNet, QuaNet, SigMaNet
from scalenet.nn.inception import Inception
from scalenet.nn.sym import Sym
from scalenet.scales import hermitian

pytestmark = pytest.mark.filterwarnings("ignore:.*[sS]parse.*:UserWarning")
EDGES = index_of(A)


def same(logits, log_probabilities):
    assert_close(logits.log_softmax(1), log_probabilities, rtol=1e-4, atol=1e-4)


def copy_head(net, convolution):
    convolution.weight.data, convolution.bias.data = net.head.weight[..., None], net.head.bias


@pytest.mark.parametrize("matrix", [A, WEIGHTED + np.eye(N)], ids=["binary", "weighted"])
@pytest.mark.parametrize(("order", "q"), [(1, 0.25), (1, 0), (2, 0.1), (3, 0.2)])
def test_magnet(matrix, order, q):
    net = randomised(MagNet(3, 2, hidden=4, order=order, q=q))
    peer = pygsd.MagNet_node_classification(3, 4, q, order, label_dim=2, activation=True)
    for theirs, ours in zip(peer.Chebs, net.layers, strict=True):
        theirs.weight.data, theirs.bias.data = torch.stack(list(ours.weights)), ours.bias
    copy_head(net, peer.Conv)
    graph = index_of(matrix), weights_of(matrix)
    same(net(X, *graph), peer(X, X, *graph))


def test_sigmanet_is_a_complex_gcn():
    net = randomised(SigMaNet(3, 2, hidden=4))
    real, imaginary = map(dense, hermitian.sign_magnetic(sparse(A)))
    h, z = torch.tensor(real + 1j * imaginary, dtype=torch.complex64), (1 + 1j) * X
    for layer in net.layers:
        z = h @ z @ layer.weights[0].to(z.dtype) + (1 + 1j) * layer.bias
        z = z * (z.real >= 0)
    assert_close(net(X, EDGES), net.head(torch.cat([z.real, z.imag], dim=1)))


@pytest.mark.parametrize(("matrix", "parts"), [(A, 2), (WEIGHTED, 4)])
def test_quanet_takes_hamilton_products(matrix, parts):
    net = randomised(QuaNet(3, 2, hidden=4))
    built = [torch.tensor(dense(part)).float() for part in hermitian.quaternionic(sparse(matrix))]
    assert len(built) == parts
    a, b, c, d = built + [torch.zeros(N, N)] * (4 - parts)
    r = i = j = k = X
    for layer in net.layers:
        product = (
            a @ r - b @ i - c @ j - d @ k,
            a @ i + b @ r + c @ k - d @ j,
            a @ j - b @ k + c @ r + d @ i,
            a @ k + b @ j - c @ i + d @ r,
        )
        r, i, j, k = ((part @ layer.weights[0] + layer.bias).relu() for part in product)
    expected = net.head(torch.cat([r, i, j, k], dim=1))
    assert_close(net(X, index_of(matrix), weights_of(matrix)), expected)


def test_sym():
    # PyGSD divides by the wrong degrees (see the tests of the matrices). They are the right ones
    # where each node has as many edges in as out, as in a union of cycles.
    cycles = np.roll(np.eye(N), 1, axis=1)
    cycles[[0, 4, 7, 0, 9], [4, 7, 0, 9, 0]] = 1
    net, peer = randomised(Sym(3, 2, hidden=4)), pygsd.DGCN_node_classification(3, 4, 2).eval()
    peer.lin1.weight.data, peer.lin2.weight.data = (layer.weight.T for layer in net.layers)
    peer.bias1.data, peer.bias2.data = (layer.bias[None] for layer in net.layers)
    copy_head(net, peer.Conv)
    first, into, in_weights, out_of, out_weights = utils.directed_features_in_out(
        index_of(cycles), N
    )
    same(net(X, index_of(cycles)), peer(X, first, into, out_of, in_weights, out_weights))


@pytest.mark.parametrize("matrix", [A, WEIGHTED], ids=["binary", "weighted"])
def test_dig(matrix):
    net, peer = (
        randomised(Inception(3, 2, hidden=4)),
        pygsd.DiGCN_node_classification(3, 4, 2).eval(),
    )
    for theirs, ours in zip([peer.conv1, peer.conv2], net.layers, strict=True):
        theirs.weight.data, theirs.bias.data = ours.aggregate.weights[0], ours.aggregate.biases[0]
    edges, weights = index_of(matrix), weights_of(matrix)
    first = utils.get_appr_directed_adj(0.1, edges, N, X.dtype, weights)
    same(net(X, edges, weights), peer(X, *first))


def test_digib():
    # In training PyGSD also drops out each branch before the sum; we drop out only the sum.
    net = randomised(Inception(3, 2, model="digib", hidden=4))
    peer = pygsd.DiGCN_Inception_Block_node_classification(3, 4, 2).eval()
    for theirs, ours in zip([peer.ib1, peer.ib2, peer.ib3], net.layers, strict=True):
        own, theirs.conv1.weight.data, theirs.conv2.weight.data = ours.aggregate.weights
        theirs.ln.bias.data, theirs.conv1.bias.data, theirs.conv2.bias.data = ours.aggregate.biases
        theirs.ln.weight.data = own.T
    first = utils.get_appr_directed_adj(0.1, EDGES, N, X.dtype)
    second = utils.get_second_directed_adj(EDGES, N, X.dtype)
    same(net(X, EDGES), peer(X, *zip(first, second, strict=True)))
