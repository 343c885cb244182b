"""A number for each row, with an interval."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
import scipy
from torch import Tensor

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.io.values import parse_numbers
from scalenet.settings.task import Metric
from scalenet.tasks import metrics
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Answers, Examples, Raw, Target

_TAIL = 0.05
_HEAVY_TAILED = 6  # The excess kurtosis of an exponential distribution.
_STRAY_Z, _HUGE = 10, 1e150
_ROWS_A_STRATUM, _MOST_STRATA = 10, 10
_ROWS_A_GROUP, _MOST_GROUPS = 150, 8
_FEWEST_FOR_QUANTILES = 40
_LARGEST_FOR_SINH = 50
_MOST_WIDENING = 5


@final
@dataclass(frozen=True, eq=False)
class Number(Target):
    """Models learn z = (t - centre) / scale, where t is the number, or if that has a heavy tail,
    asinh((number - origin) / knee).

    The interval is split conformal, within groups of rows by their predicted z, so that it is wide
    where errors are large. Each of `offsets` is a group's z, and what to add to it for the low
    end, the prediction and the high end.
    """

    centre: float = 0.0
    scale: float = 1.0
    origin: float = 0.0
    knee: float | None = None
    lowest: float = -_HUGE
    highest: float = _HUGE
    """Predictions stay between these."""
    farthest: float = _HUGE
    """A label of larger |z| is not learnt from: one such would ruin a refit."""
    offsets: list[list[float]] = field(default_factory=lambda: [[0, -1.645, 0, 1.645]])
    widening: float = 1.0
    """What each interval is stretched by, once `tempered`."""

    task = "regression"

    @classmethod
    def of(cls, labels: pd.Categorical) -> Self:
        present = labels.remove_unused_categories().categories
        if (words := parse_numbers(pd.Series(present)).unreadable).any():
            raise InputError(f"Regression needs numbers, and one label is {present[words][0]!r}.")
        y = cls().examples(labels).y
        if not len(y) or not 1e-100 < np.ptp(y) < 1e100:
            raise InputError("Regression needs training labels that differ, by 1e-100 to 1e100.")
        low, high, (origin, knee) = float(y.min()), float(y.max()), _compression(y)
        t = cls(origin=origin, knee=knee)._z(y)
        # A value that many rows share is the end of a scale. After compression a small overshoot
        # is a huge number, so the range seen is kept to as well.
        lowest = low if knee or np.sum(y == low) > 2 else 0 if low >= 0 else -_HUGE
        highest = high if knee or np.sum(y == high) > 2 else _HUGE
        farthest = float(max(_STRAY_Z, np.ptp(t) / t.std()))
        return cls(float(t.mean()), float(t.std()), origin, knee, lowest, highest, farthest)

    def extended(self, labels: pd.Categorical) -> Self:
        return replace(self, farthest=_HUGE)

    @property
    def prior(self) -> Array:
        return np.zeros(1)

    def examples(self, labels: pd.Categorical) -> Examples:
        values = np.append(parse_numbers(pd.Series(labels.categories)).values, [np.nan])[
            labels.codes
        ]
        read = abs(self._z(values)) <= self.farthest
        return Examples(np.flatnonzero(read), values[read])

    def dense(self, y: Array) -> Raw:
        return self._z(y[:, None]).astype(np.float32)

    def link(self, mean: Array) -> Array:
        return mean

    def strata(self, y: Array) -> Indices:
        count = np.clip(len(y) // _ROWS_A_STRATUM, 1, _MOST_STRATA)
        return np.asarray(np.argsort(np.argsort(y, kind="stable")) * count // max(len(y), 1))

    def losses(self, raw: Tensor, truth: Tensor) -> Tensor:
        return (raw - truth).square().sum(dim=1) / 2

    def measure(self, metric: Metric, answers: Answers, y: Array) -> float:
        if metric == "r2":
            return metrics.r2(y, answers.prediction)
        errors = abs(y - answers.prediction)
        return float(errors.mean() if metric == "mae" else np.sqrt(np.mean(errors**2)))

    def scores(self, answers: Answers, y: Array) -> dict[str, Any]:
        low, high = answers.evidence.T
        return self._every_metric(answers, y) | {
            "interval_coverage": float(np.mean((low <= y) & (y <= high))),
            "interval_width": float(np.median(high - low)),
        }

    def tempered(self, tested: Answers, y: Array, wanted: Answers, slack: float) -> Self:
        """Its intervals are widened until they would have held nine in ten of those labels."""
        middle = self._z(tested.prediction)
        ends = np.where(y < tested.prediction, *self._z(tested.evidence).T)
        errors, allowed = abs(self._z(y) - middle), abs(ends - middle)
        needed = np.quantile(errors / np.maximum(allowed, 1e-9), 1 - 2 * _TAIL, method="weibull")
        return replace(self, widening=float(np.clip(needed, 1, _MOST_WIDENING)))

    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        residuals = self._z(y) - (z := self._in_range(raw))
        count = np.clip(len(y) // _ROWS_A_GROUP, 1, _MOST_GROUPS)
        groups = np.searchsorted(np.quantile(z, np.arange(1, count) / count), z)
        offsets = []
        for rows in (groups == group for group in np.unique(groups)):
            middle, errors, shift = float(np.median(z[rows])), residuals[rows], 0.0
            if self.knee is not None and metric != "mae":
                # Undoing a logarithm gives the median. Duan's smearing estimate gives the mean;
                # winsorised, since one stray label would otherwise set it.
                ends = np.sort(errors)[[cut := min(1 + len(errors) // 100, len(errors) // 3), ~cut]]
                mean = self._number(middle + errors.clip(*ends)).mean(keepdims=True)
                shift = self._z(mean).item() - middle
            low, high = _central_range(errors)
            offsets.append([middle, low, shift, high])
        return replace(self, offsets=offsets)

    def answers(self, raw: Raw) -> Answers:
        z, (middles, offsets) = self._in_range(raw), np.split(np.transpose(self.offsets), [1])
        offsets = offsets + (self.widening - 1) * (offsets - offsets[1])
        low, prediction, high = (self._number(z + np.interp(z, middles[0], it)) for it in offsets)
        prediction = prediction.clip(self.lowest, self.highest)
        low = low.clip(0 if self.lowest >= 0 else -_HUGE, prediction)
        return Answers(prediction, np.column_stack([low, high.clip(prediction)]))

    def quantities(self, raw: Raw) -> Array:
        return self.answers(raw).prediction[:, None]

    def table(self, answers: Answers, split: Any = None) -> dict[str, Any]:
        low, high = answers.evidence.T
        return {"prediction": answers.prediction, "low": low, "high": high, "split": split}

    def _in_range(self, raw: Raw) -> Array:
        """An output past an end would take its interval with it."""
        return np.asarray(raw[:, 0].clip(*self._z(np.array([self.lowest, self.highest]))), float)

    def _z(self, y: Array) -> Array:
        t = y if self.knee is None else np.arcsinh((y - self.origin) / self.knee)
        return np.asarray((t - self.centre) / self.scale)

    def _number(self, z: Array) -> Array:
        t = self.centre + self.scale * z
        if self.knee is not None:
            t = self.origin + self.knee * np.sinh(t.clip(-_LARGEST_FOR_SINH, _LARGEST_FOR_SINH))
        return np.asarray(t)


def _compression(y: Array) -> tuple[float, float | None]:
    """The origin and knee that make `y` most nearly normal: for a tail up, down or both ways."""
    z = (y - y.mean()) / y.std()
    if scipy.stats.kurtosis(z) < _HEAVY_TAILED:
        return 0.0, None
    found: list[tuple[float, float, float | None]] = [
        (0.8 * scipy.stats.jarque_bera(z)[0], 0.0, None)
    ]
    for origin, quantile in ((y.min(), 0.25), (y.max(), 0.25), (np.median(y), 0.75)):
        knee = float(np.quantile(abs(y - origin)[y != origin], quantile))
        found.append(
            (scipy.stats.jarque_bera(np.arcsinh((y - origin) / knee))[0], float(origin), knee)
        )
    return min(found, key=lambda it: it[0])[1:]


def _central_range(errors: Array) -> tuple[float, float]:
    """Where a further error falls nine times in ten. A few errors are taken to be normal."""
    if len(errors) < _FEWEST_FOR_QUANTILES:
        half = float(scipy.stats.t.ppf(1 - _TAIL, len(errors)) * np.sqrt(np.mean(errors**2)))
        return -half, half
    low, high = np.quantile(errors, [_TAIL, 1 - _TAIL], method="weibull").tolist()
    return low, high
