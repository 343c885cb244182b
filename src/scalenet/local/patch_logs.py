"""The events of a patch: those that join its rows, and all of those that a row aggregates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.as_of import AsOf
from scalenet.events import IN, OUT, Log, Times
from scalenet.features.aggregates.encoder import LATEST_NEIGHBOURS
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Features, Graph, Indices
from scalenet.local.cases import Cases, Removed
from scalenet.local.layer import stacked
from scalenet.local.layers import Layers


def joining_logs(layers: Layers, cases: Cases) -> Iterator[Log]:
    """For the kinds of edge in a patch: the events as they are, then as they were."""
    size = len(cases.members)
    for layer in layers:
        for name, log, index in layer.pairs:
            *ends, rows = index.among(cases.members)
            sources, targets = (it.astype(np.int32) for it in ends)
            inside = replace(log.take(rows), ends={OUT: sources, IN: targets})
            yield replace(_ablated(inside, cases), name=name)
            if layer is layers.whole:
                yield replace(inside, name=name, ends={OUT: sources + size, IN: targets + size})


def event_counts(layers: Layers, nodes: Indices) -> Indices:
    counts = (index.counts(nodes) for it in layers for index in it.events.values())
    return np.asarray(sum(counts, np.zeros(len(nodes), np.int64)))


def history(
    layers: Layers, encoder: FeatureEncoder, cases: Cases, own: Features, rows: Indices
) -> Graph:
    """Enough to aggregate these rows: the patch, and after it the nodes that their events name."""
    logs = _events_of(layers, cases, rows)
    if encoder.has_cutoffs:
        neighbours = np.setdiff1d(_latest_neighbours(logs, cases.targets, cases.cutoffs), rows)
        logs = [*map(add, logs, _events_of(layers, cases, neighbours), strict=True)]
    size = len(cases.members)
    ends = np.concatenate([np.arange(size), *(it for log in logs for it in log.ends.values())])
    named = np.unique(ends[ends >= 0])
    logs = [replace(log, ends={k: _ranks(named, it) for k, it in log.ends.items()}) for log in logs]
    nodes = np.concatenate([cases.members.nodes, named[size:] - size])
    dated = None
    if layers.whole.graph.dated is not None:
        dated = layers.values(nodes, lambda it: it.graph.dated, latest=True)
    aged = encoder.aged_columns
    return Graph(
        csr_array((len(nodes),) * 2, dtype=np.float32),
        pd.RangeIndex(len(nodes)),
        _without_dates(layers.columns(nodes, aged), cases) if aged else pd.DataFrame(),
        stacked([own, layers.own(nodes[size:])]),
        logs=tuple(logs),
        dated=dated,
    )


def at_cutoffs(graph: Graph, cases: Cases) -> AsOf:
    times = cases.cutoffs
    return AsOf.of(graph, cases.targets, times=times, cutoffs=pd.Index(times))


def _events_of(layers: Layers, cases: Cases, rows: Indices) -> list[Log]:
    """A node outside a row's case is numbered by its place plus the size of the patch. Such
    numbers may be among `rows` too. Each event is counted at one end alone, since many copies of
    a node may share a neighbour."""
    members, size = cases.members, len(cases.members)
    inside = np.minimum(rows, size - 1)
    nodes = np.where(rows < size, members.nodes[inside], rows - size)
    numbers = np.where(rows < size, members.cases[inside], -1)
    pieces: dict[str, list[Log]] = {}
    for layer in layers:
        for log in layer.graph.logs:
            found = [layer.events[log.name, end].at(nodes) for end in log.ends]
            owners, events = map(np.concatenate, zip(*found, strict=True))
            some, ends = log.take(events), {}
            for end, others in some.ends.items():
                places = layer.placed(others)
                copies = members.find(numbers[owners], places)
                ends[end] = np.where((copies >= 0) | (places < 0), copies, places + size)
            sides = np.repeat(np.arange(len(found)), [len(it) for it, _ in found])
            pieces.setdefault(log.name, []).append(replace(some, ends=ends, counted_at=sides))
    return [_ablated(reduce(add, it), cases) for it in pieces.values()]


def _ablated(log: Log, cases: Cases) -> Log:
    ends = np.array([*log.ends.values()])
    ends[ends >= len(cases.members)] = -1
    within = (ends >= 0).sum(axis=0) >= 2

    def subjects(what: Removed, column: str = "") -> NDArray[np.bool_]:
        rows = cases.subjects(what)
        each = (cases.ablations[k] for k in cases.members.cases[rows])
        rows = rows[np.array([(it.log, it.column) == (log.name, column) for it in each], bool)]
        own = cases.marked(np.intersect1d(rows, cases.targets))[ends].any(axis=0)
        return np.asarray(own | cases.marked(rows)[ends].any(axis=0) & within)

    columns = log.columns.reset_index(drop=True)
    edits = (it for it in cases.ablations if it.what == Removed.CELLS and it.log == log.name)
    for name, value in {it.column: it.values for it in edits if it.column in columns}.items():
        chosen, cells = subjects(Removed.CELLS, name), columns[name]
        columns[name] = (
            cells[~chosen].reindex(cells.index) if value is None else np.where(chosen, value, cells)
        )
    lost = cases.marked(cases.subjects(Removed.EDGES))[ends].any(axis=0)
    return replace(log, columns=columns).take(~(lost | subjects(Removed.EVENTS)))


def _latest_neighbours(logs: list[Log], rows: Indices, cutoffs: Times) -> Indices:
    """The nodes whose aggregates these rows gather, and a few more where times are tied."""
    found = [np.arange(0)]
    for log in (it for it in logs if len(it.ends) > 1):
        for end in log.ends:
            times = np.full(len(log), -np.inf) if log.times is None else log.times
            events = pd.DataFrame({"row": log.counted(end), "time": times}).reset_index()
            asked = pd.DataFrame({"row": rows, "cutoff": cutoffs}).drop_duplicates()
            seen = events.merge(asked).query("time <= cutoff")
            ranks = seen.groupby(["row", "cutoff"])["time"].rank(method="min", ascending=False)
            latest = seen["index"][ranks <= LATEST_NEIGHBOURS].to_numpy()
            found += (nodes[latest] for nodes in log.ends.values())
    nodes = np.concatenate(found)
    return nodes[nodes >= 0]


def _ranks(named: Indices, nodes: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.where(nodes < 0, -1, np.searchsorted(named, nodes)).astype(np.int32)


def _without_dates(columns: pd.DataFrame, cases: Cases) -> pd.DataFrame:
    for row in cases.subjects(Removed.VALUES):
        if (name := cases.ablations[cases.members.cases[row]].column) in columns:
            columns.loc[row, name] = pd.NaT
    return columns
