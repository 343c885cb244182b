"""A graph as a scorer holds it: the whole, or some rows that were added to that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

from scalenet.events import IN, OUT, Log
from scalenet.features.codes import readable
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import in_id_order
from scalenet.graph import Features, Graph, Indices, as_key, as_text, rows_of
from scalenet.io.assembly import appended
from scalenet.io.times import parse_times
from scalenet.io.values import parse_numbers
from scalenet.local.index import Incidence, places_in
from scalenet.tasks.target import Examples


@dataclass(frozen=True, eq=False)
class Layer:
    """Its indexes name nodes by their `places`, which hold across layers."""

    graph: Graph
    """Its `features` are encoded, without aggregates."""
    known: Examples
    places: Indices
    parts: NDArray[Any]
    """How the fit used each node's label, as the column `split` says."""

    @classmethod
    def of(cls, graph: Graph, encoder: FeatureEncoder, known: Examples, **fields: Any) -> Self:
        """Text is read as the fit read it, so that rows from two sources can be joined."""
        columns, logs = graph.columns, graph.logs
        for name in encoder.aged_columns:
            moments = pd.to_datetime(parse_times(columns[name]).times, unit="s")
            columns = columns.assign(**{name: moments})
        if aggregates := encoder.aggregates:
            logs = tuple(aggregates.logs_of(graph).values())
        logs = tuple(_with_numbers(it, encoder) for it in logs)
        return cls(replace(graph, columns=columns, logs=logs), known, **fields)

    @property
    def own(self) -> Features:
        assert self.graph.features is not None
        return self.graph.features

    @property
    def listed(self) -> NDArray[np.bool_]:
        """Whose rows it gives."""
        assert self.graph.listed is not None
        return self.graph.listed

    @cached_property
    def keys(self) -> pd.Index:
        return as_key(self.graph.ids).astype(object)

    @cached_property
    def texts(self) -> NDArray[np.object_]:
        return np.asarray(as_text(self.graph.ids), object)

    @cached_property
    def edges(self) -> dict[str, Incidence]:
        """By their sources, and by their targets. A row is an entry of the adjacency."""
        sources, targets = map(self.placed, self.graph.adjacency.tocoo(copy=False).coords)
        return {OUT: Incidence(sources, targets), IN: Incidence(targets, sources)}

    @cached_property
    def events(self) -> dict[tuple[str, str], Incidence]:
        """For each log and each of its ends."""
        return {
            (log.name, end): Incidence(self.placed(nodes), np.broadcast_to(0, len(nodes)))
            for log in self.graph.logs
            for end, nodes in log.ends.items()
        }

    @cached_property
    def pairs(self) -> list[tuple[str, Log, Incidence]]:
        """For each pair of a log's ends, under the name that a letter gives it."""
        return [
            (name, log, Incidence(self.placed(sources), self.placed(targets)))
            for log in self.graph.logs
            for name, sources, targets in log.pairs()
        ]

    @cached_property
    def last_events(self) -> tuple[Log, ...]:
        timed = ((it, it.times) for it in self.graph.logs if it.times is not None and len(it))
        return tuple(it.take(np.nan_to_num(at, nan=-np.inf).argmax()[None]) for it, at in timed)

    def placed(self, nodes: NDArray[Any]) -> NDArray[np.int32]:
        """An end that has no node stays -1."""
        return np.asarray(np.where(nodes < 0, -1, self.places[nodes]), np.int32)

    def rows(self, places: Indices) -> Indices:
        """Where these nodes are in its graph, or -1."""
        return places_in(self.places, places)

    def labels(self, places: Indices) -> Indices:
        """Where these nodes are in `known`, or -1."""
        return places_in(self.known.rows, self.rows(places))

    def in_id_order(self) -> tuple[Layer, Indices]:
        """A whole graph as `predict` would order it, and where each node went."""
        graph, positions = in_id_order(self.graph)
        assert isinstance(graph, Graph)
        known = self.known[:0] + Examples(positions[self.known.rows], self.known.y)
        return Layer(graph, known, self.places, self.parts[np.argsort(positions)]), positions

    def __add__(self, later: Layer) -> Layer:
        """A later row or label takes the place of an earlier one, and edges add up."""
        places = np.union1d(self.places, later.places)
        ours, theirs = (places_in(it.places, places) for it in (self, later))
        first, second = (np.searchsorted(places, it.places) for it in (self, later))
        a, b, n = self.graph, later.graph, len(places)
        earliest = np.where(ours >= 0, ours, a.n_nodes + theirs)
        latest = np.where(np.append(later.listed, [False])[theirs], a.n_nodes + theirs, earliest)
        adjacency = _moved(a.adjacency, first, n) + _moved(b.adjacency, second, n)
        if not a.reading.get("weight"):
            adjacency.data[:] = 1
        added = {log.name: log.renumbered(second) for log in b.logs}
        graph = replace(
            a,
            adjacency=adjacency,
            ids=appended(a.ids, b.ids)[earliest],
            columns=rows_of(pd.concat([a.columns, b.columns]), latest),
            features=stacked([self.own, later.own])[latest],
            logs=tuple(log.renumbered(first) + added.get(log.name) for log in a.logs),
            kinds=None if a.kinds is None else _joined(a.kinds, b.kinds)[earliest],
            dated=None if a.dated is None else _joined(a.dated, b.dated)[latest],
            listed=_joined(self.listed, later.listed)[latest],
        )
        old, new = (
            Examples(rows[it.known.rows], it.known.y)
            for it, rows in ((self, first), (later, second))
        )
        parts = _joined(self.parts, later.parts)[earliest]
        return Layer(graph, old.without(new.rows) + new, places, parts)


def stacked(blocks: Sequence[Features]) -> Features:
    """One under the other, sparse if the first is."""
    if len(blocks) == 1:
        return blocks[0]
    if issparse(blocks[0]):
        return csr_array(vstack([*map(csr_array, blocks)], format="csr"))
    return np.vstack([it if isinstance(it, np.ndarray) else it.toarray() for it in blocks])


def _moved(adjacency: csr_array, rows: Indices, n_nodes: int) -> csr_array:
    edges = adjacency.tocoo(copy=False)
    ends = tuple(rows.astype(np.int32)[it] for it in edges.coords)
    return csr_array((edges.data, ends), shape=(n_nodes, n_nodes))


def _joined(first: Any, second: Any) -> Any:
    return pd.concat(map(pd.Series, (first, second))).values


def _with_numbers(log: Log, encoder: FeatureEncoder) -> Log:
    code = encoder.aggregates.codes.get(log.name) if encoder.aggregates else None
    numbers = {
        name: readable(parse_numbers(log.columns[name], it.spelling), log.columns[name], "numbers")
        for name, it in (code.numbers if code else {}).items()
        if log.columns[name].dtype.kind not in "fi" and it.spelling != "boolean"
    }
    return replace(log, columns=log.columns.assign(**numbers)) if numbers else log
