"""The models of Table VI against PyG on the same weights, and against the table's formulas."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric import nn as pyg
from toy_digraph import A, N, X, index_of, randomised, scaled

from scalenet.nn.appnp import APPNP
from scalenet.nn.chebnet import ChebNet
from scalenet.nn.gat import GAT
from scalenet.nn.gcn import GCN
from scalenet.nn.sage import SAGE

EDGES, UNDIRECTED = index_of(A), index_of(A + A.T)
M = torch.tensor(scaled(np.maximum(A, A.T)), dtype=torch.float32)
# PyG gathers along incoming edges, so it is given the graph that makes it read the same nodes.
DIRECTIONS = [("in", EDGES), ("out", EDGES.flip(0)), ("both", UNDIRECTED)]


def one_layer(kind, **options):
    network = randomised(kind(3, 2, layers=1, **options))
    return network, network.layers[0]


@pytest.mark.parametrize(("direction", "edges"), DIRECTIONS)
@pytest.mark.parametrize(
    ("loops", "normalisation"), [("add", "sym"), ("keep", "sym"), ("keep", "none")]
)
def test_gcn(direction, edges, loops, normalisation):
    # PyG scales both sides by the row sums. Our default, `dir`, differs on one-way edges only.
    net, layer = one_layer(GCN, direction=direction, loops=loops, normalisation=normalisation)
    peer = pyg.GCNConv(3, 2, add_self_loops=loops == "add", normalize=normalisation == "sym")
    peer.lin.weight.data, peer.bias.data = layer.aggregate.weights[0].T, layer.aggregate.biases[0]
    assert_close(net(X, EDGES), peer(X, edges))


@pytest.mark.parametrize(("direction", "edges"), DIRECTIONS)
@pytest.mark.parametrize(("options", "aggr"), [({}, "mean"), ({"normalisation": "none"}, "sum")])
def test_sage(direction, edges, options, aggr):
    net, layer = one_layer(SAGE, direction=direction, **options)
    peer = pyg.SAGEConv(3, 2, aggr=aggr)
    peer.lin_l.weight.data, peer.lin_r.weight.data = (w.T for w in layer.aggregate.weights)
    peer.lin_l.bias.data = layer.aggregate.biases.sum(0)
    assert_close(net(X, EDGES), peer(X, edges))


@pytest.mark.parametrize(("direction", "edges"), DIRECTIONS)
@pytest.mark.parametrize("loops", ["add", "keep"])
def test_gat_and_its_gradient(direction, edges, loops):
    net, layer = one_layer(GAT, direction=direction, loops=loops)
    ours, peer = layer.aggregates[0], pyg.GATConv(3, 2, add_self_loops=loops == "add")
    peer.lin.weight.data, peer.bias.data = ours.weights[0].T, ours.biases[0]
    peer.att_dst.data, peer.att_src.data = ours.scorers[0].T.view(2, 1, 1, 2)
    outputs = net(X, EDGES), peer(X, edges)
    assert_close(*outputs)
    for output in outputs:
        output.square().sum().backward()
    assert_close(ours.weights[0].grad, peer.lin.weight.grad.T, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_chebnet(order):
    net, layer = one_layer(ChebNet, order=order)
    peer = pyg.ChebConv(3, 2, K=order + 1)  # PyG counts the terms, and we the degree.
    for linear, weight in zip(peer.lins, layer.weights, strict=True):
        linear.weight.data = weight.T
    peer.bias.data = layer.bias
    assert_close(net(X, EDGES), peer(X, UNDIRECTED))


def test_chebnet_as_in_equation_13():
    net, layer = one_layer(ChebNet, order=2, definition="paper")
    eye = torch.eye(N)
    filters = eye, eye - M, 2 * (eye - M) @ (eye - M) - eye
    expected = sum(t @ X @ w for t, w in zip(filters, layer.weights, strict=True)) + layer.bias
    assert_close(net(X, EDGES), expected)


@pytest.mark.parametrize("loops", ["add", "keep"])
def test_appnp(loops):
    net = randomised(APPNP(3, 2, hidden=4, teleport=0.2, loops=loops))
    first, last = net.layers[0].aggregate, net.layers[1]
    scores = (X @ first.weights[0] + first.biases).relu() @ last.weights[0] + last.bias
    peer = pyg.APPNP(K=10, alpha=0.2, add_self_loops=loops == "add")
    assert_close(net(X, EDGES), peer(scores, UNDIRECTED))


def test_appnp_as_in_table_6_has_weights_for_each_step():
    net, layer = one_layer(APPNP, steps=2, loops="keep", definition="paper")
    first, second, third = (X @ weight + layer.bias for weight in layer.weights)
    assert_close(net(X, EDGES), 0.9**2 * M @ M @ first + 0.9 * 0.1 * M @ second + 0.1 * third)
