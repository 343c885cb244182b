"""A number for each row, with an interval."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
from scipy import stats
from torch import Tensor

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.io.values import parse_numbers
from scalenet.settings.task import Metric
from scalenet.tasks import metrics
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Examples, Raw, Target

_TAIL = 0.05
_SKEWED = 2
_ROWS_A_STRATUM, _MOST_STRATA = 10, 10
_ROWS_A_GROUP, _MOST_GROUPS = 150, 8
_FEWEST_FOR_QUANTILES = 40
_LARGEST_SINH_ARGUMENT = 50


@final
@dataclass(frozen=True, eq=False)
class Number(Target):
    """Models learn z = (t - centre) / scale, where t is the number, or asinh(number / knee).

    The interval is split conformal, within groups of rows by their predicted z, so that it is wide
    where errors are large. Each of `offsets` is a group's z, and what to add to it for the low
    end, the prediction and the high end.
    """

    centre: float = 0.0
    scale: float = 1.0
    knee: float | None = None
    lowest: float | None = None
    highest: float | None = None
    offsets: list[list[float]] = field(default_factory=lambda: [[0, -1.645, 0, 1.645]])

    task = "regression"

    @classmethod
    def of(cls, labels: pd.Categorical) -> Self:
        y = cls().examples(labels).y
        if len(y) < (count := np.count_nonzero(labels.codes >= 0)):
            raise InputError(f"Regression needs numbers, and {count - len(y):,} labels are none.")
        if len(np.unique(y)) < 2:
            raise InputError("Regression needs at least two different numbers to train on.")
        lowest, knee = 0.0 if y.min() >= 0 else None, float(np.quantile(abs(y[y != 0]), 0.25))
        skew, compressed = abs(stats.skew(y)), np.arcsinh(y / knee)
        if not skew > max(_SKEWED, 2 * abs(stats.skew(compressed))):
            return cls(float(y.mean()), float(y.std()), None, lowest)
        # On this scale a small overshoot is a huge number, so predictions stay in the range seen.
        limits = min(0.0, float(y.min())), float(y.max())
        return cls(float(compressed.mean()), float(compressed.std()), knee, *limits)

    @property
    def prior(self) -> Array:
        return np.zeros(1)

    def examples(self, labels: pd.Categorical) -> Examples:
        values = np.append(parse_numbers(pd.Series(labels.categories)).values, np.nan)[labels.codes]
        return Examples(np.flatnonzero(np.isfinite(values)), values[np.isfinite(values)])

    def dense(self, y: Array) -> Raw:
        compressed = y if self.knee is None else np.arcsinh(y / self.knee)
        return np.asarray((compressed[:, None] - self.centre) / self.scale, np.float32)

    def link(self, mean: Array) -> Array:
        return mean

    def strata(self, y: Array) -> Indices:
        count = np.clip(len(y) // _ROWS_A_STRATUM, 1, _MOST_STRATA)
        return np.asarray(np.argsort(np.argsort(y, kind="stable")) * count // max(len(y), 1))

    def losses(self, raw: Tensor, truth: Tensor) -> Tensor:
        return (raw - truth).square().sum(dim=1) / 2

    def score(self, metric: Metric, raw: Raw, y: Array) -> float:
        predicted = self.table(raw)["prediction"]
        if metric == "r2":
            return metrics.r2(y, predicted)
        errors = abs(y - predicted)
        return float(errors.mean() if metric == "mae" else np.sqrt(np.mean(errors**2)))

    def scores(self, raw: Raw, y: Array) -> dict[str, Any]:
        table = self.table(raw)
        return self._every_metric(raw, y) | {
            "interval_coverage": float(np.mean((table["low"] <= y) & (y <= table["high"]))),
            "interval_width": float(np.median(table["high"] - table["low"])),
        }

    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        z = raw[:, 0].astype(np.float64)
        residuals = self.dense(y)[:, 0] - z
        count = np.clip(len(y) // _ROWS_A_GROUP, 1, _MOST_GROUPS)
        groups = np.searchsorted(np.quantile(z, np.arange(1, count) / count), z)
        offsets = []
        for rows in (groups == group for group in np.unique(groups)):
            middle, errors, shift = float(np.median(z[rows])), residuals[rows], 0.0
            if self.knee is not None and metric != "mae":
                # Undoing a logarithm gives the median. Duan's smearing estimate gives the mean.
                mean = self._number(middle + errors).mean(keepdims=True)
                shift = self.dense(mean).item() - middle
            low, high = _central_range(errors)
            offsets.append([middle, low, shift, high])
        return replace(self, offsets=offsets)

    def table(self, raw: Raw, split: Any = None) -> dict[str, Any]:
        z, (middles, *offsets) = raw[:, 0].astype(np.float64), np.transpose(self.offsets)
        low, prediction, high = (self._number(z + np.interp(z, middles, it)) for it in offsets)
        prediction = np.minimum(prediction, np.inf if self.highest is None else self.highest)
        low, high = np.minimum(low, prediction), np.maximum(high, prediction)
        return {"prediction": prediction, "low": low, "high": high, "split": split}

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def _number(self, z: Array) -> Array:
        values = self.centre + self.scale * z
        if self.knee is not None:
            values = self.knee * np.sinh(
                values.clip(-_LARGEST_SINH_ARGUMENT, _LARGEST_SINH_ARGUMENT)
            )
        return np.asarray(values if self.lowest is None else np.maximum(values, self.lowest))


def _central_range(errors: Array) -> tuple[float, float]:
    """Where a further error falls nine times in ten. A few errors are taken to be normal."""
    if len(errors) < _FEWEST_FOR_QUANTILES:
        half = float(stats.t.ppf(1 - _TAIL, len(errors)) * np.sqrt(np.mean(errors**2)))
        return -half, half
    low, high = np.quantile(errors, [_TAIL, 1 - _TAIL], method="weibull").tolist()
    return low, high
