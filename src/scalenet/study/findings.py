"""Everything that a study found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scalenet.settings.study import Study
from scalenet.study import cautions
from scalenet.study.comparisons import Comparison, Summary, compare_pairs, summarise
from scalenet.study.records import RunRecord
from scalenet.study.registration import Registration
from scalenet.study.verdicts import Conclusion, Verdict, conclude, judge


@dataclass(frozen=True, repr=False)
class Findings:
    study: Study
    registration: Registration
    runs: Sequence[RunRecord]
    summaries: Sequence[Summary]
    comparisons: Sequence[Comparison]
    verdicts: Sequence[Verdict]
    decisions: Sequence[Conclusion]
    cautions: Sequence[str]

    @classmethod
    def of(cls, study: Study, registration: Registration, runs: Sequence[RunRecord]) -> Self:
        summaries, comparisons = summarise(study, runs), compare_pairs(study, runs)
        verdicts = judge(study, runs, comparisons)
        warned = [
            *cautions.about_registration(study, registration, runs),
            *cautions.about_results(study, runs, summaries, comparisons, verdicts),
        ]
        decisions = conclude(study, verdicts)
        return cls(study, registration, runs, summaries, comparisons, verdicts, decisions, warned)
