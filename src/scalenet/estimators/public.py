"""The four estimators, and `load`.

Every option of `scalenet fit` that concerns the model or the split is a keyword of theirs.
"""

from pathlib import Path
from typing import Any, Self

import pandas as pd

from scalenet.errors import InputError
from scalenet.estimators.base import Estimator, warn_of
from scalenet.estimators.options import GraphKeywords, NodeKeywords
from scalenet.estimators.scorer import Scorer
from scalenet.fitting.model_file import model_path, read_model
from scalenet.fitting.predictor import Predictor
from scalenet.graph import Graph
from scalenet.graph_set import Data, GraphSet


class _Classifier(Estimator):
    tasks = ("classification", "multilabel")

    classes_: pd.Index
    """The classes or labels, in the order of the columns of `predict_proba`."""

    def predict_proba(
        self, graph: Data, /, *, as_of: Any = None, ids: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """Calibrated probabilities: a row for each id and a column for each class or label."""
        probabilities = self._warned_table(graph, as_of, ids, force).filter(regex="^p_")
        return probabilities.set_axis(self.classes_, axis="columns")

    def adopt(self, predictor: Predictor) -> Self:
        self.classes_ = pd.Index(vars(predictor.target)["values"])
        return super().adopt(predictor)


class _OfNodes(NodeKeywords, Estimator):
    data_kind = Graph

    def embeddings(self, graph: Graph, *, as_of: Any = None, force: bool = False) -> pd.DataFrame:
        """For each id, the vector that its prediction is read from."""
        return self.predictor.embeddings(self._checked(graph), as_of, force=force)

    def prepare(self, graph: Graph, *, as_of: Any = None, force: bool = False) -> Scorer:
        """Do once all that takes the whole graph, to score and explain a few nodes at a time."""
        self._checked(graph)
        scorer = Scorer(self.predictor, graph, as_of, force)
        warn_of(scorer.notes)
        return scorer


class NodeClassifier(_OfNodes, _Classifier):
    """Predicts a class, or several labels, for every node of a directed graph.

    >>> NodeClassifier(model="scalenet", alpha=1, metric="macro_f1")
    NodeClassifier(model='scalenet', metric='macro_f1', alpha=1)
    """


class NodeRegressor(_OfNodes):
    """Predicts a number for every node. `predict_table` also gives its 90% interval."""

    tasks = ("regression",)


class GraphClassifier(GraphKeywords, _Classifier):
    """Predicts a class, or several labels, for each graph of a set."""

    data_kind = GraphSet


class GraphRegressor(GraphKeywords, Estimator):
    """Predicts a number for each graph of a set. `predict_table` also gives its 90% interval."""

    data_kind, tasks = GraphSet, ("regression",)


ESTIMATORS: list[type[Estimator]] = [NodeClassifier, NodeRegressor, GraphClassifier, GraphRegressor]


def estimator_for(data: Data) -> type[Estimator]:
    return next(it for it in ESTIMATORS if isinstance(data, it.data_kind) and data.task in it.tasks)


def load(path: str | Path) -> Any:
    """The estimator in a file that `save` wrote, or in the folder that `scalenet fit` wrote."""
    name, parts = read_model(model_path(path))
    for kind in ESTIMATORS:
        if kind.__name__ == name:
            predictor = Predictor.from_parts(parts)
            return kind(**predictor.options).adopt(predictor)
    raise InputError(f"{path} holds a {name!r}, which needs a newer scalenet-gnn.")
