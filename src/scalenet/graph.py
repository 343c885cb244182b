"""The immutable graph that every reader returns and every model takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from scalenet.errors import InputError
from scalenet.events import Log, Times, among_nodes

type Indices = NDArray[np.int64]
type Features = NDArray[np.float32] | csr_array

_SPARSE_FILL = 0.1
_AS_A_FLOAT = r"-?(?:(?:0|[1-9][0-9]*)\.0+|[0-9](?:\.[0-9]+)?e\+[0-9][0-9])"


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


def some_of(count: int, most: int, seed: int = 0) -> Indices:
    """Up to `most` of so many positions, drawn at random, in order."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def rows_of(table: pd.DataFrame, rows: Indices) -> pd.DataFrame:
    """Numbered afresh. The position -1 gives gaps."""
    return table.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def as_text(values: Any) -> pd.Index:
    """Ids, labels and categories as text. Missing values stay missing.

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


def as_key(values: Any) -> pd.Index:
    """Text with one spelling for each whole number, since 12 is 12.0 in a column with a gap.

    R writes 100000 as 1e+05, and NumPy every number so. 007 and 1e3 stay as they are.
    """
    texts = as_text(values)
    if isinstance(values, pd.Index) and values.dtype.kind == "i":
        return texts
    if not texts.str.isascii().all():  # macOS writes é as e and an accent.
        texts = texts.str.normalize("NFC")
    marked = texts.str.contains(".0", regex=False) | texts.str.contains("e+", regex=False)
    if not marked.any() or not (floats := texts.str.fullmatch(_AS_A_FLOAT)).any():
        return texts
    keys = texts.to_series().reset_index(drop=True)
    keys[floats] = keys[floats].str.replace(r"\.0+$", "", regex=True)
    powers = keys[floats & texts.str.contains("e", regex=False)].astype(float)
    powers = powers[(powers % 1 == 0) & (powers.abs() < 2**53)]
    keys[powers.index] = powers.astype(np.int64).astype("str")
    return pd.Index(keys)


def positions_in(known: Any, values: Any, *, any_case: bool = False) -> Indices:
    """Where each value stands among the distinct `known`, or -1: as it is spelt, else by key."""
    texts = as_text(values)
    found = as_text(known).get_indexer(texts)
    for key in (as_key, _as_loose_key)[: 1 + any_case]:
        if (found < 0).any():
            keys = key(known)
            firsts = np.flatnonzero(~keys.duplicated())
            respelt = keys[firsts].get_indexer(key(texts[found < 0]))
            found[found < 0] = np.append(firsts, [-1])[respelt]
    return np.asarray(found)


def _as_loose_key(values: Any) -> pd.Index:
    return as_key(as_text(values).str.strip()).str.upper()


def _one_as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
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

    def __iter__(self) -> Iterator[Indices]:
        return iter((self.train, self.val, self.test))


class Labelled:
    """What a graph and a set of graphs share: rows with ids, some of which have a label."""

    items: ClassVar[str]
    """What a row is: "nodes" or "graphs"."""
    ids: pd.Index
    labels: pd.Categorical | None
    reading: Mapping[str, Any]

    @property
    def task(self) -> Any:
        """`classification`, `multilabel` or `regression`, as the reader found or was told."""
        return self.reading.get("task", "classification")

    def labelled(self, rows: Indices | None = None) -> Indices:
        """Those of `rows`, or of all, that have a label."""
        rows = np.arange(len(self.ids)) if rows is None else rows
        return rows[:0] if self.labels is None else rows[self.labels.codes[rows] >= 0]

    def check_labels(self) -> pd.Categorical:
        """The labels, if a model can learn from them."""
        if self.labels is None:
            hint = " A TU set keeps them in NAME_graph_labels.txt." * (self.items == "graphs")
            raise InputError(
                f"The {self.items} have no labels. Name their column with --label (label=).{hint}"
            )
        column = f" in the column {self.reading['label']!r}" if self.reading.get("label") else ""
        values = self.labels.dropna().unique()
        if len(values) == 0:
            raise InputError(f"There are no labels{column}: every cell is empty.")
        if len(values) == 1:
            what = "class" if self.task == "classification" else "value"
            raise InputError(
                f"There is only one {what}{column}, {as_text(values)[0]!r}. "
                f"Label {self.items} of at least two."
            )
        return self.labels

    def _label_counts(self) -> list[str]:
        if self.labels is None:
            return []
        known = self.labels.dropna()
        classes = f" in {_count(len(known.unique()), 'class')}" * (self.task == "classification")
        return [f"{len(known):,} labelled{classes}"]


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Labelled):
    """A directed graph with the user's own ids, columns and labels. Row i of each is node i."""

    adjacency: csr_array
    """`adjacency[i, j]` is the float32 weight of the edge i -> j: 1 unless weights were named."""
    ids: pd.Index
    columns: pd.DataFrame
    """The node table as given, without the id, label and split columns."""
    features: Features | None = None
    """Features that came as a matrix. Models take them unaltered."""
    labels: pd.Categorical | None = None
    """Classes, numbers, joined text or tuples. A missing value is a node to predict."""
    splits: tuple[Split, ...] = ()
    name: str | None = None
    """The name of the dataset, if this is a named one."""
    notes: tuple[str, ...] = field(default=())
    """What the reader decided or merged, in the user's terms."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options it was read with, as JSON values and without paths: a model saves them."""
    logs: tuple[Log, ...] = ()
    """The rows that the edges came from, if they say more than the adjacency does."""
    kinds: pd.Categorical | None = None
    """Each node's kind, if there are several. The first category carries the label."""
    dated: Times | None = None
    """From when each node's row is known, if its table says."""
    schema: str | None = None
    """For tables that refer to each other, how they do: the text of a graph.toml."""
    listed: NDArray[np.bool_] | None = None
    """Which nodes have a row in the node table or the label table, if there is one."""
    end_names: tuple[str, str] | None = None
    """The columns of an edge table that were taken as the source and the target."""
    id_name: str | None = None
    """The column of the node table that holds the ids."""
    aside: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The tables' columns that are no features. Labels may still be held out by one."""

    items = "nodes"

    def __post_init__(self) -> None:
        if self.labels is not None and not isinstance(self.labels, pd.Categorical):
            object.__setattr__(self, "labels", pd.Categorical(self.labels))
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

    @property
    def predicted(self) -> Indices:
        """The nodes of the kind that carries the label."""
        kinds = np.zeros(self.n_nodes) if self.kinds is None else self.kinds.codes
        return np.flatnonzero(kinds == 0)

    def take(self, rows: Indices, edges: csr_array | None = None) -> Graph:
        """These nodes, without stored splits; by default with the edges among them."""
        return replace(
            self,
            adjacency=self.adjacency[rows][:, rows].sorted_indices() if edges is None else edges,
            ids=self.ids[rows],
            columns=rows_of(self.columns, rows),
            features=None if self.features is None else self.features[rows],
            labels=None if self.labels is None else self.labels[rows],
            splits=(),
            logs=among_nodes(self.logs, rows, self.n_nodes) if self.logs else (),
            kinds=None if self.kinds is None else self.kinds[rows],
            dated=None if self.dated is None else self.dated[rows],
            listed=None if self.listed is None else self.listed[rows],
            aside=rows_of(self.aside, rows),
        )

    def without_edges(self, pairs: csr_array) -> Graph:
        """Nor the events behind them."""
        kept = csr_array(self.adjacency - self.adjacency.multiply(pairs))
        return replace(self, adjacency=kept, logs=tuple(log.without(pairs) for log in self.logs))

    def summary(self) -> list[str]:
        """What was read and what the reader decided, a sentence a line."""
        lines = [f"{', '.join(self._counts())}.", *self.notes]
        if self.kinds is not None:
            sizes = (f"{kind!r} {n:,}" for kind, n in self.kinds.value_counts().items() if n)
            lines.append(f"Kinds of node: {', '.join(sizes)}. Only the first is predicted.")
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
        return counts + self._label_counts()

    def __repr__(self) -> str:
        return f"Graph({', '.join([self.name, *self._counts()] if self.name else self._counts())})"


def _count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"
