"""Intervals, tests and effect sizes for scores paired by seed or split."""

import warnings
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

type Scores = NDArray[np.float64]

RESAMPLES = 10_000
# Far below one test item's worth, and far above the error of subtracting two floats.
_DECIMALS = 10
# Up to here SciPy counts every assignment of signs, even with ties.
_MOST_ENUMERATED = 13


class Interval(NamedTuple):
    low: float
    high: float
    method: Literal["BCa", "percentile", "constant"]


def median_interval(scores: Scores) -> Interval | None:
    """A 95% bootstrap interval of the median; none for a single score.

    BCa's acceleration is 0/0 when leaving out any one score gives the same median, as it does with
    many ties. The percentile interval of the same resamples is then given, and named.
    """
    if len(scores) < 2:
        return None
    if np.ptp(scores) == 0:
        return Interval(float(scores[0]), float(scores[0]), "constant")
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        resampled = stats.bootstrap(
            (scores,), np.median, n_resamples=RESAMPLES, batch=1000, method="BCa", rng=0
        )
    low, high = resampled.confidence_interval
    if np.isfinite([low, high]).all():
        return Interval(float(low), float(high), "BCa")
    low, high = np.percentile(resampled.bootstrap_distribution, [2.5, 97.5])
    return Interval(float(low), float(high), "percentile")


def differences(a: Scores, b: Scores | float) -> Scores:
    """`a - b`, rounded so that equal differences stay equal: in floats, 0.3 - 0.2 != 0.2 - 0.1."""
    return np.round(a - b, _DECIMALS)


def wilcoxon(
    gaps: Scores, alternative: Literal["two-sided", "greater", "less"] = "two-sided"
) -> float:
    """The signed-rank test's p-value, with zeros dropped; 1 if nothing else is left."""
    nonzero = gaps[gaps != 0]
    if len(nonzero) == 0:
        return 1.0
    if len(nonzero) > _MOST_ENUMERATED:
        return float(stats.wilcoxon(gaps, alternative=alternative).pvalue)
    # `stats.wilcoxon` counts zeros towards the size at which it trusts the normal approximation,
    # and ranks again for each assignment of signs, which takes it seconds.
    ranks = _signed_ranks(nonzero)
    if len(ranks) == 1:
        return float(stats.binomtest(int(ranks[0] > 0), 1, alternative=alternative).pvalue)
    test = stats.permutation_test(
        (ranks,), np.sum, permutation_type="samples", n_resamples=np.inf, alternative=alternative
    )
    return float(test.pvalue)


def smallest_p(n_pairs: int) -> float:
    """The two-sided p-value when one arm wins every pair: no result can give less."""
    return min(1.0, 2.0 ** (1 - n_pairs))


def benjamini_hochberg(p_values: list[float]) -> list[float]:
    return list(np.atleast_1d(stats.false_discovery_control(p_values)).tolist())


def rank_biserial(gaps: Scores) -> float:
    """The share of the ranks that `a` won less the share that it lost: from -1 to 1."""
    ranks = _signed_ranks(gaps[gaps != 0])
    return float(ranks.sum() / np.abs(ranks).sum()) if len(ranks) else 0.0


def sign_effect(gaps: Scores) -> float:
    """(wins - losses) / (wins + losses)."""
    signs = np.sign(gaps[gaps != 0])
    return float(signs.mean()) if len(signs) else 0.0


def nadeau_bengio(gaps: Scores, test_to_train: float) -> float | None:
    """The corrected resampled t-test's p-value, which allows for splits that share items.

    Nadeau and Bengio (2003) widen the variance of the mean from s²/n to (1/n + n_test/n_train) s².
    """
    if len(gaps) < 2:
        return None
    if np.ptp(gaps) == 0:
        return None if gaps[0] else 1.0
    error = np.sqrt((1 / len(gaps) + test_to_train) * gaps.var(ddof=1))
    return float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1))


@dataclass(frozen=True)
class Equivalence:
    """Two one-sided signed-rank tests against a margin."""

    margin: float
    p_not_worse: float
    """Small if `a` is behind by less than the margin, or ahead."""
    p_equivalent: float
    """Small if `a` is within the margin on both sides."""


def equivalence(gaps: Scores, margin: float) -> Equivalence:
    not_worse = wilcoxon(differences(gaps, -margin), "greater")
    not_better = wilcoxon(differences(gaps, margin), "less")
    return Equivalence(margin, not_worse, max(not_worse, not_better))


def _signed_ranks(gaps: Scores) -> Scores:
    ranks: Scores = np.sign(gaps) * stats.rankdata(np.abs(gaps))
    return ranks
