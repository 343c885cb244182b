"""One fit on a split, and its answers for the test rows, whose labels it does not read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from scalenet.as_of import AsOf
from scalenet.errors import InputError, unknown_name
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.calibration import Calibrated, Make, fit_calibrated
from scalenet.fitting.encoding import knowing, view_of
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.outcomes import outcome_columns
from scalenet.graph import Indices, Split, united
from scalenet.graph_set import Data, GraphSet
from scalenet.models.making import make_model
from scalenet.models.subtree import MOST_GRAPHS
from scalenet.run import Run
from scalenet.scales.expression import kind_of, parse
from scalenet.settings.graph_models import resolve_graph_settings
from scalenet.settings.models import WITHOUT_EDGES, WITHOUT_EPOCHS, Settings
from scalenet.settings.task import check_metric
from scalenet.tasks.classes import RANKING_METRICS, Classes
from scalenet.tasks.splits import TARGETS, split_examples
from scalenet.tasks.target import Answers, Examples, Target
from scalenet.view import View


@dataclass(frozen=True, eq=False)
class Problem:
    """A split as numbers. Nothing here but `data` depends on a test label."""

    conditions: Conditions
    split: Split
    data: Data
    encoder: FeatureEncoder
    view: View
    """With the training labels."""
    val: Examples

    @classmethod
    def of(cls, conditions: Conditions, split: Split | None = None) -> Self:
        data, split = conditions.data, split or conditions.split()
        labels, kind = data.check_labels(), TARGETS[data.task]
        known = data.labelled(united(split.train, split.val))
        kind.of(labels[split.train])  # Refuses a training part that can teach nothing.
        # A model that will learn from every label needs an output for every class.
        every_class = data.task != "regression" and (not data.splits or conditions.evaluation.refit)
        target = kind.of(labels if every_class else labels[known])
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
        view = replace(view, known=train, hold_out=conditions.hold_out)
        return cls(conditions, split, data, encoder, view, val)

    def test_view(self, known: Examples) -> View:
        if (data := self.conditions.at_test(self.data, self.split)) is self.data:
            return self.view.with_labels(known)
        view = view_of(data, self.encoder, self.view.target)
        return replace(view, known=known, hold_out=self.view.hold_out)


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
    problem: Problem
    view: View
    """As the test rows were predicted, with the labels that were then inputs."""
    test: Indices
    """Those that have a label."""
    notes: list[str]

    def answers(self, **removed: Any) -> Answers:
        """For the test rows. `removed` are the keywords of `View.without`."""
        if not len(self.test):
            return self.target.answers(self.fitted.raw[:0])
        if removed:
            return self.target.answers(self.model.predict_without(self.view, self.test, **removed))
        return self.target.answers(self.model.predict(self.view, self.test))


def fit_split(problem: Problem, settings: Settings, run: Run, make: Make = make_model) -> SplitFit:
    """What `fit` and a study's run share, for nodes and graphs and for every target.

    Without validation labels, a share of the training labels stands in until a refit.
    """
    data, val = problem.data, problem.val
    view = problem.view.until(united(problem.view.known.rows, val.rows))
    settings, train = _settled(settings, data, view.target), view.known
    _check_paths(settings, view)
    stands_in = not len(val) and make(settings).needs_validation
    if stands_in:
        share = problem.conditions.evaluation.val_share
        val = train.among(
            split_examples(train, view.target, settings.seed, share, 0, view.hold_out).val
        )
    selecting = view.with_labels(train.without(val.rows))
    best = fit_calibrated(make, settings, selecting, val, run)
    model, used, fitted, target = best.model, best.settings, best.fitted, best.target

    groups, known = problem.conditions.clusters, train + problem.val
    if groups is not None and not view.hold_out.clock and isinstance(target, Classes):
        target = target.for_other_groups(known.y, groups[known.rows])

    notes = [*fitted.notes]
    if used.class_weight != settings.class_weight:
        notes.append(
            f"Weighting rare classes (--class-weight {used.class_weight:g}) did best in validation."
        )
    if not len(fitted.held):
        notes.append("Too few labels for validation: the predictions are not calibrated.")
    if stands_in and len(val):
        model.refit(view, run)
        notes.append(
            f"With no validation labels, {len(val):,} training labels were set aside to select "
            "hyperparameters, and the model was then refitted with them."
        )
    tested = problem.test_view(known if used.learn_from_val else train)
    test = np.sort(data.labelled(problem.split.test))
    return SplitFit(model, used, fitted, target, problem, tested, test, notes)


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
