"""Fit a node classifier, and put its results in a folder."""

from collections.abc import Mapping
from typing import Any

from scalenet.estimators.node_classifier import NodeClassifier
from scalenet.graph import Graph
from scalenet.report.fit import score_sections
from scalenet.report.sections import Section
from scalenet.settings.evaluation import EvaluationSettings, OutputSettings
from scalenet.train.model import Progress
from scalenet.workflows.fit_folder import write_folder


def fit_nodes(
    graph: Graph,
    options: Mapping[str, Any],
    output: OutputSettings,
    progress: Progress | None = None,
) -> list[Section]:
    """`options` are keywords of `NodeClassifier`. Returns the account of the run."""
    classifier = NodeClassifier(**options).fit(graph, progress=progress)
    predictions = classifier.predictions(graph)
    evaluation = {name: options[name] for name in options.keys() & EvaluationSettings.model_fields}
    metrics = {
        "test": classifier.scores_,
        "epochs": classifier.epochs_,
        "labels": classifier.label_counts_,
        "refitted": classifier.refitted_,
        "notes": [*graph.notes, *classifier.notes_, *predictions.notes],
        "settings": classifier.settings_.model_dump(mode="json")
        | EvaluationSettings(**evaluation).model_dump(),
        "reading": classifier.reading_,
        "dataset": graph.name,
        "data_hash": classifier.data_hash_,
    }
    embeddings = classifier.embeddings(graph) if output.embeddings else None
    written = write_folder(output, classifier, predictions.table, metrics, embeddings)
    return [
        Section("Model", lines=[*classifier.notes_, *_training_lines(classifier)]),
        *score_sections(classifier.scores_, "nodes"),
        Section("Results", lines=[*predictions.notes, *written]),
    ]


def _training_lines(classifier: NodeClassifier) -> list[str]:
    counts = classifier.label_counts_
    lines = [
        f"Trained {classifier.settings_.model} for {classifier.epochs_:,} epochs. Labels: "
        f"{counts['train']:,} training, {counts['val']:,} validation, {counts['test']:,} test."
    ]
    if classifier.refitted_:
        lines.append(
            f"Once scored, it learnt again from all {sum(counts.values()):,} labels. "
            "That is the model that was saved and that made the predictions."
        )
    return lines
