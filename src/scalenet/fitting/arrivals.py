"""When each row came, and whether the model is for later rows."""

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError
from scalenet.events import Times
from scalenet.fitting.likeness import lead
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
            first, middle, end = _activity(data)
            # A node with few events starts late by chance, but the mean of their times is not late.
            new, old = (it[np.isfinite(it)] for it in (middle[wanted], middle[known]))
            if insist or not (len(new) and len(old)) or lead(new, old, level=0.05):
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


def _activity(graph: Graph) -> tuple[Times, Times, float]:
    """The first and the mean time of each node's events, and the time of the last of all.

    A node without events is no newer than any.
    """
    first, end = np.full(graph.n_nodes + 1, np.inf), -np.inf
    sums, counts = np.zeros((2, graph.n_nodes + 1))
    for log in graph.logs:
        if log.times is not None:
            end = float(np.fmax.reduce(log.times, initial=end))
            timed = ~np.isnan(log.times) if np.isnan(log.times).any() else slice(None)
            for nodes in log.ends.values():
                np.minimum.at(first, nodes[timed], log.times[timed])
                np.add.at(sums, nodes[timed], log.times[timed])
                np.add.at(counts, nodes[timed], 1.0)
    first, middle = (np.where(counts, it, -np.inf)[:-1] for it in (first, sums / counts.clip(1)))
    return first, middle, end
