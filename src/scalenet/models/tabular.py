"""Models that read a table: each node's own columns, its neighbours' means and their labels."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from scalenet.features.sources import AGGREGATES, BRIEF, STRUCTURE, WORDS
from scalenet.graph import Indices
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.label_propagation import label_means, path_of
from scalenet.run import Run
from scalenet.scales.expression import parse
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Examples, Raw, Target
from scalenet.view import OWN, Table, View

Tuning = tuple[Table, Array] | None
"""A held-out table and its labels, by which to choose how closely to fit."""

_MOST_COLUMNS = 128
# Rows times columns times outputs: more rows than fit in this are sampled.
_MOST_CELLS = 1e8
_FEWEST_ROWS_SAMPLED = 5_000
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

    saved: ClassVar[tuple[str, ...]] = ("sources", "scales", "label_scales", "seed")
    _sampled = False

    @abstractmethod
    def _learn(self, table: Table, y: Array, target: Target, tuning: Tuning) -> None: ...

    @abstractmethod
    def _outputs(self, table: Table, target: Target) -> Raw: ...

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        some = val[:: len(val) // (_MOST_ROWS_TO_TUNE_ON + 1) + 1]
        self._train(view, (self._table(view, some.rows), some.y) if len(val) else None)
        return Fitted(val, self.predict(view, val.rows))

    def refit(self, view: View, run: Run) -> None:
        self._train(view, None)

    def predict(self, view: View, rows: Indices) -> Raw:
        pieces = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        outputs = [self._outputs(self._table(view, piece), view.target) for piece in pieces]
        return floored(np.concatenate(outputs), view.target)

    def gains_from(self, n_labels: int) -> bool:
        return not self._sampled

    def inputs(self) -> Inputs:
        return Inputs([*self.scales, *map(path_of, self.label_scales)], bool(self.label_scales))

    def _columns(self) -> str:
        return " and ".join([*self.sources, *["neighbours' labels"] * bool(self.label_scales)])

    def _train(self, view: View, tuning: Tuning) -> None:
        known = view.known
        most = int(_MOST_CELLS / (self._table(view, known.rows[:1]).size * view.target.width))
        shuffled = np.random.default_rng(self.seed).permutation(len(known))
        some = known[np.sort(shuffled[: max(most, _FEWEST_ROWS_SAMPLED)])]
        self._sampled = len(some) < len(known)
        self._learn(self._table(view, some.rows), some.y, view.target, tuning)

    def _table(self, view: View, rows: Indices) -> Table:
        blocks = [view.source(STRUCTURE)[rows]] if STRUCTURE in self.sources else []
        for name in (name for name in self.sources if name != STRUCTURE):
            along = self.scales if name == AGGREGATES else [OWN, *self.scales]
            blocks += [view.source(name)[rows]] if name == AGGREGATES else []
            blocks += [_gathered(view, name, scale)[rows] for scale in along]
        return np.hstack(blocks + [label_means(view, scale, rows) for scale in self.label_scales])


def floored(raw: Raw, target: Target) -> Raw:
    """Log-probabilities with a floor, so that no base model of an ensemble can veto a class."""
    if not target.exclusive:
        return raw
    return np.asarray(np.log(softmax(raw, axis=1) + 0.05 / raw.shape[1]), np.float32)


def _gathered(view: View, source: str, scale: str) -> Table:
    def compute() -> Table:
        assert view.sources is not None
        if source != WORDS:
            name = BRIEF if source == AGGREGATES else source
            table = np.ascontiguousarray(view.source(name)[:, :_MOST_COLUMNS])
        else:
            table = csr_array(view.source(source)[:, view.sources.common_words]).toarray()
        return view.mean(parse(scale).first, table)

    return view.once(("gathered", source, scale), compute)
