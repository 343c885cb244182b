"""Exact ways to write a matrix as a product that has fewer entries."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.graph import Indices
from scalenet.scales.chain import Chain, apply, pattern, selection


def twin_rows(chains: list[Chain]) -> tuple[Indices, Indices]:
    """Group the rows that are equal in every chain: one row of each group, and each row's group.

    Rows are compared by two random float64 projections, which takes time linear in the entries.
    """
    generator = np.random.default_rng(0)
    keys = sum(apply(chain, generator.normal(size=(chain[-1].shape[1], 2))) for chain in chains)
    as_numbers = np.ascontiguousarray(keys).view(np.complex128).ravel()
    _, first, group = np.unique(as_numbers, return_index=True, return_inverse=True)
    # Groups in order of their first rows keep whatever locality the numbering had.
    order = np.argsort(first)
    return first[order], np.argsort(order)[group]


def merge_twins(matrix: csr_array) -> Chain:
    """`matrix` as spread @ core @ gather, where no two rows or columns of the core are equal."""
    rows, row_group = twin_rows([(matrix,)])
    core = matrix[rows] if len(rows) < matrix.shape[0] else matrix
    columns, column_group = twin_rows([(core.T,)])
    core = core[:, columns] if len(columns) < matrix.shape[1] else core
    return selection(row_group, len(rows)), core, selection(column_group, len(columns)).T.tocsr()


def row_differences(matrix: csr_array) -> Chain:
    """`matrix` as ancestors @ changes: each row is a similar row plus a few signed entries.

    The rows of a binary product are unions of a few neighbourhoods, so they overlap heavily.
    """
    n_rows = matrix.shape[0]
    parents = _nearest_smaller_rows(matrix)
    children = np.flatnonzero(parents >= 0)
    ones = np.ones(len(children), matrix.dtype)
    step = csr_array((ones, (children, parents[children])), shape=(n_rows, n_rows))
    ancestors = reach = selection(np.arange(n_rows), n_rows)
    while (reach := reach @ step).nnz:
        ancestors = ancestors + reach
    return ancestors, matrix - step @ matrix


def _nearest_smaller_rows(matrix: csr_array) -> NDArray[np.int64]:
    """For each row, the row that it is cheapest to derive it from, or -1 for none."""
    sizes = np.diff(matrix.indptr)
    order = np.argsort(sizes, kind="stable")
    dense = pattern(matrix[order]).toarray()
    overlaps = dense @ dense.T
    # Taking row j as the parent of i costs `price[j] - 2 * overlap` entries more than none.
    price = sizes[order].astype(np.float32)
    depth = np.ones(len(order), np.float32)
    parents = np.full(len(order), -1)
    for i in range(1, len(order)):
        costs = price[:i] + depth[:i] - 2 * overlaps[i, :i]
        j = costs.argmin()
        if costs[j] < 0:
            parents[order[i]], depth[i] = order[j], depth[j] + 1
    return parents
