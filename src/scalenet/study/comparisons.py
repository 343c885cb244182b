"""From runs to a summary of each arm and a corrected test of each pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from scalenet.settings.study import Study
from scalenet.study import statistics
from scalenet.study.records import PairedScores, RunRecord

ASSUMED_TEST_TO_TRAIN = 20 / 80


@dataclass(frozen=True)
class Summary:
    dataset: str
    model: str
    n: int
    median: float
    ci_low: float | None
    ci_high: float | None
    ci_method: str | None
    mean: float
    std: float | None
    parameters: int | None
    loss: float | None
    published: float | None
    candidate: str | None = None
    imbalance: float | None = None


@dataclass(frozen=True)
class Comparison:
    """Arm `a` against arm `b`. Positive effects favour `a`."""

    dataset: str
    a: str
    b: str
    n: int
    wins: int
    losses: int
    ties: int
    p_raw: float
    p_bh: float
    p_nadeau_bengio: float | None
    rank_biserial: float
    median_difference: float
    sign_effect: float
    difference_of_medians: float
    agreement: float | None = None
    """The share of test nodes that the two put in the same class, right or wrong."""
    smallest_p_bh: float = 0
    """What `p_bh` would be if one arm had won every pair, with the rest of the family as it is."""

    def reversed(self) -> Self:
        effects = ("rank_biserial", "median_difference", "sign_effect", "difference_of_medians")
        flipped = {name: 0.0 - getattr(self, name) for name in effects}
        return replace(self, a=self.b, b=self.a, wins=self.losses, losses=self.wins, **flipped)


def find(comparisons: Iterable[Comparison], dataset: str, a: str, b: str) -> Comparison | None:
    """The comparison of `a` with `b`, seen from `a`."""
    for comparison in comparisons:
        if comparison.dataset == dataset and {comparison.a, comparison.b} == {a, b}:
            return comparison if comparison.a == a else comparison.reversed()
    return None


def summarise(study: Study, runs: Sequence[RunRecord]) -> list[Summary]:
    """A summary of each arm and group that has a finished run."""
    summaries = []
    for dataset, entry in study.datasets.items():
        paired = PairedScores(study, runs, dataset)
        for name in [*study.arms, *study.groups]:
            [scores] = paired.of(name)
            if not len(scores):
                continue
            own = [run for run in paired.runs if run.model == name]
            low, high, method = statistics.median_interval(scores) or (None, None, None)
            parameters = known_median(run.parameters for run in own)
            summary = Summary(
                *(dataset, name, len(scores), float(np.median(scores)), low, high, method),
                mean=float(scores.mean()),
                std=float(scores.std(ddof=1)) if len(scores) > 1 else None,
                parameters=None if parameters is None else round(parameters),
                loss=known_median(run.loss for run in own),
                published=entry.published.get(name),
                candidate=own[0].candidate if own else None,
                imbalance=known_median(run.imbalance for run in own),
            )
            summaries.append(summary)
    return summaries


def compare_pairs(study: Study, runs: Sequence[RunRecord]) -> list[Comparison]:
    """Test every pair of the stated family, and correct each family's p-values together."""
    families: dict[str | None, list[Comparison | None]] = {}
    for dataset in study.datasets:
        paired = PairedScores(study, runs, dataset)
        family = families.setdefault(dataset if study.family == "dataset" else None, [])
        family += [_compare(dataset, a, b, paired) for a, b in _pairs(study, dataset)]
    corrected = []
    for family in families.values():
        # A pair that could not be tested stays in the family, so that failures gain nobody power.
        raw = [it.p_raw if it else 1.0 for it in family]
        adjusted = statistics.benjamini_hochberg(raw)
        for k, it in enumerate(family):
            if it:
                at_best = [*raw[:k], statistics.smallest_p(it.n), *raw[k + 1 :]]
                smallest = statistics.benjamini_hochberg(at_best)[k]
                corrected.append(replace(it, p_bh=adjusted[k], smallest_p_bh=smallest))
    return corrected


def known_median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else None


def _pairs(study: Study, dataset: str) -> list[tuple[str, str]]:
    every = [] if study.family == "hypotheses" else list(combinations(study.arms, 2))
    named = [(each.a, each.b) for each in study.hypotheses_on(dataset).values()]
    once: dict[frozenset[str], tuple[str, str]] = {}
    for pair in every + named:
        once.setdefault(frozenset(pair), pair)
    return list(once.values())


def _agreement(runs: Sequence[RunRecord], a: str, b: str) -> float | None:
    first, second = (
        {run.seed: run.predictions for run in runs if run.model == arm and run.predictions}
        for arm in (a, b)
    )
    shares = [np.equal(first[seed], second[seed]).mean() for seed in first if seed in second]
    return float(np.mean(shares)) if shares else None


def _compare(dataset: str, a: str, b: str, paired: PairedScores) -> Comparison | None:
    first, second = paired.of(a, b)
    if not len(first):
        return None
    gaps = paired.gaps(a, b)
    p_raw = statistics.wilcoxon(gaps)
    ratio = known_median(it.n_test / it.n_train for it in paired.runs if it.n_test and it.n_train)
    return Comparison(
        dataset=dataset,
        a=a,
        b=b,
        n=len(gaps),
        wins=int((gaps > 0).sum()),
        losses=int((gaps < 0).sum()),
        ties=int((gaps == 0).sum()),
        p_raw=p_raw,
        p_bh=p_raw,
        p_nadeau_bengio=statistics.nadeau_bengio(gaps, ratio or ASSUMED_TEST_TO_TRAIN),
        rank_biserial=statistics.rank_biserial(gaps),
        median_difference=float(np.median(gaps)),
        sign_effect=statistics.sign_effect(gaps),
        difference_of_medians=float(paired.sign * (np.median(first) - np.median(second))),
        agreement=_agreement(paired.runs, a, b),
    )
