"""Each baseline against PyG's layer, on the same weights."""

import pytest
import torch
from torch_geometric import nn as pyg
from torch_geometric.utils import to_undirected

from scalenet.nn import ScaleConv
from scalenet.nn.dir_gnn import DirGNN
from scalenet.nn.gcn import GCN
from scalenet.nn.mlp import MLP

X = torch.randn(6, 3, generator=torch.Generator().manual_seed(0))
EDGES = torch.tensor([[0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 0, 2, 3, 0]])
ONE_LAYER = {"layers": 1, "comb2": "last"}


def test_mlp_ignores_the_graph():
    net = MLP(3, 2, **ONE_LAYER)
    torch.testing.assert_close(net(X, EDGES), X @ net.layers[0].aggregate.weights[0])


def test_gcn_is_pygs_on_the_undirected_graph():
    net, peer = GCN(3, 2, **ONE_LAYER), pyg.GCNConv(3, 2)
    peer.lin.weight.data = net.layers[0].aggregate.weights[0].T
    torch.testing.assert_close(net(X, EDGES), peer(X, to_undirected(EDGES)))


def test_dir_gnn_is_pygs_with_mean_aggregation():
    net = DirGNN(3, 2, alpha=0.3, normalisation="row", **ONE_LAYER)
    conv = pyg.SAGEConv(3, 2, root_weight=False, bias=False)
    peer = pyg.DirGNNConv(conv, alpha=0.3, root_weight=False)
    outward, inward = net.layers[0].aggregate.weights
    peer.conv_out.lin_l.weight.data, peer.conv_in.lin_l.weight.data = outward.T, inward.T
    torch.testing.assert_close(net(X, EDGES), peer(X, EDGES))


@pytest.mark.parametrize("aggregation", ["sage", "gat"])
def test_aggregations_along_at_are_pygs(aggregation):
    conv = ScaleConv(3, 2, alpha=0, self_term=False, aggregation=aggregation)
    ours = conv.aggregates[0]
    if aggregation == "sage":
        peer = pyg.SAGEConv(3, 2, bias=False)
        peer.lin_l.weight.data, peer.lin_r.weight.data = (w.T for w in ours.weights)
    else:
        peer = pyg.GATConv(3, 2, add_self_loops=False)
        peer.lin.weight.data = ours.weights[0].T
        peer.att_dst.data, peer.att_src.data = ours.scorers[0].T.view(2, 1, 1, 2)
    torch.testing.assert_close(conv(X, EDGES), peer(X, EDGES))
