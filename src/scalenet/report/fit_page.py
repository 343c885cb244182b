"""The report of a fit: how good the model is, what it relies on, and where it goes wrong."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError
from scalenet.fitting.baselines import Baseline, baselines
from scalenet.fitting.importance import affordable, measure
from scalenet.fitting.predictor import Predictions, Predictor
from scalenet.graph import as_text
from scalenet.graph_set import Data
from scalenet.report import charts, importance_cards
from scalenet.report.fit_summary import (
    at_threshold,
    lead_metric,
    periods,
    score_lines,
    training_lines,
)
from scalenet.report.page import Card, Report, quoted
from scalenet.report.task_cards import DIAGNOSES
from scalenet.run import Run
from scalenet.settings.task import Metric, metric_name, shown, sign
from scalenet.train.loop import History

# Above this share, accuracy says little about the other classes.
_DOMINANT = 0.7


def fit_report(
    predictor: Predictor, run: Run, removals: int | None, predictions: Predictions | None = None
) -> Report:
    """`predictions`, for the data of the fit, save making them again."""
    fit, settings, items = predictor.scored, predictor.settings, predictor.items
    if fit is None:
        raise InputError(
            "A report needs the estimator that fit returned, not an unfitted or a loaded one. "
            "The folder that `scalenet fit` wrote has its report.html."
        )
    table, notes = predictions or predictor.predictions(fit.data)
    diagnosis = DIAGNOSES[fit.target.task](fit, _in_order_of(fit.data, table))
    answer: list[str] = []
    cautions, chapters = [*predictor.cautions, *notes], {}
    if fit.scores:
        trivial = baselines(fit, metric := lead_metric(predictor))
        lopsided = fit.target.exclusive and fit.target.prior.max() > _DOMINANT
        answer = [_against(metric, trivial), *([_balance(fit.scores)] if lopsided else [])]
        answer.append(predictor.facts.held_out)
        for it in reversed([it for it in trivial if it.lead <= it.margin]):
            standing = "loses to" if it.lead < -it.margin else "is not shown to beat"
            cautions.insert(0, f"In {metric_name(metric)}, it {standing} {it.name}.")
        chapters["How good it is"] = [_baselines_card(predictor, trivial), diagnosis.calibration()]
        chapters["How good it is"] += diagnosis.ranking()
        if "periods" in fit.scores:
            chapters["How good it is"].append(_periods_card(fit.scores))
        if lopsided and metric == "accuracy":
            metric = "balanced_accuracy"
        most = affordable(fit.data) if removals is None else removals
        found = measure(fit, metric, most, run)
        answer += importance_cards.summary(found, metric)
        chapters["What it relies on"] = importance_cards.cards(found, metric, most)
        chapters["Where it goes wrong"] = diagnosis.mistakes()
    tables, chapters[f"{items.capitalize()} to look at"] = diagnosis.to_look_at()
    chapters["How it was trained"] = [
        *_learning_cards(predictor.history, settings.metric, ensemble=settings.model == "auto"),
        replace(_model_card(predictor), wide=True),
        Card("Data", lines=fit.data.summary(), wide=True),
    ]
    name = f" on {fit.data.name}" if fit.data.name else ""
    subject = f"scalenet fit: the model {quoted(settings.model)}{name}"
    return Report(subject, _headline(predictor), answer, cautions, chapters, tables)


def fit_summary(predictor: Predictor, subject: str) -> Report:
    """What a notebook shows of an estimator. It predicts nothing, and so serves a loaded one."""
    scores = [_baselines_card(predictor, [])] if predictor.facts.scores else []
    return Report(subject, _headline(predictor), [], [], {"": [*scores, _model_card(predictor)]})


def _headline(predictor: Predictor) -> str:
    if not (scores := predictor.facts.scores):
        return f"No scores: no test {predictor.items} have a label"
    metric, test = lead_metric(predictor), f"{scores['n']:,} test {predictor.items}"
    if metric == "accuracy":
        return f"Right on {scores['accuracy']:.1%} of {test}"
    name = metric_name(metric)
    return f"{name[0].upper()}{name[1:]} of {shown(metric, scores[metric])} on {test}"


def _balance(scores: dict[str, Any]) -> str:
    if "top" in scores:
        return f"For {quoted(scores['positive_class'])}, {at_threshold(scores)}."
    rarest = min(scores["support"], key=scores["support"].get)
    return (
        f"The classes are uneven: balanced accuracy is {scores['balanced_accuracy']:.1%}, and it "
        f"finds {scores['recall'][rarest]:.0%} of the {scores['support'][rarest]:,} in "
        f"{quoted(rarest)}."
    )


def _against(metric: Metric, trivial: list[Baseline]) -> str:
    first, *others = trivial
    rest = "".join(f", and {it.name} {shown(metric, it.score)}" for it in others)
    return f"For comparison, {first.name} gets {shown(metric, first.score)}{rest}."


def _model_card(predictor: Predictor) -> Card:
    given = ", ".join(f"{name}={value}" for name, value in predictor.options.items())
    lines = [*training_lines(predictor), *predictor.facts.notes]
    return Card("Model", lines=[*lines, f"Options given: {given or 'none'}."])


def _baselines_card(predictor: Predictor, trivial: list[Baseline]) -> Card:
    scores, metric = predictor.facts.scores or {}, lead_metric(predictor)
    low, high = scores[f"{metric}_interval"]
    model = {"name": "this model", "value": scores[metric], "low": low, "high": high}
    data = pd.DataFrame([model, *({"name": it.name, "value": it.score} for it in trivial)])
    data = data.assign(text=[shown(metric, it) for it in data["value"]], faint=data.index > 0)
    rows = [{"score": name, "value": text} for name, text in score_lines(predictor).items()]
    line = (
        "No choice has seen the test labels. The 95% interval covers the sampling of test "
        f"{predictor.items}, not the seed."
    )
    plot = charts.intervals(data, f"test {metric_name(metric)}", charts.axis_of(metric), [0, 1])
    title = "Against trivial baselines" if trivial else "Scores"
    return Card(title, rows, [line], {"baselines": plot})


def _in_order_of(data: Data, table: pd.DataFrame) -> pd.DataFrame:
    """The predictions, with a row for each of the data's, be it of a kind that has none."""
    if not isinstance(data, AsOf):
        return (
            table.set_axis(as_text(table.index))
            .reindex(as_text(data.ids))
            .set_axis(data.ids.rename("id"))
        )
    keys = pd.MultiIndex.from_arrays([table.index, table["cutoff"]])
    table = table[~keys.duplicated()].set_axis(keys[~keys.duplicated()]).drop(columns="cutoff")
    names = as_text(data.ids) + " at " + as_text(data.cutoffs)
    return table.loc[[*zip(data.ids, data.cutoffs, strict=True)]].set_axis(names.rename("id"))


def _periods_card(scores: dict[str, Any]) -> Card:
    table, metric = periods(scores), [*scores["periods"][0]][-1]
    data = pd.DataFrame({"name": [row["cutoffs"] for row in table.rows], "faint": False})
    data = data.assign(value=[it[metric] for it in scores["periods"]]).dropna()
    data["text"] = [shown(metric, it) for it in data["value"]]
    plots = (
        {
            "periods": charts.intervals(
                data, f"test {metric_name(metric)}", charts.axis_of(metric), [0]
            )
        }
        if len(data)
        else {}
    )
    return Card(table.title, table.rows, ["A score that falls with time calls for refits."], plots)


def _learning_cards(history: History | None, metric: Metric, *, ensemble: bool) -> list[Card]:
    if history is None:
        return []
    data = pd.DataFrame({"epoch": np.arange(len(history.losses)) + 1, "training": history.losses})
    if not history.validations:
        losses = charts.curves(data, ["training"], "epoch", "{:.3g}".format)
        return [Card("The network's loss", plots={"loss": losses})]
    best = history.best_epoch
    kept = [f"The dashed line is epoch {best:,}, whose weights were kept."]
    kept += ["This is one network of the ensemble, on one fold of the labels."] * ensemble
    data["validation"], scores = zip(*history.validations, strict=True)
    losses = charts.curves(data, ["training", "validation"], "epoch", "{:.3g}".format, mark=best)
    cards = [Card("The network's loss", lines=kept, plots={"loss": losses})]
    if not np.isnan(scores).all():
        data = data[["epoch"]].assign(validation=sign(metric) * np.array(scores))
        plot = charts.curves(data, ["validation"], "epoch", charts.axis_of(metric), mark=best)
        cards.append(Card(f"The network's {metric_name(metric)}", plots={"validation": plot}))
    return cards
