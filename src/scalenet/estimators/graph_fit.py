"""One fit of a graph set on a split, and its scores on the test labels."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scalenet.estimators.classes import Classes
from scalenet.estimators.held_out import Guesses, HeldOut
from scalenet.estimators.node_data import id_order
from scalenet.estimators.node_fit import draw_from, labelled, labels_of, tuning_notes
from scalenet.estimators.scores import one_class_notes, score_predictions
from scalenet.estimators.tuning import TunedModel, fit_tuned
from scalenet.features.graph_nodes import NodeEncoder
from scalenet.graph import Indices, Split
from scalenet.graph_set import GraphSet
from scalenet.nn.pooled import ModuleFactory
from scalenet.settings.graph_models import (
    GraphSettings,
    graph_entry,
    is_network,
    resolve_graph_settings,
)
from scalenet.train.graph_model import GraphData, GraphModel
from scalenet.train.graph_network import make_graph_model
from scalenet.train.model import UNKNOWN, Progress
from scalenet.train.subtree import MOST_GRAPHS


@dataclass(frozen=True, eq=False)
class GraphFit:
    tuned: TunedModel[GraphModel, GraphSettings]
    encoder: NodeEncoder
    classes: Classes
    scores: dict[str, Any] | None
    """None if no test graph has a label."""
    notes: list[str]
    held_out: HeldOut


def encode(graphs: GraphSet, encoder: NodeEncoder, classes: Classes) -> GraphData:
    """The graphs as numbers, without their labels."""
    hidden = np.full(graphs.n_graphs, UNKNOWN)
    features = encoder.transform(graphs)
    return GraphData(graphs.nodes.adjacency, features, graphs.offsets, hidden, len(classes))


def for_learning(graphs: GraphSet, encoder: NodeEncoder, classes: Classes) -> GraphData:
    return replace(encode(graphs, encoder, classes), labels=classes.codes(labels_of(graphs.roll)))


def in_id_order(graphs: GraphSet, rows: Indices) -> GraphSet:
    """Batches are drawn by position, which in this order does not depend on a file's."""
    return graphs.take(rows[id_order(graphs.ids[rows])])


def settle_auto(settings: GraphSettings, labels: pd.Categorical) -> GraphSettings:
    """`auto` is the kernel model as far as that can go, and the GIN from there."""
    if settings.model != "auto":
        return settings
    n_labels = np.count_nonzero(labels.codes >= 0)
    given = {name: v for name, v in settings.given().items() if name in graph_entry("auto").options}
    return resolve_graph_settings(given | {"model": "gin" if n_labels > MOST_GRAPHS else "subtree"})


def fit_graph_split(
    graphs: GraphSet,
    split: Split,
    settings: GraphSettings,
    val_share: float,
    progress: Progress | None = None,
    module: ModuleFactory | None = None,
) -> GraphFit:
    """The model and its encoder see the training and validation graphs, and nothing of the rest."""
    labels = labels_of(graphs.roll)
    train, val, test = (
        labelled(graphs.roll, rows) for rows in (split.train, split.val, split.test)
    )
    Classes.of(labels[train])  # Refuses a training part with fewer than two classes.
    known = in_id_order(graphs, np.concatenate([train, val]))
    classes, encoder = Classes.of(labels_of(known.roll)), NodeEncoder.fit(known)
    data = for_learning(known, encoder, classes)

    everyone = np.arange(known.n_graphs)
    stands_in = is_network(settings.model) and not len(val)
    if stands_in:
        inner = draw_from(known.roll, everyone, settings.seed, val_share, 0)
    elif is_network(settings.model):
        in_val = known.ids.isin(graphs.ids[val])
        inner = Split(everyone[~in_val], everyone[in_val], everyone[:0])
    else:
        inner = Split(everyone, everyone, everyone[:0])  # It validates by leaving one out.
    make = partial(make_graph_model, module=module)
    tuned = fit_tuned(make, settings, data, inner.train, inner.val, progress)
    notes = [*tuned.fitted.notes, *tuning_notes(settings, tuned, classes, "graph")]
    if not len(inner.val):
        notes.append("Too few labels for validation: the probabilities are not calibrated.")
    elif stands_in:
        tuned.model.refit(data, progress)

    scores, raw = None, np.empty((0, len(classes)), np.float32)
    if len(test):
        raw = tuned.model.probabilities(encode(graphs.take(test), encoder, classes))
        scores = score_predictions(labels[test], raw, classes, tuned.rule)
        notes += one_class_notes(tuned.rule.decide(raw), classes, "test graphs")
    rows = graphs.ids.get_indexer(known.ids)
    checked = Guesses.of(tuned.fitted, rows[inner.train], rows[inner.val])
    held_out = HeldOut(
        graphs, classes, tuned.rule, rows, checked, Guesses(test, raw), tuned.fitted.history
    )
    return GraphFit(tuned, encoder, classes, scores, notes, held_out)
