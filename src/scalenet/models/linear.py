"""Logistic or least-squares regression on a table, by the target's own loss."""

from dataclasses import dataclass, field
from typing import final

import numpy as np
import torch

from scalenet.features.sources import AGGREGATES
from scalenet.models.lbfgs import lbfgs
from scalenet.models.tabular import TabularModel, Tuning, floored
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target
from scalenet.view import Table

_PENALTIES = (300.0, 30.0, 3.0)
# Aggregates are hundreds of near copies of a few things, and may need far more.
_FOR_AGGREGATES = (20_000.0, 3_000.0)
_MOST_STEPS = 60
# A constant column of this size lets the biases move about as fast as the weights.
_INTERCEPT = 3


@final
@dataclass(eq=False)
class Linear(TabularModel):
    penalty: float = _PENALTIES[0]
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """A row a column of the table, and the biases last."""

    saved = (*TabularModel.saved, "penalty", "weights")

    def describe(self) -> str:
        return f"a linear model on {self._columns()}"

    def _learn(self, table: Table, y: Array, target: Target, tuning: Tuning) -> None:
        if tuning is None:
            self.weights = _minimise(table, y, target, self.penalty)
            return
        fits = []
        for penalty in _FOR_AGGREGATES * (AGGREGATES in self.sources) + _PENALTIES:
            self.weights = _minimise(table, y, target, penalty)
            raw = torch.from_numpy(floored(self._outputs(tuning[0], target), target))
            fits.append((target.losses(raw, target.truth(tuning[1])).mean(), penalty, self.weights))
        _, self.penalty, self.weights = min(fits, key=lambda fit: fit[0])

    def _outputs(self, table: Table, target: Target) -> Raw:
        return np.asarray(table @ self.weights[:-1] + self.weights[-1])


def _minimise(table: Table, y: Array, target: Target, penalty: float) -> Table:
    """By L-BFGS. The penalty is on the standardised columns' weights."""
    centre, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 0.1)
    constant = np.full(len(table), _INTERCEPT, np.float32)
    design, truth = np.column_stack([(table - centre) / spread, constant]), target.truth(y)
    penalties = np.append(np.full(table.shape[1], penalty), 1.0)[:, None]

    def objective(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, target.width)
        losses, gradient = target.losses_and_gradient(design @ weights.astype(np.float32), truth)
        pull = penalties * weights
        return losses.sum() + 0.5 * np.vdot(pull, weights), (design.T @ gradient + pull).ravel()

    start = np.zeros(design.shape[1] * target.width)
    weights = lbfgs(objective, start, maxiter=_MOST_STEPS, ftol=1e-4).reshape(-1, target.width)
    slopes = weights[:-1] / spread[:, None]
    return np.vstack([slopes, _INTERCEPT * weights[-1] - centre @ slopes]).astype(np.float32)
