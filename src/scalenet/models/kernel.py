"""Kernel ridge regression on how far two nodes have the same neighbours."""

from dataclasses import dataclass
from functools import reduce
from operator import matmul
from typing import final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.graph import Indices, some_of, united
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.ridge import at_held_rows, fold_targets
from scalenet.ops.buffers import product
from scalenet.ops.conjugate_gradients import solve_dual
from scalenet.run import Run
from scalenet.scales.chain import inverse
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
        cosines, raws = self._cosines(view, rows, rows), {}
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
        known = view.known[some_of(len(view.known), _MOST_LABELS_READ)]

        def kernel(rows: Indices) -> Tensor:
            return _sharpened(self._cosines(view, rows, known.rows), self.sharpness)

        duals = _solved(among := kernel(known.rows), *fold_targets(view, known.rows, [known]))[:, 0]
        raw = torch.empty(len(view.ids), view.target.width)
        raw[known.rows] = among @ duals
        for piece in _pieces(np.setdiff1d(rows, known.rows), len(known)):
            raw[piece] = kernel(piece) @ duals
        return np.asarray(raw.numpy()[rows])

    def describe(self) -> str:
        return f"the labels of nodes with nearly the same neighbours along {Path(self.scale)}"

    def inputs(self) -> Inputs:
        return Inputs([self.scale], labels=1, features=False)

    def _cosines(self, view: View, rows: Indices, columns: Indices) -> Tensor:
        def unit_rows() -> csr_array:
            matrix = reduce(matmul, view.chain(Path(self.scale))).astype(np.float64)
            return csr_array(inverse(matrix.power(2).sum(axis=1), 0.5) @ matrix, dtype=np.float32)

        unit = view.once(("unit rows", self.scale), unit_rows)
        others = unit[columns].T.tocsr()
        cosines = np.vstack([(unit[it] @ others).toarray() for it in _pieces(rows, len(columns))])
        return torch.from_numpy(cosines)


def _sharpened(cosines: Tensor, sharpness: float) -> Tensor:
    return (sharpness * cosines).expm1_().div_(np.expm1(sharpness))


def _pieces(rows: Indices, width: int) -> list[Indices]:
    return np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE)


def _times(kernel: Tensor, duals: Tensor) -> Tensor:
    return product(kernel.T, duals.flatten(1)).view(duals.shape)  # It is symmetric.


def _solved(kernel: Tensor, targets: Tensor, masks: Tensor) -> Tensor:
    start = torch.zeros_like(targets)
    return solve_dual(lambda it: _times(kernel, it), targets, masks, _PENALTY, start)
