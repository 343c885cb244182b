from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from scalenet.study import statistics


def test_differences_that_are_equal_on_paper_stay_tied():
    gaps = statistics.differences(np.array([0.3, 0.2, 0.1 + 0.2]), np.array([0.2, 0.1, 0.3]))
    assert gaps.tolist() == [0.1, 0.1, 0.0]


@pytest.mark.parametrize("seed", range(5))
def test_a_small_sample_with_ties_gets_the_exact_p(seed):
    gaps = np.random.default_rng(seed).choice([-2.0, -1, 1, 2, 3], size=9)
    ranks = stats.rankdata(np.abs(gaps))
    sums = np.array(list(product([-1, 1], repeat=9))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(gaps) @ ranks))
    assert statistics.wilcoxon(gaps) == pytest.approx(expected)


def test_zeros_do_not_make_four_wins_significant():
    assert statistics.wilcoxon(np.r_[np.ones(4), np.zeros(26)]) == 0.125


@pytest.mark.parametrize(("n", "p"), [(0, 1), (1, 1), (2, 0.5), (6, 1 / 32), (20, 2**-19)])
def test_winning_every_pair_gives_the_smallest_p(n, p):
    assert statistics.wilcoxon(np.arange(n + 1.0)[1:]) == pytest.approx(p)
    assert statistics.smallest_p(n) == p


def test_benjamini_hochberg_agrees_with_statsmodels():
    raw = np.random.default_rng(0).uniform(size=15) ** 3
    expected = multipletests(raw, method="fdr_bh")[1]
    assert statistics.benjamini_hochberg(list(raw)) == pytest.approx(expected)


def test_the_two_effects_weigh_wins_differently():
    gaps = np.array([1.0, 2, 0, -3])
    assert statistics.sign_effect(gaps) == pytest.approx(1 / 3)
    assert statistics.rank_biserial(gaps) == 0
    assert statistics.sign_effect(np.zeros(3)) == statistics.rank_biserial(np.zeros(3)) == 0


def test_nadeau_bengio_shrinks_the_paired_t():
    gaps = np.random.default_rng(0).normal(0.01, 0.01, size=12)
    plain = stats.ttest_1samp(gaps, 0)
    assert statistics.nadeau_bengio(gaps, 0) == pytest.approx(plain.pvalue)
    # 1/12 + 1/4 is four times 1/12.
    assert statistics.nadeau_bengio(gaps, 0.25) == pytest.approx(
        2 * stats.t.sf(plain.statistic / 2, 11)
    )
    assert statistics.nadeau_bengio(np.full(5, 0.1), 0.25) is None


def test_equivalence_tells_level_from_ahead_and_behind():
    noise = np.linspace(-0.003, 0.003, 12)
    level, ahead, behind = (statistics.equivalence(noise + gap, 0.01) for gap in (0, 0.05, -0.05))
    assert level.p_equivalent == ahead.p_not_worse == 2**-12
    assert ahead.p_equivalent == behind.p_not_worse == 1


def test_an_interval_names_its_method():
    scores = np.random.default_rng(0).lognormal(size=20)
    expected = stats.bootstrap((scores,), np.median, n_resamples=10_000, rng=0).confidence_interval
    assert statistics.median_interval(scores) == statistics.Interval(*expected, "BCa")
    tied = np.array([0.5] * 9 + [0.4] + [0.6] * 5)
    assert statistics.median_interval(tied) == statistics.Interval(0.5, 0.6, "percentile")
    assert statistics.median_interval(np.ones(4)) == statistics.Interval(1, 1, "constant")
    assert statistics.median_interval(np.ones(1)) is None
