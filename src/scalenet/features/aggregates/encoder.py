"""From a graph's logs to features, the same way at fitting and at prediction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.as_of import EARLIER_LABELS, AsOf, history_of
from scalenet.errors import InputError, listed
from scalenet.events import EDGES, IN, OUT, Log, Times
from scalenet.features.aggregates.log_code import LogCode
from scalenet.features.aggregates.statistics import Statistic, Window, statistics_of
from scalenet.features.codes import holds_tokens
from scalenet.graph import Features, Graph, Indices
from scalenet.graph_set import owners_of
from scalenet.io.times import check_same_clock, parse_times
from scalenet.io.values import distinct_cells
from scalenet.scales.chain import inverse, selection
from scalenet.state import State

if TYPE_CHECKING:
    from scalenet.features.aggregates.scan import Scan

Table = NDArray[np.float32]

_ROWS_FITTED = 20_000
_MOST_FLAGS, _MOST_FEATURES_GATHERED = 6, 64
LATEST_NEIGHBOURS, _TEXTS = 10, 100
_ROWS_GATHERED_AT_ONCE = 200_000
_CLIP = 8


class Own(NamedTuple):
    """The features that come from a node's own row, and a name for each of the narrow ones."""

    features: Features
    places: dict[str, int]

    def column(self, name: str) -> Table:
        found = self.features[:, [self.places[name]]]
        return np.asarray(found if isinstance(found, np.ndarray) else found.toarray())[:, 0]


@dataclass(frozen=True, eq=False)
class Aggregates:
    """Without cutoffs, a row for each node, whose windows run from its own first and last event.

    With cutoffs, a row for each of those, which also holds the means of its latest neighbours.
    """

    codes: dict[str, LogCode]
    statistics: list[Statistic]
    moments: Table
    """The centre, the scale and what stands in for a gap, of each statistic."""
    cutoffs: bool

    @classmethod
    def fit(cls, data: Graph, codes: dict[str, LogCode], own: Own, dates: list[str]) -> Self:
        """`dates` are columns of nodes, which become ages."""
        cutoffs = isinstance(data, AsOf)
        rows = np.arange(data.n_nodes)[:: data.n_nodes // (_ROWS_FITTED + 1) + 1]
        flags = _flags(own)
        found = [Statistic("age", column=name, brief=True) for name in dates]
        for name, code in codes.items():
            found += statistics_of(name, code, flags, cutoffs)
        if isinstance(data, AsOf):
            found = [*_with_neighbours(data, found, [*own.places][:_MOST_FEATURES_GATHERED])]
        table = cls(codes, found, np.empty(0, np.float32), cutoffs)._raw(data, own, rows)
        kept, moments = _moments(table, found)
        return cls(codes, [found[k] for k in kept], moments, cutoffs)

    def transform(self, data: Graph, own: Own, rows: Indices) -> Table:
        table = self._raw(data, own, rows)
        centre, scale, gap = self.moments
        for block in np.array_split(table, len(table) // 4096 + 1):
            np.copyto(block, gap, where=np.isnan(block))
            block -= centre
            block /= scale
            block.clip(-_CLIP, _CLIP, out=block)
        return table

    def texts(self, data: Graph, rows: Indices) -> Iterator[csr_array]:
        """The mean of each wide column over a node's latest events, in the order of `wide`."""
        if not self.wide:
            return
        graph, (nodes, times) = history_of(data), _asked(data, rows)
        logs = self.logs_of(graph)
        scan = _scan(logs, self.codes, graph.n_nodes, {}, {})
        for log, end, column in self.wide:
            picks = scan.latest(
                log, end, nodes, times, _TEXTS if self.codes[log].windows else 2**31
            )
            cells = logs[log].columns[column]
            if not holds_tokens(cells):
                codes, distinct = distinct_cells(cells)
                picks, cells = (
                    picks @ selection(codes + 1, len(distinct) + 1)[:, 1:],
                    pd.Series(distinct),
                )
            sums = csr_array(picks @ self.codes[log].codes[column].encode(cells))
            yield csr_array(inverse((sums * sums).sum(axis=1).astype(float), 0.5) @ sums)

    @property
    def wide(self) -> list[tuple[str, str, str]]:
        """The log, end and column of each block of `texts`."""
        each = self.codes.items()
        return [
            (log, end, it)
            for log, code in each
            for it in code.wide
            for end in code.ends
            if end != log
        ]

    def describe(self, place: int) -> str:
        code = self.codes.get(self.statistics[place].log)
        return self.statistics[place].describe(code is None or code.calendar)

    def _raw(self, data: Graph, own: Own, rows: Indices) -> Table:
        graph, (nodes, times) = history_of(data), _asked(data, rows)
        logs, wanted = self.logs_of(graph), self.statistics
        known = (
            np.full(graph.n_nodes, -np.inf)
            if graph.dated is None or times is None
            else np.nan_to_num(graph.dated, nan=-np.inf)
        )
        names = {it.detail for it in wanted if it.measure == "to"}
        flags = {
            it: np.append(np.where(own.column(it) == 1, known, np.inf), [np.inf]) for it in names
        }
        dates = {
            it: parse_times(graph.columns[it]).times
            for it in {it.column for it in wanted if it.measure == "age"}
        }
        scan = _scan(logs, self.codes, graph.n_nodes, flags, dates)

        def of(statistics: Sequence[Statistic], nodes: Indices, times: Times | None) -> Table:
            """Features of nodes come last."""
            table = scan.statistics(
                [it for it in statistics if it.measure != "feature"], nodes, times
            )
            if times is None:
                return table
            plain = [own.column(it.column)[nodes] for it in statistics if it.measure == "feature"]
            table = np.column_stack([table, *plain])
            table[
                np.ix_(
                    known[nodes] > times,
                    np.array([it.measure in ("age", "feature") for it in statistics], bool),
                )
            ] = np.nan
            return table

        by_path: dict[tuple[str, ...], list[Statistic]] = defaultdict(list)
        for it in wanted:
            by_path[it.via].append(it)
        blocks = [of(by_path.pop((), []), nodes, times)]
        for (log, end, other), statistics in by_path.items():
            assert times is not None
            picks = scan.latest(log, end, nodes, times, LATEST_NEIGHBOURS)
            neighbours, means = logs[log].ends[other], []
            for some in np.array_split(
                np.argsort(times, kind="stable"), len(nodes) // _ROWS_GATHERED_AT_ONCE + 1
            ):
                links, pairs = _links(picks[some], neighbours, times[some])
                values = of(statistics, *pairs)
                there = ~np.isnan(values)
                with np.errstate(invalid="ignore"):
                    means.append(
                        (
                            some,
                            links @ np.where(there, values, 0) / (links @ there.astype(np.float32)),
                        )
                    )
            blocks.append(np.empty((len(nodes), len(statistics)), np.float32))
            for some, values in means:
                blocks[-1][some] = values
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def logs_of(self, graph: Graph) -> dict[str, Log]:
        """Those of the graph, if they have all that the fit's had."""
        logs = {log.name: log for log in graph.logs}
        if EDGES in self.codes and EDGES not in logs:  # No row was repeated this time.
            logs[EDGES] = _log_of(graph.adjacency)
        for name, code in self.codes.items():
            if name == EARLIER_LABELS and name not in logs:
                raise InputError(
                    "The model reads earlier labels. Give them with --labels, and their horizon."
                )
            if name not in logs or {*code.ends} - {*logs[name].ends}:
                raise InputError(
                    f"The model reads the table {name!r}, with the keys {listed(code.ends)}."
                )
            if missing := [it for it in code.codes if it not in logs[name].columns]:
                raise InputError(
                    f"Columns of {name} that the model needs are missing: {listed(missing)}."
                )
            if code.windows and logs[name].times is None:
                raise InputError(
                    f"The model needs the time of each row of {name}. Name it with --time."
                )
            if code.windows and len(logs[name]):
                check_same_clock(
                    ("the data of the fit", code.calendar),
                    (f"this {name} table", logs[name].calendar),
                )
        return logs

    def state(self) -> State:
        logs = State.nest({str(k): code.state() for k, code in enumerate(self.codes.values())})
        whole = State(
            {"moments": self.moments},
            {"statistics": self.statistics, "names": [*self.codes], "cutoffs": self.cutoffs},
        )
        return State.nest({"logs": logs, "whole": whole})

    @classmethod
    def from_state(cls, state: State) -> Self:
        whole = state["whole"].values()
        codes = {
            name: LogCode.from_state(state["logs"][str(k)]) for k, name in enumerate(whole["names"])
        }
        saved = (Statistic(*it) for it in whole["statistics"])
        statistics = [it._replace(window=Window(*it.window), via=tuple(it.via)) for it in saved]
        return cls(codes, statistics, whole["moments"], whole["cutoffs"])


def _with_neighbours(
    data: AsOf, found: list[Statistic], features: list[str]
) -> Iterator[Statistic]:
    """Those of a row's node, then the brief ones of the nodes at the other ends of its events."""
    graph = data.history

    def marked(nodes: NDArray[Any]) -> NDArray[np.bool_]:
        marks = np.zeros(graph.n_nodes + 1, bool)
        marks[nodes] = True
        return marks[:-1]

    at = {(log.name, end): marked(it) for log in graph.logs for end, it in log.ends.items()}

    def shown(statistics: list[Statistic], nodes: NDArray[np.bool_]) -> list[Statistic]:
        """A driver has no events as a team."""
        ends = {end for end, marks in at.items() if (marks & nodes).any()}
        return [it for it in statistics if not it.log or (it.log, it.end) in ends]

    rows, brief = marked(data.nodes), [it for it in found if it.brief]
    yield from shown(found, rows)
    for log in graph.logs:
        for end, other in permutations(log.ends, 2):
            if (at[log.name, end] & rows).any():
                # The rows of a table that refers to a node are its events already.
                plain = [Statistic("feature", column=it) for it in features if other != log.name]
                theirs = shown(brief, at[log.name, other]) + plain
                yield from (it._replace(via=(log.name, end, other)) for it in theirs)


def _scan(*arguments: Any) -> Scan:
    from scalenet.features.aggregates.scan import Scan  # Polars is slow to import.

    return Scan(*arguments)


def _asked(data: Graph, rows: Indices) -> tuple[Indices, Times | None]:
    return (data.nodes[rows], data.times[rows]) if isinstance(data, AsOf) else (rows, None)


def _log_of(adjacency: csr_array) -> Log:
    ends = (it.astype(np.int32) for it in adjacency.tocoo().coords)
    return Log(
        EDGES, dict(zip((OUT, IN), ends, strict=True)), pd.DataFrame(index=range(adjacency.nnz))
    )


def _flags(own: Own) -> list[str]:
    """Yes-or-no features; columns that are nothing else come before the values of categories."""
    flags = [name for name in own.places if name.endswith("=yes")]
    return (flags + [it for it in own.places if "=" in it and it not in flags])[:_MOST_FLAGS]


def _links(
    picks: csr_array, neighbours: NDArray[Any], times: Times
) -> tuple[csr_array, tuple[Indices, Times]]:
    """[rows, pairs], and the distinct pairs of a neighbour and a cutoff."""
    moments, cutoffs = pd.factorize(times)
    owners, others = owners_of(picks.indptr), neighbours[picks.indices]
    owners, others = owners[others >= 0], others[others >= 0]
    places, pairs = pd.factorize(others.astype(np.int64) << 32 | moments[owners])
    # In the order of the events, so that no sum depends on which other rows there are.
    entries = (
        np.ones(len(places), np.float32),
        places,
        np.searchsorted(owners, np.arange(len(times) + 1)),
    )
    return csr_array(entries, shape=(len(times), len(pairs))), (
        pairs >> 32,
        cutoffs[pairs & 0xFFFFFFFF],
    )


def _moments(table: Table, statistics: list[Statistic]) -> tuple[list[int], Table]:
    """Of the columns that vary, and repeat no earlier one."""
    kept, moments, seen = [], [], set()
    for place, (it, column) in enumerate(
        zip(statistics, np.ascontiguousarray(table.T), strict=True)
    ):
        values = column[~np.isnan(column)].astype(np.float64)
        if not len(values):
            continue
        gap = values.mean()
        # No event at all is beyond the longest wait, and below the largest amount.
        if it.how == "max" or it.how == "min" or it.measure == "recency":
            gap = values.min() - 0.5 if it.how == "max" else values.max() + 0.5
        filled = np.where(np.isnan(column), gap, column)
        if filled.std() > 1e-4 and (key := filled.tobytes()) not in seen:
            seen.add(key)
            kept.append(place)
            moments.append((filled.mean(), filled.std(), gap))
    return kept, np.array(moments, np.float32).reshape(-1, 3).T.copy()
