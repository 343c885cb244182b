"""Logistic or least-squares regression on a table, by the target's own loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import final

import numpy as np
import torch

from scalenet.features.sources import AGGREGATES
from scalenet.models.lbfgs import lbfgs
from scalenet.models.tabular import TabularModel, Tuning, floored, standardising
from scalenet.run import Run
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target
from scalenet.view import Table

_PENALTIES = (300.0, 30.0, 3.0)
# Aggregates are hundreds of near copies of a few things, and may need far more.
_FOR_AGGREGATES = (20_000.0, 3_000.0)
_MOST_STEPS = 60
# A constant column of this size lets the biases move about as fast as the weights.
_INTERCEPT = 3
_OPPOSITES = np.array([[-(0.5**0.5), 0.5**0.5]], np.float32)


@final
@dataclass(eq=False)
class Linear(TabularModel):
    penalty: float = _PENALTIES[0]
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """A row a column of the table, and the biases last."""

    saved = (*TabularModel.saved, "penalty", "weights")

    def describe(self) -> str:
        return f"a linear model on {self._columns()}"

    def _learn(
        self, table: Table, y: Array, target: Target, tuning: Tuning, run: Run, *, warm: bool
    ) -> None:
        if tuning is None:
            (self.weights,) = _minima(
                table, y, target, [self.penalty], self.weights if warm else None
            )
            return
        penalties, lowest = _FOR_AGGREGATES * (AGGREGATES in self.sources) + _PENALTIES, np.inf
        best = self.penalty, self.weights
        for penalty, self.weights in zip(
            penalties, _minima(table, y, target, penalties), strict=True
        ):
            raw = torch.from_numpy(floored(self._outputs(tuning[0], target), target))
            if (loss := target.losses(raw, target.truth(tuning[1])).mean().item()) >= lowest:
                break  # Smaller penalties only fit more closely, and take the longest.
            lowest, best = loss, (penalty, self.weights)
        self.penalty, self.weights = best

    def _outputs(self, table: Table, target: Target) -> Raw:
        return np.asarray(table @ self.weights[:-1] + self.weights[-1])


def _minima(
    table: Table, y: Array, target: Target, penalties: Sequence[float], start: Table | None = None
) -> Iterator[Table]:
    """By L-BFGS, for each penalty on the standardised columns' weights."""
    centre, spread = standardising(table)
    constant = np.full(len(table), _INTERCEPT, np.float32)
    design, truth = np.column_stack([table, constant]), target.truth(y)
    design[:, :-1] -= centre
    design[:, :-1] /= spread
    # The weights of two classes are opposites, so one column stands for both.
    binary = target.exclusive and target.width == 2
    shape = design.shape[1], 1 if binary else target.width

    def objective(flat: Array, penalty: float) -> tuple[float, Array]:
        weights = flat.reshape(shape)
        raw = design @ weights.astype(np.float32)
        losses, gradient = target.losses_and_gradient(raw * _OPPOSITES if binary else raw, truth)
        gradient = gradient @ _OPPOSITES.T if binary else gradient
        pull = np.append(np.full(table.shape[1], penalty), [1.0])[:, None] * weights
        return losses.sum() + 0.5 * np.vdot(pull, weights), ((gradient.T @ design).T + pull).ravel()

    found = np.zeros(shape)
    if start is not None:
        found = np.vstack(
            [start[:-1] * spread[:, None], (start[-1] + centre @ start[:-1]) / _INTERCEPT]
        )
        found = found @ _OPPOSITES.T if binary else found
    for penalty in penalties:
        limits = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
        found = lbfgs(partial(objective, penalty=penalty), found.ravel().astype(float), **limits)
        weights = found.reshape(shape) * (_OPPOSITES if binary else 1)
        slopes = weights[:-1] / spread[:, None]
        yield np.vstack([slopes, _INTERCEPT * weights[-1] - centre @ slopes]).astype(np.float32)
