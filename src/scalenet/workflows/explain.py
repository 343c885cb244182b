"""Explain some predictions of a saved model, and write the reasons."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scalenet.errors import InputError
from scalenet.estimators.public import load
from scalenet.estimators.scorer import explanations
from scalenet.explaining.reasons import table_of
from scalenet.io.atomic import check_writable, staged
from scalenet.report.reasons_page import reasons_page
from scalenet.report.sections import Section
from scalenet.workflows.predict import read_for
from scalenet.workflows.tables import write_table

_SHOWN = 3


def explain_into(
    model: Path, data: str, reading: Mapping[str, Any], ids: list[str], output: Path, **options: Any
) -> list[Section]:
    """`options` are `most`, `as_of`, `force` and `overwrite`."""
    form, overwrite = output.suffix.lower(), options.pop("overwrite")
    if form not in (".csv", ".parquet", ".html"):
        raise InputError(f"Cannot write {output}: its name must end in .csv, .parquet or .html.")
    check_writable(output, overwrite=overwrite)
    predictor, graph = read_for(load(model).predictor, model, data, reading)
    found, notes = explanations(predictor, graph, ids, **options)
    with staged(output, overwrite=overwrite) as (draft,):
        if form == ".html":
            draft.write_text(reasons_page(found, notes, graph.items).html(), encoding="utf-8")
        else:
            notes += write_table(table_of(found).set_index("id"), output, draft)
    shown = [
        Section(str(it.id), lines=[it.outcome, *(reason.sentence for reason in it.reasons)])
        for it in found[:_SHOWN]
    ]
    return [*shown, Section("Results", lines=[*notes, f"Wrote the reasons to {output}"])]
