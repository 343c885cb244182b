"""How the columns of one log are read, and the windows that suit its pace. Labels play no part."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from scalenet.errors import listed
from scalenet.events import Log, Times
from scalenet.features.codes import Category, Code, Number, codes_from, codes_state
from scalenet.features.kinds import Choice, choose_code
from scalenet.graph import as_key
from scalenet.io.values import parse_numbers
from scalenet.settings.reading import DAY
from scalenet.state import State

_ROWS_SAMPLED, _NODES_SAMPLED = 50_000, 20_000
_MOST_COLUMNS = 256
_COMMON_VALUES, _COMMON_KINDS = 8, 100
_COLUMNS_AS_LETTERS = 4
_ROUND_WINDOWS = np.array(
    [1, 10, 60, 600, 3_600, 21_600, *(DAY * days for days in (1, 3, 7, 14, 30, 90, 180, 365))]
    + [DAY * 365 * years for years in (2, 5, 10)]
)
_ROUND_STEPS = np.outer(10.0 ** np.arange(-6, 13), [1, 2, 5]).ravel()
_SAVED = ("ends", "kind", "common", "signed", "windows", "calendar", "letters")


@dataclass(frozen=True)
class LogCode:
    ends: list[str]
    kind: str | None
    codes: dict[str, Code]
    common: dict[str, list[str]]
    """For each column of categories, its commonest values, in that order."""
    signed: list[str]
    """The columns of numbers that have both signs."""
    windows: list[float]
    """Three lengths of time, from the usual gap between a node's events to its whole activity."""
    calendar: bool
    letters: list[str]
    """Subsets of its edges that a path may follow."""

    @classmethod
    def fit(cls, log: Log, wanted: list[str]) -> tuple[Self, list[str]]:
        """With a note on the columns that it takes, and on those that it leaves out."""
        sample = log.columns.iloc[_sample(log), :_MOST_COLUMNS]
        choices = {
            name: _choice(cells, name == log.kind, name in wanted) for name, cells in sample.items()
        }
        codes = {name: it.code for name, it in sorted(choices.items()) if it.code}
        common, signed, letters = {}, [], []
        for name, code in codes.items():
            if isinstance(code, Category):
                counts = as_key(sample[name]).value_counts().sort_index()
                ranked = counts.sort_values(ascending=False, kind="stable").index
                common[name] = list(ranked[: _COMMON_KINDS if name == log.kind else _COMMON_VALUES])
                letters.append([it if name == log.kind else f"{name}={it}" for it in common[name]])
            elif isinstance(code, Number):
                values = parse_numbers(sample[name], code.spelling).values
                values = values[np.isfinite(values)]
                signed += [name] * bool(values.min() < 0 < values.max())
                letters.append([f"{name}<0"] * (name in signed) + _thresholds(name, values))
        first = sorted(letters, key=lambda it: it != common.get(str(log.kind)))
        flat = [it for names in first[: 1 + _COLUMNS_AS_LETTERS] for it in names]
        kind = log.kind if log.kind in codes else None
        fitted = cls([*log.ends], kind, codes, common, signed, _windows(log), log.calendar, flat)
        left = [f"{name!r} ({it.remark})" for name, it in choices.items() if not it.code]
        left += [listed(list(log.columns)[_MOST_COLUMNS:])] * (log.columns.shape[1] > _MOST_COLUMNS)
        notes = [f"Columns of {log.name} aggregated: {listed([*codes], 12)}."] * bool(codes)
        return fitted, notes + [f"Columns of {log.name} left out: {', '.join(left)}."] * bool(left)

    @property
    def numbers(self) -> dict[str, Number]:
        return {name: code for name, code in self.codes.items() if isinstance(code, Number)}

    @property
    def wide(self) -> dict[str, Code]:
        """Text, and categories with more values than are counted one by one."""
        narrow = {*self.numbers, self.kind}
        return {
            name: code
            for name, code in self.codes.items()
            if name not in narrow and code.width > len(self.common.get(name, ()))
        }

    def state(self) -> State:
        return State.nest(
            {"codes": codes_state(self.codes.items()), "whole": State.of(self, _SAVED)}
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(codes=dict(codes_from(state["codes"])), **state["whole"].meta)


def _sample(log: Log) -> np.ndarray:
    """Rows chosen by their ends' order and their times, so not by the order of a file."""
    if len(log) <= _ROWS_SAMPLED:
        return np.arange(len(log))
    if log.times is None:
        marks = sum(end * (k + 0.5**0.5) for k, end in enumerate(log.ends.values())) * 0.618034
    else:
        marks = log.times * 0.618034
    rows = np.flatnonzero(marks - np.floor(marks) < _ROWS_SAMPLED / len(log))
    usual = _ROWS_SAMPLED / 2 < len(rows) < 2 * _ROWS_SAMPLED
    return rows if usual else np.arange(0, len(log), len(log) // _ROWS_SAMPLED)


def _choice(cells: pd.Series, is_kind: bool, wanted: bool) -> Choice:
    if is_kind and cells.count():
        return Choice(Category.fit(as_key(cells).dropna()))
    choice = choose_code(cells, wanted)
    return (
        Choice(None, "a second date, which may lie after a cutoff")
        if choice.is_date(cells)
        else choice
    )


def _thresholds(name: str, values: np.ndarray) -> list[str]:
    rounded = {float(f"{it:.2g}") for it in np.quantile(values, [0.5, 0.9, 0.98])}
    return [f"{name}>{it:g}" for it in sorted(rounded) if values.min() <= it < values.max()]


def _windows(log: Log) -> list[float]:
    if log.times is None:
        return []
    nodes, times = _some_nodes_events(log, log.times)
    order = np.lexsort((times, nodes))
    nodes, times = nodes[order], times[order]
    gaps = np.diff(times)[np.diff(nodes) == 0]
    rounded = _ROUND_WINDOWS if log.calendar else _ROUND_STEPS
    if not (gaps > 0).any():
        return [float(DAY if log.calendar else 1)]
    starts = np.flatnonzero(np.diff(nodes, prepend=-1))
    spans = np.maximum.reduceat(times, starts) - times[starts]
    longest = np.quantile(spans[spans > 0], 0.9) / 2
    wanted = np.geomspace(
        np.clip(np.median(gaps[gaps > 0]), longest / 300, longest / 9), longest, 3
    )
    return sorted({float(rounded[abs(np.log(rounded / it)).argmin()]) for it in wanted})


def _some_nodes_events(log: Log, times: Times) -> tuple[np.ndarray, Times]:
    active = np.zeros(max(end.max(initial=0) for end in log.ends.values()) + 2, bool)
    for end in log.ends.values():
        active[end] = True
    some = np.flatnonzero(active[:-1])
    active[:] = False
    active[some[:: max(1, len(some) // _NODES_SAMPLED, len(log) // 1_000_000)]] = True
    rows = [np.flatnonzero(active[end] & ~np.isnan(times)) for end in log.ends.values()]
    nodes = [end[it] for end, it in zip(log.ends.values(), rows, strict=True)]
    return np.concatenate(nodes), times[np.concatenate(rows)]
