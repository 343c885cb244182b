"""A ScaleNet as a member of a blend."""

from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from scipy.sparse import csr_array, hstack

from scalenet.auto.context import Context, Table
from scalenet.auto.folds import Fold
from scalenet.auto.member import Member, log_scores
from scalenet.graph import Features, Indices
from scalenet.settings.models import resolve_settings
from scalenet.train.loop import History
from scalenet.train.model import UNKNOWN, NodeData, State
from scalenet.train.network import NetworkModel

# With this many labels, a few more change a network too little to train it again.
_ENOUGH_LABELS = 20_000


@final
@dataclass(eq=False)
class Net(Member):
    """The first fold stops early; the other folds and the last fit repeat its epochs."""

    sources: list[str]
    options: dict[str, Any]
    trained_on: int = 0
    state: State = field(default_factory=State)

    kind = "net"

    def describe(self) -> str:
        options = self.options
        inputs, scales = " and ".join(self.sources), ", ".join(options["scales"])
        return f"a {options['layers']}-layer ScaleNet on {inputs} along {scales}"

    def cross_fit(self, context: Context, folds: list[Fold]) -> Table:
        (fit, held), *others = folds
        model = self._model()
        probabilities = [
            model.fit(self._data(context), fit, held, context.progress).val_probabilities
        ]
        self.trained_on, self.state = len(fit), _copied(model.state())
        for fit, held in others:
            model.refit(self._data(context, fit))
            probabilities.append(model.probabilities(self._data(context))[held])
        return log_scores(np.concatenate(probabilities))

    def fit(self, context: Context, rows: Indices) -> None:
        if self.trained_on < min(len(rows), _ENOUGH_LABELS):
            model = self._model()
            model.refit(self._data(context, rows), context.progress)
            self.trained_on, self.state = len(rows), model.state()

    def scores(self, context: Context, known: Indices) -> Table:
        return log_scores(self._model().probabilities(self._data(context)))

    def embeddings(self, context: Context) -> Table:
        return self._model().embeddings(self._data(context))

    @property
    def history(self) -> History:
        return self._model().history

    def _model(self) -> NetworkModel:
        model = NetworkModel(resolve_settings({**self.options, "model": "scalenet"}))
        if self.state.meta:
            model.restore(self.state)
        return model

    def _data(self, context: Context, shown: Indices | None = None) -> NodeData:
        features = context.once(tuple(self.sources), lambda: self._features(context))
        labels = context.data.labels
        if shown is not None:
            labels = np.full_like(labels, UNKNOWN)
            labels[shown] = context.data.labels[shown]
        return replace(context.data, features=features, labels=labels)

    def _features(self, context: Context) -> Features:
        blocks = [context.source(name) for name in self.sources]
        if all(isinstance(block, np.ndarray) for block in blocks):
            return np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        return hstack([csr_array(block) for block in blocks], format="csr")


def _copied(state: State) -> State:
    return State({name: array.copy() for name, array in state.arrays.items()}, state.meta)
