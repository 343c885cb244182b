"""Small graph sets with known answers."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import block_diag, csr_array

from scalenet.graph import Graph
from scalenet.graph_set import GraphSet, offsets_of

needs_data = pytest.mark.skipif(not os.environ.get("SCALENET_DATA"), reason="needs SCALENET_DATA")


def graph_set(matrices, labels, types=None):
    adjacency = csr_array(block_diag([csr_array(m) for m in matrices]), dtype=np.float32)
    index = pd.RangeIndex(adjacency.shape[0])
    return GraphSet(
        Graph(adjacency, index, pd.DataFrame(index=index)),
        offsets_of([len(matrix) for matrix in matrices]),
        pd.RangeIndex(len(matrices)),
        pd.Categorical(labels),
        None if types is None else pd.Categorical(types),
    )


def molecules(count=50, seed=0):
    """Undirected graphs of 1 to 12 nodes of three types, some isolated, with random labels."""
    random = np.random.default_rng(seed)
    sizes = np.r_[1, random.integers(4, 13, count - 1)]
    halves = [np.triu(random.random((n, n)) < 0.3, 1) for n in sizes]
    types = random.choice(3, sizes.sum(), p=[0.6, 0.3, 0.1])
    return graph_set([half | half.T for half in halves], np.arange(count) % 2, types)


def stars(count=60, seed=0):
    """Stars whose label is the way that their edges point, with node types that say nothing."""
    random = np.random.default_rng(seed)
    matrices, labels = [], random.permutation(np.resize(["out", "in"], count))
    for label in labels:
        star = np.zeros((size := random.integers(4, 9), size))
        star[0, 1:] = 1
        matrices.append(star if label == "out" else star.T)
    return graph_set(matrices, labels, random.choice(2, sum(map(len, matrices))))


def as_tables(graphs):
    """Edges and nodes with the column `mol`, and node ids that restart in each graph."""
    owners = np.repeat(np.arange(graphs.n_graphs), np.diff(graphs.offsets))
    local = np.arange(len(owners)) - graphs.offsets[owners]
    names = np.array([f"m{k}" for k in graphs.ids])[owners]
    sources, targets = graphs.nodes.adjacency.tocoo().coords
    edges = pd.DataFrame({"mol": names[sources], "from": local[sources], "to": local[targets]})
    atoms = np.array(["C", "N", "O"])[graphs.node_types.codes]
    kinds = np.asarray(graphs.labels)[owners]
    return edges, pd.DataFrame({"mol": names, "id": local, "atom": atoms, "kind": kinds})
