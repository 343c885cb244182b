"""What `compare` returns: a study's findings, with their JSON and their display in a notebook."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

from scalenet.report.study_page import study_report
from scalenet.runs.store import versions
from scalenet.settings.study import Study
from scalenet.study.cautions import cautions
from scalenet.study.comparisons import compare_pairs, summarise
from scalenet.study.findings import Findings
from scalenet.study.records import RunRecord
from scalenet.study.registration import Registration, as_json
from scalenet.study.verdicts import conclude, judge

FORMAT_VERSION = 1


class StudyResult(Findings):
    @classmethod
    def of(cls, study: Study, registration: Registration, runs: Sequence[RunRecord]) -> Self:
        comparisons = compare_pairs(study, runs)
        verdicts = judge(study, runs, comparisons)
        tables = summarise(study, runs), comparisons, verdicts, conclude(study, verdicts)
        found = cls(study, registration, runs, *tables, cautions=())
        return replace(found, cautions=[*cautions(found)])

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

    def _row(self, run: RunRecord) -> dict[str, Any]:
        row = asdict(replace(run, predictions=None))
        del row["predictions"]
        names = {key: row.pop(key) for key in ("dataset", "model", "seed", "split")}
        status = "failed" if run.error else "finished"
        return {**names, "status": status, self.study.metric: None, **row.pop("scores"), **row}

    def _repr_html_(self) -> str:
        return study_report(self)._repr_html_()

    def __repr__(self) -> str:
        verdicts = "".join(f", {it.hypothesis} {it.verdict}" for it in self.verdicts)
        return f"StudyResult({len(self.runs):,} runs{verdicts}, {len(self.cautions)} cautions)"
