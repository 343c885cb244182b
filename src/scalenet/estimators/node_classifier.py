"""`NodeClassifier`: fit on a graph, then label that graph or any other."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self, final

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.errors import InputError
from scalenet.estimators.classifier import Classifier, Predictions
from scalenet.estimators.held_out import HeldOut
from scalenet.estimators.node_data import EncodedGraph
from scalenet.estimators.node_fit import choose_split, fit_split, labelled, labels_of
from scalenet.estimators.removals import Trial
from scalenet.estimators.roles import Roles
from scalenet.features.checks import giveaway_notes, no_evidence
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.hashing import Hashes, text_fingerprints
from scalenet.features.signature import Signature
from scalenet.graph import Features, Graph, Indices, Split, without
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import Settings, resolve_settings
from scalenet.train.model import UNKNOWN, Model, NodeData, Progress, State, reads_id_text
from scalenet.train.network import make_model

_NO_ROWS: Indices = np.empty(0, dtype=np.int64)


@final
class NodeClassifier(Classifier[Graph, FeatureEncoder, Model, Settings]):
    """Predicts a label for every node of a directed graph.

    Every option of `scalenet fit` that concerns the model or the split is a keyword here, such
    as `NodeClassifier(model="scalenet", alpha=1, metric="macro_f1")`.
    """

    items = "nodes"
    _kind = "NodeClassifier"
    _option_groups = (Settings, EvaluationSettings)
    _encoder_kind = FeatureEncoder

    def fit(self, graph: Graph, *, progress: Progress | None = None) -> Self:
        """Learn on the graph's split. If it has none: draw one, score, then use every label."""
        _check_is_graph(graph)
        settings = resolve_settings(self._given(Settings), graph.name)
        evaluation = EvaluationSettings.parse(**self._given(EvaluationSettings))
        graph.check_labels()
        split = choose_split(graph, settings.seed, evaluation)
        train, val, test = (labelled(graph, rows) for rows in (split.train, split.val, split.test))

        result = fit_split(graph, split, settings, evaluation.val_share, progress, make=make_model)
        ids = reads_id_text(result.tuned.model)
        giveaways = giveaway_notes(graph, np.concatenate([train, val]), result.encoder, ids=ids)
        codes = result.classes.codes(labels_of(graph))
        roles = Split(train, val, split.test)
        refitted = not graph.splits and len(val) + len(test) > 0
        scored_state = result.tuned.model.state() if refitted else None
        if refitted:
            roles = Split(np.concatenate([train, val, test]), _NO_ROWS, _NO_ROWS)
            result.tuned.model.refit(result.encoded.showing(codes, roles.train), progress)

        self._keep(result.tuned, result.classes, Split(train, val, test))
        self._encoder = result.encoder
        self._roles = Roles.of(graph.ids, codes, roles)
        self._signature = Signature.of(*_signed(result.encoded))
        self.scores_ = result.scores
        self.held_out_ = replace(result.held_out, state=scored_state, cautions=giveaways)
        self.refitted_ = refitted
        self.notes_ = [*result.encoder.notes, *giveaways, *result.notes]
        self.reading_ = dict(graph.reading)
        self.data_hash_ = result.encoded.digest(labels_of(graph))
        return self

    def predictions(self, graph: Graph, /) -> Predictions:
        encoded, codes, roles = self._meet(graph)
        data = self._inputs(graph, encoded, codes, roles)
        raw = encoded.by_row(self._model.probabilities(data))
        predictions = self._tabulate(raw, graph.ids, roles)
        blind = no_evidence(graph, self._encoder)
        notes = [*self._unread_labels(graph, codes), *self._model.caveats(data), *predictions.notes]
        if blind.any():
            notes.append(
                f"Nodes with no edges and no features: {blind.sum():,}. Their predictions are "
                "guesses, marked in the column no_evidence."
            )
        return Predictions(predictions.table.assign(no_evidence=blind), notes)

    def embeddings(self, graph: Graph) -> pd.DataFrame:
        """For each id, the vector that its probabilities are read from."""
        encoded, codes, roles = self._meet(graph)
        vectors = self._model.embeddings(self._inputs(graph, encoded, codes, roles))
        return pd.DataFrame(encoded.by_row(vectors), index=graph.ids.rename("id")).add_prefix("e_")

    def score(self, graph: Graph) -> float:
        """Accuracy on labels that the model has not seen, among the test nodes if there are any.

        On the very graph whose every label it has learnt from, this is the accuracy that `fit`
        measured on held-out labels beforehand.
        """
        encoded, codes, roles = self._meet(graph)
        split = self._own_split(graph)
        candidates = labelled(graph, split.test if split else np.arange(graph.n_nodes))
        rows = without(candidates, roles.train, roles.val)
        if len(rows):
            data = self._inputs(graph, encoded, codes, roles, rows)
            for caveat in self._model.caveats(data):
                warnings.warn(f"The labels being scored are hidden. {caveat}", stacklevel=2)
            raw = self._model.probabilities(data)
            return float(np.mean(self._rule.decide(encoded.by_row(raw)[rows]) == codes[rows]))
        if self.scores_ and not split and encoded.digest(labels_of(graph)) == self.data_hash_:
            return float(self.scores_["accuracy"])
        raise InputError(
            "The graph has no test label that the model has not already learnt from. "
            "The scores that fit measured on held-out labels are in scores_."
        )

    def trial(self, held_out: HeldOut) -> Trial:
        encoded = EncodedGraph.of(held_out.graph, self._encoder, len(self._classes))
        data = encoded.showing(held_out.codes, held_out.known)
        positions = encoded.positions[held_out.test.rows]
        return Trial(self._scored_model(held_out), data, positions, self._encoder)

    def _unfitted_model(self) -> Model:
        return make_model(self.settings_)

    def _meet(self, graph: Graph) -> tuple[EncodedGraph, Indices, Split]:
        """The graph as numbers, its labels as this model's classes, and the nodes met before."""
        _check_is_graph(graph)
        codes = self._fitted_classes().codes(labels_of(graph))
        encoded = EncodedGraph.of(graph, self._encoder, len(self._classes))
        roles = self._roles.split_of(
            graph.ids, codes, lambda: self._signature.matches(*_signed(encoded))
        )
        return encoded, codes, roles

    def _unread_labels(self, graph: Graph, codes: Indices) -> Iterator[str]:
        """Labels that a model which takes labels as inputs was not given."""
        if self.settings_.model != "auto":
            return
        rows, split = labelled(graph, np.arange(graph.n_nodes)), self._own_split(graph)
        if split:
            rows = without(rows, split.test)
            if count := len(without(rows, split.train, split.val)):
                yield f"Labels in no part of the split, which are not read: {count:,}."
        if len(strange := rows[codes[rows] == UNKNOWN]):
            yield (
                f"Labels of classes that the model lacks, which are not read: {len(strange):,}, "
                f"such as {str(labels_of(graph)[strange[0]])!r}."
            )

    def _parts(self) -> dict[str, State]:
        return super()._parts() | {"signature": State(vars(self._signature))}

    @classmethod
    def _from_parts(cls, parts: Mapping[str, State]) -> Self:
        self = super()._from_parts(parts)
        self._signature = Signature(**parts["signature"].arrays)
        return self

    def _own_split(self, graph: Graph) -> Split | None:
        if not graph.splits:
            return None
        index = self._fit_options.get("split_index", 0) if len(graph.splits) > 1 else 0
        return choose_split(graph, self.settings_.seed, EvaluationSettings.parse(split_index=index))

    def _inputs(
        self,
        graph: Graph,
        encoded: EncodedGraph,
        codes: Indices,
        roles: Split,
        scored: Indices = _NO_ROWS,
    ) -> NodeData:
        """A model may use known labels as inputs, but never test labels or those being scored."""
        if split := self._own_split(graph):
            shown = np.concatenate([split.train, split.val])
        else:
            shown = without(np.arange(graph.n_nodes), roles.test)
        return encoded.showing(codes, without(shown, scored))


def _signed(encoded: EncodedGraph) -> tuple[csr_array, Features, Hashes]:
    data = encoded.unlabelled
    return data.adjacency, data.features, text_fingerprints(data.ids)


def _check_is_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"Expected a Graph, not a {type(graph).__name__}. Make one with scalenet.read_graph."
        )
