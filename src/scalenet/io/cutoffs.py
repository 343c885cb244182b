"""A label table with a cutoff in each row, and a graph as it stood at one time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf, history_of
from scalenet.errors import InputError
from scalenet.events import Times
from scalenet.graph import Graph, as_key
from scalenet.io.adjacency import build_adjacency, edges_of
from scalenet.io.header import name_key
from scalenet.io.nodes import CUTOFF_NAME, Nodes, id_column, identify_nodes
from scalenet.io.table import Table
from scalenet.io.times import check_same_clock, day_first_in, parse_times, shown_time, time_column
from scalenet.io.values import plain_ids
from scalenet.settings.reading import ReadSettings, seconds_in


def cutoff_column(table: Table, settings: ReadSettings) -> str | None:
    """By its name; or a column of times, if ids recur."""
    if settings.cutoff and (given := table.find(settings.cutoff)):
        return given
    names = list(table.frame.columns)
    if named := next((it for it in names if CUTOFF_NAME.fullmatch(name_key(it))), None):
        return str(named)
    others = [it for it in names if it != table.find(settings.label or "")]
    if len(names) < 3 or not (time := time_column(table, others, of_events=True)):
        return None
    ids = table.frame[_id_column(table, settings, time, pd.Index([]))]
    return time if ids.duplicated().any() else None


def _id_column(table: Table, settings: ReadSettings, cutoff: str, known: pd.Index) -> str:
    rest = replace(table, frame=table.frame.drop(columns=cutoff), index=None)
    name = table.column(settings.id) if settings.id else id_column(rest, settings, known)
    if name is None:
        raise InputError(f"{table.name} has no id column.")
    return name


def identify_rows(table: Table, settings: ReadSettings, known: pd.Index) -> Nodes:
    """As `identify_nodes`, for a table in which an id recurs with other cutoffs."""
    name = _id_column(table, settings, table.column(str(settings.cutoff)), known)
    ids = plain_ids(table.filled(name, "id"))
    once = replace(table, frame=table.frame[[name]], index=None).keep(~as_key(ids).duplicated())
    notes = identify_nodes(once, ReadSettings(id=name), known).table.notes
    return Nodes(ids, replace(table, taken=(name, *table.taken), notes=notes))


def at_cutoffs(graph: Graph, rows: Nodes, column: str, horizon: str | None) -> AsOf:
    table, cells = rows.table, rows.table.frame[column]
    times, calendar = _read_cutoffs(graph, cells, f"{column!r} of {table.name}")
    if np.isnan(times).any():
        row = np.isnan(times).argmax()
        cell = "nothing" if pd.isna(cells.iloc[row]) else repr(str(cells.iloc[row]))
        raise InputError(f"{table.where(row)} has {cell} under {column!r}, which is no cutoff.")
    _check_clock(graph, f"{column!r} of {table.name}", calendar)
    if horizon and calendar == horizon.replace(".", "").isdecimal():
        need = "a unit, as in 30d" if calendar else "no unit, since the cutoffs are plain numbers"
        raise InputError(f"The horizon {horizon!r} needs {need}.")
    starts = [np.nanmin(log.times) for log in graph.logs if log.times is not None and len(log)]
    if starts and times.max() < min(starts):
        raise InputError(
            f"Every cutoff in {table.name} is before the first event, which is at "
            f"{shown_time(min(starts), calendar)}."
        )
    if not calendar and graph.schema is None:
        graph = replace(graph, dated=None)
    hint = "Earlier labels are no inputs. With --horizon, such as 30d, later rows read them."
    untimed = (log.name for log in graph.logs if log.times is None)
    always = (f"The rows of {it} have no time, so every cutoff sees them all." for it in untimed)
    return AsOf.of(
        graph,
        as_key(graph.ids).get_indexer(as_key(rows.ids)),
        times=times,
        cutoffs=pd.Index(cells).rename(None),
        horizon=seconds_in(horizon) if horizon else None,
        calendar=calendar,
        notes=(*always, *[hint] * (not horizon)),
    )


def _read_cutoffs(graph: Graph, cells: pd.Series, what: str) -> tuple[Times, bool]:
    return parse_times(cells, day_first_in(graph.logs)).checked(what)[:2]


def _check_clock(graph: Graph, what: str, calendar: bool) -> None:
    timed = [log for log in graph.logs if log.times is not None]
    for log in timed:
        check_same_clock((f"the times of {log.name}", log.calendar), (what, calendar))
    undated = graph.dated is None or graph.schema is None  # In a folder, rows inherit dates.
    if not timed and undated and any(log.columns.shape[1] for log in graph.logs):
        raise InputError(
            f"To keep to {what}, the edges need a time, and none of their columns is plainly one. "
            "Name it with --time."
        )


def moment_of(graph: Graph, when: Any) -> tuple[float, Any]:
    """`when` as a number, and as it should be shown. None is the time of the last event."""
    if when is not None:
        (time,), calendar = _read_cutoffs(graph, pd.Series([when]), "--as-of")
        if np.isnan(time):
            raise InputError(f"--as-of {str(when)!r} is no date or time, as 2026-03-31 is.")
        _check_clock(graph, "--as-of", calendar)
        return float(time), when
    timed = [log for log in graph.logs if log.times is not None and len(log)]
    if not timed:
        raise InputError("The model predicts as of a time: give --as-of, or --labels with cutoffs.")
    last = max(float(np.nanmax(log.times)) for log in timed)  # type: ignore[arg-type]
    return last, shown_time(last, timed[0].calendar)


def present(graph: Graph, time: float) -> np.ndarray:
    """Which nodes there were: those with a row by then, or an event."""
    there = graph.columns.notna().to_numpy().any(axis=1) if graph.columns.shape[1] else False
    there = np.append(np.broadcast_to(there, graph.n_nodes), False)
    ever = np.zeros_like(there)
    for log in graph.logs:
        for nodes in log.ends.values():
            ever[nodes] = there[nodes if log.times is None else nodes[log.times <= time]] = True
    there = (there | ~ever)[:-1]
    there = there if graph.dated is None else there & ~(graph.dated > time)
    if not there[graph.predicted].any():
        raise InputError("--as-of is earlier than every node that could be predicted.")
    return np.asarray(there)


def every_node_at(graph: Graph, time: float, shown: Any) -> AsOf:
    """A row for each node that there was, of the kind that carries the label."""
    history = history_of(graph)
    nodes = history.predicted[present(history, time)[history.predicted]]
    times, cutoffs = np.full(len(nodes), time), pd.Index([shown]).repeat(len(nodes))
    calendar = all(log.calendar for log in history.logs if log.times is not None)
    return AsOf.of(history, nodes, times=times, cutoffs=cutoffs, calendar=calendar)


def until(graph: Graph, time: float) -> Graph:
    """Without the events and the nodes that came later."""
    if all(log.times is None for log in graph.logs):
        raise InputError("--as-of needs edges with a time. Name its column with --time.")
    logs = tuple(log.until(time) for log in graph.logs)
    both_ways = ReadSettings(undirected=graph.reading.get("undirected", False))
    adjacency, _ = build_adjacency(graph.n_nodes, edges_of(logs), logs[0].weights, both_ways)
    there = present(graph, time)
    rows, places = np.flatnonzero(there), np.cumsum(there) - 1
    splits = tuple(type(it)(*(places[np.intersect1d(p, rows)] for p in it)) for it in graph.splits)
    return replace(replace(graph, adjacency=adjacency, logs=logs).take(rows), splits=splits)
