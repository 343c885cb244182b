"""The scores that choices are made for. Cheap enough to take at every epoch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalenet.graph import Indices
from scalenet.settings.training import Metric


def confusion(labels: Indices, predicted: Indices, n_classes: int) -> Indices:
    """`[i, j]` counts the items of class i that were predicted as j."""
    counts = np.bincount(labels * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)


def class_weights(labels: Indices, n_classes: int, power: float) -> NDArray[np.float64]:
    """Each class's share of `labels`, to minus `power`."""
    shares = np.bincount(labels, minlength=n_classes).clip(min=1) / len(labels)
    return np.asarray(shares**-power)


def score(metric: Metric, labels: Indices, probabilities: NDArray[Any]) -> float:
    """Higher is better. Averages are over the classes that occur in `labels`."""
    if metric in ("roc_auc", "average_precision"):
        return _ranking_score(metric, labels, probabilities)
    predicted = probabilities.argmax(axis=1)
    if metric == "accuracy":
        return float(np.mean(predicted == labels))
    table = confusion(labels, predicted, probabilities.shape[1])
    present = table.sum(axis=1) > 0
    hits, actual = table.diagonal()[present], table.sum(axis=1)[present]
    if metric == "balanced_accuracy":
        return float(np.mean(hits / actual))
    return float(np.mean(2 * hits / (actual + table.sum(axis=0)[present])))


def _ranking_score(metric: Metric, labels: Indices, probabilities: NDArray[Any]) -> float:
    """For two classes, with the rarer one as the positive; NaN if only one occurs."""
    from sklearn.metrics import average_precision_score, roc_auc_score  # slow to import

    counts = np.bincount(labels, minlength=2)
    if counts.min() == 0:
        return float("nan")
    positive = int(counts[1] <= counts[0])
    measure = roc_auc_score if metric == "roc_auc" else average_precision_score
    return float(measure(labels == positive, probabilities[:, positive]))
