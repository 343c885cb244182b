"""The account of a fit and its scores, as plain lines and tables."""

from collections.abc import Mapping
from typing import Any

from scalenet.fitting.predictor import Predictor
from scalenet.report.sections import Section
from scalenet.settings.task import figure, metric_name, shown

Scores = Mapping[str, Any]

_ROWS_SHOWN = 50


def training_lines(predictor: Predictor) -> list[str]:
    facts, model, counts = predictor.facts, predictor.settings.model, predictor.facts.label_counts
    summed = ", summed over its networks" * (model == "auto")
    length = f" (epochs: {facts.epochs:,}{summed})" if facts.epochs else ""
    lines = [
        f"Trained {model}{length}. Labels: "
        f"{counts['train']:,} training, {counts['val']:,} validation, {counts['test']:,} test."
    ]
    if facts.refitted:
        lines.append(
            f"Once scored, it was refitted on all {sum(counts.values()):,} labels. "
            "That is the model that was saved and that made the predictions."
        )
    return lines


def score_sections(predictor: Predictor) -> list[Section]:
    scores, items = predictor.facts.scores, predictor.items
    if scores is None:
        return [Section("No scores", lines=[f"No test {items} have a label to score against."])]
    named = score_lines(predictor)
    width = max(map(len, named)) + 2
    lines = [f"{name:<{width}}{text}" for name, text in named.items()]
    title = f"Scores on {scores['n']:,} test {items} that no choice has seen"
    sections = [Section(title, lines=lines)]
    if "periods" in scores:
        sections.append(periods(scores))
    if "support" in scores:
        sections.append(breakdown(scores, items))
    return [*sections, coverage(scores, items)] if "coverage" in scores else sections


def score_lines(predictor: Predictor) -> dict[str, str]:
    """Each score by its name. The first is the task's default metric."""
    scores: Scores = predictor.facts.scores or {}
    low, high = scores[f"{predictor.target.default_metric}_interval"]
    if predictor.target.task == "regression":
        return {
            "Test R²": f"{scores['r2']:.3f} (95% interval {low:.3f} to {high:.3f})",
            "MAE": figure(scores["mae"]),
            "RMSE": figure(scores["rmse"]),
            "90% intervals": f"cover {scores['interval_coverage']:.1%}, and are typically "
            f"{figure(scores['interval_width'])} wide",
        }
    lead = f"{scores[predictor.target.default_metric]:.2%} (95% interval {low:.1%} to {high:.1%})"
    if predictor.target.task == "multilabel":
        lines = {"Macro average precision": lead, "Micro F1": f"{scores['micro_f1']:.2%}"}
    else:
        lines = {
            "Test accuracy": lead,
            "Majority class": "{majority_accuracy:.2%} (always {majority_class})".format(**scores),
            "Balanced accuracy": f"{scores['balanced_accuracy']:.2%}",
        }
    lines["Macro F1"] = f"{scores['macro_f1']:.2%}"
    if "roc_auc" in scores:
        lines["ROC AUC"] = f"{scores['roc_auc']:.3f}"
        lines["Average precision"] = "{average_precision:.3f} for {positive_class}".format(**scores)
    return lines


def periods(scores: Scores) -> Section:
    rows = [
        {"cutoffs": " to ".join(dict.fromkeys([it["from"], it["to"]])), "rows": f"{it['n']:,}"}
        | {metric_name(k): "-" if it[k] is None else shown(k, it[k]) for k in [*it][3:]}
        for it in scores["periods"]
    ]
    return Section("Score in each period", rows)


def breakdown(scores: Scores, items: str) -> Section:
    """A row for each class or label, the largest first."""
    support, several = scores["support"], "precision" in scores
    shares = {"recall": "recall"}
    if several:
        shares |= {"precision": "precision", "threshold": "threshold"}
        shares["average precision"] = "label_average_precision"
    rows = [
        {"label" if several else "class": name, items: f"{support[name]:,}"}
        | {column: f"{scores[key][name]:.1%}" for column, key in shares.items()}
        for name in sorted(support, key=support.get, reverse=True)[:_ROWS_SHOWN]
    ]
    left_out = len(support) - len(rows)
    lines = [f"Smaller ones, in metrics.json: {left_out:,}."] if left_out else []
    return Section("Each label" if several else "Recall of each class", rows, lines)


def coverage(scores: Scores, items: str) -> Section:
    rows = [
        {
            "confidence at least": f"{row['confidence']:.5f}",
            f"share of {items}": f"{row['coverage']:.0%}",
            "accuracy": f"{row['accuracy']:.1%}",
        }
        for row in scores["coverage"]
    ]
    return Section("Which predictions to trust", rows)
