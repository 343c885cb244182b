"""From a list of edges to the adjacency matrix, by one rule for every format."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.events import Log
from scalenet.io.limits import check_limit
from scalenet.settings.reading import ReadSettings

Ends = tuple[np.ndarray, np.ndarray]
"""The positions of each edge's source and of its target."""

_FLOAT32 = np.finfo(np.float32)
_EXTREME = 1e30


def build_adjacency(
    n_nodes: int, ends: Ends, weights: np.ndarray | None, settings: ReadSettings
) -> tuple[csr_array, list[str]]:
    """Repeated edges become one, whose weight is 1 or the sum of theirs. Self-loops are kept.

    With `undirected`, a pair that is listed both ways keeps the larger of its two weights.
    """
    check_limit("nodes", n_nodes, "The graph")
    check_limit("edges", len(ends[0]), "The graph")
    sources, targets = (end.astype(np.int32, copy=False) for end in ends)
    if settings.reverse:
        sources, targets = targets, sources
    values, notes = (
        (np.ones(len(sources), np.float32), []) if weights is None else _rescaled(weights)
    )
    adjacency = csr_array((values, (sources, targets)), shape=(n_nodes, n_nodes))
    if repeats := len(sources) - adjacency.nnz:
        rule = "a path counts each once" if weights is None else "their weights are added"
        notes.append(f"Repeated edges merged: {repeats:,} ({rule}).")
    if weights is None:
        adjacency.data[:] = 1
    else:
        if zeros := np.count_nonzero(adjacency.data == 0):
            notes.append(f"Edges of weight 0 left out: {zeros:,}.")
        adjacency.eliminate_zeros()
        if adjacency.data.max(initial=0) > _FLOAT32.max:
            raise InputError(
                "Some edge weights are too large for 32-bit numbers. Scale them down, or take "
                "their logarithms."
            )
        if faint := np.count_nonzero(adjacency.data < _FLOAT32.tiny):
            adjacency.data = np.maximum(adjacency.data, _FLOAT32.tiny)
            notes.append(
                f"Weights too small for 32-bit numbers, raised to {_FLOAT32.tiny:.2g}: {faint:,}. "
                "For p-values, -log10(p) is the usual weight."
            )
    if loops := np.count_nonzero(adjacency.diagonal()):
        notes.append(f"Self-loops kept: {loops:,}.")
    if settings.undirected:
        adjacency = adjacency.maximum(adjacency.T).tocsr()
        notes.append("Every edge runs both ways.")
    elif settings.reverse:
        notes.append("Every edge was turned round.")
    return adjacency.astype(np.float32, copy=False), notes


def edges_of(logs: Iterable[Log]) -> Ends:
    """Each pair of ends of each event."""
    none = np.zeros(0, np.int32)
    pairs = [(none, none), *(ends for log in logs for _, *ends in log.pairs())]
    sources, targets = map(np.concatenate, zip(*pairs, strict=True))
    whole = (sources >= 0) & (targets >= 0)
    return sources[whole], targets[whole]


def _rescaled(weights: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Weights that are all extreme keep their ratios, in a unit that a model can add up."""
    weights = np.asarray(weights, np.float64)
    largest = weights.max(initial=0)
    if not largest or ((weights >= 1 / _EXTREME) & (weights <= _EXTREME)).any():
        return weights, []
    # A ratio that underflows is still an edge.
    ratios = np.where(weights > 0, np.maximum(weights / largest, np.finfo(float).tiny), 0)
    return ratios, [f"The weights are all extreme, so were divided by the largest, {largest:.3g}."]


def check_weights(weights: np.ndarray, describe: Callable[[int], str]) -> np.ndarray:
    """`describe(k)` says where the user finds the weight of edge k, and what it is."""
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        raise InputError(
            f"{describe(int(bad.argmax()))}, but a weight must be a finite number, 0 or more."
        )
    return weights
