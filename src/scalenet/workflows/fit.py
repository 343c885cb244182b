"""Fit a classifier, and put its results in a folder."""

from collections.abc import Mapping
from typing import Any

from scalenet.errors import InputError
from scalenet.estimators.classifier import AnyClassifier
from scalenet.estimators.graph_classifier import GraphClassifier
from scalenet.estimators.node_classifier import NodeClassifier
from scalenet.graph import Graph
from scalenet.graph_set import GraphSet
from scalenet.report.fit import score_sections, training_lines
from scalenet.report.fit_page import fit_report
from scalenet.report.sections import Section
from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.settings.graph_models import graph_entry
from scalenet.settings.models import in_force
from scalenet.train.checkpoints import checkpoints
from scalenet.train.model import Progress
from scalenet.workflows.fit_folder import checkpoint_folder, write_folder


def fit_into(
    graph: Graph | GraphSet,
    options: Mapping[str, Any],
    output: OutputSettings,
    progress: Progress | None = None,
) -> list[Section]:
    """`options` are keywords of the classifier. Returns the account of the run."""
    kind = GraphClassifier if isinstance(graph, GraphSet) else NodeClassifier
    classifier: Any = kind(**options)
    if output.embeddings:
        check_embeds(classifier)
    # The checkpoints go only once the model is saved.
    with checkpoints(checkpoint_folder(output)):
        classifier.fit(graph, progress=progress)
        predictions = classifier.predictions(graph)
        metrics = _metrics(classifier, graph, options, predictions.notes)
        embeddings = classifier.embeddings(graph) if output.embeddings else None
        report = fit_report(classifier, output.removals, predictions, progress).html()
        written = write_folder(output, classifier, predictions.table, metrics, report, embeddings)
    return [
        Section("Model", lines=[*classifier.notes_, *training_lines(classifier)]),
        *score_sections(classifier.scores_, classifier.items),
        Section("Results", lines=[*predictions.notes, *written]),
    ]


def _metrics(
    classifier: AnyClassifier, graph: Graph | GraphSet, options: Mapping[str, Any], notes: list[str]
) -> dict[str, Any]:
    settings = classifier.settings_
    if isinstance(graph, GraphSet):
        used = {"model", *graph_entry(settings.model).options}
    else:
        used = in_force(settings)
    evaluation = {name: options[name] for name in options.keys() & EvaluationSettings.model_fields}
    return {
        "test": classifier.scores_,
        "epochs": classifier.epochs_,
        "labels": classifier.label_counts_,
        "refitted": classifier.refitted_,
        "notes": [*graph.notes, *classifier.notes_, *notes],
        "settings": settings.model_dump(mode="json", include=used)
        | EvaluationSettings(**evaluation).model_dump(),
        "reading": classifier.reading_,
        "dataset": graph.name,
        "data_hash": classifier.data_hash_,
    }


def check_embeds(classifier: object) -> None:
    if isinstance(classifier, GraphClassifier):
        raise InputError("--embeddings is for node models: a graph model has none to write.")
