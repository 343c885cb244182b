"""Which column dates a table's rows, and its moments as numbers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalenet.errors import InputError
from scalenet.events import Log, Times
from scalenet.graph import as_text
from scalenet.io.header import name_words
from scalenet.io.table import Table
from scalenet.io.values import distinct_cells, parse_dates, parse_numbers
from scalenet.settings.reading import DAY

_PLAIN = r"time|timestamp|time stamp|ts|t|dt|date|datetime|date time"
_STEPS = re.compile(rf"{_PLAIN}|(time )?step|timestep|tick|day|week|month|year|period")
_OF_A_PARTY = re.compile(r"open|join|regist|sign ?up|signed|since|first seen")
_START = rf"({_OF_A_PARTY.pattern}|creat|post|sent|start|event)\w*( at| on)?"
_OF_A_ROW = re.compile(rf"({_PLAIN})|((date|account|user|customer|member) )?{_START}( ({_PLAIN}))?")
_OF_A_WORK = re.compile(r"year|(pub|publi[cs]\w+|released?)( year| date| at| on)?")
_TIMELIKE = re.compile(rf".*\b({_PLAIN}|at|when|unix\w*|epoch)\b.*")
_NOT_OF_A_ROW = re.compile(r"birth|\bdob\b|\bborn\b|expir|\bdue\b|\bvalid")
_OF_A_CHANGE = re.compile(r"\b(last|latest|updat|modif|edit|clos|cancel|churn|delet|end(ed)?\b)")
_CLOCK = r"^ ?(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([APap])[Mm])?$"
_DAY_AND_CLOCK = (
    r"^(?P<day>[^:]*\d),?[ T]"
    r"(?P<clock>(?:[01]?\d|2[0-3])(?::[0-5]\d){1,2}(?:\.\d+)?(?: ?[APap][Mm])?) ?(?:UTC|Z)?$"
)
_EPOCHS = (1e8, 1e10)  # From 1973 to 2286, in seconds.
# What programs write for "no date".
_PLACEHOLDERS = np.array(["0001", "1900", "1970", "9999-12-31"], "datetime64[s]").astype(float)
_CELLS_TASTED = 200


class Moments(NamedTuple):
    times: Times
    calendar: bool
    """Dates or epoch times, as seconds. Other numbers are steps, and stay as they are."""
    day_first: bool | None = None
    """Of dates that were text, and not year first."""
    ambiguous: bool = False
    """Day and month could be swapped."""

    def checked(self, what: str) -> Moments:
        """A time that is read too early or too late shows the future, so none is guessed."""
        if self.ambiguous:
            raise InputError(
                f"Day and month could be swapped in {what}. Give --day-first if 01/02 is the "
                "first of February, or else --no-day-first."
            )
        return self


def parse_times(cells: pd.Series, day_first: bool | None = None) -> Moments:
    """A time without a zone is taken as UTC. A gap, or a cell that is no time, is NaN."""
    if cells.dtype.kind != "M":
        first = cells.iloc[:: len(cells) // _CELLS_TASTED + 1]
        if 2 * np.isfinite((tasted := parse_numbers(first)).values).sum() > first.count():
            return _from_numbers(parse_numbers(cells, tasted.spelling).values)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowException):
            for some in (cells.array[:_CELLS_TASTED], cells.array):  # Each failing cell is slow.
                stamps = pc.cast(pa.array(some), pa.timestamp("us", zone), safe=False)
            return _on_the_calendar(stamps.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)
    days, clocks = _split_at_clock(cells)
    dates = parse_dates(days, "%m/%d/%Y" if day_first is False else "%d/%m/%Y")
    return _on_the_calendar(np.round(dates.values * DAY + seconds_into_day(clocks), 6))._replace(
        day_first={"%d": True, "%m": False}.get(dates.spelling[:2]),
        ambiguous=dates.ambiguous and day_first is None,
    )


def _split_at_clock(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each part has few distinct values, and only those are parsed. Other text stays whole."""
    texts = pa.array(as_text(cells).array)
    parts = pc.extract_regex(texts, _DAY_AND_CLOCK)
    days, clocks = pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")
    return pc.coalesce(days, texts).to_pandas(), clocks.fill_null("0:00").to_pandas()


def _tasted(cells: pd.Series) -> pd.Series:
    """A few values; none if they are lists. A sorted file may start with its gaps."""
    some = cells.iloc[:_CELLS_TASTED].dropna()
    some = some if len(some) else cells.iloc[:: len(cells) // _CELLS_TASTED + 1].dropna()
    return some.iloc[:0] if any(map(pd.api.types.is_list_like, some)) else some


def are_epochs(cells: pd.Series) -> bool:
    """Whether numbers are dates, by their name and their size."""
    words = name_words(str(cells.name))
    if not (_OF_A_ROW.fullmatch(words) or _TIMELIKE.fullmatch(words)):
        return False
    values = parse_numbers(some).values if len(some := _tasted(cells)) else np.zeros(0)
    return bool(np.isfinite(values).any()) and _from_numbers(values).calendar


def holds_dates(cells: pd.Series) -> bool:
    some = _tasted(cells)
    if not len(some) or not (cells.dtype.kind == "M" or parse_numbers(some).unreadable.any()):
        return are_epochs(cells)
    return bool(2 * np.isfinite(parse_times(some).times).sum() > len(some))


def dates_a_row(cells: pd.Series) -> bool:
    """Whether it says when a node came: as `created_at` or `year` does, and a birthday does not."""
    words = name_words(str(cells.name))
    if not (_OF_A_ROW.fullmatch(words) or _OF_A_WORK.fullmatch(words)) or not len(_tasted(cells)):
        return False
    moments = parse_times(cells)
    return not moments.ambiguous and (moments.calendar or bool(_OF_A_WORK.fullmatch(words)))


def _from_numbers(values: np.ndarray) -> Moments:
    values = np.where(np.isfinite(values), values, np.nan)
    typical = np.nanmedian(sample := values[:: len(values) // 10_000 + 1])
    for scale, clock in ((1, ""), (1e4, "%H%M"), (1e6, "%H%M%S")):
        if 19e6 < typical / scale < 21e6 and not (sample // scale % 100 > 31).any():
            digits = pd.Series(np.floor(values)).astype("Int64").astype("str")
            return parse_times(pd.to_datetime(digits, format=f"%Y%m%d{clock}", errors="coerce"))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCHS[0] <= typical / per_second < _EPOCHS[1]:
            return _on_the_calendar(values / per_second)
    return Moments(values, calendar=False)


def _on_the_calendar(seconds: Times) -> Moments:
    seconds[np.isin(seconds, _PLACEHOLDERS) | np.isinf(seconds)] = np.nan
    return Moments(seconds, calendar=True)


def time_column(
    table: Table, names: Iterable[str], *, of_events: bool, refers: bool = False
) -> str | None:
    """Any date may time an event. A node's row is timed only by a name such as `created_at`,
    unless it `refers` to others: an order with lines is an event too."""
    ranks = {}
    for name in names:
        words, cells = name_words(name), _tasted(table.frame[name])
        named, later = _OF_A_ROW.fullmatch(words), bool(_OF_A_CHANGE.search(words))
        may_time = named or of_events or (refers and not later)
        if _NOT_OF_A_ROW.search(words) or not len(cells) or not may_time:
            continue
        numbers = cells.dtype.kind != "M" and not parse_numbers(cells).unreadable.any()
        if numbers and not (
            named or _STEPS.fullmatch(words) or _TIMELIKE.fullmatch(words) or words.isdecimal()
        ):
            continue
        moments = parse_times(cells)
        if 2 * np.isnan(moments.times).sum() > len(cells):
            continue
        if moments.calendar or (of_events and _STEPS.fullmatch(words)):
            # A payment is not as old as the account whose opening was joined to its row.
            party = of_events and bool(_OF_A_PARTY.search(words))
            ranks[name] = (not moments.calendar, later, party, not named, not (named and named[1]))
    return min(ranks, key=ranks.__getitem__, default=None)


def read_times(table: Table, name: str, day_first: bool | None) -> tuple[Moments, list[str]]:
    """With a note on the rows that have none."""
    cells = table.frame[name]
    moments = parse_times(cells, day_first).checked(f"{name!r} of {table.name}")
    lacking = np.isnan(moments.times)
    if not lacking.any():
        return moments, []
    where, cell = table.where(lacking.argmax()), cells.iloc[lacking.argmax()]
    example = f"{where} has {'nothing' if pd.isna(cell) else repr(str(cell))} under {name!r}"
    if lacking.all():
        raise InputError(f"{example}, which is no date or time, and no other row has one.")
    return moments, [f"{example}. Rows without a real time, so in no aggregate: {lacking.sum():,}."]


def day_first_in(logs: Iterable[Log]) -> bool | None:
    return next((it.day_first for it in logs if it.day_first is not None), None)


def clock_column(table: Table, names: Iterable[str], dates: Times) -> str | None:
    """One of times such as 14:05, which complete dates that have none."""
    for name in names:
        words = name_words(name)
        if not re.search(r"\b(time|hour)\b", words) or _OF_A_CHANGE.search(words):
            continue
        cells = _tasted(table.frame[name]).astype("str")
        if len(cells) and cells.str.match(_CLOCK).all():
            return None if (dates % DAY > 0).any() else name
    return None


def seconds_into_day(cells: pd.Series) -> Times:
    """A gap is the end of its day, which no cutoff can see too soon."""
    codes, texts = distinct_cells(cells)
    parts = pd.Series(texts).astype("str").str.upper().str.extract(_CLOCK)
    hours, minutes, seconds = parts[[0, 1, 2]].astype(float).fillna({2: 0}).to_numpy().T
    hours = np.where(parts[3].isna(), hours, hours % 12 + 12 * (parts[3] == "P"))
    found = np.append(3600 * hours + 60 * minutes + seconds, [np.nan])
    return np.asarray(np.nan_to_num(found, nan=DAY - 1)[codes])


def shown_time(time: float, calendar: bool) -> str:
    if not calendar:
        return f"{time:.15g}"
    return str(np.datetime64(round(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def check_same_clock(first: tuple[str, bool], second: tuple[str, bool]) -> None:
    """Each is a description, and whether its times are on the calendar."""
    if first[1] != second[1]:
        dates, steps = (first, second) if first[1] else (second, first)
        raise InputError(
            f"There are dates in {dates[0]} and plain numbers in {steps[0]}, so they cannot be "
            "compared. Write both the same way."
        )
