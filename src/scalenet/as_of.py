"""A graph whose rows are nodes at cutoffs, each to be predicted from what was known by then."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.events import Log, Times
from scalenet.graph import Graph, Indices, as_text

EARLIER_LABELS = "earlier labels"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AsOf(Graph):
    """Its ids, labels and splits are those of the label table's rows. No edge joins two of them:
    a row's paths run through `history`, and are gathered as of its cutoff."""

    history: Graph
    nodes: Indices
    """Each row's position in `history`."""
    times: Times
    cutoffs: pd.Index
    """The times as the user wrote them."""
    calendar: bool = True
    horizon: float | None = None
    """How long after its cutoff a label is known."""

    @classmethod
    def of(cls, history: Graph, nodes: Indices, **fields: Any) -> AsOf:
        edgeless = csr_array((len(nodes), len(nodes)), dtype=np.float32)
        rows = edgeless, history.ids[nodes], pd.DataFrame(index=pd.RangeIndex(len(nodes)))
        return cls(*rows, history=history, nodes=nodes, reading=history.reading, **fields)

    def take(self, rows: Indices, edges: csr_array | None = None) -> AsOf:
        taken: Any = super().take(rows)
        own = {name: getattr(self, name)[rows] for name in ("nodes", "times", "cutoffs")}
        return replace(taken, **own)  # type: ignore[no-any-return]

    @property
    def keys(self) -> pd.Index:
        """Text that tells the rows apart."""
        keys = as_text(self.ids) + " at " + as_text(self.times)
        if not keys.is_unique:
            keys += " " + as_text(keys.to_series().groupby(level=0).cumcount().to_numpy())
        return keys

    def knowing(self, rows: Indices) -> AsOf:
        """With the labels of these rows as events, each dated when its horizon has passed."""
        if self.horizon is None or self.labels is None:
            return self
        rows = self.labelled(rows)
        values = pd.DataFrame({"label": as_text(self.labels[rows])})
        ends, known_at = {"": self.nodes[rows].astype(np.int32)}, self.times[rows] + self.horizon
        logs = (*self.history.logs, Log(EARLIER_LABELS, ends, values, known_at, self.calendar))
        return replace(self, history=replace(self.history, logs=logs))

    def past(self) -> tuple[Graph, Indices]:
        """The history up to the last cutoff, and the nodes that take part in it or in a row."""
        last, graph = self.times.max(), self.history
        logs = tuple(log.until(last) for log in graph.logs)
        active = np.zeros(graph.n_nodes + 1, bool)
        active[self.nodes] = True
        for nodes in (end for log in logs for end in log.ends.values()):
            active[nodes] = True
        later = False if graph.dated is None else graph.dated > last
        return replace(graph, logs=logs), np.flatnonzero(active[:-1] & ~np.asarray(later))

    def summary(self) -> list[str]:
        first, last = self.cutoffs[[self.times.argmin(), self.times.argmax()]]
        span = f"{len(np.unique(self.times)):,} cutoffs from {first} to {last}"
        rows = ", ".join([f"Rows: {self.n_nodes:,}", *self._label_counts()])
        line = f"{rows}, at {span if first != last else first}. Each sees nothing dated later."
        return [*self.history.summary(), line, *self.notes]

    def _counts(self) -> list[str]:
        return [*self.history._counts(), f"{self.n_nodes:,} rows at cutoffs", *self._label_counts()]


def history_of(graph: Graph) -> Graph:
    return graph.history if isinstance(graph, AsOf) else graph
