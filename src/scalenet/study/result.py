"""Everything that a study found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from scalenet.runs.store import versions
from scalenet.settings.study import Study
from scalenet.study import cautions
from scalenet.study.comparisons import Comparison, Summary, compare_pairs, summarise
from scalenet.study.records import Run
from scalenet.study.registration import Registration, as_json
from scalenet.study.verdicts import Conclusion, Verdict, conclude, judge

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class StudyResult:
    study: Study
    registration: Registration
    runs: Sequence[Run]
    summaries: Sequence[Summary]
    comparisons: Sequence[Comparison]
    verdicts: Sequence[Verdict]
    decisions: Sequence[Conclusion]
    cautions: Sequence[str]

    @classmethod
    def of(cls, study: Study, registration: Registration, runs: Sequence[Run]) -> Self:
        summaries, comparisons = summarise(study, runs), compare_pairs(study, runs)
        verdicts = judge(study, runs, comparisons)
        warned = [
            *cautions.about_registration(study, registration, runs),
            *cautions.about_results(study, runs, summaries, comparisons, verdicts),
        ]
        decisions = conclude(study, verdicts)
        return cls(study, registration, runs, summaries, comparisons, verdicts, decisions, warned)

    def to_dict(self) -> dict[str, Any]:
        """What `--output` holds. Each list of rows can be handed to `pandas.DataFrame`."""
        tables = ("summaries", "comparisons", "verdicts", "decisions")
        return {
            "format_version": FORMAT_VERSION,
            "study": as_json(self.study),
            "registration": asdict(self.registration),
            "versions": versions(),
            "runs": [self._row(run) for run in self.runs],
            **{name: [asdict(row) for row in getattr(self, name)] for name in tables},
            "cautions": list(self.cautions),
        }

    def _row(self, run: Run) -> dict[str, Any]:
        row = asdict(replace(run, predictions=None))
        del row["predictions"]
        names = {key: row.pop(key) for key in ("dataset", "model", "seed", "split")}
        status = "failed" if run.error else "finished"
        return {**names, "status": status, self.study.metric: None, **row.pop("scores"), **row}

    def _repr_html_(self) -> str:
        from scalenet.report.study_page import study_report

        return study_report(self)._repr_html_()

    def __repr__(self) -> str:
        verdicts = "".join(f", {it.hypothesis} {it.verdict}" for it in self.verdicts)
        return f"StudyResult({len(self.runs):,} runs{verdicts}, {len(self.cautions)} cautions)"
