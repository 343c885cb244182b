"""Several labels a row."""

from dataclasses import dataclass, replace
from typing import Any, Self, final

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from scalenet.errors import InputError
from scalenet.graph import Indices, as_text, positions_in
from scalenet.io.label_lists import likeliest_separator, parts_of
from scalenet.io.limits import check_limit
from scalenet.settings.task import Metric
from scalenet.tasks import metrics
from scalenet.tasks.categories import Categories, followed_by
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Answers, Examples, Raw


@final
@dataclass(frozen=True, eq=False)
class Labels(Categories):
    """A label's probability is sigmoid(slope * output + its intercept), and it is predicted from
    its own threshold up."""

    separator: str | None
    """What joins a row's labels; None if they came as lists."""
    never_empty: bool
    """Every row had a label, so a row that reaches no threshold gets its likeliest."""
    slope: float
    intercepts: list[float]
    thresholds: list[float]

    task = "multilabel"

    @classmethod
    def of(cls, labels: pd.Categorical) -> Self:
        cells = labels.remove_unused_categories().categories
        separator = likeliest_separator(cells)
        parts = parts_of(cells, separator)
        if separator and parts.index.is_unique and parts.str.contains(" ").any():
            raise InputError("No row has several labels. Join a row's labels by ; or | or a comma.")
        values = followed_by([], pd.Index(parts.tolist()))
        check_limit("classes", count := len(values), "The label")
        blank = cls(values, [], separator, False, 1.0, [0.0] * count, [0.5] * count)
        y = blank.examples(labels).y
        if (y == y[:1]).all():
            raise InputError("The training rows all have the same labels, or none.")
        return blank.counted_on(y)

    def counted_on(self, y: Array) -> Self:
        frequencies = (np.maximum(y.sum(axis=0), 1) / (len(y) + 1)).tolist()
        return replace(self, frequencies=frequencies, never_empty=bool(y.any(axis=1).all()))

    def extended(self, labels: pd.Categorical) -> Self:
        parts = self._parts(labels.remove_unused_categories().categories)
        return replace(self, values=followed_by(self.values, pd.Index(parts.tolist())))

    def examples(self, labels: pd.Categorical) -> Examples:
        parts = self._parts(labels.categories)
        columns = positions_in(self.names, parts)
        cells = np.zeros((len(labels.categories), len(self.values)), bool)
        cells[parts.index[columns >= 0], columns[columns >= 0]] = True
        rows = np.flatnonzero(labels.codes >= 0)
        return Examples(rows, cells[labels.codes[rows]])

    def dense(self, y: Array) -> Raw:
        return y[:, : self.width].astype(np.float32)

    def link(self, mean: Array) -> Array:
        return np.asarray(logit(np.clip(mean, 1e-6, 1 - 1e-6)))

    def strata(self, y: Array) -> Indices:
        """A row's rarest label."""
        return np.asarray(np.where(y, self.prior, np.inf).argmin(axis=1))

    def losses(self, raw: Tensor, truth: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(raw, truth.to(raw), reduction="none").sum(dim=1)

    def answers(self, raw: Raw) -> Answers:
        logits = self.slope * raw + np.array(self.intercepts, np.float32)
        chosen = expit(logits) >= np.array(self.thresholds)
        if self.never_empty:
            empty = np.flatnonzero(~chosen.any(axis=1))
            chosen[empty, logits[empty].argmax(axis=1)] = True
        return Answers(chosen, logits)

    def quantities(self, raw: Raw) -> Array:
        return np.asarray(expit(self.answers(raw).evidence.astype(float)))

    def measure(self, metric: Metric, answers: Answers, y: Array) -> float:
        """The macro average precision is over the labels that occur in `y`."""
        if metric == "macro_average_precision":
            precisions = metrics.average_precision(y, _as_wide_as(y, answers.evidence))
            return float(np.nanmean(precisions)) if y.any() else np.nan
        counts = _counts(answers, y)
        return metrics.mean_f1(*(counts.sum(axis=1)[:, None] if metric == "micro_f1" else counts))

    def scores(self, answers: Answers, y: Array) -> dict[str, Any]:
        (hits, members, guesses), logits = _counts(answers, y), _as_wide_as(y, answers.evidence)
        by_label = {
            "support": members,
            "recall": hits / np.maximum(members, 1),
            "precision": hits / np.maximum(guesses, 1),
            "label_average_precision": metrics.average_precision(y, logits),
            "threshold": np.append(self.thresholds, np.ones(len(hits) - self.width)),
        }
        occurring = pd.DataFrame(by_label, self.names)[members > 0]
        return {**self._every_metric(answers, y), **occurring.to_dict()}

    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        """Platt scaling with a shared slope, then the thresholds that are best for F1."""
        centre = raw.mean(axis=0, dtype=np.float64)
        doubt = 1 / (len(y) + 2)
        targets, centred = (1 - doubt) * y + doubt * self.prior, raw - centre

        def loss_and_gradient(point: Array) -> tuple[float, Array]:
            logits = point[0] * centred + point[1:]
            excess = expit(logits) - targets
            loss = np.sum(np.logaddexp(0, logits) - targets * logits)
            return loss, np.append([np.vdot(excess, centred)], excess.sum(axis=0))

        start = np.append([1], self.link(self.prior))
        bounds = [(0.01, 100), *[(None, None)] * self.width]
        slope, *offsets = scipy.optimize.minimize(
            loss_and_gradient, start, jac=True, bounds=bounds
        ).x.tolist()
        scaled = replace(self, slope=slope, intercepts=(offsets - slope * centre).tolist())
        # Half of a row's truth is its probability, which steadies a label with few examples.
        probabilities = expit(scaled.answers(raw).evidence)
        truth = (y + probabilities) / 2
        if metric == "micro_f1":  # One threshold for all is then the best there is.
            probabilities, truth = probabilities.reshape(-1, 1), truth.reshape(-1, 1)
        thresholds = np.resize(_best_for_f1(probabilities, truth), self.width)
        return replace(scaled, thresholds=thresholds.tolist())

    def table(self, answers: Answers, split: Any = None) -> dict[str, Any]:
        sets, of_row = np.unique(
            np.packbits(answers.prediction, axis=1), axis=0, return_inverse=True
        )
        chosen = [np.flatnonzero(np.unpackbits(bits)).tolist() for bits in sets]
        if self.separator is None:
            cells = pd.Series([[self.values[k] for k in it] for it in chosen], dtype=object)
        else:
            names = self.names.tolist()
            cells = pd.Series([self.separator.join(names[k] for k in it) for it in chosen])
        probabilities = self._probability_columns(expit(answers.evidence))
        return {"prediction": cells.array[of_row.ravel()], **probabilities, "split": split}

    def _parts(self, cells: pd.Index) -> pd.Series:
        """Another graph may join its labels by another mark."""
        ways = (parts_of(cells, mark) for mark in dict.fromkeys([self.separator, None]))
        return max(ways, key=lambda parts: as_text(parts).isin(self.names).sum())


def _counts(answers: Answers, y: Array) -> Array:
    chosen = _as_wide_as(y, answers.prediction)
    return np.array([table.sum(axis=0) for table in (y & chosen, y, chosen)])


def _as_wide_as(y: Array, table: Array) -> Array:
    """A label that only the test rows have is never predicted."""
    return np.pad(table, ((0, 0), (0, y.shape[1] - table.shape[1])))


def _best_for_f1(probabilities: Array, truth: Array) -> Array:
    order = np.argsort(-probabilities, axis=0, kind="stable")
    ranked, hits = (np.take_along_axis(table, order, axis=0) for table in (probabilities, truth))
    f1 = hits.cumsum(axis=0) / (hits.sum(axis=0) + np.arange(1, len(hits) + 1)[:, None])
    following = np.append(ranked[1:], ranked[-1:] / 2, axis=0)
    f1[ranked == following] = 0  # No threshold parts equal probabilities.
    return np.asarray(((ranked + following) / 2)[f1.argmax(axis=0), np.arange(f1.shape[1])])
