"""What is asked of a prepared graph: some nodes' predictions, perhaps with something taken away."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalenet.events import Times
from scalenet.graph import Indices
from scalenet.local.index import Members


class Removed(IntEnum):
    NOTHING = 0
    EDGES = 1
    LABEL = 2
    ID = 3
    VALUES = 4
    """Some features are given other values."""
    CELLS = 5
    """A column of its events is given a usual value."""
    EVENTS = 6
    """Its events in one log."""


@dataclass(frozen=True, eq=False)
class Ablation:
    """What some nodes lose. Only a predicted node loses any of it to nodes outside its case."""

    what: Removed = Removed.NOTHING
    nodes: Sequence[int] | Indices = ()
    places: Sequence[int] | Indices = ()
    values: Any = None
    log: str = ""
    column: str = ""


class Case(NamedTuple):
    targets: Indices
    surroundings: Indices
    """The nodes that are recomputed beside those. All others stay as they were prepared."""
    ablation: Ablation = Ablation()
    cutoffs: Times | None = None
    """One for each of the targets."""


class Cases:
    """Each has its own copy of its nodes, so that one pass of a model serves them all."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.ablations = [it.ablation for it in cases]
        self.cutoffs = np.concatenate([[], *(it.cutoffs for it in cases if it.cutoffs is not None)])
        subjects = [np.asarray(it.nodes, np.int64) for it in self.ablations]
        parts = zip(cases, subjects, strict=True)
        self.members = Members([np.concatenate([*it[:2], more]) for it, more in parts])
        self.targets = self._rows([it.targets for it in cases])
        self._subjects = self._rows(subjects)
        self.losses = np.array([it.what for it in self.ablations])

    def subjects(self, what: Removed) -> Indices:
        """The rows that lose this."""
        return self._subjects[self.losses[self.members.cases[self._subjects]] == what]

    def marked(self, rows: Indices) -> NDArray[np.bool_]:
        """For each row, and then for -1."""
        return np.bincount(rows, minlength=len(self.members) + 1) > 0

    def _rows(self, nodes: list[Indices]) -> Indices:
        cases = np.repeat(np.arange(len(nodes)), [*map(len, nodes)])
        return self.members.find(cases, np.concatenate(nodes))
