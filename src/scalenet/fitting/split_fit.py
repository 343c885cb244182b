"""One fit on a split, and its scores on the test labels, which nothing else reads."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from scalenet.as_of import AsOf
from scalenet.errors import InputError, listed, unknown_name
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.calibration import Calibrated, Make, fit_calibrated
from scalenet.fitting.encoding import knowing, view_of
from scalenet.fitting.holding_out import clock_of
from scalenet.fitting.outcomes import outcome_columns
from scalenet.graph import Indices, Split, united
from scalenet.graph_set import Data, GraphSet
from scalenet.io.times import shown_time
from scalenet.models.making import make_model
from scalenet.models.subtree import MOST_GRAPHS
from scalenet.run import Run
from scalenet.scales.expression import kind_of, parse
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import resolve_graph_settings
from scalenet.settings.models import WITHOUT_EDGES, WITHOUT_EPOCHS, Settings
from scalenet.settings.task import Metric, check_metric
from scalenet.tasks.classes import RANKING_METRICS, Classes
from scalenet.tasks.splits import TARGETS, split_examples
from scalenet.tasks.target import Examples, Raw, Target
from scalenet.view import View

_MOST_PERIODS = 8


def choose_split(data: Data, seed: int, evaluation: EvaluationSettings) -> Split:
    """One of the data's own splits; if it has none, a stratified draw from its labels."""
    count = len(data.splits)
    if evaluation.split_index >= max(count, 1):
        has = f"its splits are 0 to {count - 1}" if count else "it has no stored splits"
        raise InputError(f"The graph has no split {evaluation.split_index}: {has}.")
    if count:
        return data.splits[evaluation.split_index]
    target = TARGETS[data.task].of(labels := data.check_labels())
    shares = evaluation.val_share, evaluation.test_share
    return split_examples(target.examples(labels), target, seed, *shares, clock_of(data))


@dataclass(frozen=True, eq=False)
class Problem:
    """A split as numbers. Nothing here but `data` depends on a test label."""

    data: Data
    encoder: FeatureEncoder
    view: View
    """With the training labels."""
    val: Examples
    test: Indices

    @classmethod
    def of(cls, data: Data, split: Split) -> Self:
        labels, kind = data.check_labels(), TARGETS[data.task]
        known = data.labelled(united(split.train, split.val))
        kind.of(labels[split.train])  # Refuses a training part that can teach nothing.
        target = kind.of(labels[known])
        train, val = map(target.examples(labels).among, (split.train, split.val))
        data, target = knowing(data, known), target.counted_on(train.y)
        encoder, view = _encoded(data, known, target)
        if found := outcome_columns(data, encoder, view, train + val, split.test):
            encoder, view = _encoded(data, known, target, found)
            encoder.notes += (
                f"The column {column!r} of {log} is left out: it all but gives the label away, and "
                "the nodes to predict are not seen to have it. To keep it, name it with --use."
                for log, column in found
            )
        return cls(data, encoder, view.with_labels(train), val, np.sort(data.labelled(split.test)))


def _encoded(
    data: Data, known: Indices, target: Target, left_out: Collection[tuple[str, str]] = ()
) -> tuple[FeatureEncoder, View]:
    # A graph's unlabelled nodes are inputs, but a set's other graphs are not, nor later rows.
    encoder = FeatureEncoder().fit(
        data.take(known) if isinstance(data, GraphSet | AsOf) else data, left_out
    )
    return encoder, view_of(data, encoder, target)


@dataclass(frozen=True, eq=False)
class SplitFit(Calibrated):
    data: Data
    encoder: FeatureEncoder
    view: View
    """With the labels that were inputs when the test rows were predicted."""
    test_target: Target
    """It also reads the classes or labels that only the test rows have."""
    test: Examples
    test_raw: Raw
    scores: dict[str, Any] | None
    """None if no test row has a label."""
    notes: list[str]

    @property
    def known(self) -> Examples:
        return self.view.known


def fit_split(
    problem: Problem, settings: Settings, val_share: float, run: Run, make: Make = make_model
) -> SplitFit:
    """What `fit` and a study's run share, for nodes and graphs and for every target.

    Without validation labels, `val_share` of the training labels stand in until a refit.
    """
    data, val = problem.data, problem.val
    view = problem.view.until(united(problem.view.known.rows, val.rows))
    settings, train = _settled(settings, data, view.target), view.known
    _check_paths(settings, view)
    stands_in = not len(val) and make(settings).needs_validation
    if stands_in:
        val = train.among(
            split_examples(train, view.target, settings.seed, val_share, 0, view.clock).val
        )
    selecting = view.with_labels(train.without(val.rows))
    best = fit_calibrated(make, settings, selecting, val, run)
    model, used, fitted, target = best.model, best.settings, best.fitted, best.target

    notes = [*fitted.notes]
    if view.clock and not (view.has_cutoffs or data.splits) and view.clock.is_forward(train, val):
        notes.append(
            "The nodes with the latest first events were held out, as new nodes will be later."
        )
    if used.class_weight != settings.class_weight:
        notes.append(
            f"Weighting rare classes (--class-weight {used.class_weight:g}) did best in validation."
        )
    notes += target.rule_notes(data.items[:-1]) if isinstance(target, Classes) else []
    if not len(fitted.held):
        notes.append("Too few labels for validation: the predictions are not calibrated.")
    if stands_in and len(val):
        model.refit(view, run)
        notes.append(
            f"With no validation labels, {len(val):,} training labels were set aside to select "
            "hyperparameters, and the model was then refitted with them."
        )

    known = train + problem.val if used.learn_from_val else train
    test_target = target.extended(labels := data.check_labels()[problem.test])
    test = test_target.examples(labels)
    test, scores = replace(test, rows=problem.test[test.rows]), None
    raw = np.empty((0, target.width), np.float32)
    if len(test):
        raw = model.predict(problem.view.with_labels(known), test.rows)
        scores = test_target.scores(raw, test.y)
        if isinstance(data, AsOf):
            scores["periods"] = _by_period(data, test, raw, test_target, used.metric)
        notes += target.notes(raw, f"test {data.items}")
        if unscored := [it for it in getattr(target, "names", ()) if it not in scores["support"]]:
            what = "Classes" if target.exclusive else "Labels"
            why = "that the split leaves unscored" if data.splits else "too small to be scored"
            notes.append(f"{what} {why}, with no test {data.items}: {listed(unscored)}.")
    tested = test_target, test, raw, scores
    return SplitFit(
        model,
        used,
        fitted,
        target,
        data,
        problem.encoder,
        problem.view.with_labels(known),
        *tested,
        notes,
    )


def _by_period(
    data: AsOf, test: Examples, raw: Raw, target: Target, metric: Metric
) -> list[dict[str, Any]]:
    """Each cutoff, or runs of them if there are many."""
    cutoffs, places = np.unique(data.times[test.rows], return_inverse=True)
    periods = []
    for run in np.array_split(np.arange(len(cutoffs)), min(len(cutoffs), _MOST_PERIODS)):
        rows = np.flatnonzero(np.isin(places, run))
        first, last = (shown_time(cutoffs[k], data.calendar) for k in run[[0, -1]])
        metrics = dict.fromkeys([metric, *["roc_auc"] * (target.exclusive and target.width == 2)])
        found = {it: target.score(it, raw[rows], test.y[rows]) for it in metrics}  # type: ignore[arg-type]
        scores = {it: None if np.isnan(score) else float(score) for it, score in found.items()}
        periods.append({"from": first, "to": last, "n": len(rows), **scores})
    return periods


def _settled(settings: Settings, data: Data, target: Target) -> Settings:
    """With what depends on the data filled in, and checked against it."""
    if "metric" not in settings.model_fields_set:
        settings = settings.model_copy(update={"metric": target.default_metric})
    check_metric(settings.metric, target.task)
    if settings.metric in RANKING_METRICS and target.width != 2:
        raise InputError(
            f"The metric {settings.metric!r} is for two classes, and there are {target.width}. "
            "Use 'macro_f1' or 'balanced_accuracy'."
        )
    if settings.class_weight and not isinstance(target, Classes):
        raise InputError(f"--class-weight is for classes, and the task is {target.task}.")
    if isinstance(data, GraphSet) and settings.model == "auto":
        given = settings.model_dump(include=settings.model_fields_set & WITHOUT_EPOCHS)
        many = len(data.labelled()) > MOST_GRAPHS
        return resolve_graph_settings(given | {"model": "gin" if many else "subtree"})
    return settings


def _check_paths(settings: Settings, view: View) -> None:
    if view.has_cutoffs and settings.model not in WITHOUT_EDGES:
        raise InputError(
            f"With cutoffs, paths are gathered as of each before any model is fitted, so "
            f"{settings.model!r} would have no edges. Choose from {', '.join(WITHOUT_EDGES)}."
        )
    for word in (word for scale in settings.scales or () for word in parse(scale).words):
        for kind in filter(None, map(kind_of, word)):
            if not view.kinds.matrix(kind).nnz:
                hint = InputError("The edges have no kinds. Name their column with --edge-type.")
                raise (
                    unknown_name("kind of edge", kind, view.kinds.names)
                    if view.kinds.names
                    else hint
                )
