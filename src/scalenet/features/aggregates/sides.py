"""The events at one end of a log, sorted by node and time, and their running totals.

Any window of any node is then a difference of two totals, however many cutoffs there are. Totals
are integers, so they are exact: no other event can change one, not even by rounding.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scalenet.events import Times
from scalenet.features.aggregates.log_code import LogCode
from scalenet.features.aggregates.statistics import COUNTED, Statistic, Window
from scalenet.graph import Indices
from scalenet.settings.reading import DAY

ALWAYS = -1e30
"""The time of an event in a log without times."""
_ONE = 1 << 14
_LARGEST_AMOUNT = 1e6
# A measure that has extremes lies within this of 0, so each node gets a band of its own.
_BAND = 64 * _ONE
_TICKS_IN_A_WINDOW = 100
_CLOSE = 0.02


class Side:
    """`frame` has the columns node, time and row; other, if there are two ends; and the log's."""

    def __init__(self, frame: pl.DataFrame, code: LogCode, flags: dict[str, NDArray[Any]]) -> None:
        self.frame, self.code, self.flags = frame, code, flags
        self.nodes, self.times = frame["node"].to_numpy(), frame["time"].to_numpy()
        self.opposite: Side | None = None
        self._tick = min(code.windows, default=1) / _TICKS_IN_A_WINDOW
        self._values: dict[str, NDArray[Any]] = {}
        self._running: dict[str, NDArray[Any]] = {}
        self._kinds: dict[str, Side] = {}

    def of_kind(self, kind: str) -> Side:
        if kind and kind not in self._kinds:
            column = str(self.code.kind)
            chosen = pl.col(f":{column}") == self.code.common[column].index(kind)
            self._kinds[kind] = Side(self.frame.filter(chosen), self.code, self.flags)
        return self._kinds.get(kind, self)

    def after(self, nodes: NDArray[Any], times: Times | float) -> Indices:
        """For each node, the position just past its events up to that time."""
        return np.searchsorted(self._keys, _as_keys(nodes, times), side="right")

    def statistics(
        self, wanted: Sequence[Statistic], nodes: Indices, now: Times, first: Times
    ) -> list[NDArray[Any]]:
        """For each of `wanted`, a value for each node at its `now`. Without events, NaN or 0."""
        start, end = self.after(nodes, -np.inf), self.after(nodes, now)
        spans = {
            it: self._span(it, nodes, now, first, start, end) for it in {it.window for it in wanted}
        }
        self._accumulate(wanted)
        times = np.append(self.times, [np.nan])

        def total(name: str, window: Window) -> NDArray[Any]:
            (low, high), running = spans[window], self._running[name]
            return running.take(high) - running.take(low) if len(running) else high - low

        def value(it: Statistic) -> NDArray[Any]:
            name, (low, high) = _name(it), spans[it.window]
            if it.measure in ("recency", "tenure"):
                at = np.where(high > low, high - 1 if it.measure == "recency" else low, -1)
                return np.asarray(np.arcsinh((now - times[at]) / self._tick))
            if it.measure == "rows":
                return np.asarray(np.arcsinh(high - low))
            if it.how in ("min", "max"):
                found = self._running[f"{it.how} {name}"].take(high) - nodes * 2 * _BAND
                found = np.where((high > low) & (found > 0), (found - _BAND) / _ONE, np.nan)
                return np.asarray(found if it.how == "max" else -found)
            sums = total(f"sum {name}", it.window) / (1 if it.measure in COUNTED else _ONE)
            if it.how == "sum":
                return np.asarray(np.arcsinh(sums))
            counts = total(f"count {name}", it.window)
            if it.how == "mean":
                return np.asarray(sums / counts)
            squares = total(f"squares {name}", it.window) / _ONE**2
            return np.asarray(np.sqrt((squares / counts - (sums / counts) ** 2).clip(0)))

        with np.errstate(invalid="ignore"):
            return [*map(value, wanted)]

    def _span(
        self, window: Window, nodes: Indices, now: Times, first: Times, start: Indices, end: Indices
    ) -> tuple[Indices, Indices]:
        if window.of == "last":
            return self.after(nodes, now - window.size), end
        if window.of == "first":
            return start, self.after(nodes, first + window.size)
        if window.of == "latest":
            return np.maximum(start, end - int(window.size)), end
        return start, end

    def _accumulate(self, wanted: Sequence[Statistic]) -> None:
        """The totals and extremes of the measures before each event, and after the last."""
        parts = {"mean": ["sum", "count"], "sd": ["sum", "count", "squares"]}
        lacking = {
            f"{how} {_name(it)}": (how, it)
            for it in wanted
            if it.measure not in ("rows", "recency", "tenure")
            for how in parts.get(it.how, [it.how])
            if f"{how} {_name(it)}" not in self._running
        }
        if not lacking:
            return
        each = {_name(it): it for _, it in lacking.values()}
        floor = pl.col("node").cast(pl.Int64) * (2 * _BAND)
        measures = self.frame.select(floor, **{name: self._fixed(it) for name, it in each.items()})
        gaps = measures.null_count().row(0, named=True)
        measures = pl.concat([measures.clear(1), measures], rechunk=True)
        running: dict[str, pl.Expr] = {}
        for key, (how, it) in lacking.items():
            x, has_gaps = pl.nth(measures.columns.index(_name(it))), gaps[_name(it)]
            if how == "count":
                self._running[key] = np.empty(0)  # Without gaps, positions count.
                running |= {key: x.is_not_null().cum_sum()} if has_gaps else {}
            elif how in ("min", "max"):
                band = (_BAND + x if how == "max" else _BAND - x).clip(1, 2 * _BAND - 1)
                running[key] = (pl.col("node") + band.fill_null(0)).fill_null(-1).cum_max()
            else:
                x = x.fill_null(False if it.measure in COUNTED else 0)
                running[key] = (x * x if how == "squares" else x).cum_sum()
        self._running |= {it.name: it.to_numpy() for it in measures.select(**running)}

    def _fixed(self, it: Statistic) -> pl.Expr:
        x = self._measure(it)
        return x if it.measure in COUNTED else (x * _ONE).cast(pl.Int64, strict=False)

    def _measure(self, it: Statistic) -> pl.Expr:
        """What each event counts as; null or NaN where it does not count."""
        node, time, cells = pl.col("node"), pl.col("time"), pl.col(f":{it.column}")
        match it.measure:
            case "new":
                return (node.cast(pl.Int64) * 2**32 + pl.col("other")).is_first_distinct()
            case "is":
                return cells == self.code.common[it.column].index(it.detail)
            case "hours":
                return time % DAY // (DAY // 4) == int(it.detail) // 6
            case "weekend":
                return (time // DAY + 3) % 7 >= 5  # 1970 began on a Thursday.
            case "negative":
                return cells.cast(pl.Float64).fill_nan(None) < 0
            case "amount":
                code = self.code.numbers[it.column]
                unit = code.knee or max(abs(code.centre), code.scale)
                return (cells.cast(pl.Float64) / unit).clip(-_LARGEST_AMOUNT, _LARGEST_AMOUNT)
            case "gap":
                gaps = np.diff(self.times, prepend=np.nan).astype(np.float32) / self._tick
                return pl.when(node == node.shift()).then(pl.Series(np.arcsinh(gaps)))
            case "value":
                values = self.values(it.column)
            case "to":  # A node's flags count from when its row is known.
                since = self.flags[it.detail][self.frame["other"].to_numpy()]
                values = np.where(since <= self.times, self.values(it.column), np.nan)
            case "lag":
                values = self._lags
            case "match" | "echo":
                assert self.opposite is not None
                theirs = np.append(self.opposite.values(it.column), [np.nan])[self._answered]
                values = np.arcsinh(
                    abs(self.values(it.column) - theirs.astype(np.float32)) / _CLOSE
                )
                values = values + self._lags if it.measure == "echo" else values
        return pl.lit(pl.Series(values))

    def values(self, column: str) -> NDArray[Any]:
        """On the scale of a node's own numbers, so that no outlier sets a mean."""
        if column not in self._values:
            raw = self.frame[f":{column}"].cast(pl.Float64).to_numpy()
            scaled = self.code.numbers[column].scaled(raw)[:, 0]
            self._values[column] = np.where(np.isfinite(raw), scaled, np.nan).astype(np.float32)
        return self._values[column]

    @cached_property
    def _keys(self) -> NDArray[np.complex128]:
        return _as_keys(self.nodes, self.times)

    @cached_property
    def _answered(self) -> Indices:
        """For each event, the node's last one the other way, or -1."""
        assert self.opposite is not None
        before = self.opposite.after(self.nodes, self.times) - 1
        return np.where(np.append(self.opposite.nodes, [-1])[before] == self.nodes, before, -1)

    @cached_property
    def _lags(self) -> NDArray[Any]:
        assert self.opposite is not None
        lags = self.times - np.append(self.opposite.times, [np.nan])[self._answered]
        return np.asarray(np.arcsinh(lags.astype(np.float32) / self._tick))


def _name(it: Statistic) -> str:
    return repr((it.measure, it.column, it.detail))


def _as_keys(nodes: NDArray[Any], times: Times | float) -> NDArray[np.complex128]:
    """NumPy orders complex numbers by their real parts first."""
    keys = nodes.astype(np.complex128)
    keys.imag = times
    return keys
