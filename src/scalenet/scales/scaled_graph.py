"""Scaled graphs and scaled ego-graphs: Definitions 5 and 6 of the ScaleNet paper."""

from dataclasses import replace
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.graph import Graph, as_text
from scalenet.scales.chain import Chain, diagonal
from scalenet.scales.expression import Word
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings


def scaled_graph(
    graph: Graph,
    scale: str,
    *,
    node: Any = None,
    depth: int = 1,
    loops: Literal["keep", "add", "remove"] = "keep",
    generated_loops: Literal["keep", "remove"] = "keep",
) -> Graph:
    """The same nodes, with an edge i -> j wherever the binary matrix of `scale` has an entry.

    With a `node`'s id, only its ego-graph: the nodes within `depth` such edges of it, and the
    edges that lead to them. No other row of the matrix is built.
    """
    settings = MatrixSettings.parse(loops=loops, generated_loops=generated_loops)
    # Without a name it no longer passes for the published dataset.
    unnamed = replace(graph, name=None, notes=(f"The edges are those of the scale {scale}.",))
    if node is None:
        if depth != 1:
            raise InputError("A depth is that of an ego-graph: name its node too.")
        return replace(unnamed, adjacency=_stored(Scales(graph.adjacency, settings).built(scale)))
    if not isinstance(depth, int | np.integer) or depth < 1:
        raise InputError(f"depth={depth!r}: should be a whole number, 1 or more.")
    reached = np.asarray(as_text(graph.ids) == as_text([node])[0])
    if not reached.any():
        raise InputError(f"The graph has no node {node!r}.")
    rows, frontier = _Rows(graph.adjacency, settings), reached
    edges = csr_array(graph.adjacency.shape, dtype=np.float32)
    for _ in range(depth):
        edges = edges + rows.of(scale, frontier)
        frontier = (edges.sum(axis=0) > 0) & ~reached
        reached = reached | frontier
        if not frontier.any():
            break
    return replace(unnamed, adjacency=_stored(edges)).take(np.flatnonzero(reached))


def _stored(matrix: csr_array) -> csr_array:
    return matrix.astype(np.float32).sorted_indices()


@final
class _Rows(Scales):
    """Builds some rows of a scale, and leaves the others empty."""

    def of(self, scale: str, wanted: NDArray[np.bool_]) -> csr_array:
        self._mask = diagonal(wanted.astype(np.float32))
        return self._mask @ self.built(scale)

    def _letters(self, word: Word) -> Chain:
        letters = super()._letters(word)
        return (self._mask @ letters[0], *letters[1:]) if letters else letters
