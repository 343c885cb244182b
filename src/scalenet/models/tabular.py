"""Models that read a table: each node's own columns, its neighbours' means and their labels."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from scalenet.features.sources import AGGREGATES, BRIEF, STRUCTURE, WORDS
from scalenet.graph import Indices, some_of
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.label_propagation import label_means, path_of
from scalenet.run import Run
from scalenet.scales.expression import parse
from scalenet.tasks.metrics import Array
from scalenet.tasks.splits import sample
from scalenet.tasks.target import Examples, Raw, Target
from scalenet.view import OWN, Table, View

Tuning = tuple[Table, Array] | None
"""A held-out table and its labels, by which to choose how closely to fit."""

_MOST_COLUMNS = 128
_MOST_ROWS_TO_TUNE_ON = 20_000
_ROWS_AT_ONCE = 50_000


@dataclass(eq=False)
class TabularModel(Model):
    sources: list[str] = field(default_factory=list)
    scales: list[str] = field(default_factory=list)
    """Those along which the means of the columns are added."""
    label_scales: list[str] = field(default_factory=list)
    """Those, or `SPREAD`, along which the means of the known labels are added."""
    seed: int = 0
    most_rows: int = sys.maxsize
    """More labels than these are sampled."""

    saved: ClassVar[tuple[str, ...]] = ("sources", "scales", "label_scales", "seed")
    _trained_on = 0

    @abstractmethod
    def _learn(
        self, table: Table, y: Array, target: Target, tuning: Tuning, run: Run, *, warm: bool
    ) -> None:
        """If `warm`, it goes on from what it has learnt."""

    @abstractmethod
    def _outputs(self, table: Table, target: Target) -> Raw: ...

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        most = min(_MOST_ROWS_TO_TUNE_ON, self.most_rows)
        some = sample(val, view.target, most, self.seed)
        self._train(view, (self._table(view, some.rows), some.y) if len(val) else None, run)
        return Fitted(val, self.predict(view, val.rows))

    def refit(self, view: View, run: Run) -> None:
        self._train(view, None, run)

    def predict(self, view: View, rows: Indices) -> Raw:
        pieces = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        outputs = [self._outputs(self._table(view, piece), view.target) for piece in pieces]
        return floored(np.concatenate(outputs), view.target)

    def update(self, view: View, run: Run) -> None:
        if self._trained_on < min(len(view.known), self.most_rows) and not run.is_late:
            self._train(view, None, run, warm=True)

    def n_columns(self, view: View) -> int:
        count = len(self.label_scales) * view.target.width
        for name, scale in self._blocks():
            count += (view.source(name) if scale is None else _own_columns(view, name)).shape[1]
        return count

    def inputs(self) -> Inputs:
        return Inputs([*self.scales, *map(path_of, self.label_scales)], bool(self.label_scales))

    def _columns(self) -> str:
        return " and ".join([*self.sources, *["neighbours' labels"] * bool(self.label_scales)])

    def _train(self, view: View, tuning: Tuning, run: Run, *, warm: bool = False) -> None:
        some = sample(view.known, view.target, self.most_rows, self.seed)
        self._trained_on = len(some)
        self._learn(self._table(view, some.rows), some.y, view.target, tuning, run, warm=warm)

    def _blocks(self) -> Iterator[tuple[str, str | None]]:
        """Each source with a scale to gather it along, or None for the whole of its own row."""
        for name in sorted(self.sources, key=lambda it: it != STRUCTURE):
            yield name, None if name in (STRUCTURE, AGGREGATES) else OWN
            yield from ((name, scale) for scale in self.scales if name != STRUCTURE)

    def _table(self, view: View, rows: Indices) -> Table:
        """Filled block by block, so that memory never holds it twice."""
        gathered = (
            view.source(name)[rows] if scale is None else _gathered(view, name, scale, rows)
            for name, scale in self._blocks()
        )
        table, end = np.empty((len(rows), self.n_columns(view)), np.float32), 0
        for block in chain(gathered, (label_means(view, it, rows) for it in self.label_scales)):
            start, end = end, end + block.shape[1]
            table[:, start:end] = block
        return table


def floored(raw: Raw, target: Target) -> Raw:
    """Log-probabilities with a floor, so that no base model of an ensemble can veto a class."""
    if not target.exclusive:
        return raw
    return np.asarray(np.log(softmax(raw, axis=1) + 0.05 / raw.shape[1]), np.float32)


def standardising(table: Table) -> Table:
    """Each column's centre and spread, by a sample of rows. A near constant is not magnified."""
    some = table[some_of(len(table), _ROWS_AT_ONCE)]
    return np.stack([some.mean(axis=0), np.maximum(some.std(axis=0), 0.1)])


def _own_columns(view: View, source: str) -> Table:
    def compute() -> Table:
        assert view.sources is not None
        if source == WORDS:
            return np.asarray(
                csr_array(view.source(source)[:, view.sources.common_words]).toarray()
            )
        name = BRIEF if source == AGGREGATES else source
        return np.ascontiguousarray(view.source(name)[:, :_MOST_COLUMNS])

    return view.once(("own columns", source), compute)


def _gathered(view: View, source: str, scale: str, rows: Indices) -> Table:
    table = _own_columns(view, source)
    word = parse(scale).first
    if view.are_few(rows):
        return view.mean(word, table, rows=rows)
    return view.once(("gathered", source, scale), lambda: view.mean(word, table, source))[rows]
