"""Running a model on a few nodes, as if the rest of the graph were there.

A model reads other nodes only by multiplying a table by a sparse matrix. One pass over the whole
graph records each such product. A patch then holds some nodes twice, as they are now and as they
were. What the record has beyond the product among the old copies came from outside the patch, and
is added to both. So a hub costs no more than a leaf.
"""

from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

from scalenet.graph import Indices
from scalenet.scales.chain import Multiply, diagonal, selection

_ROUNDING = 1e-5
_COLUMNS_FOR_NEW_NODES = 4_096


class Trace:
    """The pass over the whole graph. A name stands for the same table in every later pass."""

    def __init__(self, n_nodes: int) -> None:
        self.n_nodes, self.record = n_nodes, dict[Hashable, Any]()

    def multiplier(self, name: Hashable) -> Multiply:
        """For the products of one computation, which every pass takes in the same order."""
        steps = count()
        return lambda matrix, table: self._product((name, next(steps)), matrix, table)

    def frozen[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        """What only the whole graph can tell."""
        if name not in self.record:
            self.record[name] = compute()
        value: T = self.record[name]
        return value

    def by_node(self, name: Hashable, compute: Callable[[], NDArray[Any]], new: Any = 0) -> Any:
        """As `frozen`, for an array with a row a node. A node that it lacks gets `new`."""
        return self.frozen(name, compute)

    def identity(self) -> csr_array:
        """For each row, a 1 in a column that stands for its node in every pass."""
        return selection(np.arange(self.n_nodes), self.n_nodes + _COLUMNS_FOR_NEW_NODES)

    def _product(self, key: Hashable, matrix: csr_array, table: Any) -> Any:
        whole = self.frozen(key, lambda: None if _is_diagonal(matrix) else _times(matrix, table))
        return _times(matrix, table) if whole is None else whole.copy()


@final
class Replay(Trace):
    """The rows of a patch are its `nodes` as they are, and then as they were. Nodes that the record
    lacks have the numbers past its own. No edge joins nodes of different `cases`."""

    def __init__(self, whole: Trace, nodes: Indices, cases: Indices) -> None:
        self.n_nodes, self.record = whole.n_nodes, whole.record
        self.nodes, self.cases = nodes, cases
        self._new = nodes >= self.n_nodes
        self._origins = np.where(self._new, 0, nodes)

    def frozen[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        value: T = self.record[name]
        return value

    def by_node(self, name: Hashable, compute: Callable[[], NDArray[Any]], new: Any = 0) -> Any:
        values = self.record[name][np.tile(self._origins, 2)]
        return np.where(np.tile(self._new, 2), np.transpose(new), values.T).T

    def identity(self) -> csr_array:
        spare = self.n_nodes + self.nodes % _COLUMNS_FOR_NEW_NODES
        columns = np.tile(np.where(self._new, spare, self.nodes), 2)
        return selection(columns, self.n_nodes + _COLUMNS_FOR_NEW_NODES)

    def _product(self, key: Hashable, matrix: csr_array, table: Any) -> Any:
        product, size = _times(matrix, table), len(self.nodes)
        if (whole := self.record[key]) is None:
            return product
        outside = whole[self._origins] - (inside := product[size:])
        if issparse(outside):
            outside = diagonal((~self._new).astype(np.float32)) @ outside
            return product + vstack([outside, outside], format="csr")
        # A degree that should be 0 has to be exactly that, since it is divided by.
        outside *= abs(outside) > _ROUNDING * abs(inside)
        outside[self._new] = 0
        product[:size] += outside
        inside += outside
        return product


def _times(matrix: csr_array, table: Any) -> Any:
    """In the table's precision."""
    return (matrix @ table).astype(table.dtype, copy=False)


def _is_diagonal(matrix: csr_array) -> bool:
    return matrix.nnz <= matrix.shape[0] and np.array_equal(*matrix.tocoo().coords)
