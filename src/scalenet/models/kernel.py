"""Kernel ridge regression on how far two nodes have the same neighbours."""

from dataclasses import dataclass
from functools import reduce
from operator import matmul
from typing import final

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from scalenet.graph import Indices, united
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.ridge import at_held_rows, fold_targets
from scalenet.ops.conjugate_gradients import solve_dual
from scalenet.run import Run
from scalenet.scales.chain import inverse
from scalenet.tasks.splits import Fold
from scalenet.tasks.target import Examples, Raw
from scalenet.view import Path, View

MOST_LABELS = 8_000
_SHARPNESS, _PENALTY = 2.0, 0.2
_CELLS_AT_ONCE = 2**22


@final
@dataclass(eq=False)
class NeighbourKernel(Model):
    """The kernel grows exponentially with the cosine of two rows of `scale`, so that nodes with
    nearly the same neighbours count for far more than in a linear model.

    Nothing is learnt: the labels are read from the view that `predict` is given.
    """

    scale: str = "A"

    saved = ("scale",)

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        return Fitted(val, self.predict(view, val.rows))

    def fit_folds(self, view: View, folds: list[Fold]) -> Raw:
        rows = united(*(part.rows for fold in folds for part in fold))
        kernel = self._kernel(view, rows, rows)
        duals = _solved(kernel, *fold_targets(view, rows, [fold.train for fold in folds]))
        return at_held_rows(_times(kernel, duals), rows, folds)

    def refit(self, view: View, run: Run) -> None:
        pass

    def predict(self, view: View, rows: Indices) -> Raw:
        """Departures from the labels' mean."""
        shuffled = np.random.default_rng(0).permutation(len(view.known))
        known = view.known[np.sort(shuffled[: 2 * MOST_LABELS])]
        kernel = self._kernel(view, known.rows, known.rows)
        duals = _solved(kernel, *fold_targets(view, known.rows, [known]))[:, 0]
        pieces = _pieces(rows, len(known))
        return torch.cat([self._kernel(view, it, known.rows) @ duals for it in pieces]).numpy()

    def describe(self) -> str:
        return f"the labels of nodes with nearly the same neighbours along {Path(self.scale)}"

    def inputs(self) -> Inputs:
        return Inputs([self.scale], labels=1, features=False)

    def _kernel(self, view: View, rows: Indices, columns: Indices) -> Tensor:
        def unit_rows() -> csr_array:
            matrix = reduce(matmul, view.chain(Path(self.scale))).astype(np.float64)
            return csr_array(inverse(matrix.power(2).sum(axis=1), 0.5) @ matrix, dtype=np.float32)

        unit = view.once(("unit rows", self.scale), unit_rows)
        others = unit[columns].T.tocsr()
        cosines = np.vstack([(unit[it] @ others).toarray() for it in _pieces(rows, len(columns))])
        return torch.from_numpy(cosines).mul_(_SHARPNESS).expm1_().div_(np.expm1(_SHARPNESS))


def _pieces(rows: Indices, width: int) -> list[Indices]:
    return np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE)


def _times(kernel: Tensor, duals: Tensor) -> Tensor:
    return (kernel @ duals.flatten(1)).view(duals.shape)


def _solved(kernel: Tensor, targets: Tensor, masks: Tensor) -> Tensor:
    start = torch.zeros_like(targets)
    return solve_dual(lambda it: _times(kernel, it), targets, masks, _PENALTY, start)
