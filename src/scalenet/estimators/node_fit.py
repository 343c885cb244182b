"""One fit of a graph on a split, and its scores on the test labels, which nothing else reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.estimators.classes import Classes
from scalenet.estimators.held_out import Guesses, HeldOut
from scalenet.estimators.node_data import EncodedGraph, id_order
from scalenet.estimators.scores import one_class_notes, score_predictions
from scalenet.estimators.tuning import TunedModel, fit_tuned
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph, Indices, Split
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import Settings
from scalenet.settings.training import TrainSettings
from scalenet.train.model import Model, Progress
from scalenet.train.network import make_model
from scalenet.train.splits import draw_split


@dataclass(frozen=True, eq=False)
class SplitFit:
    tuned: TunedModel[Model, Settings]
    encoder: FeatureEncoder
    encoded: EncodedGraph
    classes: Classes
    scores: dict[str, Any] | None
    """None if no test node has a label."""
    notes: list[str]
    held_out: HeldOut


def choose_split(graph: Graph, seed: int, evaluation: EvaluationSettings) -> Split:
    """One of the graph's own splits; if it has none, a stratified draw from its labels."""
    count = len(graph.splits)
    if evaluation.split_index >= max(count, 1):
        has = f"its splits are 0 to {count - 1}" if count else "it has no stored splits"
        raise InputError(f"The graph has no split {evaluation.split_index}: {has}.")
    if count:
        return graph.splits[evaluation.split_index]
    rows = np.arange(graph.n_nodes)
    return draw_from(
        graph, labelled(graph, rows), seed, evaluation.val_share, evaluation.test_share
    )


def fit_split(
    graph: Graph,
    split: Split,
    settings: Settings,
    val_share: float,
    progress: Progress | None = None,
    *,
    make: Callable[[Settings], Model] = make_model,
) -> SplitFit:
    """What `NodeClassifier.fit` and a study's run share: it never learns from a test label.

    Without validation labels, `val_share` of the training labels stand in until a last fit.
    """
    labels = labels_of(graph)
    train, val, test = (labelled(graph, rows) for rows in (split.train, split.val, split.test))
    Classes.of(labels[train])  # Refuses a training part with fewer than two classes.
    known = np.concatenate([train, val])
    classes = Classes.of(labels[known])
    stands_in = not len(val)
    if stands_in:
        inner = draw_from(graph, train, settings.seed, val_share, 0)
        train, val = inner.train, inner.val

    encoder = FeatureEncoder().fit(graph)
    encoded = EncodedGraph.of(graph, encoder, len(classes))
    data = encoded.showing(classes.codes(labels), known)
    train_at, val_at = np.sort(encoded.positions[train]), np.sort(encoded.positions[val])
    tuned = fit_tuned(make, settings, data, train_at, val_at, progress)
    notes = [*tuned.fitted.notes, *tuning_notes(settings, tuned, classes, "node")]
    if not len(val):
        notes.append("Too few labels for validation: the probabilities are not calibrated.")
    elif stands_in:
        tuned.model.refit(data, progress)
        notes.append(
            f"With no validation labels, {len(val):,} training labels were set aside to make "
            "the choices, and the model then learnt again with them."
        )

    scores, raw = None, np.empty((0, len(classes)), np.float32)
    if len(test):
        raw = tuned.model.probabilities(data)[encoded.positions[test]]
        scores = score_predictions(labels[test], raw, classes, tuned.rule)
        notes += one_class_notes(tuned.rule.decide(raw), classes, "test nodes")
    row_at = np.argsort(encoded.positions)
    checked = Guesses.of(tuned.fitted, row_at[train_at], row_at[val_at])
    held_out = HeldOut(
        graph, classes, tuned.rule, known, checked, Guesses(test, raw), tuned.fitted.history
    )
    return SplitFit(tuned, encoder, encoded, classes, scores, notes, held_out)


def labels_of(graph: Graph) -> pd.Categorical:
    """All gaps, if the graph came without labels."""
    if graph.labels is None:
        return pd.Categorical.from_codes(np.full(graph.n_nodes, -1), categories=[])
    return graph.labels


def labelled(graph: Graph, rows: Indices) -> Indices:
    return np.compress(labels_of(graph).codes[rows] >= 0, rows)


def draw_from(graph: Graph, rows: Indices, seed: int, val: float, test: float) -> Split:
    rows = rows[id_order(graph.ids[rows])]
    labels = labels_of(graph)[rows]
    drawn = draw_split(Classes.of(labels).codes(labels), seed, val=val, test=test)
    return Split(rows[drawn.train], rows[drawn.val], rows[drawn.test])


def tuning_notes(
    asked: TrainSettings, tuned: TunedModel[Any, Any], classes: Classes, item: str
) -> list[str]:
    notes = []
    if (power := tuned.settings.class_weight) != asked.class_weight:
        notes.append(f"Weighting rare classes (--class-weight {power:g}) did best in validation.")
    rule = tuned.rule
    if rule.lean != rule.shift and len(classes) == 2:
        rare = 1 - int(np.argmax(rule.frequencies))
        notes.append(
            f"A {item} is predicted to be {classes.names[rare]!r} when the probability of that "
            f"is above {rule.threshold(rare):.3g}."
        )
    elif rule.lean != rule.shift:
        notes.append(
            "The predicted class has the largest probability times its frequency to the power "
            f"{rule.lean - rule.shift:.2g}, so it is not always the likeliest."
        )
    return notes
