import numpy as np
import pytest

from scalenet.settings.study import Study
from scalenet.study.comparisons import compare_pairs
from scalenet.study.records import RunRecord
from scalenet.study.verdicts import conclude, judge

MATCHES = {"claim": "at least matches", "confirm": 0.05, "falsify": 0.01}


def runs_of(dataset="d", **gaps):
    return [
        RunRecord(dataset, arm, seed, scores={"accuracy": 0.5 + gap})
        for arm, values in gaps.items()
        for seed, gap in enumerate(values)
    ]


def wins(n):
    """Distinct gains on n seeds, so that the two-sided p is 2 / 2**n."""
    return np.arange(1, n + 1) / 100


def level(n, spread):
    return np.linspace(-spread, spread, n)


@pytest.mark.parametrize(
    ("hypothesis", "gaps", "verdict", "reason"),
    [
        ({}, wins(6), "confirmed", "a is ahead"),
        ({}, -wins(6), "refuted", "wrong direction"),
        ({}, level(10, 0.1), "refuted", "no difference"),
        ({}, np.zeros(10), "refuted", "no difference"),
        ({}, wins(5), "inconclusive", "too few"),
        ({"confirm": 0.01}, wins(8) * [1, -1, 1, 1, 1, 1, 1, 1], "inconclusive", "between"),
        ({"confirm": 0.01}, -wins(6), "refuted", "wrong direction"),
        (MATCHES, wins(6), "confirmed", "a is ahead"),
        (MATCHES, -wins(8), "refuted", "wrong direction"),
        (MATCHES, -wins(8) * [1, -1, 1, 1, 1, 1, 1, 1], "inconclusive", "between"),
        (MATCHES, level(3, 0.001), "inconclusive", "too few"),
        (MATCHES, level(10, 0.001), "confirmed", "0.01 is ruled out"),
        (MATCHES, level(10, 0.1), "confirmed", "0.01 is not ruled out"),
        (MATCHES | {"margin": 0.01}, level(10, 0.1), "inconclusive", "not ruled out"),
        (MATCHES | {"margin": 0.2}, -wins(5), "confirmed", "0.2 is ruled out"),
        (MATCHES | {"margin": 0.2}, -wins(10), "confirmed", "0.2 is ruled out"),
    ],
)
@pytest.mark.parametrize("arms", [["a", "b"], ["b", "a"]])
def test_verdicts(arms, hypothesis, gaps, verdict, reason):
    stated = {"H": {"a": "a", "b": "b", **hypothesis}}
    study = Study.parse(datasets=["d"], arms=arms, hypotheses=stated)
    runs = runs_of(a=gaps, b=0 * gaps)
    [found] = judge(study, runs, compare_pairs(study, runs))
    assert found.verdict == verdict
    assert reason in found.reason


@pytest.mark.parametrize(("family", "size"), [("hypotheses", 1), ("dataset", 3), ("study", 6)])
def test_the_correction_is_over_the_stated_family(family, size):
    stated = {"H": {"a": "a", "b": "b", "dataset": "d"}}
    study = Study.parse(datasets=["d", "e"], arms=list("abc"), hypotheses=stated, family=family)
    # The other pairs have no scores at all, and still count.
    [found] = compare_pairs(study, runs_of(a=wins(10), b=np.zeros(10)))
    assert found.p_bh == pytest.approx(size * 2 / 2**10)


@pytest.mark.parametrize(
    "claim", [{"a": "a", "b": "b"}, {"a": "b", "b": "a", **MATCHES, "falsify": 0.05}]
)
def test_a_clean_sweep_that_the_correction_swallows_is_inconclusive(claim):
    stated = {"H": claim, "other": {"a": "b", "b": "c"}}
    study = Study.parse(datasets=["d"], arms=list("abc"), hypotheses=stated, family="hypotheses")
    runs = runs_of(a=wins(6), b=np.zeros(6), c=level(6, 0.1))
    found, _ = judge(study, runs, compare_pairs(study, runs))
    assert (found.verdict, found.p_bh) == ("inconclusive", 0.0625)


def test_seeds_on_one_split_make_one_pair():
    runs = [
        RunRecord("d", arm, seed, seed % 3, {"accuracy": 0.5 + (arm == "a") * seed / 100})
        for arm in "ab"
        for seed in range(30)
    ]
    [found] = compare_pairs(Study.parse(datasets=["d"], arms=["a", "b"]), runs)
    assert (found.n, found.p_raw) == (3, 0.25)
    assert found.median_difference == pytest.approx(np.mean(range(1, 30, 3)) / 100)


def test_a_failed_run_takes_only_its_own_seed_out():
    runs = runs_of(a=wins(8) + 0.001, b=wins(8))
    runs[0] = RunRecord("d", "a", 0, error="out of memory")
    [found] = compare_pairs(Study.parse(datasets=["d"], arms=["a", "b"]), runs)
    assert (found.n, found.wins, found.median_difference) == (7, 7, 0.001)


def test_a_group_scores_its_arms_mean_and_decisions_follow_each_dataset():
    study = Study.parse(
        datasets=["d", "e"],
        arms=list("abc"),
        groups={"ab": ["a", "b"]},
        family="hypotheses",
        hypotheses={"H": {"a": "ab", "b": "c"}},
        decisions=[{"when": {"H": "falsified"}, "then": "Drop it."}],
    )
    runs = runs_of(a=3 * wins(9), b=-wins(9), c=np.zeros(9))
    runs += runs_of("e", a=wins(9), b=-wins(9), c=np.zeros(9))
    comparisons = compare_pairs(study, runs)
    assert [it.median_difference for it in comparisons] == [0.05, 0]
    rows = conclude(study, judge(study, runs, comparisons))
    assert [(row.dataset, row.applies) for row in rows] == [("d", False), ("e", True)]


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_the_default_margin_of_an_error_follows_the_labels_units(unit):
    stated = {"H": {"a": "a", "b": "b", **MATCHES}}
    study = Study.parse(datasets=["d"], arms=["a", "b"], hypotheses=stated, metric="mae")
    errors = {"a": unit * (1 + level(10, 0.001)), "b": np.full(10, unit)}
    runs = [
        RunRecord("d", arm, seed, scores={"mae": error})
        for arm in errors
        for seed, error in enumerate(errors[arm])
    ]
    [found] = judge(study, runs, compare_pairs(study, runs))
    assert found.equivalence.margin == pytest.approx(0.01 * unit)
    assert found.equivalence.p_not_worse < 0.01
