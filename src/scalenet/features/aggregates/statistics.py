"""Which aggregates a log is worth, and what each is called."""

from collections.abc import Iterator
from typing import NamedTuple

from scalenet.events import EDGES
from scalenet.features.aggregates.log_code import LogCode
from scalenet.settings.reading import DAY

_KINDS_WITH_AGGREGATES = 6
_NUMBERS_IN_FULL, _NUMBERS_PAIRED = 12, 2
_LATEST = (1, 3, 10, 30)
_UNITS = {"year": 365 * DAY, "day": DAY, "hour": 3_600, "minute": 60, "second": 1}

COUNTED = ("new", "is", "negative", "hours", "weekend")
"""The measures that are yes or no for each event."""
_HOW = {"mean": "mean", "sd": "spread of the", "max": "largest", "min": "smallest", "sum": "total"}
_MEASURES = {
    "rows": "number of {events}",
    "new": "number of different nodes in {events}",
    "is": "{how} {events} with {column} {detail}",
    "negative": "{how} {events} with a negative {column}",
    "hours": "{how} {events} in the six hours from {detail}:00",
    "weekend": "{how} {events} at weekends",
    "value": "{how} {column} of {events}",
    "amount": "{how} {column} of {events}",
    "balance": "total {column} of {events}, less that of the other way",
    "to": "{how} {column} of {events} with a node that has {detail}",
    "gap": "{how} time between {events}",
    "lag": "{how} time to {events} from the last the other way",
    "match": "{how} difference in {column} between {events} and the last the other way",
    "echo": "{how} difference in time and {column} between {events} and the last the other way",
    "recency": "time since the last of {events}",
    "tenure": "time since the first of {events}",
    "age": "age of {column}",
    "feature": "{column}",
}


class Window(NamedTuple):
    """The `last` or `first` so much time, or the `latest` so many events. By default, all."""

    of: str = ""
    size: float = 0

    def describe(self, calendar: bool) -> str:
        if self.of == "latest":
            return f"the latest {self.size:g}"
        units = _UNITS if calendar else {"step": 1}
        unit = next((it for it, size in units.items() if self.size >= size), [*units][-1])
        count = self.size / units[unit]
        return f"the {self.of} {unit}" if count == 1 else f"the {self.of} {count:g} {unit}s"


ALL = Window()


class Statistic(NamedTuple):
    """One feature. A saved model holds these fields, and never the words of `describe`."""

    measure: str
    """What each event counts as: a key of `_MEASURES`."""
    how: str = "sum"
    column: str = ""
    detail: str = ""
    window: Window = ALL
    brief: bool = False
    """Whether it is one of the few that neighbours gather."""
    log: str = ""
    end: str = ""
    kind: str = ""
    via: tuple[str, ...] = ()
    """If it is the neighbours' mean: the log, and its ends at the node and at the neighbour."""

    def describe(self, calendar: bool = True) -> str:
        """
        >>> week = Window("last", 7 * DAY)
        >>> Statistic("value", "max", "amount", window=week, log="edges", end="in").describe()
        'largest amount of in-edges, in the last 7 days'
        """
        counted = self.measure in COUNTED
        how = {"mean": "share of", "sum": "number of"}[self.how] if counted else _HOW[self.how]
        words = self._asdict() | {"how": how, "events": _events(self.log, self.end, self.kind)}
        text = _MEASURES[self.measure].format(**words)
        text += f", in {self.window.describe(calendar)}" if self.window.of else ""
        if not self.via:
            return text
        log, end, other = self.via
        whose = "nodes" if log == EDGES else other
        return f"{text}, for the {whose} of its latest {_events(log, end)}"


def _events(log: str, end: str, kind: str = "") -> str:
    named = f"{end}-edges" if log == EDGES else f"{log} (as {end})" if end else log
    return f"{kind!r} {named}" if kind else named


def statistics_of(name: str, code: LogCode, flags: list[str], cutoffs: bool) -> Iterator[Statistic]:
    """`flags` are yes-or-no features of nodes. Those that turn out constant are dropped later."""
    kinds = code.common.get(str(code.kind), [])
    for end in code.ends:
        # The row of a node that refers to others is one event, of no interest to that node.
        found = [] if end == name else [*_of_all(code, cutoffs), *_of_pairs(code, flags, end)]
        if end != name:
            for kind in kinds[:_KINDS_WITH_AGGREGATES] if len(kinds) > 1 else ():
                found += (it._replace(kind=kind) for it in _of_a_kind(code))
        yield from (it._replace(log=name, end=end) for it in found)


def _of_all(code: LogCode, cutoffs: bool) -> Iterator[Statistic]:
    last = [Window("last", size) for size in code.windows]
    middle, latest = last[len(last) // 2 :][:1], [Window("latest", n) for n in _LATEST if last]
    early = [] if cutoffs else [Window("first", size) for size in code.windows[:2]]
    for window in (ALL, *last, *early):
        yield Statistic("rows", window=window, brief=window in (ALL, *middle))
    if last:
        yield from (Statistic(it, brief=True) for it in ("recency", "tenure"))
        yield from (
            Statistic("gap", how, brief=how == "mean") for how in ("mean", "sd", "min", "max")
        )
    if last and code.calendar:
        yield from (Statistic("hours", "mean", detail=str(hour)) for hour in range(0, 24, 6))
        yield Statistic("weekend", "mean")
    for name, values in code.common.items():
        is_kind = name == code.kind
        for value in values:
            yield Statistic(
                "is", "sum" if is_kind else "mean", name, value, brief=is_kind and len(values) < 9
            )
            if len(values) < 9:
                yield from (
                    Statistic("is", "mean", name, value, it)
                    for it in [ALL] * is_kind + latest[1:] + middle
                )
    for place, name in enumerate(code.numbers):
        yield Statistic("value", "mean", name, brief=place < _NUMBERS_IN_FULL)
        if place >= _NUMBERS_IN_FULL:
            continue
        yield from (
            Statistic("value", "mean", name, window=it, brief=it in middle)
            for it in (*last, *latest)
        )
        yield from (Statistic("value", how, name) for how in ("sd", "min", "max"))
        yield from (Statistic("amount", "sum", name, window=it) for it in (ALL, *middle))
        for how in ("mean", "sum") if name in code.signed else ():
            yield from (
                Statistic("negative", how, name, window=it, brief=it == ALL) for it in (ALL, *last)
            )


def _of_pairs(code: LogCode, flags: list[str], end: str) -> Iterator[Statistic]:
    """What takes the node at the other end, or the events of the other direction."""
    if len(code.ends) != 2:
        return
    yield Statistic("new")
    if code.windows:
        yield Statistic("new", window=Window("last", code.windows[len(code.windows) // 2]))
        yield from (Statistic("lag", how, brief=how == "mean") for how in ("mean", "min"))
    for name in list(code.numbers)[:_NUMBERS_PAIRED]:
        yield from (Statistic("to", "max", name, flag) for flag in flags)
        if end == code.ends[0]:
            yield Statistic("balance", column=name, brief=True)
        if code.windows:
            yield Statistic("match", "mean", name, brief=True)
            yield from (Statistic("echo", how, name, brief=how == "min") for how in ("mean", "min"))


def _of_a_kind(code: LogCode) -> Iterator[Statistic]:
    if code.windows:
        yield Statistic("recency")
        yield Statistic("rows", window=Window("last", code.windows[len(code.windows) // 2]))
        yield Statistic("gap", "mean")
    for name in list(code.numbers)[: 2 * _NUMBERS_PAIRED]:
        yield from (Statistic("value", how, name) for how in ("mean", "max"))
        yield Statistic("amount", "sum", name)
