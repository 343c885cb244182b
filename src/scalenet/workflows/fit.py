"""Fit an estimator, and put its results in a folder."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from scalenet.errors import InputError
from scalenet.estimators.public import estimator_for
from scalenet.fitting.predictor import Predictor
from scalenet.graph_set import Data, nodes_of
from scalenet.report.fit_page import fit_report
from scalenet.report.fit_summary import score_sections, training_lines
from scalenet.report.sections import Section
from scalenet.run import Progress, default_run
from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.train.checkpoints import checkpoints
from scalenet.workflows.fit_folder import checkpoint_folder, write_folder
from scalenet.workflows.ranked_list import top_of_the_list


def fit_into(
    data: Data, options: Mapping[str, Any], output: OutputSettings, progress: Progress | None = None
) -> list[Section]:
    """`options` are keywords of the estimator. Returns the account of the run."""
    estimator = estimator_for(data)(**options)
    if output.embeddings:
        check_embeds(data.items)
    # The checkpoints go only once the model is saved.
    with checkpoints(checkpoint_folder(output)):
        predictor = estimator.fit(data, progress=progress).predictor
        predictions = predictor.predictions(data)
        metrics = _metrics(predictor, data, predictions.notes)
        embeddings = predictor.embeddings(data) if output.embeddings else None
        report = fit_report(predictor, default_run(progress), output.removals, predictions).html()
        table, schema = predictions.table, nodes_of(data).schema
        reasons = partial(top_of_the_list, predictor, data, table)
        written = write_folder(
            output, estimator, table, metrics, report, embeddings, schema, reasons
        )
    facts = predictor.facts
    notes = [it for it in facts.notes if it != facts.held_out or not facts.scores]
    return [
        Section("Model", lines=[*notes, *training_lines(predictor)]),
        *score_sections(predictor),
        Section("Results", lines=[*predictions.notes, *written]),
    ]


def _metrics(predictor: Predictor, data: Data, notes: list[str]) -> dict[str, Any]:
    settings, facts = predictor.settings, predictor.facts
    evaluation = EvaluationSettings(**EvaluationSettings.among(predictor.options)).model_dump()
    return {
        "task": predictor.target.task,
        "test": facts.scores,
        "held_out": facts.held_out,
        "folds": facts.folds,
        "epochs": facts.epochs,
        "labels": facts.label_counts,
        "refitted": facts.refitted,
        "notes": [*data.notes, *facts.notes, *notes],
        "settings": settings.model_dump(mode="json", include=settings.in_force()) | evaluation,
        "reading": facts.reading,
        "dataset": data.name,
        "data_hash": facts.data_hash,
    }


def check_embeds(items: str) -> None:
    if items == "graphs":
        raise InputError("--embeddings is for node models: a graph model has none to write.")
