"""The four arms of H008-b on NCI1: thirty stacked seeds against plain PyTorch loops, on one core.

    python benchmarks/stacked_runs.py

The stacked side is the whole arm, with its set-up and scoring. The plain side is the bare loop for
one epoch of one seed, scaled up, with each graph's dense matrix built beforehand.
"""

import time

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from scalenet import read_graph_set
from scalenet.paper.h008b import h008b_split, run_seeds
from scalenet.paper.laplacian import step_matrix
from scalenet.settings.graph_models import resolve_graph_settings

SEEDS, EPOCHS, WIDTH = 30, 10, 32


def gin(net, p, matrix):
    return net.mix((1 + net.eps) * p + matrix @ p).relu()


ARMS = {
    "hodge-mp-residual": ("laplacian", lambda net, p, matrix: net.mix(matrix @ p).relu() + p),
    "gin-normalised": ("adjacency", gin),
    "gin-baseline": ("A", gin),
    "mlp-baseline": ("I", lambda net, p, matrix: net.mix(p.relu()).relu()),
}


class Plain(nn.Module):
    def __init__(self, n_features, node_states):
        super().__init__()
        self.project = nn.Linear(n_features, WIDTH)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, 2)
        self.eps = nn.Parameter(torch.zeros(()))
        self.node_states = node_states

    def forward(self, x, matrix):
        return self.head(self.node_states(self, self.project(x), matrix).sum(0))


def plain_epoch(graphs, arm, *, fused):
    """Seconds for one epoch of one seed."""
    name, node_states = ARMS[arm]
    matrix, labels = step_matrix(graphs.nodes.adjacency, name), graphs.labels.codes
    x = torch.tensor(np.eye(len(graphs.node_types.categories))[graphs.node_types.codes])
    steps = []
    for k in np.random.default_rng(0).permutation(h008b_split(labels, 0).train):
        rows = slice(*graphs.offsets[k : k + 2])
        dense = torch.tensor(matrix[rows, rows].toarray())
        steps.append((x[rows], dense, torch.tensor(int(labels[k]))))
    torch.manual_seed(0)
    net = Plain(x.shape[1], node_states).double()
    optimiser = torch.optim.Adam(net.parameters(), lr=0.01, fused=fused or None)
    start = time.perf_counter()
    for features, dense, label in steps:
        optimiser.zero_grad()
        cross_entropy(net(features, dense), label).backward()
        optimiser.step()
    return time.perf_counter() - start


def stacked_arm(graphs, arm):
    """Seconds for all of the seeds."""
    settings = resolve_graph_settings({"model": arm, "epochs": EPOCHS}, "h008b")
    start = time.perf_counter()
    list(run_seeds(graphs, settings, range(SEEDS)))
    return time.perf_counter() - start


def show(name, plain, fused, stacked):
    ratios = f"{plain / stacked:7.1f}x {fused / stacked:7.1f}x"
    print(f"{name:18} {plain:8.1f} {fused:8.1f} {stacked:8.2f} {ratios}", flush=True)


def main():
    torch.set_num_threads(1)
    graphs = read_graph_set("nci1")
    print(f"{'seconds':18}    plain    fused  stacked  vs plain vs fused")
    rows = []
    for arm in ARMS:
        loops = [SEEDS * EPOCHS * plain_epoch(graphs, arm, fused=fused) for fused in (False, True)]
        rows.append([*loops, stacked_arm(graphs, arm)])
        show(arm, *rows[-1])
    show("all four", *np.sum(rows, axis=0))


if __name__ == "__main__":
    main()
