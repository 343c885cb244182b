"""When each row came, and whether the model is for later rows."""

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError
from scalenet.events import Times
from scalenet.graph import Graph, Indices
from scalenet.graph_set import Data
from scalenet.io.times import dates_a_row, parse_times
from scalenet.tasks.splits import Clock

# The chance that a node to predict is newer than a labelled one. By coincidence it is a half.
_LATER = 0.75
# Nodes keep arriving if the newest fifth come after this share of the log's period.
_STILL_ARRIVING = 0.4


def clock_of(
    data: Data, known: Indices, wanted: Indices, *, insist: bool
) -> tuple[Clock, str] | None:
    """The rows' times and what they are, if the latest are to be held out."""
    if isinstance(data, AsOf):
        return Clock(data.times, data.horizon or 0, cutoffs=True), "cutoffs"
    if isinstance(data, Graph):
        clocks = [
            (*clock_by(cells), np.inf) for _, cells in data.columns.items() if dates_a_row(cells)
        ]
        if any(log.times is not None for log in data.logs):
            first, end = _first_events(data)
            clocks.insert(0, (Clock(first), "first events", end))
        for clock, what, end in clocks:
            if insist or _is_for_later(clock.times, known, wanted, end):
                return clock, what
    if insist:
        raise InputError(
            "--split-by time needs times on the edges. Name their column with --time, or give "
            "--split-by the nodes' column of dates."
        )
    return None


def clock_by(cells: pd.Series) -> tuple[Clock, str]:
    times = parse_times(cells).checked(f"{cells.name!r}").times
    return Clock(np.nan_to_num(times, nan=-np.inf)), f"values of {cells.name!r}"


def _is_for_later(times: Times, known: Indices, wanted: Indices, end: float) -> bool:
    old, new = (it[np.isfinite(it)] for it in (np.sort(times[known]), times[wanted]))
    if len(old) < 0.5 * len(known) or len(np.unique(old)) < 3:
        return False
    if len(new):
        earlier = np.searchsorted(old, new) + np.searchsorted(old, new, side="right")
        return bool(earlier.mean() / 2 > _LATER * len(old))
    return bool(np.quantile(old, 0.8) - old[0] > _STILL_ARRIVING * (end - old[0]))


def _first_events(graph: Graph) -> tuple[Times, float]:
    """Each node's, and the time of the last event. A node without events is no newer than any."""
    first, end = np.full(graph.n_nodes + 1, np.inf), -np.inf
    for log in graph.logs:
        if log.times is not None:
            end = float(np.fmax.reduce(log.times, initial=end))
            times = np.nan_to_num(log.times, nan=np.inf) if np.isnan(log.times).any() else log.times
            for nodes in log.ends.values():
                np.minimum.at(first, nodes, times)
    return np.where(np.isfinite(first), first, -np.inf)[:-1], end
