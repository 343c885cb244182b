"""The account of a fit and its scores, as plain lines and tables."""

from collections.abc import Mapping
from typing import Any

from scalenet.estimators.classifier import AnyClassifier
from scalenet.report.sections import Section

_CLASSES_SHOWN = 50


def training_lines(classifier: AnyClassifier) -> list[str]:
    counts = classifier.label_counts_
    summed = ", summed over its networks" * (classifier.settings_.model == "auto")
    length = f" (epochs: {classifier.epochs_:,}{summed})" if classifier.epochs_ else ""
    lines = [
        f"Trained {classifier.settings_.model}{length}. Labels: "
        f"{counts['train']:,} training, {counts['val']:,} validation, {counts['test']:,} test."
    ]
    if classifier.refitted_:
        lines.append(
            f"Once scored, it learnt again from all {sum(counts.values()):,} labels. "
            "That is the model that was saved and that made the predictions."
        )
    return lines


def score_sections(scores: Mapping[str, Any] | None, items: str) -> list[Section]:
    """`scores` is what `score_predictions` gave for the test `items`, such as "nodes"."""
    if scores is None:
        return [Section("No scores", lines=[f"No test {items} have a label to score against."])]
    return [_headline(scores, items), _recall(scores, items), coverage(scores, items)]


def _headline(scores: Mapping[str, Any], items: str) -> Section:
    low, high = scores["accuracy_interval"]
    lines = [
        f"Test accuracy      {scores['accuracy']:.2%} (95% interval {low:.1%} to {high:.1%})",
        f"Majority class     {scores['majority_accuracy']:.2%} (always {scores['majority_class']})",
        f"Balanced accuracy  {scores['balanced_accuracy']:.2%}",
        f"Macro F1           {scores['macro_f1']:.2%}",
    ]
    if "roc_auc" in scores:
        lines += [
            f"ROC AUC            {scores['roc_auc']:.3f}",
            f"Average precision  {scores['average_precision']:.3f} for {scores['positive_class']}",
        ]
    return Section(f"Scores on {scores['n']:,} test {items} that no choice has seen", lines=lines)


def _recall(scores: Mapping[str, Any], items: str) -> Section:
    support = scores["support"]
    largest_first = sorted(support, key=support.get, reverse=True)
    rows = [
        {"class": name, items: f"{support[name]:,}", "recall": f"{scores['recall'][name]:.1%}"}
        for name in largest_first[:_CLASSES_SHOWN]
    ]
    left_out = len(support) - len(rows)
    lines = [f"Smaller classes, in metrics.json: {left_out:,}."] if left_out else []
    return Section("Recall of each class", rows, lines)


def coverage(scores: Mapping[str, Any], items: str) -> Section:
    rows = [
        {
            "confidence at least": f"{row['confidence']:.5f}",
            f"share of {items}": f"{row['coverage']:.0%}",
            "accuracy": f"{row['accuracy']:.1%}",
        }
        for row in scores["coverage"]
    ]
    return Section("Which predictions to trust", rows)
