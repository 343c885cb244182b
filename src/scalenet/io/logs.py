"""What the other columns of an edge table say: each edge's kind and time, and the rest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.events import IN, OUT, Log, Positions
from scalenet.io.header import name_words
from scalenet.io.lists import with_arrow_lists
from scalenet.io.table import Table
from scalenet.io.times import clock_column, read_times, seconds_into_day, time_column
from scalenet.settings.reading import ReadSettings

_KIND = re.compile(
    r"((edge|link|rel|relation|relationship|event|bond|interaction|txn?|transaction) ?)?(type|kind)"
    r"|etype|rel|relation|relationship|predicate|interaction|action"
)
MOST_KINDS = 2_000


class ReadLog(NamedTuple):
    log: Log
    notes: list[str]
    reading: dict[str, Any]
    """The columns that were found, as the options that name them."""


def read_log(
    table: Table,
    name: str,
    ends: dict[str, Positions],
    others: Sequence[str],
    settings: ReadSettings,
    lenient: bool,
    timed: bool = True,
) -> ReadLog:
    """`others` are the columns that have no role yet."""

    def named(option: str | None) -> str | None:
        return (table.find(option) if lenient else table.column(option)) if option else None

    ignored = _found(table, settings.ignore)
    allowed = [it for it in others if it not in ignored]
    wanted = [it for it in allowed if settings.use is None or it in _found(table, settings.use)]
    # Cutoffs need the time, whichever columns are features.
    timing = (allowed if settings.cutoff else wanted) * timed
    time = named(settings.time) or time_column(table, timing, of_events=True)
    kind = named(settings.edge_type) or _kind_column(table, wanted)
    if kind and (count := table.frame[kind].nunique()) > MOST_KINDS:
        raise InputError(f"{kind!r} has {count:,} kinds of edge, and the limit is {MOST_KINDS:,}.")
    notes: list[str] = []
    times, calendar, day_first, clock = None, False, settings.day_first, None
    if time:
        # Where a saved model names no time it reads none, so a doubt is no reason to stop.
        (times, calendar, spelt, _), notes = read_times(
            table, time, True if lenient and not settings.time and day_first is None else day_first
        )
        day_first = day_first if spelt is None else spelt
        if calendar and (clock := clock_column(table, timing, times)):
            times = times + seconds_into_day(table.frame[clock])
        columns = " and ".join(map(repr, filter(None, [time, clock])))
        form = "dates, in UTC where no zone is given" if calendar else "steps"
        notes.insert(0, f"{table.name}: each row's time is in {columns}, as {form}.")
    if kind:
        notes.append(f"{table.name}: each row's kind is in {kind!r}.")
    if settings.label and (copy := table.find(settings.label)) in wanted and table.has_names:
        wanted.remove(copy)
        notes.append(f"{table.name}: {copy!r} is left out, since it is named like the label.")
    kept = [it for it in dict.fromkeys([*wanted, kind]) if it not in (None, time, clock)]
    rest = with_arrow_lists(table.frame[kept].reset_index(drop=True))
    log = Log(name, ends, rest, times, calendar, kind, day_first=day_first)
    found = {"time": time, "edge_type": kind, "day_first": day_first}
    return ReadLog(log, notes, {option: it for option, it in found.items() if it is not None})


def _found(table: Table, names: Collection[str] | None) -> set[str | None]:
    return {table.find(name) for name in names or ()}


def _kind_column(table: Table, names: Sequence[str]) -> str | None:
    """By its name; or without names, the one column of words."""
    for name in names:
        cells = table.frame[name].iloc[:1_000].dropna()
        worded = not table.has_names and not cells.astype("str").str.match(r"[-+.\d{]").any()
        if (worded or _KIND.fullmatch(name_words(name))) and _are_plain(cells):
            return name if 1 < table.frame[name].nunique() <= MOST_KINDS else None
    return None


def _are_plain(cells: pd.Series) -> bool:
    return len(cells) > 0 and not cells.astype(object).map(pd.api.types.is_list_like).any()


def label_is_on_edges(label: str, table: str) -> InputError:
    return InputError(
        f"The label {label!r} is a column of {table}, so it describes edges, and only nodes can be "
        "predicted. Derive a label for each node and give it with --labels, for instance with "
        f"edges.groupby(SOURCE)[{label!r}].max().to_csv('labels.csv')."
    )


def is_telling(log: Log, n_pairs: int) -> bool:
    """Whether it says more than an adjacency with so many entries. A few repeats are slips."""
    if log.times is not None:
        return True
    return bool(log.columns.shape[1] or (log.weights is None and n_pairs < 0.75 * len(log)))


def both_ways(log: Log, returned: np.ndarray | bool = True) -> Log:
    """With a second event, turned round, for each `returned` row that no row returns already."""
    sources, targets = log.ends[OUT], log.ends[IN]
    pairs = [
        it.astype(np.int64) << 32 | other for it, other in ((sources, targets), (targets, sources))
    ]
    lacking = sources != targets if log.times is not None else ~pd.Index(pairs[1]).isin(pairs[0])
    rows = np.flatnonzero(returned & lacking)
    ends = {OUT: np.r_[sources, targets[rows]], IN: np.r_[targets, sources[rows]]}
    return replace(log.take(np.r_[: len(log), rows]), ends=ends)
