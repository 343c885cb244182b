"""Our reasons beside those of PyG's GNNExplainer (Ying et al. 2019), on the same ScaleNet.

    python benchmarks/gnn_explainer.py [DATASET ...]

Each names three things about a test node. They are deleted from the whole graph, which is then
predicted again. GNNExplainer learns its masks on the node's receptive field alone, for its default
100 epochs, and masks only edges, which is its quickest form. The nodes at its three heaviest edges
are deleted as our neighbours are, with all their edges. --features masks features too, and scores
the three heaviest of the node beside that.
"""

import argparse
import warnings
from dataclasses import replace
from time import perf_counter

import numpy as np
import torch
from large import print_row
from scipy.sparse import csr_array, diags_array
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import k_hop_subgraph

import scalenet

NODES_EXPLAINED = 40


class Conv(MessagePassing):
    """A layer of the default ScaleNet. One list holds the edges of A and of At, so that a mask
    has an entry for each."""

    def __init__(self, layer):
        super().__init__(aggr="add")
        (self.terms,) = layer.aggregates

    def forward(self, x, edge_index, weights, backward):
        forth, back, own = self.terms.weights
        both = torch.cat([x @ forth, x @ back])
        edges = torch.stack([edge_index[0] + len(x) * backward, edge_index[1]])
        gathered = self.propagate(edges, x=both, weights=weights, size=(len(both), len(x)))
        biases = self.terms.bias_shares.float() @ self.terms.biases
        return 0.75 * gathered + x @ own + biases

    def message(self, x_j, weights):
        return weights[:, None] * x_j


class Twin(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.convs, self.head = torch.nn.ModuleList(map(Conv, network.layers)), network.head

    def forward(self, x, edge_index, weights, backward):
        states = [x]
        for conv in self.convs:
            states.append(conv(states[-1], edge_index, weights, backward).relu())
        return self.head(torch.stack(states[1:]).amax(dim=0))


def messages(adjacency):
    """From the node that is read to the one that reads it, with the whole graph's degrees."""
    ways = [csr_array(it) for it in (adjacency, adjacency.T)]
    ways = [(diags_array(1 / np.maximum(it.sum(axis=1), 1e-9)) @ it).tocoo() for it in ways]
    edges = torch.tensor(np.hstack([[it.col, it.row] for it in ways])).long()
    weights = torch.tensor(np.concatenate([it.data for it in ways])).float()
    return edges, weights, torch.arange(len(weights)) >= ways[0].nnz


def theirs(explainer, x, edges, weights, backward, node):
    """Three neighbours, and three of the node's features."""
    nodes, local, (own,), kept = k_hop_subgraph(
        node, 2, edges, relabel_nodes=True, num_nodes=len(x)
    )
    extras = {"weights": weights[kept], "backward": backward[kept]}
    if not kept.any():
        return [], []
    found = explainer(x[nodes], local, index=int(own), **extras)
    heaviest = nodes[local[:, found.edge_mask.argsort(descending=True)]].T.tolist()
    neighbours = dict.fromkeys(source for source, _ in heaviest if source != node)
    if "node_mask" not in found:
        return [*neighbours][:3], []
    features = (found.node_mask[own] * (x[node] != 0)).argsort(descending=True)[:3]
    return [*neighbours][:3], features.tolist()


def moved(model, graph, whole, node, neighbours=(), features=()):
    """How far the probability of the predicted class falls without these."""
    kept = np.ones(graph.n_nodes, np.float32)
    kept[[*neighbours]] = 0
    adjacency = csr_array(diags_array(kept) @ graph.adjacency @ diags_array(kept))
    adjacency.eliminate_zeros()
    x = graph.features.copy()
    x[[node] * len(features), [*features]] = 0
    changed = replace(graph, adjacency=adjacency.sorted_indices(), features=x)
    now, k = model.predict_proba(changed, ids=[node], force=True), whole.loc[node].argmax()
    return whole.loc[node].iloc[k] - now.iloc[0, k]


def measure(name, masks_features):
    graph = scalenet.load_dataset(name)
    model = scalenet.NodeClassifier(model="scalenet").fit(graph)
    network, whole = model.predictor.model.network, model.predict_proba(graph)
    x = torch.tensor(csr_array(graph.features).toarray())
    twin, parts = Twin(network).eval().requires_grad_(False), messages(graph.adjacency)
    assert np.mean(twin(x, *parts).argmax(1).numpy() == whole.to_numpy().argmax(1)) > 0.999
    task = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(
        twin, GNNExplainer(), "model", task, "attributes" if masks_features else None, "object"
    )
    nodes = np.random.default_rng(0).choice(graph.splits[0].test, NODES_EXPLAINED, replace=False)
    nodes, start = nodes.tolist(), perf_counter()
    ours = model.explain(graph, nodes, most=3)
    middle = perf_counter()
    found = [theirs(explainer, x, *parts, node) for node in nodes]
    end, falls = perf_counter(), []
    for node, (neighbours, features) in zip(nodes, found, strict=True):
        rows = ours[ours["id"] == node]
        own = rows.loc[rows["neighbour"].isna(), "column"].dropna()
        named = rows["neighbour"].dropna().tolist(), [int(it.split()[1]) for it in own]
        tried = named, (neighbours, ()), ((), features)
        falls.append([moved(model, graph, whole, node, *it) for it in tried])
    sizes = np.abs(falls).mean(axis=0)
    seconds = (middle - start) / len(nodes), (end - middle) / len(nodes)
    figures = *sizes, *np.mean(falls, axis=0)
    print_row(
        name,
        *(f"{it:.3f}" for it in figures),
        *(1e3 * it for it in seconds),
        seconds[1] / seconds[0],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("datasets", nargs="*", default=["cora-ml", "citeseer", "chameleon"])
    parser.add_argument("--features", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sides = "ours", "their edges", "their features"
    heads = [f"{what}: {side}" for what in ("moved", "fell") for side in sides]
    print_row("graph", *heads, "ours, ms", "theirs, ms", "ratio", header=True)
    for name in options.datasets:
        measure(name, options.features)
