"""The cards of a fit's report that show its mistakes, its doubts and its training."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scalenet.estimators.diagnosis import CONTRADICTED, calibration, confusion
from scalenet.estimators.held_out import HeldOut
from scalenet.graph import as_text
from scalenet.report import charts
from scalenet.report.fit import coverage
from scalenet.report.page import Card
from scalenet.train.loop import History
from scalenet.train.model import UNKNOWN

_ROWS_LISTED = 10
_CLASSES_DRAWN = 80
_CLASSES_IN_HALF_A_PAGE = 16


def calibration_card(held_out: HeldOut, items: str) -> Card:
    bins = calibration(held_out)
    gap = np.average((bins["accuracy"] - bins["confidence"]).abs(), weights=bins["count"])
    plot = charts.curves(bins, ["accuracy"], "stated confidence", charts.percent, diagonal=True)
    line = (
        f"Each dot is about {bins['count'].mean():,.0f} test {items}. Below the diagonal the model "
        f"is too sure of itself. The mean gap is {100 * gap:.1f} points."
    )
    return Card("Does its confidence hold?", lines=[line], plots={"calibration": plot})


def mistake_cards(held_out: HeldOut, scores: Mapping[str, Any], items: str) -> list[Card]:
    counts, support, recall = confusion(held_out), scores["support"], scores["recall"]
    names = sorted({*counts["label"], *counts["prediction"]}, key=_ten_after_nine)
    largest = set(sorted(names, key=lambda name: -support.get(name, 0))[:_CLASSES_DRAWN])
    lines = [f"Counts of test {items}. The shade is a cell's share of its row."]
    if len(names) > len(largest):
        lines.append(f"Only the {len(largest)} largest of {len(names):,} classes are drawn.")
    grid = {"confusion": charts.confusion_grid(counts, [it for it in names if it in largest])}
    wide = len(names) > _CLASSES_IN_HALF_A_PAGE

    wrong = counts[counts["label"] != counts["prediction"]].nlargest(_ROWS_LISTED // 2, "count")
    mistakes = [
        {"true label": label, "predicted": prediction, items: f"{count:,}"}
        for label, prediction, count in wrong.itertuples(index=False)
    ]
    worst = [
        {"class": name, f"test {items}": f"{support[name]:,}", "found": f"{recall[name]:.1%}"}
        for name in sorted(recall, key=lambda name: (recall[name], -support[name]))[:_ROWS_LISTED]
    ]
    rest = [f"The worst {len(worst)} of {len(recall):,}. metrics.json has them all."]
    return [
        Card("Confusion matrix", lines=lines, plots=grid, wide=wide),
        Card("Recall of each class", worst, rest if len(recall) > len(worst) else []),
        *([Card("Commonest mistakes", mistakes)] if len(names) > 2 and mistakes else []),
        Card(**vars(coverage(scores, items))),
    ]


def least_certain_card(table: pd.DataFrame, held_out: HeldOut, items: str) -> Card:
    unlabelled = np.count_nonzero(held_out.codes == UNKNOWN)
    among = f"the {unlabelled:,} {items} without a label" if unlabelled else f"all {items}"
    return Card("Least certain", _listed(table), [f"Among {among}."])


def suspects_card(table: pd.DataFrame, scores: Mapping[str, Any] | None) -> Card:
    errs = f"is wrong on {1 - scores['accuracy']:.0%} of test labels" if scores else "errs too"
    lines = [
        f"Labels that the model finds over {100 * CONTRADICTED:.0f} points less likely than "
        f"another class: {len(table):,}. The model {errs}, so check before changing one."
    ]
    if table["trained on it"].any():
        lines.append("A model tends to repeat what it was trained on, so it may miss others.")
    if table.empty:
        lines = ["The model contradicts no label firmly."]
    return Card("Labels that may be wrong", _listed(table), lines)


def learning_cards(history: History | None, metric: str, *, blend: bool) -> list[Card]:
    if history is None:
        return []
    data = pd.DataFrame({"epoch": np.arange(len(history.losses)) + 1, "training": history.losses})
    kept = [f"The dashed line is epoch {history.best_epoch:,}, whose weights were kept."]
    kept += ["This is one network of the blend, on one fold of the labels."] * blend
    if not history.validations:
        losses = charts.curves(data, ["training"], "epoch", "{:.3g}".format)
        return [Card("The network's loss", plots={"loss": losses})]
    data["validation"], scores = zip(*history.validations, strict=True)
    losses = charts.curves(
        data, ["training", "validation"], "epoch", "{:.3g}".format, mark=history.best_epoch
    )
    cards = [Card("The network's loss", lines=kept, plots={"loss": losses})]
    if not np.isnan(scores).all():
        data = data[["epoch"]].assign(validation=scores)
        plot = charts.curves(data, ["validation"], "epoch", charts.percent, mark=history.best_epoch)
        title = f"The network's {metric.replace('_', ' ')}"
        cards.append(Card(title, plots={"validation": plot}))
    return cards


def _ten_after_nine(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _listed(table: pd.DataFrame) -> list[dict[str, str]]:
    """The first rows, with each class and its probability in one cell, to fit a phone."""
    first, rows = table.head(_ROWS_LISTED), []
    for name, (a, p_a, b, p_b, *flags) in zip(as_text(first.index), first.to_numpy(), strict=True):
        cells = [f"{a} ({p_a:.0%})", f"{b} ({p_b:.0%})", *("yes" if it else "no" for it in flags)]
        rows.append({"id": name, **dict(zip(table.columns[::2], cells, strict=True))})
    return rows
