"""The rows behind a graph's edges, with their kinds, times and other columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

type Positions = NDArray[np.int32]
type Times = NDArray[np.float64]
"""Seconds since 1970 in UTC, or the user's own steps. NaN is not known."""

EDGES, OUT, IN = "edges", "out", "in"


@dataclass(frozen=True, eq=False)
class Log:
    """A table of events, each of which joins the nodes at its ends."""

    name: str
    ends: dict[str, Positions]
    """For each role, a node or -1. An edge table has `OUT` for its sources and `IN`."""
    columns: pd.DataFrame
    """As given, without the ends and the time."""
    times: Times | None = None
    calendar: bool = False
    """Whether the times are dates rather than steps."""
    kind: str | None = None
    """The column that holds the kind of each event."""
    weights: NDArray[np.float64] | None = None
    day_first: bool | None = None
    """How its dates are written, which settles a cutoff such as 01/02/2024."""
    counted_at: NDArray[np.int64] | None = None
    """For each event, the number of the one end whose aggregates count it. By default all do."""

    def __len__(self) -> int:
        return len(self.columns)

    def __add__(self, later: Log | None) -> Log:
        if not later:
            return self
        ends = {role: np.append(nodes, later.ends[role]) for role, nodes in self.ends.items()}
        arrays = {
            name: np.append(getattr(self, name), getattr(later, name))
            for name in ("times", "weights", "counted_at")
            if getattr(self, name) is not None
        }
        columns = pd.concat([self.columns, later.columns], ignore_index=True)
        return replace(self, ends=ends, columns=columns, **arrays)  # type: ignore[arg-type]

    def counted(self, end: str) -> Positions:
        """For each event, the node at that end if it counts there, or else -1."""
        if self.counted_at is None:
            return self.ends[end]
        return np.where(self.counted_at == [*self.ends].index(end), self.ends[end], -1)

    def pairs(self) -> Iterator[tuple[str, Positions, Positions]]:
        """An event is an edge from each end to each later one. Each such pair has a name."""
        for (first, sources), (second, targets) in combinations(self.ends.items(), 2):
            yield self.name + f".{first}.{second}" * (len(self.ends) > 2), sources, targets

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            ends={role: nodes[rows] for role, nodes in self.ends.items()},
            columns=self.columns.iloc[rows],
            times=None if self.times is None else self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
            counted_at=None if self.counted_at is None else self.counted_at[rows],
        )

    def until(self, time: float) -> Self:
        return self if self.times is None else self.take(self.times <= time)

    def without(self, pairs: csr_array) -> Self:
        """Without the events that join one of these pairs of nodes."""
        kept = np.ones(len(self), bool)
        for _, sources, targets in self.pairs() if len(self) else ():
            kept &= ((sources | targets) < 0) | (pairs[sources, targets] == 0)
        return self.take(kept)

    def renumbered(self, positions: NDArray[Any]) -> Self:
        """Node i becomes `positions[i]`. If that is -1, its events go."""
        lookup = np.append(positions, [-1]).astype(np.int32)
        moved = replace(self, ends={role: lookup[nodes] for role, nodes in self.ends.items()})
        if positions.min(initial=0) >= 0:
            return moved
        kept = [(moved.ends[role] >= 0) | (nodes < 0) for role, nodes in self.ends.items()]
        return moved.take(np.logical_and.reduce(kept))


def among_nodes(logs: tuple[Log, ...], rows: NDArray[np.int64], n_nodes: int) -> tuple[Log, ...]:
    """The events between these nodes, numbered in their order."""
    positions = np.full(n_nodes, -1)
    positions[rows] = np.arange(len(rows))
    return tuple(log.renumbered(positions) for log in logs)
