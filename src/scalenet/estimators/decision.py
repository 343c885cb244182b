"""From a model's raw probabilities to calibrated ones, and to a class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from scalenet.graph import Indices
from scalenet.settings.training import Metric
from scalenet.train.metrics import score
from scalenet.train.model import Probabilities

_SHARPNESS_BOUNDS = (0.01, 100.0)
_SHIFT_BOUNDS = (0.0, 4.0)
# Powers of a class's frequency by which its calibrated probability may be divided before the
# largest is taken. In theory 0 is best for accuracy and 1 for balanced accuracy.
_RARITY_POWERS = np.linspace(-0.5, 2, 51)


@dataclass(frozen=True)
class DecisionRule:
    """With q the raw probabilities and f the class frequencies in training:

    probabilities = softmax(sharpness * log q + shift * log f)
    class         = argmax (sharpness * log q + lean * log f)

    Three numbers for any count of classes, so a few validation labels are enough to set them.
    """

    frequencies: tuple[float, ...]
    sharpness: float = 1.0
    shift: float = 0.0
    lean: float = 0.0

    @classmethod
    def plain(cls, train_labels: Indices, n_classes: int) -> Self:
        """The rule that leaves the model's probabilities and its choice as they are."""
        counts = np.maximum(np.bincount(train_labels, minlength=n_classes), 1)
        return cls(tuple((counts / counts.sum()).tolist()))

    def probabilities(self, raw: Probabilities) -> Probabilities:
        return np.asarray(softmax(self._logits(raw, self.shift), axis=1), dtype=np.float32)

    def decide(self, raw: Probabilities) -> Indices:
        return np.asarray(self._logits(raw, self.lean).argmax(axis=1), dtype=np.int64)

    def calibrated(self, raw: Probabilities, labels: Indices, *, weighted: bool) -> Self:
        """Temperature scaling. After a class-weighted fit, the shift puts the frequencies back."""
        log_raw, log_frequencies = _log(raw), np.log(self.frequencies)
        # Softened targets, as in Platt scaling: a few labels, all right, do not prove certainty.
        doubt = 1 / (len(labels) + 2)
        targets = np.tile(doubt * np.array(self.frequencies), (len(labels), 1))
        targets[np.arange(len(labels)), labels] += 1 - doubt

        def loss_and_gradient(point: NDArray[np.float64]) -> tuple[float, list[float]]:
            log_p = log_softmax(point[0] * log_raw + point[1] * log_frequencies, axis=1)
            excess = np.exp(log_p) - targets
            gradient = [np.sum(excess * log_raw), np.sum(excess @ log_frequencies)]
            return -np.sum(targets * log_p), gradient

        bounds = [_SHARPNESS_BOUNDS, _SHIFT_BOUNDS if weighted else (0, 0)]
        sharpness, shift = minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds).x
        return replace(self, sharpness=float(sharpness), shift=float(shift))

    def tuned(self, raw: Probabilities, labels: Indices, metric: Metric) -> Self:
        """Move the decision threshold to the middle of the range where `metric` is best."""
        if metric in ("roc_auc", "average_precision"):
            metric = "macro_f1"  # A ranking is the same under every threshold.
        leans = self.shift - _RARITY_POWERS
        scores = np.array([score(metric, labels, self._logits(raw, lean)) for lean in leans])
        best = leans[scores == scores.max()]
        return replace(self, lean=float(best[len(best) // 2]))

    def merit(self, raw: Probabilities, labels: Indices, metric: Metric) -> tuple[float, float]:
        """`metric` under this rule, with balanced accuracy to settle ties."""
        logits = self._logits(raw, self.lean)
        return (
            score(metric, labels, log_softmax(logits, axis=1)),
            score("balanced_accuracy", labels, logits),
        )

    def threshold(self, positive: int) -> float:
        """With two classes, the calibrated probability above which `positive` is chosen."""
        odds = self.frequencies[positive] / self.frequencies[1 - positive]
        return float(1 / (1 + odds ** (self.lean - self.shift)))

    def _logits(self, raw: Probabilities, frequency_power: float) -> NDArray[np.float64]:
        logits = self.sharpness * _log(raw)
        logits += frequency_power * np.log(self.frequencies)
        return logits


def _log(raw: Probabilities) -> NDArray[np.float64]:
    return np.asarray(np.log(np.maximum(raw, np.finfo(np.float32).tiny), dtype=np.float64))
