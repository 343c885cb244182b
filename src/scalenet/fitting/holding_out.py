"""How labels are held out, so that those rows resemble the rows that the model is for."""

import numpy as np

from scalenet.as_of import AsOf
from scalenet.events import Times
from scalenet.graph import Graph, united, without
from scalenet.graph_set import Data
from scalenet.tasks.splits import Clock

# Unlabelled nodes below this share of the labelled are gaps, not the nodes that the model is for.
_MERE_GAPS = 0.02
# The chance that a node to predict is newer than a labelled one. By coincidence it is a half.
_LATER = 0.75
# Nodes keep arriving if the newest fifth come after this share of the log's period.
_STILL_ARRIVING = 0.4


def clock_of(data: Data) -> Clock | None:
    """The rows' times, if the latest are to be held out."""
    if isinstance(data, AsOf):
        return Clock(data.times, data.horizon or 0, cutoffs=True)
    if not isinstance(data, Graph) or all(log.times is None for log in data.logs):
        return None
    split = data.splits[0] if data.splits else None
    known = data.labelled(united(split.train, split.val) if split else None)
    first, end = _first_events(data)
    to_predict = without(data.predicted, known)
    old, new = (it[np.isfinite(it)] for it in (np.sort(first[known]), first[to_predict]))
    if len(old) < 0.5 * len(known) or len(np.unique(old)) < 3:
        return None
    if len(new) > _MERE_GAPS * len(old):
        by_time = np.searchsorted(old, new).mean() > _LATER * len(old)
    else:
        by_time = np.quantile(old, 0.8) - old[0] > _STILL_ARRIVING * (end - old[0])
    # A node without events is no newer than any.
    return Clock(np.where(np.isfinite(first), first, -np.inf)) if by_time else None


def _first_events(graph: Graph) -> tuple[Times, float]:
    """Each node's, or infinity; and the time of the last event."""
    first, end = np.full(graph.n_nodes + 1, np.inf), -np.inf
    for log in graph.logs:
        if log.times is not None:
            end = float(np.fmax.reduce(log.times, initial=end))
            times = np.nan_to_num(log.times, nan=np.inf) if np.isnan(log.times).any() else log.times
            for nodes in log.ends.values():
                np.minimum.at(first, nodes, times)
    return first[:-1], end
