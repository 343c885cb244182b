"""`NodeClassifier`: fit on a graph, then label that graph or any other."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self, final

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.estimators.base import Estimator
from scalenet.estimators.classes import Classes
from scalenet.estimators.decision import DecisionRule
from scalenet.estimators.node_data import EncodedGraph
from scalenet.estimators.node_fit import choose_split, fit_split, labelled, labels_of
from scalenet.estimators.roles import Roles
from scalenet.estimators.scores import confidence, one_class_notes
from scalenet.features.checks import giveaway_notes, no_evidence
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph, Indices, Split
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import Settings, resolve_settings
from scalenet.train.model import NodeData, Progress, State
from scalenet.train.network import make_model

_NO_ROWS: Indices = np.empty(0, dtype=np.int64)
_FACTS = ("scores_", "epochs_", "label_counts_", "refitted_", "notes_", "reading_", "data_hash_")


@dataclass(frozen=True, eq=False)
class Predictions:
    table: pd.DataFrame
    notes: list[str]
    """Reasons for doubt, in plain lines."""


@final
class NodeClassifier(Estimator):
    """Predicts a label for every node of a directed graph.

    Every option of `scalenet fit` that concerns the model or the split is a keyword here, such
    as `NodeClassifier(model="scalenet", alpha=1, metric="macro_f1")`.
    """

    _kind = "NodeClassifier"
    _option_groups = (Settings, EvaluationSettings)

    classes_: pd.Index
    """The classes, in the order of the columns of `predict_proba`."""
    settings_: Settings
    """Every setting of the model, as used."""
    scores_: dict[str, Any] | None
    """Scores on test labels that no choice had seen; None if there were none."""
    epochs_: int
    label_counts_: dict[str, int]
    """How many `train`, `val` and `test` labels lie behind the scores."""
    refitted_: bool
    """Whether the model learnt again from every label, after the scores were taken."""
    notes_: list[str]
    """What was done with each column and what was chosen, in plain lines."""
    reading_: dict[str, Any]
    """The options that the graph was read with."""
    data_hash_: str

    def fit(self, graph: Graph, *, progress: Progress | None = None) -> Self:
        """Learn on the graph's split. If it has none: draw one, score, then use every label."""
        _check_is_graph(graph)
        settings = resolve_settings(self._given(Settings), graph.name)
        evaluation = EvaluationSettings.parse(**self._given(EvaluationSettings))
        graph.check_labels()
        split = choose_split(graph, settings.seed, evaluation)
        train, val, test = (labelled(graph, rows) for rows in (split.train, split.val, split.test))

        result = fit_split(graph, split, settings, evaluation.val_share, progress, make=make_model)
        giveaways = giveaway_notes(graph, np.concatenate([train, val]), result.encoder)
        codes = result.classes.codes(labels_of(graph))
        roles = Split(train, val, split.test)
        refitted = not graph.splits and len(val) + len(test) > 0
        if refitted:
            roles = Split(np.concatenate([train, val, test]), _NO_ROWS, _NO_ROWS)
            result.tuned.model.refit(result.encoded.showing(codes, roles.train), progress)

        self._fit_options = Settings.parse(**self._given(Settings)).given() | evaluation.given()
        self._model, self._rule = result.tuned.model, result.tuned.rule
        self._encoder, self._classes = result.encoder, result.classes
        self._roles = Roles.of(graph.ids, codes, roles)
        self.classes_ = result.classes.values
        self.settings_ = result.tuned.settings
        self.scores_ = result.scores
        self.epochs_ = result.tuned.fitted.epochs
        self.label_counts_ = {"train": len(train), "val": len(val), "test": len(test)}
        self.refitted_ = refitted
        self.notes_ = [*result.encoder.notes, *giveaways, *result.notes]
        self.reading_ = dict(graph.reading)
        self.data_hash_ = result.encoded.digest(labels_of(graph))
        return self

    def predict(self, graph: Graph) -> pd.Series:
        """The class of each node, indexed by id."""
        return self._warned_table(graph)["prediction"]

    def predict_proba(self, graph: Graph) -> pd.DataFrame:
        """Calibrated probabilities: a row for each id and a column for each class."""
        columns = [f"p_{name}" for name in self._fitted_classes().names]
        return self._warned_table(graph)[columns].set_axis(self.classes_, axis="columns")

    def predict_table(self, graph: Graph) -> pd.DataFrame:
        """The table of predictions.csv, indexed by id."""
        return self._warned_table(graph)

    def predictions(self, graph: Graph) -> Predictions:
        """`predict_table`, with its warnings returned rather than raised."""
        encoded, codes, roles = self._meet(graph)
        data = self._inputs(graph, encoded, codes, roles)
        raw = encoded.by_row(self._model.probabilities(data))
        predicted, probabilities = self._rule.decide(raw), self._rule.probabilities(raw)

        parts = np.full(graph.n_nodes, None)
        parts[roles.train], parts[roles.val], parts[roles.test] = "train", "val", "test"
        blind = no_evidence(graph, self._encoder)
        columns = {
            "prediction": self.classes_[predicted].array,
            "confidence": confidence(probabilities, predicted),
            "split": pd.array(parts, dtype="str"),
            **{f"p_{name}": probabilities[:, i] for i, name in enumerate(self._classes.names)},
            "no_evidence": blind,
        }
        notes = [*self._model.caveats(data), *one_class_notes(predicted, self._classes, "nodes")]
        if blind.any():
            notes.append(
                f"Nodes with no edges and no features: {blind.sum():,}. Their predictions are "
                "guesses, marked in the column no_evidence."
            )
        return Predictions(pd.DataFrame(columns, index=graph.ids.rename("id")), notes)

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
        rows = np.setdiff1d(candidates, np.concatenate([roles.train, roles.val]))
        if len(rows):
            raw = self._model.probabilities(self._inputs(graph, encoded, codes, roles, rows))
            return float(np.mean(self._rule.decide(encoded.by_row(raw)[rows]) == codes[rows]))
        if self.scores_ and not split and encoded.digest(labels_of(graph)) == self.data_hash_:
            return float(self.scores_["accuracy"])
        raise InputError(
            "The graph has no test label that the model has not already learnt from. "
            "The scores that fit measured on held-out labels are in scores_."
        )

    def _fitted_classes(self) -> Classes:
        self._check_fitted()
        return self._classes

    def _meet(self, graph: Graph) -> tuple[EncodedGraph, Indices, Split]:
        """The graph as numbers, its labels as this model's classes, and the nodes met before."""
        _check_is_graph(graph)
        codes = self._fitted_classes().codes(labels_of(graph))
        encoded = EncodedGraph.of(graph, self._encoder, len(self._classes))
        return encoded, codes, self._roles.split_of(graph.ids, codes)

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
            shown = np.setdiff1d(np.arange(graph.n_nodes), roles.test)
        return encoded.showing(codes, np.setdiff1d(shown, scored))

    def _warned_table(self, graph: Graph) -> pd.DataFrame:
        predictions = self.predictions(graph)
        for note in predictions.notes:
            warnings.warn(note, stacklevel=3)
        return predictions.table

    def _parts(self) -> dict[str, State]:
        settings = self.settings_.model_dump(mode="json")
        if settings["device"] == "cuda":
            settings["device"] = "auto"  # The file must load where there is no GPU.
        meta = {
            "options": self._fit_options,
            "settings": settings,
            "classes": self._classes.to_json(),
            "rule": asdict(self._rule),
            "facts": {name: getattr(self, name) for name in _FACTS},
        }
        return {
            "classifier": State(vars(self._roles), meta),
            "encoder": State(*self._encoder.state()),
            "model": self._model.state(),
        }

    @classmethod
    def _from_parts(cls, parts: Mapping[str, State]) -> Self:
        meta, encoder = parts["classifier"].meta, parts["encoder"]
        self = cls(**meta["options"])
        self._fit_options = meta["options"]
        self._classes = Classes.from_json(meta["classes"])
        self._rule = DecisionRule(**meta["rule"])
        self._roles = Roles(**parts["classifier"].arrays)
        self._encoder = FeatureEncoder.from_state(encoder.arrays, encoder.meta)
        self.classes_ = self._classes.values
        self.settings_ = Settings.parse(**meta["settings"])
        vars(self).update({name: meta["facts"][name] for name in _FACTS})
        self._model = make_model(self.settings_)
        self._model.restore(parts["model"])
        return self


def _check_is_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"Expected a Graph, not a {type(graph).__name__}. Make one with scalenet.read_graph."
        )
