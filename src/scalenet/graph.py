"""The immutable graph that every reader returns and every model takes."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Indices: TypeAlias = NDArray[np.int64]
Features: TypeAlias = NDArray[np.float32] | csr_array

_SPARSE_FILL = 0.1


def compact(matrix: Any) -> Features:
    """The same values as float32: a CSR matrix if they are mostly zeros, else an array."""
    filled = matrix.count_nonzero() if issparse(matrix) else np.count_nonzero(matrix)
    if filled < _SPARSE_FILL * matrix.shape[0] * matrix.shape[1]:
        sparse = csr_array(matrix, dtype=np.float32, copy=True)
        sparse.sum_duplicates()
        sparse.eliminate_zeros()
        return sparse
    return np.ascontiguousarray(matrix.toarray() if issparse(matrix) else matrix, dtype=np.float32)


def as_text(values: Any) -> pd.Index:
    """The text by which ids, labels and categories match. Missing values stay missing.

    7, 7.0 and "7" are all "7", since pandas turns integers with gaps into floats; "007" is not.
    """
    index = pd.Index(values, tupleize_cols=False)
    if isinstance(index, pd.CategoricalIndex):
        return as_text(index.categories).take(index.codes, fill_value=np.nan)
    if index.dtype.kind in "iub" or index.inferred_type == "string":
        return index.astype("str")
    codes, distinct = index.factorize()
    texts = pd.Index([_one_as_text(value) for value in distinct.array], dtype="str")
    return texts.take(codes, fill_value=np.nan)


def _one_as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of the training, validation and test items. No item is in two of them."""

    train: Indices
    val: Indices
    test: Indices

    @classmethod
    def from_masks(cls, train: Any, val: Any, test: Any) -> Self:
        return cls(np.flatnonzero(train), np.flatnonzero(val), np.flatnonzero(test))


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A directed graph with the user's own ids, columns and labels. Row i of each is node i."""

    adjacency: csr_array
    """`adjacency[i, j]` is the float32 weight of the edge i -> j: 1 unless weights were named."""
    ids: pd.Index
    columns: pd.DataFrame
    """The node table as given, without the id, label and split columns."""
    features: Features | None = None
    """Features that came as a matrix. Models take them unaltered."""
    labels: pd.Categorical | None = None
    """A missing value is a node to predict."""
    splits: tuple[Split, ...] = ()
    name: str | None = None
    """The name of the dataset, if this is a named one."""
    notes: tuple[str, ...] = field(default=())
    """What the reader decided or merged, in the user's terms."""

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return int(self.adjacency.nnz)
