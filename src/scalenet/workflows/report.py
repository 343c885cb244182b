"""`scalenet.make_report`."""

from typing import Any

from scalenet.errors import InputError
from scalenet.report.inspection import Inspection, inspection_report
from scalenet.report.page import Report
from scalenet.report.study_page import study_report
from scalenet.run import default_run
from scalenet.settings.evaluation import OutputSettings
from scalenet.study.findings import Findings


def make_report(result: Any, *, removals: int | None = None) -> Report:
    """The report of a fitted estimator, or of what `inspect` or `compare` returned.

    `removals` is the most scales and columns to try a model without, at the cost of one
    prediction each. By default it falls with the size of the graph.
    """
    if isinstance(result, Findings):
        return study_report(result)
    if isinstance(result, Inspection):
        return inspection_report(result)
    # Imported here, so that a study of scores made elsewhere does not wait for torch.
    from scalenet.estimators.base import Estimator
    from scalenet.report.fit_page import fit_report

    if not isinstance(result, Estimator):
        raise InputError(f"There is no report for a {type(result).__name__}.")
    most = OutputSettings.parse(removals=removals).removals
    return fit_report(result.predictor, default_run(), most)
