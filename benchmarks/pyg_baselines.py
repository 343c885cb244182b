"""Each baseline at our default sizes, from the stock layers of PyG and PyGSD and, where it is a
sum of fixed matrices, also written by hand on PyG's `EdgeIndex`.

A builder takes dense features, an edge list and the number of classes, and returns a module and
the arguments of its forward pass. Caches are on wherever a layer has one.
"""

from functools import partial

import torch
from torch import nn
from torch_geometric import EdgeIndex
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree, to_torch_csr_tensor, to_undirected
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


def prepared(edges, n, how):
    """A matrix that is normalised once, with its caches filled."""
    if how == "mean":
        values = 1 / degree(edges[0], n)[edges[0]]
    elif how == "directed":
        values = (degree(edges[0], n)[edges[0]] * degree(edges[1], n)[edges[1]]).rsqrt()
    else:
        edges, values = gcn_norm(edges, num_nodes=n, add_self_loops=how == "looped")
    index, order = EdgeIndex(edges, sparse_size=(n, n)).sort_by("row")
    return index.fill_cache_(), values[order]


class ByHand(nn.Module):
    """The linear map first, then `EdgeIndex.matmul`. A matrix of None is the identity."""

    def __init__(self, matrices, n_in, n_out):
        super().__init__()
        self.matrices = matrices
        self.linears = nn.ModuleList(nn.Linear(n_in, n_out, bias=False) for _ in matrices)
        self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, x, *_):
        total = self.bias
        for matrix, linear in zip(self.matrices, self.linears, strict=True):
            total = total + (matrix[0].matmul(linear(x), matrix[1]) if matrix else linear(x))
        return total


class APPNP(TwoLayers):
    def __init__(self, n_features, n_classes):
        super().__init__(nn.Linear, n_features, n_classes)
        self.spread = pyg.APPNP(10, TELEPORT, cached=True)

    def forward(self, x, graph):
        return self.spread(super().forward(x), graph)


class APPNPByHand(TwoLayers):
    def forward(self, x, index, values):
        state = start = super().forward(x)
        for _ in range(10):
            state = torch.lerp(index.matmul(state, values), start, TELEPORT)
        return state


class DirGNN(nn.Module):
    def __init__(self, conv, n_features, n_classes):
        super().__init__()
        self.layers = nn.ModuleList(conv(n, HIDDEN) for n in (n_features, HIDDEN))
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
    def conv(*sizes):
        one_way = pyg.GCNConv(*sizes, cached=True, add_self_loops=False)
        return pyg.DirGNNConv(one_way, root_weight=False)

    return DirGNN(conv, x.shape[1], n_classes), (x, edges)


def by_hand(kinds, x, edges, n_classes):
    matrices = [how and prepared(to_undirected(edges), len(x), how) for how in kinds]
    return TwoLayers(partial(ByHand, matrices), x.shape[1], n_classes), (x,)


def appnp_by_hand(x, edges, n_classes):
    matrix = prepared(to_undirected(edges), len(x), "looped")
    return APPNPByHand(nn.Linear, x.shape[1], n_classes), (x, *matrix)


def dir_gnn_by_hand(x, edges, n_classes):
    matrices = [prepared(way, len(x), "directed") for way in (edges, edges.flip(0))]
    return DirGNN(partial(ByHand, matrices), x.shape[1], n_classes), (x, edges)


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
    "gcn": [
        *in_both_layouts(partial(undirected, partial(pyg.GCNConv, cached=True))),
        partial(by_hand, ["looped"]),
    ],
    "sage": [partial(undirected, pyg.SAGEConv, layout=csr), partial(by_hand, [None, "mean"])],
    "gat": [partial(undirected, pyg.GATConv)],
    "chebnet": [partial(by_hand, [None, "symmetric"])],
    "appnp": [*in_both_layouts(appnp), appnp_by_hand],
    "dir-gnn": [dir_gnn, dir_gnn_by_hand],
    "magnet": [magnet],
    "sym": [sym],
    "dig": [dig],
    "digib": [digib],
}
"""Where there are several builders, the fastest set-up and the fastest epoch count."""

DIG_BY_EIGENVECTOR = partial(dig, first_order=utils.get_appr_directed_adj)
