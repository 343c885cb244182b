"""One pass over a graph's logs, a few nodes at a time, so that memory stays flat."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from scalenet.events import Log, Positions, Times
from scalenet.features.aggregates.log_code import LogCode
from scalenet.features.aggregates.sides import ALWAYS, Side
from scalenet.features.aggregates.statistics import Statistic
from scalenet.features.codes import readable
from scalenet.graph import Indices, positions_in
from scalenet.graph_set import offsets_of, spans
from scalenet.io.values import distinct_cells, parse_numbers
from scalenet.settings.reading import DAY

_EVENTS_AT_ONCE, _ROWS_AT_ONCE = 300_000, 50_000
_MOST_THREADS = 8

End = tuple[str, str]
"""A log, and one of its ends."""
Sides = dict[End, Side]


class Scan:
    """`flags` hold, for each yes-or-no feature, since when each node has it; `dates`, columns."""

    def __init__(
        self,
        logs: Mapping[str, Log],
        codes: Mapping[str, LogCode],
        n_nodes: int,
        flags: dict[str, NDArray[Any]],
        dates: Mapping[str, Times],
    ) -> None:
        self._codes, self._n_nodes, self._flags, self._dates = codes, n_nodes, flags, dates
        self._frames = {name: _frame(logs[name], code) for name, code in codes.items()}
        self._events = {
            (name, end): _by_node(logs[name].counted(end), n_nodes)
            for name, code in codes.items()
            for end in code.ends
        }

    def statistics(
        self, wanted: Sequence[Statistic], nodes: Indices, times: Times | None
    ) -> NDArray[np.float32]:
        """A row for each node, as of its time. Without times, as of its own last event."""
        groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        needed = [*wanted]
        for it in (it for it in wanted if it.measure == "balance"):
            total = Statistic("amount", "sum", it.column, log=it.log)
            needed += (total._replace(end=end) for end in self._codes[it.log].ends)
        for place, it in enumerate(needed):
            if it.measure not in ("age", "balance"):
                groups[it.log, it.end, it.kind].append(place)
        table = np.empty((len(nodes), len(wanted)), np.float32)

        def fill(rows: Indices, sides: Sides) -> None:
            here, block = nodes[rows], np.empty((len(needed), len(rows)), np.float32)
            first, now = _activity(sides, here) if times is None else (times[rows],) * 2
            for (log, end, kind), places in groups.items():
                side = sides[log, end].of_kind(kind)
                block[places] = side.statistics([needed[k] for k in places], here, now, first)
            totals = iter(block[len(wanted) :])
            for place, it in enumerate(wanted):
                if it.measure == "balance":
                    block[place] = np.arcsinh(20 * (next(totals) - next(totals)))
                elif it.measure == "age":
                    days = (first - self._dates[it.column][here]) / DAY
                    hidden = np.isinf(days) | (days < 0) & (times is not None)
                    block[place] = np.where(hidden, np.nan, np.arcsinh(days))
            table[rows] = block[: len(wanted)].T

        self._in_parts(fill, nodes, times, self._events)
        return table

    def latest(
        self, log: str, end: str, nodes: Indices, times: Times | None, most: int
    ) -> csr_array:
        """[nodes, the log's rows]: 1 for each of a node's last `most` events."""

        def pick(rows: Indices, sides: Sides) -> tuple[Indices, csr_array]:
            side = sides[log, end]
            high = side.after(nodes[rows], np.inf if times is None else times[rows])
            sizes = np.minimum(high - side.after(nodes[rows], -np.inf), most)
            offsets = offsets_of(sizes)
            at = np.arange(offsets[-1]) + np.repeat(high - offsets[1:], sizes)
            entries = np.ones(len(at), np.float32), side.frame["row"].to_numpy()[at], offsets
            return rows, csr_array(entries, shape=(len(rows), len(self._frames[log])))

        order, parts = zip(*self._in_parts(pick, nodes, times, [(log, end)]), strict=True)
        return csr_array(vstack(parts, format="csr")[np.argsort(np.concatenate(order))])

    def _in_parts[T](
        self,
        work: Callable[[Indices, Sides], T],
        nodes: Indices,
        times: Times | None,
        ends: Collection[End],
    ) -> list[T]:
        """`work` gets some of the rows, by node, with all of their nodes' events."""
        order = np.argsort(nodes, kind="stable") if times is None else np.lexsort((times, nodes))
        if self._whole is not None:
            parts = np.array_split(order, len(order) // _ROWS_AT_ONCE + 1)
            return [work(rows, self._whole) for rows in parts]
        events = sum(_sizes(self._events[end][0], nodes[order]) for end in ends)
        is_first = np.diff(nodes[order], prepend=-1) > 0
        load = np.cumsum(is_first * events / _EVENTS_AT_ONCE + 1 / _ROWS_AT_ONCE).astype(int)

        def part(rows: Indices) -> T:
            sides = self._sides(np.unique(nodes[rows]), ends)
            found = work(rows, sides)
            for side in sides.values():
                side.opposite = None  # Frees them now, rather than at a collection of cycles.
            return found

        with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as pool:
            return [*pool.map(part, np.split(order, np.flatnonzero(np.diff(load)) + 1))]

    @cached_property
    def _whole(self) -> Sides | None:
        """Small logs are sorted and totalled once, for every question."""
        small = sum(len(rows) for _, rows in self._events.values()) <= _EVENTS_AT_ONCE
        return self._sides(np.arange(self._n_nodes), self._events) if small else None

    def _sides(self, nodes: Indices, ends: Collection[End]) -> Sides:
        sides = {it: self._side(*it, nodes) for it in ends}
        for (log, end), side in sides.items():
            others = [(log, it) for it in self._codes[log].ends if it != end]
            side.opposite = sides.get(others[0]) if len(others) == 1 else None
        return sides

    def _side(self, log: str, end: str, nodes: Indices) -> Side:
        code, (offsets, events) = self._codes[log], self._events[log, end]
        node, *others = (
            f"end {k}" for k in np.argsort([it != end for it in code.ends], kind="stable")
        )
        chosen = events[spans(offsets, nodes)[0]]
        rows = self._frames[log][chosen].with_columns(row=chosen)
        if not code.windows:
            rows = rows.with_columns(time=pl.lit(ALWAYS))
        elif (timed := rows["time"].is_not_nan()).not_().any():
            rows = rows.filter(timed)
        # Ties in time go by the other ends, then the columns, and not by the order of a file.
        rows = rows.sort(keys := [node, "time", *others], maintain_order=True)
        tied = pl.all_horizontal(pl.col(it) == pl.col(it).shift() for it in keys).any()
        if code.windows and rows.select(tied).item():
            own = [it for it in rows.columns if it.startswith(":")]
            rows = rows.sort(*keys, *own, maintain_order=True)
        names = {node: "node"} | dict.fromkeys(others[:1], "other")
        return Side(rows.rename(names), code, self._flags)


def _by_node(nodes: Positions, n_nodes: int) -> tuple[Indices, Positions]:
    """Where each node's events start, and the events. SciPy's conversion is a counting sort."""
    entries = np.ones(len(nodes), bool), nodes + 1, np.arange(len(nodes) + 1, dtype=np.int32)
    grouped = csr_array(entries, shape=(len(nodes), n_nodes + 1)).tocsc()
    return grouped.indptr[1:].astype(np.int64), grouped.indices


def _sizes(offsets: Indices, nodes: Indices) -> Indices:
    return offsets[nodes + 1] - offsets[nodes]


def _frame(log: Log, code: LogCode) -> pl.DataFrame:
    """The user's columns start with a colon, so that no name is one of ours, or a pattern."""
    columns = {f"end {k}": log.ends[end] for k, end in enumerate(code.ends)}
    columns |= {"time": log.times} if code.windows else {}  # type: ignore[dict-item]
    for name, number in code.numbers.items():
        cells = log.columns[name]
        if isinstance(cells.dtype, np.dtype) and cells.dtype.char in "fdil":
            columns[f":{name}"] = cells.to_numpy()  # No copy, as it may lie on disk.
        else:
            columns[f":{name}"] = readable(parse_numbers(cells, number.spelling), cells, "numbers")
    for name, values in code.common.items():
        codes, distinct = distinct_cells(log.columns[name])
        columns[f":{name}"] = np.append(positions_in(values, distinct, any_case=True), [-1]).astype(
            np.int8
        )[codes]
    return pl.DataFrame(columns)


def _activity(sides: Sides, nodes: Indices) -> tuple[Times, Times]:
    """When each node's first and last events were."""
    first, last = np.full(len(nodes), np.inf), np.full(len(nodes), ALWAYS)
    for side in (it for it in sides.values() if it.code.windows):
        low, high = side.after(nodes, -np.inf), side.after(nodes, np.inf)
        times = np.append(side.times, [np.nan])
        first = np.fmin(first, times[np.where(high > low, low, -1)])
        last = np.fmax(last, times[np.where(high > low, high - 1, -1)])
    return first, last
