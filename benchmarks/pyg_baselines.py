"""Each baseline at our default sizes, from the stock layers of PyG and PyGSD.

A builder takes dense features, an edge list and the number of classes, and returns a module and
the arguments of its forward pass. Whatever can be computed once is: here, or by `cached=True`.
"""

from functools import partial

import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor, to_undirected
from torch_geometric_signed_directed import nn as pygsd
from torch_geometric_signed_directed import utils

HIDDEN, DROPOUT, TELEPORT = 64, 0.5, 0.1


def edge_list(edges, n):
    return edges


def csr(edges, n):
    return to_torch_csr_tensor(edges.flip(0), size=n)


class TwoLayers(nn.Module):
    def __init__(self, conv, n_features, n_classes):
        super().__init__()
        self.first, self.second = conv(n_features, HIDDEN), conv(HIDDEN, n_classes)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, x, *graph):
        return self.second(self.dropout(self.first(x, *graph).relu()), *graph)


class APPNP(TwoLayers):
    def __init__(self, n_features, n_classes):
        super().__init__(nn.Linear, n_features, n_classes)
        self.spread = pyg.APPNP(10, TELEPORT, cached=True)

    def forward(self, x, graph):
        return self.spread(super().forward(x), graph)


class DirGNN(nn.Module):
    def __init__(self, n_features, n_classes):
        super().__init__()
        convs = (
            pyg.GCNConv(n, HIDDEN, cached=True, add_self_loops=False) for n in (n_features, HIDDEN)
        )
        self.layers = nn.ModuleList(pyg.DirGNNConv(conv, root_weight=False) for conv in convs)
        self.dropout, self.head = nn.Dropout(DROPOUT), nn.Linear(HIDDEN, n_classes)

    def forward(self, x, edges):
        first = self.dropout(self.layers[0](x, edges).relu())
        second = self.dropout(self.layers[1](first, edges).relu())
        return self.head(torch.maximum(first, second))


def mlp(x, edges, n_classes):
    return TwoLayers(nn.Linear, x.shape[1], n_classes), (x,)


def undirected(conv, x, edges, n_classes, layout=edge_list):
    return TwoLayers(conv, x.shape[1], n_classes), (x, layout(to_undirected(edges), len(x)))


def appnp(x, edges, n_classes, layout):
    return APPNP(x.shape[1], n_classes), (x, layout(to_undirected(edges), len(x)))


def dir_gnn(x, edges, n_classes):
    return DirGNN(x.shape[1], n_classes), (x, edges)


def magnet(x, edges, n_classes):
    options = {"label_dim": n_classes, "activation": True, "dropout": DROPOUT, "cached": True}
    return pygsd.MagNet_node_classification(x.shape[1], HIDDEN, **options), (x, x, edges)


def sym(x, edges, n_classes):
    first, *second = utils.directed_features_in_out(edges, len(x))
    graphs = (first, None), second[:2], second[2:]
    normalised = [gcn_norm(*graph, num_nodes=len(x)) for graph in graphs]
    # One layer serves all three matrices, so its own cache cannot be used.
    module = pygsd.DGCN_node_classification(x.shape[1], HIDDEN, n_classes)
    module.dgconv.normalize = False
    return module, (x, *(to_torch_csr_tensor(*graph, size=len(x)) for graph in normalised))


def dig(x, edges, n_classes, first_order=utils.cal_fast_appr):
    module = pygsd.DiGCN_node_classification(x.shape[1], HIDDEN, n_classes)
    return module, (x, *first_order(TELEPORT, edges, len(x), x.dtype))


def digib(x, edges, n_classes):
    first = utils.cal_fast_appr(TELEPORT, edges, len(x), x.dtype)
    second = utils.get_second_directed_adj(edges, len(x), x.dtype)
    module = pygsd.DiGCN_Inception_Block_node_classification(x.shape[1], HIDDEN, n_classes)
    return module, (x, *zip(first, second, strict=True))


def in_both_layouts(build):
    return [partial(build, layout=layout) for layout in (edge_list, csr)]


PEERS = {
    "mlp": [mlp],
    "gcn": in_both_layouts(partial(undirected, partial(pyg.GCNConv, cached=True))),
    "sage": in_both_layouts(partial(undirected, pyg.SAGEConv)),
    "gat": [partial(undirected, pyg.GATConv)],
    "chebnet": [partial(undirected, partial(pyg.ChebConv, K=2))],
    "appnp": in_both_layouts(appnp),
    "dir-gnn": [dir_gnn],
    "magnet": [magnet],
    "sym": [sym],
    "dig": [dig],
    "digib": [digib],
}
"""Where there are several builders, the fastest counts."""

DIG_BY_EIGENVECTOR = partial(dig, first_order=utils.get_appr_directed_adj)
