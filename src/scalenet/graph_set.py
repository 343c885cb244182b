"""The immutable set of graphs, each with a label of its own."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.as_of import AsOf, history_of
from scalenet.graph import Graph, Indices, Labelled, Split, rows_of


@dataclass(frozen=True, eq=False, repr=False)
class GraphSet(Labelled):
    """Graphs that are labelled as wholes, held as one graph with no edges between its parts."""

    nodes: Graph
    """Every node, those of the first graph first."""
    offsets: Indices
    """Graph g has the nodes from `offsets[g]` up to `offsets[g + 1]`, and at least one."""
    ids: pd.Index
    labels: pd.Categorical | None = None
    """A missing value is a graph to predict."""
    node_types: pd.Categorical | None = None
    """A TU set's node labels, such as the kind of atom."""
    splits: tuple[Split, ...] = ()
    name: str | None = None
    """The name of the dataset, if this is a named one."""
    notes: tuple[str, ...] = ()
    """What the reader decided or merged, in the user's terms."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options it was read with, as JSON values and without paths: a model saves them."""
    aside: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns of a table of graphs. They are no features, but labels may be held out by one."""

    items = "graphs"

    @property
    def n_graphs(self) -> int:
        return len(self.ids)

    def summary(self) -> list[str]:
        """What was read and what the reader decided, a sentence a line."""
        return [f"{', '.join([self._sizes(), *self._label_counts()])}.", *self.notes]

    def take(self, positions: Any) -> GraphSet:
        """The graphs at these positions, or where this mask is true, without stored splits."""
        chosen = np.atleast_1d(np.arange(self.n_graphs)[positions])
        rows, offsets = spans(self.offsets, chosen)
        edges = take_blocks(self.nodes.adjacency, self.offsets, self.offsets, chosen)
        labels = None if self.labels is None else self.labels[chosen]
        types = None if self.node_types is None else self.node_types[rows]
        nodes = self.nodes.take(rows, edges)
        taken = GraphSet(nodes, offsets, self.ids[chosen], labels, types, reading=self.reading)
        return replace(taken, aside=rows_of(self.aside, chosen))

    def digest(self) -> str:
        """A SHA-256 of everything that a model could learn from or be scored on."""
        digest = hashlib.sha256()
        arrays = [self.offsets, *(part for s in self.splits for part in s)]
        for matrix in (self.nodes.adjacency, self.nodes.features):
            if matrix is not None:
                entries = csr_array(matrix).tocoo()
                arrays += [entries.row, entries.col, entries.data]
        for array in arrays:
            digest.update(np.r_[len(array), array].astype(np.float64).tobytes())
        for values in (self.ids, self.labels, self.node_types, self.nodes.columns):
            table = pd.DataFrame(values).astype(str)
            digest.update(repr(list(table.columns)).encode())
            if table.size:
                digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def __len__(self) -> int:
        return self.n_graphs

    def __repr__(self) -> str:
        return f"GraphSet({self._sizes()})"

    def _sizes(self) -> str:
        nodes = self.nodes
        return f"{self.n_graphs:,} graphs, {nodes.n_nodes:,} nodes, {nodes.n_edges:,} edges"


type Data = Graph | GraphSet


def nodes_of(data: Data) -> Graph:
    return data.nodes if isinstance(data, GraphSet) else history_of(data)


def with_nodes(data: Data, nodes: Graph) -> Data:
    """The inverse of `nodes_of`."""
    if isinstance(data, GraphSet):
        return replace(data, nodes=nodes)
    return replace(data, history=nodes) if isinstance(data, AsOf) else nodes


def owners_of(offsets: Indices) -> Indices:
    """For each row, the position of the span of `offsets` that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def offsets_of(sizes: Indices) -> Indices:
    """Where each of consecutive spans starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)])


def spans(offsets: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """The rows of the chosen spans, in the order given, and the offsets that they then have."""
    starts = offsets[chosen]
    sizes = offsets[chosen + 1] - starts
    packed = offsets_of(sizes)
    return np.arange(packed[-1]) + np.repeat(starts - packed[:-1], sizes), packed


def take_blocks(matrix: csr_array, rows: Indices, columns: Indices, chosen: Indices) -> csr_array:
    """The chosen blocks of a block-diagonal matrix, whose blocks start at `rows` and `columns`."""
    kept, row_offsets = spans(rows, chosen)
    entries, indptr = spans(matrix.indptr, kept)
    column_offsets = offsets_of(columns[chosen + 1] - columns[chosen])
    shifts = np.repeat(column_offsets[:-1] - columns[chosen], np.diff(indptr[row_offsets]))
    return csr_array(
        (matrix.data[entries], matrix.indices[entries] + shifts, indptr),
        shape=(len(kept), column_offsets[-1]),
    )
