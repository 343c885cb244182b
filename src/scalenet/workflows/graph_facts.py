"""Facts about a labelled graph that bear on the choice of scales. No network is trained."""

from typing import Any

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
from scalenet.view import View


def scale_facts(view: View, scale: str) -> dict[str, Any]:
    """A row of `Inspection.scales`, from the view's labels.

    Edge weights are ignored. A node is its own neighbour only through a loop of the graph.
    """
    counting = MatrixSettings(normalisation="none", generated_loops="remove")
    scales = Scales(pattern(view.adjacency), counting)
    known, truth = view.known, view.target.dense(view.known.y).astype(np.float64)
    if not view.target.exclusive:
        truth -= truth.mean(axis=0)
    squares = (truth**2).sum(axis=1)
    columns = np.zeros((len(view.ids), truth.shape[1] + 3))
    columns[known.rows, :-1] = np.column_stack([truth, squares, np.ones(len(known))])
    columns[:, -1] = 1
    walks = apply(scales.chain(scale), columns)
    sums, (their_squares, counts) = walks[known.rows, :-3], walks[known.rows, -3:-1].T
    # The cosine between the labels at the two ends of the walks: for classes, the share that match.
    norm = np.sqrt((squares @ counts) * their_squares.sum())
    steps = [scales.built(letter) for letter in parse(scale).first]
    facts = {
        "entries": steps[0].nnz if len(steps) == 1 else estimate_entries(*steps),
        "homophily": float(np.vdot(truth, sums) / norm) if norm > 0 else np.nan,
    }
    if view.target.exclusive:  # A tie goes to the first class, as in Table III of the paper.
        agrees = (sums.argmax(axis=1) == known.y)[counts > 0]
        facts |= {"agree": int(agrees.sum()), "disagree": int((~agrees).sum())}
    return facts | {"no_neighbours": int((walks[:, -1] == 0).sum())}


def reciprocity(adjacency: csr_array) -> float:
    """The share of edges, loops aside, whose reverse is an edge too."""
    edges, loops = pattern(adjacency), np.count_nonzero(adjacency.diagonal())
    returned = edges.multiply(edges.T).nnz - loops
    return float(returned / (edges.nnz - loops)) if edges.nnz > loops else float("nan")


def is_acyclic(adjacency: csr_array) -> bool:
    """Loops aside. An undirected graph that lists each edge from its earlier node is."""
    count = connected_components(adjacency, connection="strong", return_labels=False)
    return bool(count == adjacency.shape[0])


def has_duplicate(adjacency: csr_array, train: Indices, test: Indices) -> NDArray[np.bool_]:
    """Which nodes of `test` point to something, and to exactly what some node of `train` does."""
    _, group = twin_rows([(pattern(adjacency),)])
    points = np.diff(adjacency.indptr)[test] > 0
    return np.asarray(np.isin(group[test], group[train]) & points)
