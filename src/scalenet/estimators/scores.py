"""Scores of predictions on held-out labels, as plain JSON values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score

from scalenet.estimators.classes import Classes
from scalenet.estimators.decision import DecisionRule
from scalenet.graph import Indices
from scalenet.train.model import Probabilities

_COVERAGES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)


def score_predictions(
    labels: pd.Categorical, raw: Probabilities, classes: Classes, rule: DecisionRule
) -> dict[str, Any]:
    """Row i of `raw` is for `labels[i]`. A class that the model never saw counts as missed."""
    every_class = classes.extended(labels)
    truth, names = every_class.codes(labels), every_class.names
    predicted, probabilities = rule.decide(raw), rule.probabilities(raw)
    right = predicted == truth
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    majority = int(np.argmax(rule.frequencies))

    involved = np.union1d(truth, predicted)
    _, recall, f1, support = precision_recall_fscore_support(
        truth, predicted, labels=involved, zero_division=0
    )
    occurs = support > 0
    occurring = [names[code] for code in involved[occurs]]
    scores = {
        "n": len(truth),
        "accuracy": float(right.mean()),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "majority_class": names[majority],
        "majority_accuracy": float(np.mean(truth == majority)),
        "balanced_accuracy": float(recall[occurs].mean()),
        "macro_f1": float(f1.mean()),
        "recall": dict(zip(occurring, recall[occurs].tolist(), strict=True)),
        "support": dict(zip(occurring, support[occurs].astype(int).tolist(), strict=True)),
        "coverage": _coverage(right, confidence(probabilities, predicted)),
    }
    if len(every_class) == len(occurring) == 2:
        rare = 1 - majority
        is_rare, ranking = truth == rare, probabilities[:, rare]
        scores["positive_class"] = names[rare]
        scores["roc_auc"] = float(roc_auc_score(is_rare, ranking))
        scores["average_precision"] = float(average_precision_score(is_rare, ranking))
    return scores


def confidence(probabilities: Probabilities, predicted: Indices) -> Probabilities:
    """The probability of the class that was predicted, which need not be the largest."""
    return probabilities[np.arange(len(predicted)), predicted]


def one_class_notes(predicted: Indices, classes: Classes, items: str) -> list[str]:
    """A line that says so, if every prediction is the same."""
    if len(predicted) < 2 or (predicted != predicted[0]).any():
        return []
    name = classes.names[predicted[0]]
    return [f"The model predicts one class, {name!r}, for all {len(predicted):,} {items}."]


def _coverage(right: NDArray[np.bool_], confidences: Probabilities) -> list[dict[str, float]]:
    """Accuracy if only predictions of at least some confidence are kept. Ties stay together."""
    descending = np.sort(confidences)[::-1]
    last_kept = np.ceil(np.array(_COVERAGES) * len(right)).astype(int) - 1
    return [
        {
            "confidence": float(least),
            "coverage": float(np.mean(confidences >= least)),
            "accuracy": float(right[confidences >= least].mean()),
        }
        for least in np.unique(descending[last_kept])[::-1]
    ]
