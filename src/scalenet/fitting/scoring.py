"""The scores of a fit, or of the fits of a cross-validation. Nothing else reads the test labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from scalenet.as_of import AsOf
from scalenet.errors import listed
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.split_fit import SplitFit
from scalenet.graph import Indices
from scalenet.graph_set import Data
from scalenet.io.times import shown_time
from scalenet.settings.task import Metric
from scalenet.tasks.metrics import margin
from scalenet.tasks.target import Answers, Examples, Target, concatenate

_MOST_PERIODS = 8
# Folds share most of their training labels, so their errors are not independent.
_INFLATION_BY_FOLDS = 1.5
# The next period has as much luck of its own as the tested one had.
_INFLATION_BY_TIME, _FEWEST_PERIODS = 2, 4


@dataclass(frozen=True, eq=False)
class Scored:
    fits: list[SplitFit]
    target: Target
    """That of the last fit. It also reads the classes or labels that only the test rows have."""
    test: Examples
    """Fit after fit."""
    answers: Answers
    metric: Metric
    """The one to lead with."""
    unthinned: Answers | None = None
    """With all their edges, if the test nodes lost some."""

    @classmethod
    def of(cls, fits: list[SplitFit], asked: Metric | None = None) -> Self:
        rows, last = np.concatenate([fit.test for fit in fits]), fits[-1]
        target = last.target.extended(labels := last.problem.data.check_labels()[rows])
        read = target.examples(labels)
        test, answers = (
            replace(read, rows=rows[read.rows]),
            concatenate([it.answers() for it in fits]),
        )
        scored = cls(fits, target, test, answers[read.rows], asked or target.telling_metric)
        if not scored.conditions.thins:
            return scored
        whole = [replace(it, view=it.problem.view.with_labels(it.view.known)) for it in fits]
        return replace(scored, unthinned=scored.pooled([it.answers() for it in whole]))

    @property
    def last(self) -> SplitFit:
        return self.fits[-1]

    @property
    def conditions(self) -> Conditions:
        return self.last.problem.conditions

    @property
    def data(self) -> Data:
        return self.last.problem.data

    @cached_property
    def scores(self) -> dict[str, Any] | None:
        """None if no test row has a label."""
        if not len(self.test):
            return None
        target, answers, y = self.target, self.answers, self.test.y
        scores = target.scores(answers, y)
        scores["metric"] = self.metric if self.metric in scores else target.default_metric
        inflation = _INFLATION_BY_FOLDS if len(self.fits) > 1 else 1
        if self.conditions.way == "time" and not self.data.splits:
            inflation *= _INFLATION_BY_TIME
        for metric in dict.fromkeys([target.default_metric, scores["metric"]]):
            ends = target.interval(metric, answers, y, self._clusters, inflation)
            # A thinned hub is only a guess at a node with few edges, and may be the harder.
            ends += [target.measure(metric, self.unthinned, y)] if self.unthinned else []
            scores[f"{metric}_interval"] = [min(ends), max(ends)]
        if isinstance(self.data, AsOf):
            scores["periods"] = self._by_period(self.data)
        return scores

    def notes(self) -> list[str]:
        if not self.scores:
            return []
        target, items = self.last.target, self.data.items
        notes = target.notes(self.answers, f"test {items}")
        if unscored := [
            it for it in getattr(target, "names", ()) if it not in self.scores["support"]
        ]:
            what = "Classes" if target.exclusive else "Labels"
            why = "that the split leaves unscored" if self.data.splits else "too small to be scored"
            notes.append(f"{what} {why}, with no test {items}: {listed(unscored)}.")
        return notes

    def lead_over(self, metric: Metric, others: list[Answers]) -> tuple[float, float]:
        """The test score less that of other answers, one for each fit, and its 95% margin."""
        theirs = self.pooled(others)

        def lead(rows: Any) -> float:
            ours, other = (
                self.target.measure(metric, it[rows], self.test.y[rows])
                for it in (self.answers, theirs)
            )
            return ours - other

        return float(np.nan_to_num(lead(slice(None)))), margin(lead, len(self.test), self._clusters)

    def pooled(self, answers: list[Answers]) -> Answers:
        rows = np.concatenate([fit.test for fit in self.fits])
        return concatenate(answers)[np.isin(rows, self.test.rows)]

    @property
    def _clusters(self) -> Indices | None:
        """A given split's test rows are taken as they come."""
        if self.conditions.clusters is None or self.data.splits:
            return None
        clusters = self.conditions.clusters[self.test.rows]
        too_few = self.conditions.way == "time" and len(np.unique(clusters)) < _FEWEST_PERIODS
        return None if too_few else clusters

    def _by_period(self, data: AsOf) -> list[dict[str, Any]]:
        """Each cutoff, or runs of them if there are many."""
        target, test, periods = self.target, self.test, []
        cutoffs, places = np.unique(data.times[test.rows], return_inverse=True)
        metrics: list[Any] = [self.metric, *["roc_auc"] * (target.exclusive and target.width == 2)]
        for run in np.array_split(np.arange(len(cutoffs)), min(len(cutoffs), _MOST_PERIODS)):
            rows = np.flatnonzero(np.isin(places, run))
            first, last = (shown_time(cutoffs[k], data.calendar) for k in run[[0, -1]])
            found = {it: target.measure(it, self.answers[rows], test.y[rows]) for it in metrics}
            scores = {it: None if np.isnan(score) else float(score) for it, score in found.items()}
            periods.append({"from": first, "to": last, "n": len(rows), **scores})
        return periods
