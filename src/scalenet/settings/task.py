"""The tasks, and the metrics of each."""

from math import isnan
from typing import Literal, get_args

from scalenet.errors import InputError

Task = Literal["classification", "multilabel", "regression"]
_OfClasses = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision"]
_OfLabels = Literal["macro_average_precision", "micro_f1", "macro_f1"]
_OfNumbers = Literal["r2", "mae", "rmse"]
Metric = Literal[_OfClasses, _OfLabels, _OfNumbers]

METRICS: dict[Task, tuple[Metric, ...]] = {
    "classification": get_args(_OfClasses),
    "multilabel": get_args(_OfLabels),
    "regression": get_args(_OfNumbers),
}
"""The default comes first."""


def sign(metric: str) -> int:
    """What to multiply a score by, so that higher is better."""
    return -1 if metric in ("mae", "rmse") else 1


def is_share(metric: str) -> bool:
    """Whether its scores lie from 0 to 1, and read well as percentages."""
    return metric not in METRICS["regression"]


def shown(metric: str, score: float) -> str:
    if isnan(score):  # As a ranking is, if no held-out row is of the rare class.
        return "undefined"
    if is_share(metric):
        return f"{score:.1%}"
    return f"{score:z.3f}" if metric == "r2" else figure(score)


def figure(value: float) -> str:
    """Four significant digits, or all that come before the point."""
    return f"{value:z,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def metric_name(metric: str) -> str:
    """As it stands in a sentence."""
    names = {"r2": "R²", "mae": "MAE", "rmse": "RMSE", "roc_auc": "ROC AUC"}
    return names.get(metric, metric.replace("_", " ").replace("f1", "F1"))


def check_metric(metric: Metric, task: Task) -> None:
    if metric not in METRICS[task]:
        raise InputError(
            f"The metric {metric!r} is not for the task {task!r}. Choose from "
            f"{', '.join(METRICS[task])}, or name another task with --task."
        )
