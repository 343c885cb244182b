"""Weights for adding up the members' scores, fitted on labels that the members had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from scalenet.auto.context import Table
from scalenet.auto.softmax import cross_entropy
from scalenet.graph import Indices
from scalenet.train.metrics import class_weights

# Keeps the weight spread over members that do about equally well.
_SPREAD_PENALTY = 10.0
_BIAS_PENALTY = 3.0
_SMALLEST_SHARE = 0.015
# The loss (1 - p^q) / q lies between cross-entropy (q = 0) and the error rate. It keeps nodes that
# nothing can predict from setting the weights for the rest.
_FORGIVENESS = 0.4

Vector: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Blend:
    """softmax(bias + sum of weight * scores). No weight is negative."""

    weights: list[float]
    bias: list[float]
    shares: list[float]
    """Each member's part in the spread of the sum."""

    @classmethod
    def fit(
        cls, scores: Sequence[Table], labels: Indices, allowed: Sequence[bool], class_weight: float
    ) -> Self:
        """Members with too small a share to be worth keeping get none."""
        stacked = np.stack(scores)
        stacked -= stacked.mean(axis=2, keepdims=True)
        means = stacked.mean(axis=1, keepdims=True)
        stacked -= means
        spreads = stacked.std(axis=(1, 2))
        used = np.array(allowed) & (spreads > 1e-6)
        stacked /= np.where(used, spreads, 1)[:, None, None]
        importance = class_weights(labels, stacked.shape[2], class_weight)[labels]
        importance /= importance.mean()
        weights = np.zeros(len(scores))
        for forgiveness in (0, _FORGIVENESS):
            start, weights = weights[used], np.zeros(len(scores))
            weights[used], bias = _minimise(stacked[used], labels, importance, forgiveness, start)
            used = weights > _SMALLEST_SHARE * weights.sum()
        shares = weights / (weights.sum() or 1)
        weights[weights > 0] /= spreads[weights > 0]
        return cls(weights.tolist(), (bias - weights @ means[:, 0]).tolist(), shares.tolist())

    def logits(self, scores: Sequence[Table]) -> Table:
        logits = np.tile(np.array(self.bias, np.float32), (len(scores[0]), 1))
        for weight, table in zip(self.weights, scores, strict=True):
            logits += weight * table
        return logits

    def only(self, members: Sequence[int]) -> "Blend":
        return Blend(
            [self.weights[k] for k in members], self.bias, [self.shares[k] for k in members]
        )


def _minimise(
    stacked: Table, labels: Indices, importance: Vector, forgiveness: float, start: Vector
) -> tuple[Vector, Vector]:
    n_members, n_rows, n_classes = stacked.shape
    flat = stacked.reshape(n_members, n_rows * n_classes)
    prior = np.log(np.bincount(labels, importance, n_classes) + 0.5)
    centre = np.concatenate([np.zeros(n_members), prior - prior.mean()])
    penalties = np.repeat([_SPREAD_PENALTY, _BIAS_PENALTY], [n_members, n_classes])

    def objective(values: Vector) -> tuple[float, Vector]:
        weights, bias = np.split(values.astype(np.float32), [n_members])
        losses, gradient = cross_entropy((weights @ flat).reshape(n_rows, -1) + bias, labels)
        damping = np.exp(-forgiveness * losses)
        loss = importance @ ((1 - damping) / forgiveness if forgiveness else losses)
        gradient *= (importance * damping).astype(np.float32)[:, None]
        pull = penalties * (values - centre)
        slopes = np.concatenate([flat @ gradient.ravel(), gradient.sum(axis=0)])
        return loss + 0.5 * pull @ (values - centre), slopes + pull

    bounds = [(0, None)] * n_members + [(None, None)] * n_classes
    options = {"maxiter": 200, "ftol": 1e-7}
    found = minimize(
        objective,
        np.append(start, centre[n_members:]),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options=options,
    )
    return found.x[:n_members], found.x[n_members:]
