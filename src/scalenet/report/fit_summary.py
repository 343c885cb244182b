"""The account of a fit and its scores, as plain lines and tables."""

from collections.abc import Mapping
from typing import Any

from scalenet.fitting.predictor import Predictor
from scalenet.report.sections import Section
from scalenet.settings.task import METRICS, Metric, figure, is_share, metric_name, shown

Scores = Mapping[str, Any]

_ROWS_SHOWN = 50
_NAMES = {"accuracy": "test accuracy", "r2": "test R²"}


def training_lines(predictor: Predictor) -> list[str]:
    facts, model, counts = predictor.facts, predictor.settings.model, predictor.facts.label_counts
    summed = ", summed over its networks" * (model == "auto")
    length = f" (epochs: {facts.epochs:,}{summed})" if facts.epochs else ""
    tested = f"{counts['test']:,} test"
    if facts.folds > 1:
        tested = f"and {counts['test']:,} tested over {facts.folds} folds"
    lines = [
        f"Trained {model}{length}. Labels: "
        f"{counts['train']:,} training, {counts['val']:,} validation, {tested}."
    ]
    if facts.refitted:
        lines.append(
            f"Once scored, it was given all {len(predictor.memory.y):,} labels. "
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
    sections = [Section(title, lines=[*lines, predictor.facts.held_out])]
    if "top" in scores and (lead_metric(predictor) != "accuracy"):
        sections.append(top_of_list(scores, items))
    if "periods" in scores:
        sections.append(periods(scores))
    if "support" in scores:
        sections.append(breakdown(scores, items))
    return [*sections, coverage(scores, items)] if "coverage" in scores else sections


def lead_metric(predictor: Predictor) -> Metric:
    """The one that was asked for, or else the task's most telling."""
    metric: Metric = (predictor.facts.scores or {}).get("metric", predictor.target.default_metric)
    return metric


def score_lines(predictor: Predictor) -> dict[str, str]:
    """Each score by its name. The one to lead with comes first."""
    scores: Scores = predictor.facts.scores or {}
    lines, lead = {}, lead_metric(predictor)
    for metric in dict.fromkeys([lead, *METRICS[predictor.target.task]]):
        if metric in scores:
            name = _NAMES.get(metric, metric_name(metric))
            lines[name[0].upper() + name[1:]] = _score_line(scores, metric)
        if metric == "average_precision" and "top" in scores:
            lines["At the threshold"] = at_threshold(scores)
        if metric == "accuracy":
            lines["Majority class"] = "{majority_accuracy:.2%} (always {majority_class})".format(
                **scores
            )
    if "interval_coverage" in scores:
        lines["90% intervals"] = (
            f"cover {scores['interval_coverage']:.1%}, and are typically "
            f"{figure(scores['interval_width'])} wide"
        )
    return lines


def _score_line(scores: Scores, metric: Metric) -> str:
    fine, coarse = "{:.2%}".format, "{:.1%}".format
    if metric in ("r2", "roc_auc", "average_precision"):
        fine = coarse = "{:z.3f}".format
    line = fine(scores[metric]) if is_share(metric) or metric == "r2" else figure(scores[metric])
    line += f" for {scores['positive_class']}" if metric == "average_precision" else ""
    if ends := scores.get(f"{metric}_interval"):
        low, high = map(coarse if is_share(metric) or metric == "r2" else figure, ends)
        line += f" (95% interval {low} to {high})"
    return line


def at_threshold(scores: Scores) -> str:
    name = scores["positive_class"]
    return (
        f"precision is {scores['precision'][name]:.0%} and recall {scores['recall'][name]:.0%} "
        f"of {scores['support'][name]:,}, above a probability of {scores['threshold']:.3g}"
    )


def top_of_list(scores: Scores, items: str) -> Section:
    rows = [
        {f"top {items}": f"{it['k']:,}", "probability at least": f"{it['probability']:.3g}"}
        | {name: f"{it[name]:.1%}" for name in ("precision", "recall")}
        for it in scores["top"]
    ]
    return Section(f"The likeliest to be {scores['positive_class']}", rows)


def periods(scores: Scores) -> Section:
    rows = [
        {"cutoffs": " to ".join(dict.fromkeys([it["from"], it["to"]])), "rows": f"{it['n']:,}"}
        | {metric_name(k): "-" if it[k] is None else shown(k, it[k]) for k in [*it][3:]}
        for it in scores["periods"]
    ]
    return Section("Score in each period", rows)


def breakdown(scores: Scores, items: str) -> Section:
    """A row for each class or label, the largest first."""
    support, several = scores["support"], "label_average_precision" in scores
    shares = {name: name for name in ("recall", "precision") if name in scores}
    if several:
        shares |= {"threshold": "threshold", "average precision": "label_average_precision"}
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
