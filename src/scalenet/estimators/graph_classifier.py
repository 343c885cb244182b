"""`GraphClassifier`: fit on a set of graphs, then label those graphs or any others."""

from dataclasses import replace
from typing import Self, cast, final

import numpy as np
import pandas as pd

from scalenet.errors import InputError, unknown_name
from scalenet.estimators.classifier import Classifier, Predictions
from scalenet.estimators.graph_fit import (
    encode,
    fit_graph_split,
    for_learning,
    in_id_order,
    settle_auto,
)
from scalenet.estimators.held_out import HeldOut
from scalenet.estimators.node_fit import choose_split, labelled, labels_of
from scalenet.estimators.removals import Trial
from scalenet.estimators.roles import Roles
from scalenet.features.checks import giveaway_notes
from scalenet.features.graph_nodes import NodeEncoder
from scalenet.features.patterns import refine
from scalenet.graph import Indices, Split, as_text, without
from scalenet.graph_set import GraphSet
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GRAPH_MODELS, GraphSettings, resolve_graph_settings
from scalenet.train.graph_model import GraphModel
from scalenet.train.graph_network import make_graph_model
from scalenet.train.model import Probabilities, Progress

_NO_ROWS: Indices = np.empty(0, dtype=np.int64)


@final
class GraphClassifier(Classifier[GraphSet, NodeEncoder, GraphModel, GraphSettings]):
    """Predicts one label for each graph of a set.

    Every option of `scalenet fit` that concerns a graph model or the split is a keyword here,
    such as `GraphClassifier(model="gin", readout="mean")`.
    """

    items = "graphs"
    _kind = "GraphClassifier"
    _option_groups = (GraphSettings, EvaluationSettings)
    _encoder_kind = NodeEncoder

    def fit(self, graphs: GraphSet, *, progress: Progress | None = None) -> Self:
        """Learn on the set's split. If it has none: draw one, score, then use every label."""
        _check_is_set(graphs)
        settings = resolve_graph_settings(self._given(GraphSettings))
        if settings.model not in GRAPH_MODELS:
            raise unknown_name("graph model", settings.model, GRAPH_MODELS)
        evaluation = EvaluationSettings.parse(**self._given(EvaluationSettings))
        labels = graphs.check_labels()
        split = choose_split(graphs.roll, settings.seed, evaluation)
        scored = Split(*(labelled(graphs.roll, rows) for rows in vars(split).values()))
        settings = settle_auto(settings, labels)

        result = fit_graph_split(graphs, split, settings, evaluation.val_share, progress)
        roles = Split(scored.train, scored.val, split.test)
        refitted = not graphs.splits and len(scored.val) + len(scored.test) > 0
        scored_state = result.tuned.model.state() if refitted else None
        if refitted:
            roles = Split(np.concatenate([*vars(scored).values()]), _NO_ROWS, _NO_ROWS)
            known = in_id_order(graphs, roles.train)
            result.tuned.model.refit(for_learning(known, result.encoder, result.classes), progress)

        self._keep(result.tuned, result.classes, scored)
        self._encoder = result.encoder
        self._roles = Roles.of(_identities(graphs), result.classes.codes(labels), roles)
        self.scores_ = result.scores
        self.refitted_ = refitted
        giveaways = _giveaways(graphs, np.concatenate([scored.train, scored.val]), result.encoder)
        self.held_out_ = replace(result.held_out, state=scored_state, cautions=giveaways)
        self.notes_ = [*result.encoder.notes, *giveaways, *result.notes]
        self.reading_ = dict(graphs.reading)
        self.data_hash_ = graphs.digest()
        return self

    def predictions(self, graphs: GraphSet, /) -> Predictions:
        _, roles = self._meet(graphs)
        return self._tabulate(self._raw(graphs), graphs.ids, roles)

    def score(self, graphs: GraphSet) -> float:
        """Accuracy on the labelled graphs that the model has not learnt from.

        On the very set whose every label it has learnt from, this is the accuracy that `fit`
        measured on held-out graphs beforehand.
        """
        codes, roles = self._meet(graphs)
        candidates = labelled(graphs.roll, np.arange(graphs.n_graphs))
        rows = without(candidates, roles.train, roles.val)
        if len(rows):
            return float(np.mean(self._rule.decide(self._raw(graphs.take(rows))) == codes[rows]))
        if self.scores_ and graphs.digest() == self.data_hash_:
            return float(self.scores_["accuracy"])
        raise InputError(
            "No graph has a label that the model has not already learnt from. "
            "The scores that fit measured on held-out labels are in scores_."
        )

    def trial(self, held_out: HeldOut) -> Trial:
        test = cast(GraphSet, held_out.data).take(held_out.test.rows)
        data = encode(test, self._encoder, self._classes)
        return Trial(self._scored_model(held_out), data, np.arange(len(test)), self._encoder)

    @classmethod
    def _option_names(cls) -> list[str]:
        return [name for name in super()._option_names() if name != "protocol"]

    def _unfitted_model(self) -> GraphModel:
        return make_graph_model(self.settings_)

    def _meet(self, graphs: GraphSet) -> tuple[Indices, Split]:
        """The labels as this model's classes, and the graphs that it met in `fit`."""
        _check_is_set(graphs)
        codes = self._fitted_classes().codes(labels_of(graphs.roll))
        return codes, self._roles.split_of(_identities(graphs), codes)

    def _raw(self, graphs: GraphSet) -> Probabilities:
        return self._model.probabilities(encode(graphs, self._encoder, self._classes))


def _identities(graphs: GraphSet) -> pd.Index:
    """Every TU set is numbered from 1, so a graph is known by its id and its shape together."""
    blank = np.zeros(graphs.nodes.n_nodes, dtype=np.uint64)
    colours = refine(graphs.nodes.adjacency, blank, rounds=3)[-1]
    return as_text(graphs.ids) + " " + as_text(np.add.reduceat(colours, graphs.offsets[:-1]))


def _giveaways(graphs: GraphSet, rows: Indices, encoder: NodeEncoder) -> list[str]:
    """A column that copies the label onto every node shows in each graph's first node."""
    if encoder.table is None:
        return []
    firsts = graphs.nodes.columns.iloc[graphs.offsets[:-1]].reset_index(drop=True)
    return giveaway_notes(replace(graphs.roll, columns=firsts), rows, encoder.table)


def _check_is_set(graphs: object) -> None:
    if not isinstance(graphs, GraphSet):
        raise InputError(
            f"Expected a GraphSet, not a {type(graphs).__name__}. "
            "Make one with scalenet.read_graph_set."
        )
    if not graphs.n_graphs:
        raise InputError("The set holds no graphs.")
