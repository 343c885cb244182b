"""The folder that `scalenet fit` writes: the model, its predictions, scores and report."""

import json
from collections.abc import Callable, Mapping
from importlib.metadata import version
from itertools import count
from pathlib import Path
from platform import python_version
from typing import Any

import pandas as pd

from scalenet.estimators.base import Estimator
from scalenet.fitting.model_file import FILE_NAME
from scalenet.io.atomic import check_writable, remove_abandoned_drafts, staged, user_path
from scalenet.io.schema import FILE_NAME as SCHEMA
from scalenet.settings.evaluation import OutputSettings
from scalenet.workflows.tables import write_table

_DEFAULT_PARENT = Path("scalenet-output")
_METRICS, _REPORT, _EMBEDDINGS = "metrics.json", "report.html", "embeddings.parquet"
_REASONS = "reasons.csv"
_PREDICTIONS = ("predictions.csv", "predictions.parquet")
_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "torch")


def check_folder(output: OutputSettings) -> None:
    """Refuse, before any training, a folder that the results could not go into."""
    names = (FILE_NAME, _METRICS, _REPORT, *_PREDICTIONS, _EMBEDDINGS, _REASONS, SCHEMA)
    check_writable(*(_folder(output) / name for name in names), overwrite=output.overwrite)
    if output.output is None:  # A rerun takes a new number, so nothing else returns to these.
        for earlier in _DEFAULT_PARENT.glob("fit-*"):
            remove_abandoned_drafts(earlier)


def write_folder(
    output: OutputSettings,
    estimator: Estimator,
    predictions: pd.DataFrame,
    metrics: Mapping[str, Any],
    report_html: str,
    embeddings: pd.DataFrame | None,
    schema: str | None,
    reasons: Callable[[], pd.DataFrame | None],
) -> list[str]:
    """Write every file or none, and say what was written. The `reasons` are found afterwards, so
    that a fit is not lost to them."""
    folder = _folder(output)
    tables = {folder / name: predictions for name in _PREDICTIONS}
    if embeddings is not None:
        tables[folder / _EMBEDDINGS] = embeddings
    versions = {"scalenet": version("scalenet-gnn"), "python": python_version()}
    document = {**metrics, "versions": versions | {name: version(name) for name in _LIBRARIES}}

    notes = []
    paths = (folder / _REPORT, folder / FILE_NAME, folder / _METRICS, *tables)
    paths += (folder / SCHEMA,) * bool(schema)
    with staged(*paths, overwrite=output.overwrite) as all_drafts:
        report_draft, model_draft, metrics_draft, *drafts = all_drafts
        report_draft.write_text(report_html, encoding="utf-8")
        estimator.save(model_draft)
        text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
        metrics_draft.write_text(text + "\n", encoding="utf-8")
        if schema:
            drafts.pop().write_text(schema, encoding="utf-8")
        for (path, table), draft in zip(tables.items(), drafts, strict=True):
            notes += write_table(table, path, draft)
    for path in {folder / _EMBEDDINGS, folder / _REASONS} - {*tables} if output.overwrite else ():
        path.unlink(missing_ok=True)  # It was the replaced model's.
    if (top := reasons()) is not None:
        paths += (folder / _REASONS,)
        with staged(paths[-1], overwrite=False) as (draft,):
            notes += write_table(top, paths[-1], draft)
    return [*notes, f"Wrote {', '.join(path.name for path in paths)} in {folder}"]


def checkpoint_folder(output: OutputSettings) -> Path:
    """The same when a command is run again, as a numbered folder would not be."""
    return user_path(output.output or _DEFAULT_PARENT) / "checkpoints"


def _folder(output: OutputSettings) -> Path:
    numbered = (_DEFAULT_PARENT / f"fit-{number}" for number in count(1))
    return user_path(output.output or next(folder for folder in numbered if not folder.exists()))
