"""Predictions for labels that a model has not seen, by which models are compared and stacked."""

from copy import copy

import numpy as np

from scalenet.models.base import Model
from scalenet.run import Run
from scalenet.tasks.splits import Fold
from scalenet.tasks.target import Raw
from scalenet.view import View


def out_of_fold(model: Model, view: View, folds: list[Fold], run: Run) -> Raw:
    """For each fold's held rows, fold after fold, from the labels of its training rows alone.

    The first fold selects the hyperparameters, and `model` is left as fitted on it. A model with
    a method `fit_folds` does all the folds at once instead.
    """
    if at_once := getattr(model, "fit_folds", None):
        return np.asarray(at_once(view, folds))
    (train, held), *others = folds
    parts = [model.fit(view.with_labels(train), held, run).raw]
    for train, held in others:
        seen, again = view.with_labels(train), copy(model)
        again.refit(seen, run)
        parts.append(again.predict(seen, held.rows))
    return np.concatenate(parts)
