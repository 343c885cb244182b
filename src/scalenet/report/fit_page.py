"""The report of a fit: how good the model is, what it leans on, and where it goes wrong."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from scalenet.errors import InputError
from scalenet.estimators.classifier import AnyClassifier, Predictions
from scalenet.estimators.diagnosis import least_certain, neighbours_vote, suspect_labels
from scalenet.estimators.held_out import HeldOut
from scalenet.estimators.removals import affordable, measure
from scalenet.report import charts, fit_cards, removal_cards
from scalenet.report.fit import training_lines
from scalenet.report.page import Card, Report, quoted
from scalenet.train.model import Progress

_LEAST_CERTAIN = 100
_ALPHA = 0.05


def fit_report(
    classifier: AnyClassifier,
    removals: int | None = None,
    predictions: Predictions | None = None,
    progress: Progress | None = None,
) -> Report:
    """`predictions`, for the data of the fit, save making them again."""
    held_out, items = classifier.held_out_, classifier.items
    if held_out is None:
        raise InputError(
            "A report needs the classifier that fit returned, not an unfitted or a loaded one. "
            "The folder that `scalenet fit` wrote has its report.html."
        )
    settings = classifier.settings_
    predictions = predictions or classifier.predictions(held_out.data)
    tables = {
        "least_certain": least_certain(held_out, predictions.table, _LEAST_CERTAIN),
        "suspect_labels": suspect_labels(held_out, predictions.table),
    }
    answer: list[str] = []
    cautions = [*held_out.cautions, *predictions.notes]
    chapters = {}
    if scores := classifier.scores_:
        baselines = _baselines(held_out, scores)
        answer = [_against(baselines), *[_balance(scores)] * held_out.lopsided]
        cautions[:0] = [it["caution"] for it in baselines if it["caution"]]
        chapters["How good it is"] = [
            _baselines_card(scores, baselines, items),
            fit_cards.calibration_card(held_out, items),
        ]

        most = affordable(held_out.data) if removals is None else removals
        balanced = held_out.lopsided or settings.metric != "accuracy"
        found = []
        if most:
            trial = classifier.trial(held_out)
            found = measure(trial, held_out, most, balanced=balanced, progress=progress)
        score = "balanced accuracy" if balanced else "accuracy"
        answer += removal_cards.summary(found, score)
        chapters["What it leans on"] = removal_cards.cards(found, score, most)
        chapters["Where it goes wrong"] = fit_cards.mistake_cards(held_out, scores, items)
    chapters[f"{items.capitalize()} to look at"] = [
        fit_cards.least_certain_card(tables["least_certain"], held_out, items),
        fit_cards.suspects_card(tables["suspect_labels"], scores),
    ]
    chapters["How it was trained"] = [
        *fit_cards.learning_cards(
            held_out.history, settings.metric, blend=settings.model == "auto"
        ),
        replace(_model_card(classifier), wide=True),
        Card("Data", lines=held_out.data.summary(), wide=True),
    ]
    name = f" on {held_out.data.name}" if held_out.data.name else ""
    subject = f"scalenet fit: the model {quoted(settings.model)}{name}"
    return Report(subject, _headline(classifier), answer, cautions, chapters, tables)


def fit_summary(classifier: AnyClassifier) -> Report:
    """What a notebook shows of a classifier. It predicts nothing, and so serves a loaded one."""
    answer, cards = [], [_model_card(classifier)]
    if scores := classifier.scores_:
        majority = [{"name": _majority(scores), "value": scores["majority_accuracy"]}]
        answer = [_against(majority)]
        cards.insert(0, _baselines_card(scores, majority, classifier.items))
    return Report(repr(classifier), _headline(classifier), answer, [], {"": cards})


def _headline(classifier: AnyClassifier) -> str:
    if not (scores := classifier.scores_):
        return f"No scores: no test {classifier.items} have a label"
    return f"Right on {scores['accuracy']:.1%} of {scores['n']:,} test {classifier.items}"


def _balance(scores: Mapping[str, Any]) -> str:
    rarest = min(scores["support"], key=scores["support"].get)
    return (
        f"The classes are uneven: balanced accuracy is {scores['balanced_accuracy']:.1%}, and it "
        f"finds {scores['recall'][rarest]:.0%} of the {scores['support'][rarest]:,} in "
        f"{quoted(rarest)}."
    )


def _model_card(classifier: AnyClassifier) -> Card:
    options = classifier.get_params().items()
    given = ", ".join(f"{name}={value}" for name, value in options if value is not None)
    lines = [*training_lines(classifier), *classifier.notes_, f"Options given: {given or 'none'}."]
    return Card("Model", lines=lines)


def _majority(scores: Mapping[str, Any]) -> str:
    return f"always answering {quoted(scores['majority_class'])}"


def _baselines(held_out: HeldOut, scores: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each has a `caution`, unless an exact McNemar test finds the model ahead of it."""
    guesses: dict[str, Any] = {_majority(scores): np.argmax(held_out.rule.frequencies)}
    if held_out.graph.n_edges:
        guesses["a vote of the neighbours' labels"] = neighbours_vote(held_out)
    right, rows = held_out.right(), []
    for name, guess in guesses.items():
        other = held_out.truth == guess
        wins, differing = int(np.sum(right & ~other)), int(np.sum(right != other))
        if not differing or binomtest(wins, differing).pvalue >= _ALPHA:
            caution = f"In accuracy, it is not shown to beat {name}."
        else:
            caution = "" if 2 * wins > differing else f"In accuracy, it loses to {name}."
        rows.append({"name": name, "value": float(other.mean()), "caution": caution})
    return rows


def _against(baselines: list[dict[str, Any]]) -> str:
    first, *others = baselines
    rest = "".join(f", and {it['name']} {it['value']:.1%}" for it in others)
    return f"For comparison, {first['name']} gets {first['value']:.1%}{rest}."


def _baselines_card(scores: Mapping[str, Any], baselines: list[dict[str, Any]], items: str) -> Card:
    low, high = scores["accuracy_interval"]
    model = {"name": "this model", "value": scores["accuracy"], "low": low, "high": high}
    data = pd.DataFrame([model, *baselines])[list(model)]
    data = data.assign(text=data["value"].map("{:.1%}".format), faint=data.index > 0)
    row = {
        "balanced accuracy": f"{scores['balanced_accuracy']:.1%}",
        "macro F1": f"{scores['macro_f1']:.1%}",
    }
    if "roc_auc" in scores:
        row["ROC AUC"] = f"{scores['roc_auc']:.3f}"
        row["average precision"] = f"{scores['average_precision']:.3f}"
    line = (
        f"No choice has seen the test labels. The 95% interval, {low:.1%} to {high:.1%}, covers "
        f"the sampling of test {items}, not the seed."
    )
    plot = charts.intervals(data, "test accuracy", charts.percent, include=[0, 1])
    return Card("Against trivial baselines", [row], [line], {"baselines": plot})
