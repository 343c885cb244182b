"""Weights for adding up the base models' outputs, fitted on their out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scalenet.graph import some_of
from scalenet.models.lbfgs import lbfgs
from scalenet.tasks.classes import Classes
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target

# Keeps the weight spread over models that do about equally well.
_SPREAD_PENALTY = 10.0
_BIAS_PENALTY = 3.0
_SMALLEST_SHARE = 0.015
_MOST_CELLS, _FEWEST_ROWS = 300_000, 2_000
# The generalised cross-entropy (1 - p^q) / q lies between cross-entropy (q = 0) and the error rate.
# It keeps nodes that nothing can predict from setting the weights for the rest.
_Q = 0.4


@dataclass(frozen=True)
class Stacking:
    """bias + sum of weight * outputs. No weight is negative."""

    weights: list[float]
    bias: list[float]
    shares: list[float]
    """Each model's part in the spread of the sum."""
    loss: float = 0
    """The mean over the rows that it was fitted on."""

    @classmethod
    def fit(
        cls, raws: Sequence[Raw], y: Array, target: Target, allowed: Sequence[bool], power: float
    ) -> Self:
        """`power` is that of the class weights. Models with too small a share get none."""
        # At random: every other row of labels that take turns would leave out half the classes.
        some = some_of(len(y), max(_MOST_CELLS // target.width, _FEWEST_ROWS))
        stacked, y = np.stack([raw[some] for raw in raws]), y[some]
        if target.exclusive:
            stacked -= stacked.mean(axis=2, keepdims=True)
        means = stacked.mean(axis=1, keepdims=True)
        stacked -= means
        spreads = stacked.std(axis=(1, 2))
        used = np.array(allowed) & (spreads > 1e-6)
        stacked /= np.where(used, spreads, 1)[:, None, None]
        importance, weights = target.weights(y, power), np.zeros(len(raws))
        for q in (0, _Q * target.exclusive):
            start, weights = weights[used], np.zeros(len(raws))
            weights[used], bias, loss = _minimise(stacked[used], y, target, importance, q, start)
            used = weights > _SMALLEST_SHARE * weights.sum()
            if target.task == "regression":
                importance = importance / max(2 * loss, 1e-6)  # Errors count in units of the noise.
        if isinstance(target, Classes) and used.any():
            # That loss makes it too sure, the more so the more it errs. So two differ in scale.
            raw = np.tensordot(weights, stacked, 1).astype(np.float32) + bias
            scale = target.calibrated(raw, y, "accuracy", weighted=power > 0).inverse_temperature
            weights, bias = scale * weights, scale * bias
            loss = target.losses_and_gradient(scale * raw, target.truth(y))[0].mean()
        shares = weights / (weights.sum() or 1)
        weights[weights > 0] /= spreads[weights > 0]
        bias = bias - weights @ means[:, 0]
        return cls(weights.tolist(), bias.tolist(), shares.tolist(), float(loss))

    def outputs(self, raws: Sequence[Raw]) -> Raw:
        total = np.tile(np.array(self.bias, np.float32), (len(raws[0]), 1))
        for weight, raw in zip(self.weights, raws, strict=True):
            total += weight * raw
        return total

    def only(self, kept: Sequence[int]) -> Stacking:
        return Stacking([self.weights[k] for k in kept], self.bias, [self.shares[k] for k in kept])


def _minimise(
    stacked: Raw, y: Array, target: Target, importance: Array, q: float, start: Array
) -> tuple[Array, Array, float]:
    """The weights, the biases and the mean loss."""
    n_models, n_rows, width = stacked.shape
    flat, truth = stacked.reshape(n_models, n_rows * width), target.truth(y)
    prior = target.link((importance @ target.dense(y) + 0.5) / (importance.sum() + 1))
    centre = np.concatenate([np.zeros(n_models), prior])
    penalties = np.repeat([_SPREAD_PENALTY, _BIAS_PENALTY], [n_models, width])

    def evaluate(values: Array) -> tuple[Array, Raw]:
        weights, bias = np.split(values.astype(np.float32), [n_models])
        return target.losses_and_gradient((weights @ flat).reshape(n_rows, -1) + bias, truth)

    def objective(values: Array) -> tuple[float, Array]:
        losses, gradient = evaluate(values)
        damping = np.exp(-q * losses)
        loss = importance @ ((1 - damping) / q if q else losses)
        gradient *= (importance * damping).astype(np.float32)[:, None]
        pull = penalties * (values - centre)
        slopes = np.concatenate([flat @ gradient.ravel(), gradient.sum(axis=0)])
        return loss + 0.5 * pull @ (values - centre), slopes + pull

    bounds = [(0, None)] * n_models + [(None, None)] * width
    found = lbfgs(objective, np.append(start, prior), bounds, maxiter=200, ftol=1e-7)
    return found[:n_models], found[n_models:], float(evaluate(found)[0].mean())
