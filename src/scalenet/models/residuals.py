"""Residual propagation (Jia and Benson 2020): a model errs alike on nodes that are linked."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import final

import numpy as np
import scipy

from scalenet.graph import Indices
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.label_propagation import SPREAD, label_means, path_of
from scalenet.run import Run
from scalenet.tasks.number import Number
from scalenet.tasks.target import Examples, Raw
from scalenet.view import View

# In units of the residuals' variance: a scale has to earn its weight.
_PENALTY = 4


@final
@dataclass(eq=False)
class Residuals(Model):
    """A number from `base`, which reads no label, plus the mean of its errors on the known labels
    along each scale that carries them. Far from any label, that is `base` alone."""

    base: Model
    weights: dict[str, float] = field(default_factory=dict)

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        self.base, scales = copy(self.base), [*view.distinct_scales, SPREAD]
        fitted = self.base.fit(view, val, run)
        errors = (view.target.dense(val.y) - fitted.raw)[:, 0]
        means = self._means(view, scales, val.rows, self.base.predict(view, view.known.rows))
        pull = np.sqrt(_PENALTY * np.mean(errors**2)) * np.eye(len(scales))
        weights, _ = scipy.optimize.nnls(
            np.vstack([means, pull]), np.append(errors, np.zeros(len(scales)))
        )
        self.weights = {k: w for k, w in zip(scales, weights.tolist(), strict=True) if w}
        return replace(fitted, raw=fitted.raw + means @ weights[:, None].astype(np.float32))

    def refit(self, view: View, run: Run) -> None:
        self.base = copy(self.base)
        self.base.refit(view, run)

    def update(self, view: View, run: Run) -> None:
        self.base = copy(self.base)
        self.base.update(view, run)

    def predict(self, view: View, rows: Indices) -> Raw:
        if not (self.weights and (len(view.known) or view.trace)):
            return self.base.predict(view, rows)
        raw = self.base.predict(view, view.rows)
        means = self._means(view, [*self.weights], rows, raw[view.known.rows])
        weights = np.array([*self.weights.values()], np.float32)
        return np.asarray(raw[rows] + means @ weights[:, None])

    def describe(self) -> str:
        return self.base.describe() + ", with its residuals propagated" * bool(self.weights)

    def inputs(self) -> Inputs:
        base = self.base.inputs()
        scales = [*base.scales, *map(path_of, self.weights)]
        return base._replace(scales=scales, labels=bool(self.weights))

    def _means(self, view: View, scales: list[str], rows: Indices, on_known: Raw) -> Raw:
        errors = (view.target.dense(view.known.y) - on_known)[:, 0]
        erring = view.with_labels(Examples(view.known.rows, errors), Number())
        means = np.hstack([label_means(erring, scale, rows, self) for scale in scales])
        return np.asarray(means * ~view.hold_out.is_far(rows)[:, None])


def base_of(model: Model) -> Model:
    return model.base if isinstance(model, Residuals) else model
