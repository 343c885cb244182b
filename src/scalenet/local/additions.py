"""Data frames of new nodes, edges and labels, read as the graph that they join was.

Five rows are too few to tell a column's role by, so every role is taken from that graph.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.errors import InputError, listed
from scalenet.events import EDGES, IN, OUT, Log
from scalenet.features.codes import holds_tokens
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Features, Graph, Indices, as_key, as_text, rows_of
from scalenet.io.adjacency import build_adjacency
from scalenet.io.assembly import oriented
from scalenet.io.describe import dates_of_rows
from scalenet.io.edges import read_weights
from scalenet.io.end_names import named_pairs
from scalenet.io.labels import read_labels
from scalenet.io.lists import token_column, with_arrow_lists
from scalenet.io.logs import read_log
from scalenet.io.node_kinds import qualified
from scalenet.io.sources import read_table
from scalenet.io.splits import read_split
from scalenet.io.table import Table
from scalenet.io.values import plain_ids
from scalenet.local.layer import Layer, stacked
from scalenet.local.layers import Layers
from scalenet.settings.reading import ReadSettings
from scalenet.tasks.target import Examples, Target


class Additions(NamedTuple):
    layer: Layer
    listed: Indices
    """The places of the nodes that were given a row, in its order."""
    mentioned: Indices
    """Those of all, in the order in which they first come."""


class AdditionsReader:
    def __init__(self, graph: Graph, encoder: FeatureEncoder, target: Target) -> None:
        self._graph, self._encoder, self._target = graph, encoder, target
        self._settings = ReadSettings.parse(**ReadSettings.among(dict(graph.reading)))
        needed = graph.columns.columns.intersection(
            [*encoder.read_columns, *encoder.needed_columns]
        )
        edges, self._blank = graph.adjacency, graph.columns[needed].iloc[:0]
        zeros = np.zeros((1, encoder.matrix_width), np.float32)
        self._blank_features = self._encoded(rows_of(self._blank, np.array([-1])), zeros)
        if edges.nnz and not graph.logs and not (edges != edges.T).nnz:
            self._settings = self._settings.model_copy(update={"undirected": True})

    def read(self, layers: Layers, nodes: Any, edges: Any, labels: Any = None) -> Additions | None:
        """None if there are no rows."""
        tables = {"nodes": nodes, "edges": edges, "labels": labels}
        nodes, edges, labels = (_table(it, role) for role, it in tables.items())
        if not (nodes or edges or labels):
            return None
        if self._graph.schema and (nodes or edges):
            raise InputError(
                "This graph is a folder of tables, which new rows cannot join one at a time. "
                "Add them to their tables, and prepare it again."
            )
        named = [self._ids(nodes), self._ids(labels), *self._ends(edges)]
        present = [it for it in named if len(it)]
        given = present[0].append(present[1:])
        codes, keys = as_key(given).factorize()
        places = layers.place(keys)
        order = np.argsort(places)
        rows = np.split(np.argsort(order)[codes], np.cumsum([*map(len, named)])[:-1])
        for table, own in zip((nodes, labels), rows, strict=False):
            if table and len(np.unique(own)) < len(own):
                repeat = pd.Index(own).duplicated().argmax()
                raise InputError(f"{table.where(repeat)} repeats the id of an earlier row.")
        strangers = np.setdiff1d(rows[1], np.concatenate([rows[0], *rows[2:]]))
        if (unknown := layers.find(keys[order][strangers]) < 0).any():
            raise InputError(f"The graph has no node {listed([*keys[order][strangers][unknown]])}.")
        ids = given[np.unique(codes, return_index=True)[1][order]]
        graph = self._described(self._linked(ids, edges, rows[2], rows[3]), nodes, rows[0])
        known = self._labels(labels, rows[1]) if labels else layers.whole.known[:0]
        extras = {"places": places[order], "parts": np.full(len(ids), None)}
        layer = Layer.of(graph, self._encoder, known, **extras)
        return Additions(layer, layer.places[rows[0]], places)

    def parted(self, nodes: Any) -> tuple[Any, Any]:
        """A table of nodes as its rows, unless it has only labels; and its labels, if any."""
        table = _table(nodes, "nodes")
        if table is None or not (label := table.find(self._settings.label or "label")):
            return nodes, None
        labels = pd.Series(table.frame[label].array, self._ids(table))
        if (split := self._settings.split_column) and table.find(split):
            parts = read_split(table, table.column(split), np.arange(len(labels)), None, True)
            labels = labels[~np.isin(np.arange(len(labels)), parts[0].test if parts else [])]
        needed = self._blank.columns
        is_bare = (
            not any(map(table.find, needed))
            if len(needed)
            else bool(self._encoder.matrix_width) and table.frame.shape[1] < 3
        )
        return None if is_bare else nodes, labels

    def _id_column(self, table: Table) -> str | None:
        names = (table.find(it) for it in (self._graph.id_name, "id") if it)
        return next((it for it in names if it), None)

    def _ids(self, table: Table | None) -> pd.Index:
        if table is None:
            return pd.Index([])
        if name := self._id_column(table):
            return plain_ids(table.filled(name, "id"))
        # Row numbers would be taken for the first nodes' ids.
        if self._graph.id_name or table.index is None or table.index.equals(table.frame.index):
            raise InputError(f"{table.name} needs its ids, under {self._graph.id_name or 'id'!r}.")
        return plain_ids(table.index)

    def _ends(self, table: Table | None) -> list[pd.Index]:
        if table is None:
            return [pd.Index([])] * 2
        usual = self._graph.end_names or ("source", "target")
        names, columns = [*map(table.find, usual)], list(table.frame.columns)
        if None in names and (pairs := named_pairs(columns)):
            names = [columns[min(pairs).source], columns[min(pairs).target]]
        if None in names:
            raise InputError(f"{table.name} needs the columns {listed(usual)}.")
        roles = zip(names, ("source", "target"), strict=True)
        ends = [plain_ids(table.filled(str(name), role)) for name, role in roles]
        if self._settings.bipartite:
            other = 1 - usual.index(str(self._settings.node_kind))
            ends[other] = qualified(usual[other], ends[other])
        return ends

    def _linked(self, ids: pd.Index, table: Table | None, *ends: Indices) -> Graph:
        whole, settings = self._graph, self._settings
        weight = table.column(settings.weight) if table and settings.weight else None
        weights = read_weights(table, weight) if table and weight else None
        adjacency, _ = build_adjacency(len(ids), (ends[0], ends[1]), weights, settings)
        logs = [log.take(np.arange(0)) for log in whole.logs]
        if table and logs and logs[0].name == EDGES:
            logs[0] = oriented(replace(self._log(table, logs[0], ends), weights=weights), settings)
        kinds = whole.kinds
        if kinds is not None:
            # As in a whole graph, a node at the end that has the other kind is of that kind.
            others = np.zeros(len(ids), np.int8)
            if settings.bipartite and whole.end_names:
                others[ends[1 - whole.end_names.index(str(settings.node_kind))]] = 1
            kinds = pd.Categorical.from_codes(others, dtype=kinds.dtype)
        return Graph(
            adjacency, ids, pd.DataFrame(), reading=whole.reading, logs=tuple(logs), kinds=kinds
        )

    def _log(self, table: Table, like: Log, ends: tuple[Indices, ...]) -> Log:
        names = {table.column(it): it for it in like.columns}
        if like.times is not None:
            table.column(self._settings.time or "time")
        roles = {OUT: ends[0].astype(np.int32), IN: ends[1].astype(np.int32)}
        log = read_log(table, EDGES, roles, list(table.frame), self._settings, True).log
        columns = with_arrow_lists(table.frame[[*names]].reset_index(drop=True))
        for given, name in names.items():
            # Gaps alone have no type, and text for lists would not join the graph's.
            if holds_tokens(lists := like.columns[name]) and not holds_tokens(columns[given]):
                words = as_text(columns[given]).to_series(index=columns.index).dropna()
                columns[given] = token_column(
                    words.index.to_numpy(), pd.Index(words), len(columns)
                ).astype(lists.dtype)
        times = None if like.times is None else log.times
        return replace(log, columns=columns.rename(columns=names), kind=like.kind, times=times)

    def _described(self, graph: Graph, table: Table | None, rows: Indices) -> Graph:
        origins = np.full(graph.n_nodes, -1)
        origins[rows] = np.arange(len(rows))
        columns, own, times = self._blank, [self._blank_features], None
        if table:
            columns = self._columns(table)
            matrix = self._matrix(table, columns) if self._encoder.matrix_width else None
            own.insert(0, self._encoded(columns, matrix))
            times = None if self._graph.dated is None else dates_of_rows(table, self._graph.logs)
        dated = (
            np.full(len(origins), np.nan) if times is None else np.append(times, [np.nan])[origins]
        )
        return replace(
            graph,
            columns=rows_of(columns, origins),
            features=stacked(own)[origins],
            dated=None if self._graph.dated is None else dated,
            listed=origins >= 0,
        )

    def _encoded(self, columns: pd.DataFrame, matrix: Features | None) -> Features:
        n = len(columns)
        edgeless = csr_array((n, n), dtype=np.float32)
        return self._encoder.own_features(Graph(edgeless, pd.RangeIndex(n), columns, matrix))

    def _columns(self, table: Table) -> pd.DataFrame:
        frame, wanted = table.frame, self._blank.columns
        if ((places := frame.columns.get_indexer(wanted)) < 0).any():
            found = [*map(table.find, wanted)]
            if missing := [name for name, it in zip(wanted, found, strict=True) if it is None]:
                raise InputError(
                    f"{table.name} lacks columns that the model needs: {listed(missing)}."
                )
            places = frame.columns.get_indexer(pd.Index(found))
        return with_arrow_lists(
            frame.take(places, axis=1).set_axis(wanted, axis=1).reset_index(drop=True)
        )

    def _matrix(self, table: Table, columns: pd.DataFrame) -> Features:
        """Features that came as a matrix are the other columns, or one of lists."""
        roles = [self._id_column(table), table.find(self._settings.label or "label"), *columns]
        rest, width = table.frame.drop(columns=roles, errors="ignore"), self._encoder.matrix_width
        try:
            matrix = np.array(rest.to_numpy().tolist(), np.float32).reshape(len(rest), width)
        except TypeError, ValueError:
            matrix = np.full((1, 1), np.nan)
        if not np.isfinite(matrix).all():
            raise InputError(
                f"Beside its ids, {table.name} needs the {width:,} features of each node: as so "
                "many columns of numbers, in order, or as one column of lists."
            )
        return matrix

    def _labels(self, table: Table, rows: Indices) -> Examples:
        if self._encoder.has_cutoffs:
            raise InputError("A label at a cutoff joins the label table. Prepare the graph again.")
        spare = table.frame.columns.drop(self._id_column(table), errors="ignore")
        name = spare[0] if len(spare) == 1 else table.column(self._settings.label or "label")
        settings = self._settings.model_copy(update={"task": self._target.task})
        labels = read_labels(table.frame[name], settings, lenient=True).labels
        read = self._target.examples(labels)
        if len(strange := np.setdiff1d(np.flatnonzero(labels.codes >= 0), read.rows)):
            cell = as_text(table.frame[name])[strange[0]]
            raise InputError(
                f"{table.where(strange[0])} has the label {cell!r}, which the model cannot predict."
            )
        return read[:0] + Examples(rows[read.rows], read.y)


def _table(rows: Any, role: str) -> Table | None:
    """From a data frame, a file, or a list of records. Labels may also map from ids."""
    if role == "labels" and isinstance(rows, Mapping | pd.Series):
        rows = pd.DataFrame(pd.Series(rows).items(), columns=["id", "label"])
    elif isinstance(rows, list):
        rows = pd.DataFrame(rows)
    table = None if rows is None else read_table(rows, role)
    return table if table and len(table.frame) else None
