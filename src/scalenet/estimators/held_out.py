"""What a fit predicted for labels that it had not learnt from, kept for its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scalenet.estimators.classes import Classes
from scalenet.estimators.decision import DecisionRule
from scalenet.graph import Graph, Indices
from scalenet.graph_set import GraphSet
from scalenet.train.loop import History
from scalenet.train.model import Fitted, Probabilities, State

# Above this share, accuracy says little about the other classes.
_DOMINANT = 0.7


class Guesses(NamedTuple):
    """Raw probabilities for some rows, each made without sight of that row's label."""

    rows: Indices
    raw: Probabilities

    @classmethod
    def of(cls, fitted: Fitted, train: Indices, val: Indices) -> Self:
        """For the validation rows, and for the training rows if the model cross-fits."""
        if fitted.train_probabilities is None:
            return cls(val, fitted.val_probabilities)
        raw = np.concatenate([fitted.train_probabilities, fitted.val_probabilities])
        return cls(np.concatenate([train, val]), raw)


@dataclass(frozen=True, eq=False)
class HeldOut:
    data: Graph | GraphSet
    """What was fitted on, not a copy."""
    classes: Classes
    rule: DecisionRule
    known: Indices
    """The training and validation rows."""
    checked: Guesses
    """For those of `known` that `fit` made a guess for."""
    test: Guesses
    history: History | None
    state: State | None = None
    """The model that was scored, if it has learnt again since."""
    cautions: Sequence[str] = ()
    """Reasons to doubt the scores."""

    @property
    def graph(self) -> Graph:
        """A node for each row."""
        return self.data.roll if isinstance(self.data, GraphSet) else self.data

    @cached_property
    def every_class(self) -> Classes:
        """The model's classes, then those that only the test rows have."""
        return self.classes.extended(self.graph.check_labels())

    @cached_property
    def codes(self) -> Indices:
        """Each row's label, as one of `every_class`."""
        return self.every_class.codes(self.graph.check_labels())

    @property
    def truth(self) -> Indices:
        return self.codes[self.test.rows]

    @property
    def lopsided(self) -> bool:
        return max(self.rule.frequencies) > _DOMINANT

    def right(self, test_raw: Probabilities | None = None) -> NDArray[np.bool_]:
        """Which test rows the model got right, or these other probabilities do."""
        raw = self.test.raw if test_raw is None else test_raw
        return np.asarray(self.rule.decide(raw) == self.truth)
