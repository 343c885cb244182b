"""Known labels as inputs, without letting a node see its own."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import batched
from typing import final

import numpy as np
import torch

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
_COLUMNS_AT_ONCE = 48


def label_means(view: View, scale: str, rows: Indices, name: Hashable = "labels") -> Table:
    """The mean of the known labels along a scale, shrunk towards 0 where they are few.

    A row that has a known label gets it without a fold of them, its own included. Leaving out
    only its own would leak: next to a hub, its class would be the one that falls short.
    """
    known, target = view.known, view.target
    few = rows if view.are_few(rows) else None
    key = scale, name, known.rows.tobytes(), known.y.tobytes(), few is None or few.tobytes()

    def fold_numbers() -> Indices:
        numbers = np.zeros(len(view.ids), np.int64)
        for k, fold in enumerate(stratified_folds(known, target, _fold_count(view), seed=0)):
            numbers[fold.rows] = k
        return numbers

    def leak_free() -> Table:
        table, trace = plain().copy(), view.trace
        folds = trace.by_node((name, "folds"), fold_numbers) if trace else fold_numbers()
        own = np.where(view.is_known, folds, -1)[slice(None) if few is None else few]
        # A sparse product takes hardly longer for a few more columns.
        size = max(1, _COLUMNS_AT_ONCE // (target.width + 1))
        for some in batched(range(_fold_count(view)), size, strict=False):
            others = [known[folds[known.rows] != it] for it in some]
            means = _propagated(view, scale, others, (name, some), few)
            for k, fold in enumerate(some):
                table[own == fold] = means[own == fold, k]
        return table

    def plain() -> Table:
        return view.once(key, lambda: _propagated(view, scale, [known], name, few)[:, 0])

    table = view.once((*key, "leak-free"), leak_free) if len(known.among(rows)) else plain()
    return table[rows] if few is None else table


def _fold_count(view: View) -> int:
    few = view.frozen("few labels", lambda: len(view.known) < _FEW_LABELS)
    return _FINER_FOLDS if view.target.width == 1 and few else _INNER_FOLDS


def _propagated(
    view: View, scale: str, labels: list[Examples], name: Hashable, rows: Indices | None
) -> Table:
    """[nodes or `rows`, each set of labels, width]."""
    # The last column counts the labels, unless the others add up to that.
    target, n = view.target, len(view.ids)
    shape = n, len(labels), target.width + (not target.exclusive)
    mass = np.zeros(shape, np.float32)
    for k, known in enumerate(labels):
        mass[known.rows, k, -1] = 1
        mass[known.rows, k, : target.width] = target.dense(known.y)
    flat, wanted = mass.reshape(n, -1), slice(None) if rows is None else rows
    if scale == SPREAD:
        sums = torch.zeros(flat.shape)
        pseudo_counts = view.frozen(name, lambda: [0.02 * max(len(it), 1) / n for it in labels])
        for step in range(SPREAD_STEPS):
            flat = view.smooth(flat, (name, step))
            sums.add_(torch.from_numpy(flat), alpha=_SPREAD_DECAY**step)
        sums = sums[wanted]
    else:
        word, pseudo_counts = parse(scale).first, [0.5]
        sums = torch.from_numpy(view.mean(word, flat, name, rows))
        sums.mul_(torch.tensor(view.degrees(word[0])[wanted]))
    sums = sums.view(-1, *shape[1:])
    counts = sums.sum(2, keepdim=True) if target.exclusive else sums[..., -1:]
    return sums[..., : target.width].div_(counts + torch.tensor(pseudo_counts)[:, None]).numpy()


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
