"""Each metric's only definition. They agree with scikit-learn's, and are cheap enough to take at
every epoch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from scalenet.graph import Indices

Array = NDArray[Any]

_JACKKNIFE_GROUPS, _MOST_ROWS_RESAMPLED = 30, 20_000


def class_counts(y: Indices, predicted: Indices) -> tuple[Array, Array, Array]:
    """For each class: the right predictions of it, its members, and all predictions of it."""
    size = max(y.max(), predicted.max()) + 1
    hits, members, guesses = (
        np.bincount(it, minlength=size) for it in (y[y == predicted], y, predicted)
    )
    return hits, members, guesses


def mean_recall(hits: Array, members: Array) -> float:
    """Balanced accuracy: over the classes that have members."""
    return float(np.mean(hits[members > 0] / members[members > 0]))


def mean_f1(hits: Array, members: Array, guesses: Array) -> float:
    """Macro F1: over the classes that have members or are predicted."""
    involved = members + guesses
    return float(np.mean(2 * hits[involved > 0] / involved[involved > 0])) if involved.any() else 0


def average_precision(truth: Array, scores: Array) -> Array:
    """One for each column; NaN where nothing is true. Tied scores share a threshold."""
    order = np.argsort(-scores.T, axis=1)
    hits, ranked = (np.take_along_axis(table.T, order, axis=1) for table in (truth, scores))
    ends = np.where(np.diff(ranked, append=np.nan) != 0, np.arange(len(truth)), len(truth))
    last_tied = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    precision = np.take_along_axis(hits.cumsum(axis=1), last_tied, axis=1) / (last_tied + 1)
    positives = hits.sum(axis=1)
    return np.asarray((precision * hits).sum(axis=1) / np.where(positives, positives, np.nan))


def roc_auc(truth: Array, scores: Array) -> float:
    """From the Mann-Whitney statistic. Both classes must occur."""
    positives = int(truth.sum())
    wins = pd.Series(scores).rank()[truth].sum() - positives * (positives + 1) / 2
    return float(wins / (positives * (len(truth) - positives)))


def r2(y: Array, predicted: Array) -> float:
    """If `y` is constant, 1 for exact predictions and otherwise 0."""
    error, variance = np.mean((y - predicted) ** 2), np.var(y)
    return float(1 - error / variance if np.ptp(y) else error == 0)


def agreement(scores: Array, truth: Array) -> float:
    """The correlation of two tables: smoother than accuracy, blind to the scores' scale, and not
    swamped by a common class."""
    a, b = scores - scores.mean(axis=0), truth - truth.mean(axis=0)
    return float(np.vdot(a, b) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-12))


def precision_and_recall(truth: Array, scores: Array) -> tuple[Array, Array, Array, Array]:
    """Each distinct score from the top, how many rows reach it, and their precision and recall."""
    order = np.argsort(-scores, kind="stable")
    sizes = np.flatnonzero(np.diff(scores[order], append=np.nan) != 0) + 1
    hits = truth[order].cumsum()[sizes - 1]
    return scores[order][sizes - 1], sizes, hits / sizes, hits / hits[-1]


def margin(
    statistic: Callable[[Array], float], n_rows: int, groups: Indices | None = None
) -> float:
    """Half the width of a 95% interval for a statistic of the rows that it is given.

    This is the delete-a-group jackknife, which asks nothing of a metric but its value. The rows of
    one of `groups` are deleted together.
    """
    rows = np.random.default_rng(0).permutation(n_rows)[:_MOST_ROWS_RESAMPLED]
    units = np.arange(len(rows)) if groups is None else pd.factorize(groups[rows])[0]
    count = min(units.max(initial=0) + 1, _JACKKNIFE_GROUPS)
    if count < 2:
        return 0.0
    values = np.array([statistic(rows[units % count != k]) for k in range(count)])
    variance = (count - 1) * np.var(np.nan_to_num(values))
    variance *= len(rows) / n_rows if groups is None else 1
    return float(stdtrit(count - 1, 0.975) * np.sqrt(variance))


def wilson(share: float, trials: float, least_margin: float = 0) -> list[float]:
    """Wilson's 95% interval, for as few trials as it takes to have about that margin."""
    z = ndtri(0.975)
    if least_margin > 0 and 0 < share < 1:
        trials = min(trials, share * (1 - share) * (z / least_margin) ** 2)
    pull = z**2 / max(trials, 1e-9)
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.clip(np.array([centre - half, centre + half]) / (1 + pull), 0, 1).tolist()  # type: ignore[no-any-return]
