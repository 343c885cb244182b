"""Long-tailed training sets, as in Table V of the ScaleNet paper."""

import numpy as np
from scipy.sparse import csr_array

from scalenet.graph import Indices
from scalenet.scales.chain import pattern

_ROUNDS = 10


def long_tail(counts: Indices, ratio: float) -> Indices:
    """How many labels each class keeps: from the largest class down, a geometric series.

    No class gains a label or loses its last, so `ratio` may be missed either way.

    >>> long_tail(np.array([20] * 6), 100).tolist()
    [20, 7, 3, 1, 1, 1]
    """
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    series = counts.max() * ratio ** -(ranks / max(1, len(counts) - 1))
    return np.asarray(np.minimum(counts, np.maximum(1, series.round(9).astype(np.int64))))


def imbalanced(adjacency: csr_array, rows: Indices, labels: Indices, ratio: float) -> Indices:
    """Those of the training `rows`, whose classes are `labels`, that keep their label.

    The nodes of lowest in-degree go first, and of equal ones the earliest in `rows`. They go in
    ten rounds, and the degrees of each leave out the nodes already dropped.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    surplus = counts - long_tail(counts, ratio)
    incoming, present = pattern(adjacency).T, np.ones(adjacency.shape[0], np.float32)
    for done in range(_ROUNDS):
        degrees = (incoming @ present)[rows]
        quotas = surplus * (done + 1) // _ROUNDS - surplus * done // _ROUNDS
        for label in np.flatnonzero(quotas):
            members = np.flatnonzero((classes == label) & (present[rows] > 0))
            lowest = np.argsort(degrees[members], kind="stable")[: quotas[label]]
            present[rows[members[lowest]]] = 0
    return np.sort(rows[present[rows] > 0])
