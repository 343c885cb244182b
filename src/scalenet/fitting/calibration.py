"""Fitting a model, with its class weights, calibration and thresholds set on held-out labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scalenet.models.base import Fitted, Model
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.tasks.classes import Classes
from scalenet.tasks.target import Examples, Target
from scalenet.view import View

_CLASS_WEIGHTS = (0.5, 1.0)
# How many times the commonest class must outnumber another for that one to be:
_OUTNUMBERED = 2  # worth a search for class weights, under a metric that cares for it;
_SWAMPED = 50  # worth one even under accuracy, if the unweighted model never finds it.


Make = Callable[[Settings], Model]


@dataclass(frozen=True, eq=False)
class Calibrated:
    model: Model
    settings: Settings
    """As used, after any search for class weights."""
    fitted: Fitted
    target: Target

    def merit(self) -> tuple[float, ...]:
        held, raw = self.fitted.held, self.fitted.raw
        return self.target.merit(self.settings.metric, raw, held.y) if len(held) else ()


def fit_calibrated(
    make: Make, settings: Settings, view: View, val: Examples, run: Run
) -> Calibrated:
    """One fit, and up to two more with class weights where they were not given and may help."""

    def fresh(settings: Settings) -> tuple[Model, Fitted]:
        model = make(settings)
        return model, model.fit(view, val, run)

    def calibrated(
        settings: Settings, model: Model, fitted: Fitted, *, searched: bool
    ) -> Calibrated:
        target, fitted = view.target, replace(fitted, reweighted=None)
        if len(fitted.held):
            evidence = fitted.raw, fitted.held.y, settings.metric
            target = target.calibrated(*evidence, weighted=settings.class_weight > 0)
            if searched and isinstance(target, Classes):
                target = target.thresholded(*evidence)
        return Calibrated(model, settings, fitted, target)

    model, first = fresh(settings)
    best = calibrated(settings, model, first, searched=False)
    for power in () if "class_weight" in settings.model_fields_set else _CLASS_WEIGHTS:
        if not _weights_may_help(best, view.known, val):
            break
        weighted = settings.model_copy(update={"class_weight": power})
        again = first.reweighted(power) if first.reweighted else fresh(weighted)
        best = max(best, calibrated(weighted, *again, searched=True), key=Calibrated.merit)
    return best


def _weights_may_help(best: Calibrated, train: Examples, val: Examples) -> bool:
    classes, held, raw = best.target, best.fitted.held, best.fitted.raw
    if len(val) and best.model.needs_validation:
        held, raw = held.among(val.rows), raw[np.isin(held.rows, val.rows)]
    if not isinstance(classes, Classes) or len(np.unique(held.y)) < 2:
        return False
    counts = np.bincount(train.y, minlength=classes.width)
    if counts.max() < _OUTNUMBERED * counts[held.y].min():
        return False
    if best.settings.metric != "accuracy":
        return True
    if best.settings.preset:
        return False  # A preset is a published protocol.
    predicted = classes.decide(raw)
    never_found = counts[np.setdiff1d(held.y, predicted[predicted == held.y])]
    swamped = (never_found > 1) & (never_found * _SWAMPED <= counts.max())
    return bool(swamped.any()) or len(np.unique(predicted)) == 1
