"""Fitting a model, with its class weights, calibration and threshold set on validation labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from scalenet.errors import InputError
from scalenet.estimators.decision import DecisionRule
from scalenet.graph import Indices
from scalenet.settings.training import TrainSettings
from scalenet.train.graph_model import GraphData, GraphModel
from scalenet.train.model import Fitted, Model, NodeData, Progress

_CLASS_WEIGHTS = (0.5, 1.0)
# How many times the commonest class must outnumber another for that one to be:
_OUTNUMBERED = 2  # worth a search for class weights, under a metric that cares for it;
_SWAMPED = 50  # worth one even under accuracy, if the unweighted model never finds it.

ModelT = TypeVar("ModelT", bound=Model | GraphModel)
SettingsT = TypeVar("SettingsT", bound=TrainSettings)


@dataclass(frozen=True, eq=False)
class TunedModel(Generic[ModelT, SettingsT]):
    model: ModelT
    settings: SettingsT
    fitted: Fitted
    rule: DecisionRule


def fit_tuned(
    make: Callable[[SettingsT], ModelT],
    settings: SettingsT,
    data: NodeData | GraphData,
    train: Indices,
    val: Indices,
    progress: Progress | None,
) -> TunedModel[ModelT, SettingsT]:
    """One fit, and up to two more with class weights where they were not given and may help."""
    if settings.metric in ("roc_auc", "average_precision") and data.n_classes != 2:
        raise InputError(
            f"The metric {settings.metric!r} is for two classes, and there are {data.n_classes}. "
            "Use 'macro_f1' or 'balanced_accuracy'."
        )
    labels = data.labels[val]

    def attempt(settings: SettingsT, *, move_threshold: bool) -> TunedModel[ModelT, SettingsT]:
        model: Any = make(settings)  # `make` and `data` are both for nodes, or both for graphs.
        fitted = model.fit(data, train, val, progress)
        rule = DecisionRule.plain(data.labels[train], data.n_classes)
        if len(val):
            raw = fitted.val_probabilities
            rule = rule.calibrated(raw, labels, weighted=settings.class_weight > 0)
            if move_threshold:
                rule = rule.tuned(raw, labels, settings.metric)
        return TunedModel(model, settings, fitted, rule)

    def merit(tuned: TunedModel[ModelT, SettingsT]) -> tuple[float, float]:
        return tuned.rule.merit(tuned.fitted.val_probabilities, labels, settings.metric)

    best = attempt(settings, move_threshold=settings.metric != "accuracy")
    if "class_weight" in settings.model_fields_set or len(np.unique(labels)) < 2:
        return best
    for power in _CLASS_WEIGHTS:
        if not _weights_may_help(best, data.labels[train], labels):
            break
        weighted = settings.model_copy(update={"class_weight": power})
        best = max(best, attempt(weighted, move_threshold=True), key=merit)
    return best


def _weights_may_help(
    tuned: TunedModel[Any, Any], train_labels: Indices, val_labels: Indices
) -> bool:
    counts = np.bincount(train_labels, minlength=len(tuned.rule.frequencies))
    if counts.max() < _OUTNUMBERED * counts[val_labels].min():
        return False
    if tuned.settings.metric != "accuracy":
        return True
    if getattr(tuned.settings, "preset", None):
        return False  # A preset is a published protocol.
    predicted = tuned.rule.decide(tuned.fitted.val_probabilities)
    never_found = counts[np.setdiff1d(val_labels, predicted[predicted == val_labels])]
    swamped = (never_found > 1) & (never_found * _SWAMPED <= counts.max())
    return bool(swamped.any()) or len(np.unique(predicted)) == 1
