"""One class a row."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
import scipy
import torch
from scipy.special import expit, log_softmax, softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from scalenet.errors import InputError
from scalenet.graph import Indices, positions_in
from scalenet.settings.task import METRICS, Metric
from scalenet.tasks import metrics
from scalenet.tasks.categories import Categories, followed_by
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Answers, Examples, Raw

RANKING_METRICS = ("roc_auc", "average_precision")

_INVERSE_TEMPERATURES = (0.01, 100.0)
_PRIOR_ADJUSTMENTS = (0.0, 4.0)
# Powers of a class's frequency by which its calibrated probability may be divided before the
# largest is taken. In theory 0 is best for accuracy and 1 for balanced accuracy.
_RARITY_POWERS = np.linspace(-0.5, 2, 51)
_LOWEST_LOG = np.log(np.finfo(np.float32).tiny)
_COVERAGES = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
_TOP_ROWS = (10, 100, 1_000, 10_000)
_DOMINANT = 0.85
_MOST_SHRINKAGE = 0.01


@final
@dataclass(frozen=True, eq=False)
class Classes(Categories):
    """With q the softmax of a model's outputs and f the class frequencies in training:

    probabilities = softmax(inverse_temperature * log q + prior_adjustment * log f)
    class         = argmax (inverse_temperature * log q + decision_adjustment * log f)

    Three numbers for any count of classes, so a few validation labels are enough to set them.
    Once `tempered`, the logits are multiplied by `shrinkage`, and a share `doubt` of the
    probability is spread over all classes. Neither changes a class or a ranking.
    """

    inverse_temperature: float = 1.0
    prior_adjustment: float = 0.0
    decision_adjustment: float = 0.0
    shrinkage: float = 1.0
    doubt: float = 0.0
    shifts: list[float] = field(default_factory=list)
    """Added to the logits, if other frequencies are expected than those of training."""

    task = "classification"
    exclusive = True

    @classmethod
    def of(cls, labels: pd.Categorical) -> Self:
        values = followed_by([], labels.remove_unused_categories().categories)
        if len(values) < 2:
            found = f"only the class {str(values[0])!r}" if values else "no label"
            raise InputError(f"The training rows hold {found}; at least two classes are needed.")
        classes = cls(values, [])
        return classes.counted_on(classes.examples(labels).y)

    def counted_on(self, y: Array) -> Self:
        counts = np.maximum(np.bincount(y, minlength=len(self.values)), 1)
        return replace(self, frequencies=(counts / counts.sum()).tolist())

    def extended(self, labels: pd.Categorical) -> Self:
        present = labels.remove_unused_categories().categories
        return replace(self, values=followed_by(self.values, present))

    @property
    def rare(self) -> int:
        """Of two classes, the one that counts as the positive."""
        return 1 - int(np.argmax(self.frequencies))

    @property
    def telling_metric(self) -> Metric:
        if max(self.frequencies) < _DOMINANT:
            return "accuracy"
        return "average_precision" if self.width == 2 else "macro_average_precision"

    @property
    def threshold(self) -> float:
        """Of two classes, the probability above which the rare one is predicted."""
        logits = (self.prior_adjustment - self.decision_adjustment) * np.log([self.frequencies])
        return float(probabilities(self.restated(Answers(logits, logits)))[0, self.rare])

    def examples(self, labels: pd.Categorical) -> Examples:
        # A gap has the code -1, which picks the appended entry.
        codes = np.append(positions_in(self.names, labels.categories), [-1])[labels.codes]
        return Examples(np.flatnonzero(codes >= 0), codes[codes >= 0])

    def dense(self, y: Array) -> Raw:
        return np.asarray(np.equal.outer(y, np.arange(self.width)), np.float32)

    def link(self, mean: Array) -> Array:
        logs = np.log(mean)
        return np.asarray(logs - logs.mean(axis=-1, keepdims=True))

    def strata(self, y: Array) -> Indices:
        return y

    def weights(self, y: Array, power: float) -> Array:
        weights = self.prior[y] ** -power
        return np.asarray(weights / weights.mean())

    def truth(self, y: Array) -> Tensor:
        return torch.as_tensor(y)

    def losses(self, raw: Tensor, truth: Tensor) -> Tensor:
        return cross_entropy(raw, truth, reduction="none")

    def decide(self, raw: Raw) -> Indices:
        adjusted = self.decision_adjustment or self.shifts
        logits = self._logits(raw, self.decision_adjustment) if adjusted else raw
        return np.asarray(logits.argmax(axis=1), np.int64)

    def answers(self, raw: Raw) -> Answers:
        return self.restated(Answers(self.decide(raw), self._logits(raw, self.prior_adjustment)))

    def quantities(self, raw: Raw) -> Array:
        return np.asarray(softmax(self.answers(raw).evidence, axis=1))

    def restated(self, answers: Answers) -> Answers:
        if not self.doubt:
            return answers
        stated = softmax(self.shrinkage * answers.evidence, axis=1)
        return replace(answers, evidence=np.log(stated + self.doubt * (1 / self.width - stated)))

    def tempered(self, tested: Answers, y: Array, wanted: Answers, slack: float) -> Self:
        """Its mean confidence is held to its accuracy; `doubt` is Laplace's rule of succession."""
        doubt, most = 2 / (len(y) + 2), np.mean(tested.evidence.argmax(axis=1) == y) + slack

        def excess(shrinkage: float) -> float:
            return float(softmax(shrinkage * wanted.evidence, axis=1).max(axis=1).mean() - most)

        shrinkage = 1.0 if excess(1) <= 0 else _MOST_SHRINKAGE
        if excess(shrinkage) < 0 < excess(1):
            shrinkage = scipy.optimize.brentq(excess, shrinkage, 1, xtol=1e-3)
        return replace(self, shrinkage=shrinkage, doubt=doubt)

    def score(self, metric: Metric, raw: Raw, y: Array) -> float:
        """Taken at every epoch, and calibration changes no ranking of two classes."""
        return self.measure(metric, Answers(self.decide(raw), raw), y)

    def measure(self, metric: Metric, answers: Answers, y: Array) -> float:
        if metric in RANKING_METRICS:
            truth, odds = y == self.rare, self.log_odds(answers)
            if truth.all() or not truth.any():
                return np.nan
            if metric == "roc_auc":
                return metrics.roc_auc(truth, odds)
            return float(metrics.average_precision(truth[:, None], odds[:, None])[0])
        if metric == "macro_average_precision":
            each = metrics.average_precision(self.dense(y), log_softmax(answers.evidence, axis=1))
            return float(np.nanmean(each)) if np.isfinite(each).any() else np.nan
        if metric == "accuracy":
            return float(np.mean(answers.prediction == y))
        hits, members, guesses = metrics.class_counts(y, answers.prediction)
        if metric == "macro_f1":
            return metrics.mean_f1(hits, members, guesses)
        return metrics.mean_recall(hits, members)

    def merit(self, metric: Metric, raw: Raw, y: Array) -> tuple[float, ...]:
        return self.score(metric, raw, y), self.score("balanced_accuracy", raw, y)

    def log_odds(self, answers: Answers) -> Array:
        """Of two classes, those of the rare one."""
        return np.asarray(answers.evidence[:, self.rare] - answers.evidence[:, 1 - self.rare])

    def scores(self, answers: Answers, y: Array) -> dict[str, Any]:
        predicted, names, majority = answers.prediction, self.names, self.prior.argmax()
        hits, members, guesses = metrics.class_counts(y, predicted)
        occurring = np.flatnonzero(members)
        two = len(names) == len(occurring) == 2
        defined = [it for it in METRICS[self.task] if two or it not in RANKING_METRICS]
        defined += [self.telling_metric] * (self.width > 2)
        return {
            "n": len(y),
            **{metric: self.measure(metric, answers, y) for metric in defined},
            **(self._ranking(answers, y) if two else {}),
            "majority_class": names[majority],
            "majority_accuracy": float(np.mean(y == majority)),
            "recall": {names[k]: float(hits[k] / members[k]) for k in occurring},
            "precision": {names[k]: float(hits[k] / max(guesses[k], 1)) for k in occurring},
            "support": {names[k]: int(members[k]) for k in occurring},
            "coverage": _coverage(predicted == y, confidence(answers)),
        }

    def _ranking(self, answers: Answers, y: Array) -> dict[str, Any]:
        """With the top of the list cut at round lengths, and at the number of positives."""
        truth = y == self.rare
        odds, sizes, precision, recall = metrics.precision_and_recall(truth, self.log_odds(answers))
        positives = int(truth.sum())
        lengths = [k for k in (2 * positives, *_TOP_ROWS) if k <= len(y) / 2]
        cuts = np.unique(np.searchsorted(sizes, [positives, *lengths]))
        top = {"k": sizes, "probability": expit(odds), "precision": precision, "recall": recall}
        return {
            "positive_class": self.names[self.rare],
            "threshold": self.threshold,
            "top": pd.DataFrame(top).iloc[cuts].to_dict("records"),
        }

    def _trials(self, metric: Metric, y: Array) -> int:
        return int(np.sum(y == self.rare)) if metric in RANKING_METRICS else len(y)

    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        """Temperature scaling. After class weights, the adjustment puts the frequencies back."""
        log_q, log_f = _log_softmax(raw), np.log(self.frequencies)
        # Softened targets, as in Platt scaling: a few labels, all right, do not prove certainty.
        doubt = 1 / (len(y) + 2)
        targets = (1 - doubt) * self.dense(y).astype(float) + doubt * self.prior

        def loss_and_gradient(point: Array) -> tuple[float, list[float]]:
            log_p = log_softmax(point[0] * log_q + point[1] * log_f, axis=1)
            excess = np.exp(log_p) - targets
            return -np.sum(targets * log_p), [np.sum(excess * log_q), np.sum(excess @ log_f)]

        bounds = [_INVERSE_TEMPERATURES, _PRIOR_ADJUSTMENTS if weighted else (0, 0)]
        slope, shift = scipy.optimize.minimize(
            loss_and_gradient, [1.0, 0.0], jac=True, bounds=bounds
        ).x.tolist()
        scaled = replace(self, inverse_temperature=slope, prior_adjustment=shift)
        return scaled if metric == "accuracy" else scaled.thresholded(raw, y, metric)

    def for_other_groups(self, y: Array, groups: Indices) -> Self:
        """If classes come a group at a time, a few groups say little of how common each is.

        The frequencies get Laplace's correction, for as many rows as would pin them down as well.
        """
        units = pd.factorize(groups)[0]
        # A threshold that was tuned for a metric stays where it is.
        if (count := units.max() + 1) < 2 or self.decision_adjustment != self.prior_adjustment:
            return self
        counts = np.zeros((count, self.width))
        np.add.at(counts, (units, y), 1)
        shares = counts.sum(axis=0) / len(y)
        spread = np.sum((counts - counts.sum(axis=1, keepdims=True) * shares) ** 2) / len(y) ** 2
        rows = shares @ (1 - shares) / max(spread * count / (count - 1), 1e-12)
        shifts = np.log1p(1 / (rows * self.prior)) * (rows < len(y) / 2)
        return replace(self, shifts=shifts.tolist() if shifts.any() else [])

    def thresholded(self, raw: Raw, y: Array, metric: Metric) -> Self:
        """With the decision moved to the middle of the range where `metric` is best."""
        if metric in RANKING_METRICS:
            metric = "macro_f1"  # A ranking is the same under every threshold.
        powers = (self.prior_adjustment - _RARITY_POWERS).tolist()
        rules = [replace(self, decision_adjustment=power) for power in powers]
        scores = np.array([rule.score(metric, raw, y) for rule in rules])
        best = np.flatnonzero(scores == scores.max())
        return rules[int(best[len(best) // 2])]

    def rule_notes(self, item: str) -> list[str]:
        """A line on the decision, if it is not for the likeliest class."""
        if not (power := self.decision_adjustment - self.prior_adjustment):
            evened = "Classes come a group at a time, so rare ones are expected to be less rare."
            return [evened] * bool(self.shifts)
        if self.width > 2:
            return [
                "The predicted class has the largest probability times its frequency to the power "
                f"{power:.2g}, so it is not always the likeliest."
            ]
        return [
            f"A {item} is predicted to be {self.names[self.rare]!r} when the probability of that "
            f"is above {self.threshold:.3g}."
        ]

    def notes(self, answers: Answers, items: str) -> list[str]:
        predicted = answers.prediction
        if len(predicted) < 2 or np.ptp(predicted):
            return []
        name = self.names[predicted[0]]
        return [f"The model predicts one class, {name!r}, for all {len(predicted):,} {items}."]

    def table(self, answers: Answers, split: Any = None) -> dict[str, Any]:
        predicted, stated = answers.prediction, probabilities(answers)
        return {
            "prediction": pd.Index(self.values)[predicted].array,
            "confidence": stated[np.arange(len(stated)), predicted],
            "split": split,
            **self._probability_columns(stated),
        }

    def _logits(self, raw: Raw, adjustment: float) -> Array:
        logits = self.inverse_temperature * _log_softmax(raw)
        logits += adjustment * np.log(self.frequencies) + np.array(self.shifts or 0)
        return logits


def probabilities(answers: Answers) -> Raw:
    return np.asarray(softmax(answers.evidence, axis=1), np.float32)


def confidence(answers: Answers) -> Raw:
    """The probability of the class that is predicted, which need not be the largest."""
    return probabilities(answers)[np.arange(len(answers.prediction)), answers.prediction]


def _log_softmax(raw: Raw) -> Array:
    return np.asarray(np.maximum(log_softmax(raw.astype(np.float64), axis=1), _LOWEST_LOG))


def _coverage(right: Array, confidences: Raw) -> list[dict[str, float]]:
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
