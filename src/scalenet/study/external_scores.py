"""Scores made elsewhere, read as if they were a study's runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalenet.errors import InputError, unknown_name
from scalenet.graph import as_text
from scalenet.io.sources import read_table
from scalenet.io.table import Table
from scalenet.settings.study import Arm, Dataset, Study
from scalenet.settings.task import is_share
from scalenet.study.records import RunRecord

_COUNTS = ("split", "n_train", "n_test", "parameters")


def read_scores(source: Any, study: Study) -> tuple[Study, list[RunRecord]]:
    """The study, with the table's arms and datasets where it states none, and its runs."""
    table = read_table(source, role="scores")
    present = {name for name in ("dataset", "prior", *_COUNTS) if table.find(name)}
    if table.frame.empty:
        raise InputError("The table of scores has no rows.")
    if "dataset" not in present and len(study.datasets) > 1:
        raise InputError("The study has several datasets, so the scores need a 'dataset' column.")
    only_dataset = [next(iter(study.datasets), "scores")] * len(table.frame)
    columns: dict[str, list[Any]] = {
        "dataset": _names(table, "dataset") if "dataset" in present else only_dataset,
        "model": _names(table, "model"),
        "seed": _counts(table, "seed", required=True),
        "scores": [{study.metric: value} for value in _scores(table, study.metric)],
        **{name: _counts(table, name, required=False) for name in _COUNTS if name in present},
        **({"prior": _scores(table, "prior")} if "prior" in present else {}),
    }
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    unscored = {"error": "The table has no score."}
    runs = [RunRecord(**row | unscored if None in row["scores"].values() else row) for row in rows]
    _refuse_repeats(table, runs)
    study = study.changed(
        datasets=_matched("dataset", study.datasets, columns["dataset"], Dataset()),
        arms=_matched("arm", study.arms, columns["model"], Arm()),
        seeds=sorted(set(columns["seed"])),
    )
    return study, [run for run in runs if run.dataset in study.datasets and run.model in study.arms]


def _matched(kind: str, stated: dict[str, Any], found: list[str], blank: Any) -> dict[str, Any]:
    in_table = dict.fromkeys(found, blank)
    for name in stated:
        if name not in in_table:
            raise InputError(f"The scores lack an entry. {unknown_name(kind, name, in_table)}")
    return stated or in_table


def _names(table: Table, column: str) -> list[str]:
    return list(as_text(table.filled(table.column(column), column)))


def _counts(table: Table, column: str, *, required: bool) -> list[int | None]:
    values = table.numbers(column)
    whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
    allowed = whole if required else whole | np.isnan(values)
    _refuse(table, ~allowed, f"{column} should be a whole number, 0 or more")
    return [None if np.isnan(value) else int(value) for value in values]


def _scores(table: Table, column: str) -> list[float | None]:
    values = table.numbers(column)
    _refuse(table, np.isinf(values), f"{column} should be finite")
    outside = is_share(column) & ((values < 0) | (values > 1))
    _refuse(table, outside, f"{column} should be from 0 to 1, not a percentage")
    return [None if np.isnan(value) else float(value) for value in values]


def _refuse(table: Table, wrong: NDArray[np.bool_], reason: str) -> None:
    if wrong.any():
        raise InputError(f"{table.where(int(wrong.argmax()))}: {reason}.")


def _refuse_repeats(table: Table, runs: list[RunRecord]) -> None:
    seen = set()
    for row, run in enumerate(runs):
        if (key := (run.dataset, run.model, run.seed, run.split)) in seen:
            raise InputError(f"{table.where(row)}: {run.model!r} has seed {run.seed} twice.")
        seen.add(key)
