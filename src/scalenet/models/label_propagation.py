"""Known labels as inputs, without letting a node see its own."""

from dataclasses import dataclass
from typing import final

import numpy as np

from scalenet.graph import Indices
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.run import Run
from scalenet.scales.expression import parse
from scalenet.tasks.splits import stratified_folds
from scalenet.tasks.target import Examples, Raw
from scalenet.view import BOTH_WAYS, Table, View

SPREAD = "spread"
"""In place of a scale: several steps in both directions, each counting less than the last."""

# A number is one column, so with few labels it can afford folds that hide less of them.
_INNER_FOLDS, _FINER_FOLDS, _FEW_LABELS = 5, 20, 20_000
SPREAD_STEPS = 6
_SPREAD_DECAY = 0.8


def label_means(view: View, scale: str, rows: Indices) -> Table:
    """The mean of the known labels along a scale, shrunk towards 0 where they are few.

    A row that has a known label gets it without a fold of them, its own included. Leaving out
    only its own would leak: next to a hub, its class would be the one that falls short.
    """
    known, target = view.known, view.target
    count = _FINER_FOLDS if target.width == 1 and len(known) < _FEW_LABELS else _INNER_FOLDS
    key = scale, known.rows.tobytes(), known.y.tobytes()

    def leak_free() -> Table:
        table = _propagated(view, scale, known)
        for held in stratified_folds(known, target, count, seed=0):
            table[held.rows] = _propagated(view, scale, known.without(held.rows))[held.rows]
        return table

    if len(known.among(rows)):
        return view.once(key, leak_free)[rows]
    return _propagated(view, scale, known)[rows]


def _propagated(view: View, scale: str, known: Examples) -> Table:
    # The last column counts the labels, unless the others add up to that.
    target = view.target
    mass = np.zeros((len(view.ids), target.width + (not target.exclusive)), np.float32)
    mass[known.rows, -1] = 1
    mass[known.rows, : target.width] = target.dense(known.y)
    if scale == SPREAD:
        sums, pseudo_count = np.zeros_like(mass), 0.02 * max(len(known), 1) / len(mass)
        for step in range(SPREAD_STEPS):
            mass = view.smooth(mass)
            sums += _SPREAD_DECAY**step * mass
    else:
        word = parse(scale).first
        sums, pseudo_count = view.mean(word, mass) * view.degrees(word[0]), 0.5
    counts = sums.sum(axis=1, keepdims=True) if target.exclusive else sums[:, -1:]
    return np.asarray(sums[:, : target.width] / (counts + pseudo_count))


def path_of(scale: str) -> str:
    return BOTH_WAYS if scale == SPREAD else scale


@final
@dataclass(eq=False)
class LabelPropagation(Model):
    """Nothing is learnt: the labels are read from the view that `predict` is given."""

    scale: str = SPREAD

    saved = ("scale",)

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        return Fitted(val, self.predict(view, val.rows))

    def refit(self, view: View, run: Run) -> None:
        pass

    def predict(self, view: View, rows: Indices) -> Raw:
        return label_means(view, self.scale, rows)

    def describe(self) -> str:
        return "label propagation" if self.scale == SPREAD else f"known labels along {self.scale}"

    def inputs(self) -> Inputs:
        return Inputs([path_of(self.scale)], labels=1, features=False)
