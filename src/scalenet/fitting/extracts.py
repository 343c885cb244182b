"""Telling an extract of the fit's graph, whose nodes would be judged by a few of their edges."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.errors import InputError
from scalenet.events import Times
from scalenet.fitting.expectations import TO_GO_ON
from scalenet.graph import Graph, Indices, as_key
from scalenet.hashing import Hashes, text_fingerprints
from scalenet.io.adjacency import edges_of

_TICKS = 1_000
_FEWEST_EXPECTED = 2
_SHARE_LACKING, _SHARE_OF_EDGES = 1 / 3, 1 / 4
_SHARE_AMONG_KNOWN = 0.05
_ADVICE = (
    "Give the whole graph, with --ids for the nodes that you want. In Python, "
    "model.prepare(graph) scores new nodes in milliseconds."
)
_NONE = np.iinfo(np.uint16).max


@dataclass(frozen=True, eq=False)
class Degrees:
    """A few numbers for each node of the fit, in the order of their ids."""

    keys: Hashes
    counts: NDArray[np.uint32]
    """Of its edges, or of its events if they have times."""
    sketches: NDArray[np.uint16]
    """[2, nodes]: two MinHashes of its neighbours. Those of a subset are never lower."""
    clock: Times
    """Quantiles of the events' times; or empty."""
    spans: NDArray[np.uint16]
    """[2, nodes]: the ticks of that clock between which its events lie; or empty."""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        keys, ends = text_fingerprints(as_key(graph.ids)), _timed_ends(graph)
        clock, spans = np.empty(0), np.empty((2, 0), np.uint16)
        if ends:
            times = np.concatenate([times for _, times in ends])
            clock = np.quantile(times, np.linspace(0, 1, _TICKS), method="nearest")
            first, last = np.full(len(keys), clock[-1]), np.full(len(keys), clock[0])
            for nodes, times in ends:
                np.minimum.at(first, nodes, times)
                np.maximum.at(last, nodes, times)
            spans = np.array(_ticks(clock, first, last), np.uint16)
            spans[1] = np.maximum(spans[1], spans[0] + 1)
        counts = _counts(graph, ends).astype(np.uint32)
        return cls(keys, counts, _sketches(keys, graph.adjacency.tocoo().coords), clock, spans)

    def check(self, graph: Graph) -> list[str]:
        """Refuses an extract. One of a later period alone runs, with a note."""
        ends, keys = _timed_ends(graph), text_fingerprints(as_key(graph.ids))
        if bool(ends) != bool(len(self.clock)):
            return []
        entries = pd.Index(self.keys).get_indexer(pd.Index(keys))
        known = np.flatnonzero(entries >= 0)
        expected = self.counts[entries[known]].astype(float)
        if ends:
            bounds = [(it.min(), it.max()) for _, it in ends]
            start, stop = _ticks(self.clock, np.min(bounds), np.max(bounds))
            first, last = self.spans[:, entries[known]].astype(int)
            expected *= (np.minimum(last, stop) - np.maximum(first, start)).clip(0) / (last - first)
        counts = _counts(graph, ends, self.clock[-1] if ends else np.inf)
        found, telling = counts[known], expected >= _FEWEST_EXPECTED
        lacking = telling & (found < expected / 2)
        if (
            lacking.sum() > _SHARE_LACKING * telling.sum()
            and found.sum() < expected.sum() / 2
            and 2 * found.sum() >= _SHARE_OF_EDGES * counts.sum()
            and self._has_the_same_edges(graph, keys, entries)
        ):
            worst = np.argmax(expected - found)
            example = as_key(graph.ids[known])[worst]
            period = " in the same period" * bool(ends)
            raise InputError(
                f"This looks like an extract of the graph of the fit: {lacking.sum():,} nodes that "
                f"the model knows lack most of their edges. {example!r} has "
                f"{found[worst]:,}, and had about {expected[worst]:,.0f}{period}. Predictions "
                f"would be wrong. {_ADVICE} {TO_GO_ON}"
            )
        among_known = graph.adjacency[known][:, known].nnz if ends else graph.n_edges
        has_no_past = 2 * _counts(graph, ends)[known].sum() < self.counts[entries[known]].sum()
        if has_no_past and among_known < _SHARE_AMONG_KNOWN * graph.n_edges:
            return [
                f"{len(known):,} nodes that the model knows come only as neighbours of new ones, "
                f"without their earlier events, so predictions may be far off. {_ADVICE}"
            ]
        return []

    def _has_the_same_edges(self, graph: Graph, keys: Hashes, entries: Indices) -> bool:
        """Among the known nodes. A later period has others, as has a graph with the same ids."""
        sources, targets = graph.adjacency.tocoo().coords
        if len(self.clock):
            sources, targets = edges_of(it.until(self.clock[-1]) for it in graph.logs)
        known = entries >= 0
        inside = known[sources] & known[targets]
        now = _sketches(keys, (sources[inside], targets[inside]))[:, known]
        then = self.sketches[:, entries[known]]
        lead = np.sum((now == then) & (now < _NONE)) - np.sum(now < then)
        # Any two graphs that are numbered from 0 share their first ids.
        numbered_alike = inside.any() and entries.max() < 2 * known.sum()
        return bool(lead > 0 if numbered_alike else lead >= 0)


def _timed_ends(graph: Graph) -> list[tuple[NDArray[np.int32], Times]]:
    found = []
    for log in graph.logs:
        for nodes in log.ends.values() if log.times is not None else ():
            assert log.times is not None
            if (whole := (nodes >= 0) & ~np.isnan(log.times)).any():
                found.append((nodes[whole], log.times[whole]))
    return found


def _ticks(clock: Times, start: Any, stop: Any) -> tuple[Indices, Indices]:
    return np.searchsorted(clock, start), np.searchsorted(clock, stop, side="right")


def _counts(
    graph: Graph, ends: list[tuple[NDArray[np.int32], Times]], until: float = np.inf
) -> Indices:
    nodes = [it[times <= until] for it, times in ends] or graph.adjacency.tocoo().coords
    return np.asarray(sum(np.bincount(it, minlength=graph.n_nodes) for it in nodes))


def _sketches(keys: Hashes, ends: tuple[NDArray[np.integer], ...]) -> NDArray[np.uint16]:
    sketches = np.full((2, len(keys)), _NONE, np.uint16)
    for shift, lowest in zip((0, 16), sketches, strict=True):
        bits = (keys >> np.uint64(shift)).astype(np.uint16)
        pairs = bits[ends[0]] ^ bits[ends[1]] | (ends[0] == ends[1]) * np.uint16(_NONE)
        for nodes in ends:
            np.minimum.at(lowest, nodes, pairs)
    return sketches
