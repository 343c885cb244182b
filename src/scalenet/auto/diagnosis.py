"""Facts about a labelled graph that bear on the choice of scales. No network is trained."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from scalenet.graph import Indices
from scalenet.ops.compress import twin_rows
from scalenet.scales.chain import apply, pattern
from scalenet.scales.expression import parse
from scalenet.scales.matrix import Scales
from scalenet.scales.product import estimate_entries
from scalenet.settings.network import MatrixSettings
from scalenet.train.model import UNKNOWN, NodeData


@dataclass(frozen=True)
class ScaleFacts:
    scale: str
    entries: int
    """Exact for one step, and estimated for two."""
    homophily: float
    """Of the walks between two labelled nodes, the share that ends in the same class."""
    agree: int
    """Labelled nodes whose class is the commonest among their labelled neighbours. A tie goes
    to the first class, as in Table III of the paper."""
    disagree: int
    no_neighbours: int


def scale_facts(data: NodeData, scale: str) -> ScaleFacts:
    """Edge weights are ignored. A node is its own neighbour only through a loop of the graph."""
    edges = pattern(data.adjacency)
    options = MatrixSettings(normalisation="none", generated_loops="remove")
    scales = Scales(edges, options)
    known = np.flatnonzero(data.labels != UNKNOWN)
    classes = np.zeros((len(data.labels), data.n_classes + 1))
    classes[known, data.labels[known]], classes[:, -1] = 1, 1
    walks = apply(scales.chain(scale), classes)
    counts = walks[known, :-1]
    own, heard = counts[np.arange(len(known)), data.labels[known]], counts.any(axis=1)
    agrees = counts.argmax(axis=1) == data.labels[known]
    steps = [scales.built(letter) for letter in parse(scale).first]
    return ScaleFacts(
        scale,
        steps[0].nnz if len(steps) == 1 else estimate_entries(*steps),
        float(own.sum() / counts.sum()) if counts.any() else float("nan"),
        agree=int((agrees & heard).sum()),
        disagree=int((~agrees & heard).sum()),
        no_neighbours=int((walks[:, -1] == 0).sum()),
    )


def reciprocity(adjacency: csr_array) -> float:
    """The share of edges, loops aside, whose reverse is an edge too."""
    edges, loops = pattern(adjacency), np.count_nonzero(adjacency.diagonal())
    returned = edges.multiply(edges.T).nnz - loops
    return float(returned / (edges.nnz - loops)) if edges.nnz > loops else float("nan")


def is_acyclic(adjacency: csr_array) -> bool:
    """Loops aside. An undirected graph that lists each edge from its earlier node is."""
    count = connected_components(adjacency, connection="strong", return_labels=False)
    return bool(count == adjacency.shape[0])


def has_twin(adjacency: csr_array, train: Indices, test: Indices) -> NDArray[np.bool_]:
    """Which nodes of `test` point to something, and to exactly what some node of `train` does."""
    _, group = twin_rows([(pattern(adjacency),)])
    points = np.diff(adjacency.indptr)[test] > 0
    return np.asarray(np.isin(group[test], group[train]) & points)
