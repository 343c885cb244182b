"""Each hypothesis held against its thresholds, and the decision table against the verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

from scalenet.settings.study import Hypothesis, Outcome, Study
from scalenet.study import statistics
from scalenet.study.comparisons import Comparison, find
from scalenet.study.records import PairedScores, RunRecord
from scalenet.study.statistics import Equivalence

DEFAULT_MARGIN = 0.01
"""For an error, which has the label's units, it is a share of the other arm's."""


@dataclass(frozen=True)
class Verdict:
    dataset: str
    hypothesis: str
    claim: str
    verdict: Outcome
    reason: str
    p_bh: float | None = None
    equivalence: Equivalence | None = None


@dataclass(frozen=True)
class Conclusion:
    """A row of the decision table, held against one dataset's verdicts."""

    dataset: str
    when: dict[str, Outcome]
    then: str
    applies: bool


def judge(
    study: Study, runs: Sequence[RunRecord], comparisons: Sequence[Comparison]
) -> list[Verdict]:
    verdicts = []
    for dataset in study.datasets:
        paired = PairedScores(study, runs, dataset)
        for name, hypothesis in study.hypotheses_on(dataset).items():
            about = (dataset, name, f"{hypothesis.a} {hypothesis.claim} {hypothesis.b}")
            comparison = find(comparisons, dataset, hypothesis.a, hypothesis.b)
            if comparison is None:
                verdicts.append(Verdict(*about, "inconclusive", "no seed has a score for both"))
            elif hypothesis.claim == "beats":
                verdicts.append(Verdict(*about, *_beats(hypothesis, comparison), comparison.p_bh))
            else:
                gaps = paired.gaps(hypothesis.a, hypothesis.b)
                unit = float(paired.of(hypothesis.b)[0].mean()) if paired.sign < 0 else 1
                test = statistics.equivalence(gaps, hypothesis.margin or DEFAULT_MARGIN * unit)
                found = _matches(hypothesis, comparison, test)
                verdicts.append(Verdict(*about, *found, comparison.p_bh, test))
    return verdicts


def conclude(study: Study, verdicts: Sequence[Verdict]) -> list[Conclusion]:
    """The decision table for each dataset that has a verdict on some hypothesis of a row.

    A hypothesis about one dataset keeps its verdict in the rows of the others.
    """
    anywhere = {v.hypothesis: v.verdict for v in verdicts if study.hypotheses[v.hypothesis].dataset}
    conclusions = []
    for dataset in study.datasets:
        here = {v.hypothesis: v.verdict for v in verdicts if v.dataset == dataset}
        known = (anywhere | here).items()
        conclusions += [
            Conclusion(dataset, row.when, row.then, applies=row.when.items() <= known)
            for row in study.decisions
            if row.when.keys() & here.keys()
        ]
    return conclusions


def _beats(hypothesis: Hypothesis, found: Comparison) -> tuple[Outcome, str]:
    p, ahead = found.p_bh, found.rank_biserial > 0
    if p < hypothesis.confirm and ahead:
        return "confirmed", f"{found.a} is ahead, with p_BH below {hypothesis.confirm:g}"
    if p < hypothesis.falsify and not ahead:
        return "refuted", _behind(found, hypothesis.falsify)
    if found.smallest_p_bh >= hypothesis.confirm:
        return "inconclusive", _too_few(found, hypothesis.confirm)
    if p >= hypothesis.falsify:
        return "refuted", f"no difference was shown: p_BH is at least {hypothesis.falsify:g}"
    return "inconclusive", _between(hypothesis)


def _matches(hypothesis: Hypothesis, found: Comparison, test: Equivalence) -> tuple[Outcome, str]:
    p, behind = found.p_bh, found.rank_biserial < 0
    not_worse = test.p_not_worse < hypothesis.confirm
    if p < hypothesis.falsify and behind and not (hypothesis.margin and not_worse):
        return "refuted", _behind(found, hypothesis.falsify)
    if p < hypothesis.confirm and not behind:
        return "confirmed", f"{found.a} is ahead, with p_BH below {hypothesis.confirm:g}"
    if found.smallest_p_bh >= hypothesis.falsify and not (hypothesis.margin and not_worse):
        return "inconclusive", _too_few(found, hypothesis.falsify)
    deficit = f"a deficit of {test.margin:g} is {'' if not_worse else 'not '}ruled out"
    if hypothesis.margin:
        return "confirmed" if not_worse else "inconclusive", deficit
    if p < hypothesis.confirm:
        return "inconclusive", _between(hypothesis)
    return "confirmed", f"no difference was shown, {'and' if not_worse else 'but'} {deficit}"


def _behind(found: Comparison, level: float) -> str:
    ahead = f"{found.b} is ahead, with p_BH below {level:g}"
    return f"the difference is in the wrong direction: {ahead}"


def _too_few(found: Comparison, level: float) -> str:
    return f"too few pairs: {found.n} cannot reach p_BH below {level:g}"


def _between(hypothesis: Hypothesis) -> str:
    low, high = sorted((hypothesis.confirm, hypothesis.falsify))
    return f"p_BH is between the thresholds {low:g} and {high:g}"
