"""The immutable graph that every reader returns and every model takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from scalenet.errors import InputError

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


def united(*parts: Indices) -> Indices:
    """The positions that any of the parts holds, in order. `np.unique` is far slower."""
    return np.flatnonzero(np.bincount(np.concatenate(parts)))


def without(positions: Indices, *dropped: Indices) -> Indices:
    """The positions that none of `dropped` holds, in their own order."""
    return positions[~np.isin(positions, np.concatenate(dropped))]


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
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options it was read with, as JSON values and without paths: a model saves them."""

    def __post_init__(self) -> None:
        n = self.n_nodes
        if self.adjacency.shape != (n, n):
            raise InputError(f"There are {n:,} ids for an adjacency of {self.adjacency.shape}.")
        columns = self.columns if self.columns.shape[1] else None
        per_node = {"table rows": columns, "feature rows": self.features, "labels": self.labels}
        for what, values in per_node.items():
            if values is not None and values.shape[0] != n:
                raise InputError(f"There are {values.shape[0]:,} {what} for {n:,} nodes.")

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return int(self.adjacency.nnz)

    @property
    def isolated(self) -> NDArray[np.bool_]:
        """Which nodes have no edge to or from another node."""
        degrees = np.diff(self.adjacency.indptr)
        degrees = degrees + np.bincount(self.adjacency.indices, minlength=self.n_nodes)
        return np.asarray(degrees == 2 * (self.adjacency.diagonal() != 0))

    def check_labels(self) -> pd.Categorical:
        """The labels, if a model can learn from them."""
        if self.labels is None:
            raise InputError("The graph has no labels. Name their column with --label (label=).")
        column = f" in the column {self.reading['label']!r}" if "label" in self.reading else ""
        classes = as_text(self.labels.dropna().unique())
        if len(classes) == 0:
            raise InputError(f"There are no labels{column}: every cell is empty.")
        if len(classes) == 1:
            raise InputError(
                f"There is only one class{column}, {classes[0]!r}. Label nodes of at least two."
            )
        return self.labels

    def summary(self) -> list[str]:
        """What was read and what the reader decided, a sentence a line."""
        lines = [f"{', '.join(self._counts())}.", *self.notes]
        if isolated := self.isolated.sum():
            example = as_text(self.ids[self.isolated][:1])[0]
            lines.append(f"Nodes without neighbours: {isolated:,}, such as {example!r}.")
        return lines

    def _counts(self) -> list[str]:
        counts = [_count(self.n_nodes, "node"), _count(self.n_edges, "edge")]
        if self.features is not None:
            counts.append(_count(self.features.shape[1], "feature"))
        if self.columns.shape[1]:
            counts.append(_count(self.columns.shape[1], "column"))
        if self.labels is not None:
            known = self.labels.dropna()
            counts.append(f"{len(known):,} labelled in {_count(len(known.unique()), 'class')}")
        return counts

    def __repr__(self) -> str:
        return f"Graph({', '.join([self.name, *self._counts()] if self.name else self._counts())})"


def _count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
