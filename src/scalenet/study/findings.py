"""Everything that a study found."""

from collections.abc import Sequence
from dataclasses import dataclass

from scalenet.settings.study import Study
from scalenet.study.comparisons import Comparison, Summary
from scalenet.study.records import RunRecord
from scalenet.study.registration import Registration
from scalenet.study.verdicts import Conclusion, Verdict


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
