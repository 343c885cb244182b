"""One pass over a graph's logs, a range of nodes at a time, so that memory stays flat."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from scalenet.events import Log, Times
from scalenet.features.aggregates.log_code import LogCode
from scalenet.features.aggregates.sides import ALWAYS, Side
from scalenet.features.aggregates.statistics import Statistic
from scalenet.features.codes import readable
from scalenet.graph import Indices, positions_in
from scalenet.graph_set import offsets_of
from scalenet.io.values import distinct_cells, parse_numbers
from scalenet.settings.reading import DAY

_EVENTS_AT_ONCE, _ROWS_AT_ONCE = 300_000, 100_000
# Each range filters the whole log, so their number must not grow with it.
_MOST_RANGES = 100

Sides = dict[tuple[str, str], Side]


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

    def statistics(
        self, wanted: Sequence[Statistic], nodes: Indices, times: Times | None
    ) -> NDArray[np.float32]:
        """A row for each node, as of its time. Without times, as of its own last event."""
        groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        needed = [*wanted]
        for it in wanted:
            if it.measure == "balance":
                ends = self._codes[it.log].ends
                needed += (
                    Statistic("amount", "sum", it.column, log=it.log, end=end) for end in ends
                )
        for place, it in enumerate(needed):
            if it.measure not in ("age", "balance"):
                groups[it.log, it.end, it.kind].append(place)
        table = np.empty((len(nodes), len(wanted)), np.float32)
        for rows, sides in self._ranges(nodes, times, [*self._frames]):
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
        return table

    def latest(
        self, log: str, end: str, nodes: Indices, times: Times | None, most: int
    ) -> csr_array:
        """[nodes, the log's rows]: 1 for each of a node's last `most` events."""
        order, parts = [], []
        for rows, sides in self._ranges(nodes, times, [log], end):
            side = sides[log, end]
            high = side.after(nodes[rows], np.inf if times is None else times[rows])
            sizes = np.minimum(high - side.after(nodes[rows], -np.inf), most)
            offsets = offsets_of(sizes)
            at = np.arange(offsets[-1]) + np.repeat(high - offsets[1:], sizes)
            entries = np.ones(len(at), np.float32), side.frame["row"].to_numpy()[at], offsets
            parts.append(csr_array(entries, shape=(len(rows), len(self._frames[log]))))
            order.append(rows)
        return csr_array(vstack(parts, format="csr")[np.argsort(np.concatenate(order))])

    def _ranges(
        self, nodes: Indices, times: Times | None, logs: list[str], only: str | None = None
    ) -> Iterator[tuple[Indices, Sides]]:
        """Some of the rows, by node, with all of their nodes' events."""
        order = np.argsort(nodes, kind="stable") if times is None else np.lexsort((times, nodes))
        asked = np.bincount(nodes, minlength=self._n_nodes) > 0
        events = sum(len(self._frames[log]) for log in logs) * asked.mean()
        count = min(_MOST_RANGES, 1 + events // _EVENTS_AT_ONCE + len(nodes) // _ROWS_AT_ONCE)
        for rows in np.array_split(order, max(1, min(count, len(order)))):
            low, high = nodes[rows[[0, -1]]] if len(rows) else (0, 0)
            sides = {}
            for log in logs:
                ends = self._codes[log].ends
                for end in (it for it in ends if only in (None, it)):
                    sides[log, end] = self._side(log, ends.index(end), low, asked[low : high + 1])
                if len(ends) == 2 and only is None:
                    one, other = (sides[log, end] for end in ends)
                    one.opposite, other.opposite = other, one
            yield rows, sides
            for side in sides.values():
                side.opposite = None  # Frees them now, rather than at a collection of cycles.

    def _side(self, log: str, end: int, low: int, asked: NDArray[np.bool_]) -> Side:
        code, node = self._codes[log], pl.col(f"end {end}")
        others = [f"end {k}" for k in range(len(code.ends)) if k != end]
        rows = self._frames[log].filter(node.is_between(low, low + len(asked) - 1))
        if asked.mean() < 0.9:
            rows = rows.filter(asked[rows[f"end {end}"].to_numpy() - low])
        if not code.windows:
            rows = rows.with_columns(time=pl.lit(ALWAYS))
        # Ties in time are settled by the other ends, so that the order of a file does not count.
        rows = rows.filter(pl.col("time").is_not_nan()).sort(
            node, "time", *others, maintain_order=True
        )
        names = {f"end {end}": "node"} | dict.fromkeys(others[:1], "other")
        return Side(rows.rename(names), code, self._flags)


def _frame(log: Log, code: LogCode) -> pl.DataFrame:
    """The user's columns start with a colon, so that no name is one of ours, or a pattern."""
    columns = {f"end {k}": log.ends[end] for k, end in enumerate(code.ends)}
    columns |= {"time": log.times} if code.windows else {}  # type: ignore[dict-item]
    for name, number in code.numbers.items():
        cells = log.columns[name]
        columns[f":{name}"] = readable(parse_numbers(cells, number.spelling), cells, "numbers")
    for name, values in code.common.items():
        codes, distinct = distinct_cells(log.columns[name])
        columns[f":{name}"] = np.append(positions_in(values, distinct), -1).astype(np.int8)[codes]
    return pl.DataFrame(columns).with_row_index("row")


def _activity(sides: Sides, nodes: Indices) -> tuple[Times, Times]:
    """When each node's first and last events were."""
    first, last = np.full(len(nodes), np.inf), np.full(len(nodes), ALWAYS)
    for side in (it for it in sides.values() if it.code.windows):
        low, high = side.after(nodes, -np.inf), side.after(nodes, np.inf)
        times = np.append(side.times, np.nan)
        first = np.fmin(first, times[np.where(high > low, low, -1)])
        last = np.fmax(last, times[np.where(high > low, high - 1, -1)])
    return first, last
