"""Kernel ridge regression on how far two nodes have the same neighbours."""

from dataclasses import dataclass
from typing import final

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.graph import Indices, some_of, united, without
from scalenet.graph_set import offsets_of, owners_of, spans
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.ridge import at_held_rows, fold_targets
from scalenet.ops.buffers import product
from scalenet.ops.conjugate_gradients import solve_dual
from scalenet.ops.trace import Replay
from scalenet.run import Run
from scalenet.scales.chain import apply, identity, inverse
from scalenet.tasks.metrics import agreement
from scalenet.tasks.splits import Fold
from scalenet.tasks.target import Examples, Raw, concatenate
from scalenet.view import Path, View

MOST_LABELS, _MOST_LABELS_READ = 6_000, 10_000
_SHARPNESSES, _PENALTY = (2.0, 8.0), 0.15
_CELLS_AT_ONCE = 2**22


@final
@dataclass(eq=False)
class NeighbourKernel(Model):
    """The kernel grows exponentially with the cosine of two rows of `scale`, so that nodes with
    nearly the same neighbours count for far more than in a linear model.

    Only the sharpness is learnt: the labels are read from the view that `predict` is given.
    """

    scale: str = "A"
    sharpness: float = _SHARPNESSES[0]

    saved = ("scale", "sharpness")

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        return Fitted(val, self.fit_folds(view, [Fold(view.known, val)]))

    def fit_folds(self, view: View, folds: list[Fold]) -> Raw:
        """The sharpness is selected on the held rows of them all."""
        rows = united(*(part.rows for fold in folds for part in fold))
        targets, masks = fold_targets(view, rows, [fold.train for fold in folds])
        unit = self._unit_rows(view)[rows]
        cosines, raws = _cosines(unit, unit.T.tocsr()), {}
        for sharpness in _SHARPNESSES:
            kernel = _sharpened(cosines, sharpness)
            outputs = _times(kernel, _solved(kernel, targets, masks))
            raws[sharpness] = at_held_rows(outputs, rows, folds)
        if len(truth := view.target.dense(concatenate([fold.held for fold in folds]).y)):
            self.sharpness = max(raws, key=lambda it: agreement(raws[it], truth))
        return raws[self.sharpness]

    def refit(self, view: View, run: Run) -> None:
        pass

    def predict(self, view: View, rows: Indices) -> Raw:
        """Departures from the labels' mean."""
        unit = self._unit_rows(view)

        def solved() -> tuple[Indices, csr_array, Tensor, Raw]:
            known = view.known[some_of(len(view.known), _MOST_LABELS_READ)]
            others = unit[known.rows].T.tocsr()
            kernel = _sharpened(_cosines(unit[known.rows], others), self.sharpness)
            duals = _solved(kernel, *fold_targets(view, known.rows, [known]))[:, 0]
            return known.rows, others, duals, (kernel @ duals).numpy()

        known, others, duals, fitted = view.frozen(self, solved)
        raw, rest = np.empty((len(view.ids), view.target.width), np.float32), rows
        if not isinstance(view.trace, Replay):  # A patch numbers its rows afresh.
            raw[known], rest = fitted, without(rows, known)
        for piece in _pieces(rest, len(known)):
            raw[piece] = _sharpened(_cosines(unit[piece], others), self.sharpness) @ duals
        raw = raw[rows]
        if isinstance(view.trace, Replay):
            raw += self._changes(view, view.trace, rows, known, duals.numpy())
        return raw

    def describe(self) -> str:
        return f"the labels of nodes with nearly the same neighbours along {Path(self.scale)}"

    def inputs(self) -> Inputs:
        return Inputs([self.scale], labels=1, features=False, solves=True)

    def _unit_rows(self, view: View) -> csr_array:
        def compute() -> csr_array:
            columns = view.trace.identity() if view.trace else identity(len(view.ids))
            chain, multiply = view.chain(Path(self.scale)), view.multiplier(key)
            matrix = apply(chain, columns.astype(np.float64), multiply)
            return csr_array(inverse(matrix.power(2).sum(axis=1), 0.5) @ matrix, dtype=np.float32)

        return view.once(key := ("unit rows", self.scale), compute)

    def _changes(self, view: View, patch: Replay, rows: Indices, known: Indices, duals: Raw) -> Raw:
        """The labelled nodes of a row's own case count as they are, rather than as they were."""
        places = pd.Index(known).get_indexer(pd.Index(patch.nodes))
        members, unit = np.flatnonzero(places >= 0), self._unit_rows(view)
        sizes = np.bincount(patch.cases[members], minlength=patch.cases[-1] + 1)
        chosen, offsets = spans(offsets_of(sizes), patch.cases[rows])
        own, now = unit[rows[owners_of(offsets)]], members[chosen]
        new, old = (
            _sharpened(torch.from_numpy(own.multiply(unit[it]).sum(axis=1)), self.sharpness).numpy()
            for it in (now, now + len(patch.nodes))
        )
        changes = new * view.is_known[now] - old, places[now], offsets
        return np.asarray(csr_array(changes, shape=(len(rows), len(known))) @ duals)


def _cosines(unit: csr_array, others: csr_array) -> Tensor:
    pieces = _pieces(np.arange(unit.shape[0]), others.shape[1])
    return torch.from_numpy(np.vstack([(unit[it] @ others).toarray() for it in pieces]))


def _sharpened(cosines: Tensor, sharpness: float) -> Tensor:
    return (sharpness * cosines).expm1_().div_(np.expm1(sharpness))


def _pieces(rows: Indices, width: int) -> list[Indices]:
    return np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE)


def _times(kernel: Tensor, duals: Tensor) -> Tensor:
    return product(kernel.T, duals.flatten(1)).view(duals.shape)  # It is symmetric.


def _solved(kernel: Tensor, targets: Tensor, masks: Tensor) -> Tensor:
    start = torch.zeros_like(targets)
    return solve_dual(lambda it: _times(kernel, it), targets, masks, _PENALTY, start)
