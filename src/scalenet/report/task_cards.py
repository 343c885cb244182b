"""The cards of a fit's report that differ by task: calibration, mistakes and rows to look at."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from scalenet.fitting.scoring import Scored
from scalenet.graph import as_text
from scalenet.report import charts
from scalenet.report.fit_summary import breakdown, coverage, top_of_list
from scalenet.report.page import Card, quoted
from scalenet.settings.task import figure
from scalenet.tasks.classes import confidence
from scalenet.tasks.metrics import Array, precision_and_recall
from scalenet.tasks.target import concatenate

_ROWS_LISTED, _LEAST_CERTAIN = 10, 100
_MOST_BINS = 10
_FIRM_ODDS, _WRONG_LABELS = 3, 0.02
_CLASSES_DRAWN, _CLASSES_IN_HALF_A_PAGE = 80, 16


class Diagnosis(ABC):
    """`table` holds the predictions for the data of the fit. No card grows with the graph."""

    doubted: str
    """What puts a label in doubt."""
    form: Callable[[float], str] = "{:.0%}".format

    def __init__(self, fit: Scored, table: pd.DataFrame) -> None:
        self.fit, self.table, self.items = fit, table, fit.data.items
        self.target: Any = fit.target
        self.scores = fit.scores or {}

    @abstractmethod
    def calibration(self) -> Card: ...

    def ranking(self) -> list[Card]:
        return []

    @abstractmethod
    def mistakes(self) -> list[Card]: ...

    @abstractmethod
    def _uncertainty(self, table: pd.DataFrame) -> tuple[Array, dict[str, Any]]:
        """How unsure each of these predictions is, and the columns that show it."""

    @abstractmethod
    def _contradiction(self, table: pd.DataFrame, y: Array) -> tuple[Array, dict[str, Any]]:
        """Likewise for labels: above 0 where the prediction firmly contradicts one."""

    def to_look_at(self) -> tuple[dict[str, pd.DataFrame], list[Card]]:
        """The tables of `Report.tables`, and a card with the start of each."""
        predicted = self.table["prediction"].notna().to_numpy()
        unlabelled = self.table[predicted & (self.fit.data.check_labels().codes < 0)]
        among = unlabelled if len(unlabelled) else self.table[predicted]
        doubts, columns = self._uncertainty(among)
        order = np.argsort(-doubts, kind="stable")[:_LEAST_CERTAIN]
        unsure = pd.DataFrame(columns, among.index).iloc[order]
        where = f"Among {len(among):,} {self.items}{' without a label' * bool(len(unlabelled))}."
        suspects = self._suspects()
        lines = [f"Labels {self.doubted}: {len(suspects):,}. The model errs too, so check each."]
        if suspects["trained on it"].any():
            lines.append("A model tends to repeat what it was trained on, so it may miss others.")
        lines = lines if len(suspects) else ["The model contradicts no label firmly."]
        differ = np.ptp(doubts) > 1e-9 * abs(doubts).max()  # Few labels give one width for all.
        cards = [Card("Least certain", self._listed(unsure), [where])] if differ else []
        cards.append(Card("Labels that may be wrong", self._listed(suspects), lines))
        return {"least_certain": unsure, "suspect_labels": suspects}, cards

    def _suspects(self) -> pd.DataFrame:
        """Worst first. An out-of-fold prediction is used where there is one."""
        fit, scored = self.fit.last, self.fit
        labelled = fit.target.examples(scored.data.check_labels())
        untested = ~np.isin(fit.fitted.held.rows, scored.test.rows)
        rows = np.r_[fit.fitted.held.rows[untested], scored.test.rows]
        answers = concatenate([self.target.answers(fit.fitted.raw[untested]), scored.answers])
        fresh = pd.DataFrame(fit.target.table(answers), rows).drop(columns="split")
        learnt = ~np.isin(labelled.rows, rows)
        kept = self.table[fresh.columns].iloc[labelled.rows[learnt]].set_axis(labelled.rows[learnt])
        gaps, columns = self._contradiction(pd.concat([kept, fresh]).loc[labelled.rows], labelled.y)
        found = pd.DataFrame(columns | {"trained on it": learnt}, self.table.index[labelled.rows])
        return found.iloc[np.argsort(-gaps, kind="stable")[: np.sum(gaps > 0)]]

    def _listed(self, table: pd.DataFrame) -> list[dict[str, str]]:
        """The first rows, with a name and its probability in one cell, to fit a phone."""
        first = table.head(_ROWS_LISTED)
        cells, named = {"id": list(as_text(first.index))}, None
        for name, column in first.items():
            if column.dtype.kind != "f":
                texts = column.map({True: "yes", False: "no"}) if column.dtype == bool else column
                cells[named := name] = list(as_text(texts))
            elif named:
                cells[named] = list(
                    map("{} ({})".format, cells[named], map(self.form, column), strict=True)
                )
            else:
                cells[name] = [*map(self.form, column)]
        return list(pd.DataFrame(cells).to_dict("records"))


class ClassDiagnosis(Diagnosis):
    doubted = "that the model contradicts more firmly than its errors on that class explain"

    def calibration(self) -> Card:
        right = self.fit.answers.prediction == self.fit.test.y
        bins = _binned(25, confidence=confidence(self.fit.answers).astype(float), accuracy=right)
        gap = np.average((bins["accuracy"] - bins["confidence"]).abs(), weights=bins["count"])
        plot = charts.curves(bins, ["accuracy"], "confidence", charts.percent, diagonal=[0.5, 1])
        line = (
            f"Each dot is about {bins['count'].mean():,.0f} test {self.items}. Below the diagonal "
            f"the model is too sure of itself. The mean gap is {100 * gap:.1f} points."
        )
        lines = [
            line,
            *["Their mean confidence was held to their accuracy."] * bool(self.target.doubt),
        ]
        return Card("Does its confidence hold?", lines=lines, plots={"calibration": plot})

    def ranking(self) -> list[Card]:
        if "top" not in self.scores:
            return []
        truth, name = self.fit.test.y == self.target.rare, quoted(self.scores["positive_class"])
        *_, precision, recall = precision_and_recall(truth, self.target.log_odds(self.fit.answers))
        data = pd.DataFrame({"recall": recall, "precision": precision}).drop_duplicates("recall")
        found = self.scores["recall"][self.scores["positive_class"]]
        plot = charts.curves(data, ["precision"], "recall", charts.percent, mark=found, shares=True)
        line = f"Of {name}, as the threshold falls. The dashed line is at the model's own."
        curve = Card("Precision and recall", lines=[line], plots={"precision_recall": plot})
        return [curve, Card(**vars(top_of_list(self.scores, self.items)))]

    def mistakes(self) -> list[Card]:
        items, support, recall = self.items, self.scores["support"], self.scores["recall"]
        pairs = {"label": self.fit.test.y, "prediction": self.fit.answers.prediction}
        counts = pd.DataFrame(pairs).groupby([*pairs]).size().reset_index(name="count")
        counts = counts.assign(**{side: self.target.names[counts[side]] for side in pairs})
        names = sorted({*counts["label"], *counts["prediction"]}, key=_ten_after_nine)
        largest = set(sorted(names, key=lambda name: -support.get(name, 0))[:_CLASSES_DRAWN])
        lines = [f"Counts of test {items}. The shade is a cell's share of its row."]
        if len(names) > len(largest):
            lines.append(f"Only the {len(largest)} largest of {len(names):,} classes are drawn.")
        grid = {"confusion": charts.confusion_grid(counts, [it for it in names if it in largest])}
        wrong = counts[counts["label"] != counts["prediction"]].nlargest(_ROWS_LISTED // 2, "count")
        mistakes = [
            {"true label": label, "predicted": prediction, items: f"{count:,}"}
            for label, prediction, count in wrong.itertuples(index=False)
        ]
        ranked = sorted(recall, key=lambda name: (recall[name], -support[name]))
        worst = [
            {"class": name, f"test {items}": f"{support[name]:,}", "found": f"{recall[name]:.1%}"}
            for name in ranked[:_ROWS_LISTED]
        ]
        rest = [f"The worst {len(worst)} of {len(recall):,}. metrics.json has them all."]
        return [
            Card("Confusion matrix", [], lines, grid, wide=len(names) > _CLASSES_IN_HALF_A_PAGE),
            Card("Recall of each class", worst, rest if len(recall) > len(worst) else []),
            *([Card("Commonest mistakes", mistakes)] if len(names) > 2 and mistakes else []),
            Card(**vars(coverage(self.scores, items))),
        ]

    def _uncertainty(self, table: pd.DataFrame) -> tuple[Array, dict[str, Any]]:
        others, predicted = _probabilities(table), as_text(table["prediction"])
        others[np.arange(len(table)), self.target.names.get_indexer(predicted)] = -1
        confidence = table["confidence"].to_numpy()
        return -confidence, {
            "prediction": predicted,
            "confidence": confidence,
            "runner-up": self.target.names[others.argmax(axis=1)],
            "its probability": others.max(axis=1),
        }

    def _contradiction(self, table: pd.DataFrame, y: Array) -> tuple[Array, dict[str, Any]]:
        probabilities = _probabilities(table)
        given, largest = _own_and_largest(probabilities, y)
        # A rare class is unlikely for most rows, so it must also lose with all classes made equal;
        # and by more, if the model misses it more often than the others.
        own, rival = _own_and_largest(probabilities / self.target.prior, y)
        recall, usual = self.scores.get("recall", {}), self.scores.get("accuracy", 1)
        missed = np.array([max(usual - recall.get(it, usual), 0) for it in self.target.names])[y]
        firm = rival > _FIRM_ODDS * (1 + missed / _WRONG_LABELS) * own
        return np.where(firm, largest - given - 0.5, 0), {
            "label": self.target.names[y],
            "its probability": given,
            "likeliest class": self.target.names[probabilities.argmax(axis=1)],
            "confidence": largest,
        }


class LabelsDiagnosis(Diagnosis):
    doubted = "whose presence or absence the model gives under 2%"

    def calibration(self) -> Card:
        stated = expit(self.fit.answers.evidence).ravel().astype(float)
        found = self.target.dense(self.fit.test.y).ravel()
        groups = pd.DataFrame({"probability": stated, "share": found}).groupby(stated // 0.1)
        bins = groups.mean().assign(count=groups.size()).reset_index(drop=True)
        plot = charts.curves(bins, ["share"], "stated probability", charts.percent, diagonal=[0, 1])
        line = f"Of the test {self.items} given a probability of a label, the share that has it."
        return Card("Do its probabilities hold?", lines=[line], plots={"calibration": plot})

    def mistakes(self) -> list[Card]:
        return [Card(**vars(breakdown(self.scores, self.items)), wide=True)]

    def _uncertainty(self, table: pd.DataFrame) -> tuple[Array, dict[str, Any]]:
        probabilities = _probabilities(table)
        variances = probabilities * (1 - probabilities)
        which = variances.argmax(axis=1)
        chance = probabilities[np.arange(len(which)), which]
        columns = {"label in doubt": self.target.names[which], "its probability": chance}
        return variances.sum(axis=1), columns

    def _contradiction(self, table: pd.DataFrame, y: Array) -> tuple[Array, dict[str, Any]]:
        probabilities = _probabilities(table)
        at = np.arange(len(y)), abs(y - probabilities).argmax(axis=1)
        columns = {"label": self.target.names[at[1]], "its probability": probabilities[at]}
        return abs(y[at] - probabilities[at]) - 0.98, columns | {"has it": y[at]}


class NumberDiagnosis(Diagnosis):
    doubted = "that lie outside their interval by more than its width"
    form = staticmethod(figure)

    def calibration(self) -> Card:
        bins = self._bins()
        plot = charts.curves(bins, ["label"], "prediction", figure, diagonal=[])
        line = f"Each dot is the mean of about {bins['count'].mean():,.0f} test {self.items}."
        return Card("Labels against predictions", lines=[line], plots={"calibration": plot})

    def mistakes(self) -> list[Card]:
        rows = [
            {"prediction": figure(it.prediction), "MAE": figure(it.error)}
            | {"interval's width": figure(it.width), "it covers": f"{it.covered:.0%}"}
            for it in self._bins().itertuples()
        ]
        line = f"The means of equal groups of test {self.items}, by their prediction."
        return [Card("Errors and 90% intervals", rows, [line], wide=True)]

    def _bins(self) -> pd.DataFrame:
        y, table = self.fit.test.y, self.target.table(self.fit.answers)
        prediction, low, high = table["prediction"], table["low"], table["high"]
        covered = (low <= y) & (y <= high)
        errors = {"error": abs(y - prediction), "width": high - low, "covered": covered}
        return _binned(8, prediction=prediction, label=y, **errors)

    def _uncertainty(self, table: pd.DataFrame) -> tuple[Array, dict[str, Any]]:
        columns = {name: table[name].to_numpy() for name in ("prediction", "low", "high")}
        return columns["high"] - columns["low"], columns

    def _contradiction(self, table: pd.DataFrame, y: Array) -> tuple[Array, dict[str, Any]]:
        width, columns = self._uncertainty(table)
        outside = np.maximum(columns["low"] - y, y - columns["high"])
        return outside / np.maximum(width, 1e-300) - 1, {"label": y, **columns}


DIAGNOSES: dict[str, Callable[[Scored, pd.DataFrame], Diagnosis]] = {
    "classification": ClassDiagnosis,
    "multilabel": LabelsDiagnosis,
    "regression": NumberDiagnosis,
}


def _probabilities(table: pd.DataFrame) -> Array:
    return np.asarray(table.filter(regex="^p_").to_numpy(copy=True))


def _own_and_largest(probabilities: Array, y: Array) -> tuple[Array, Array]:
    return probabilities[np.arange(len(y)), y], probabilities.max(axis=1)


def _binned(fewest: int, /, **columns: Array) -> pd.DataFrame:
    """The means and `count` of equal groups of at least `fewest` rows, by the first column."""
    first = next(iter(columns.values()))
    count = int(np.clip(len(first) // fewest, 1, _MOST_BINS))
    edges = np.quantile(first, np.arange(1, count) / count)
    groups = pd.DataFrame(columns).groupby(np.searchsorted(edges, first))
    return groups.mean().assign(count=groups.size()).reset_index(drop=True)


def _ten_after_nine(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
