"""The contract of one model in a blend."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from scalenet.auto.context import Context, Table
from scalenet.auto.folds import Fold
from scalenet.graph import Indices


class Member(ABC):
    """A dataclass whose fields, JSON values and arrays, are all that is saved of it."""

    kind: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def reads_labels(self) -> bool:
        """Whether known labels are among its inputs, which another graph may lack."""
        return False

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def cross_fit(self, context: Context, folds: list[Fold]) -> Table:
        """Scores for each fold's held rows, fold after fold, from the labels of its other rows."""

    @abstractmethod
    def fit(self, context: Context, rows: Indices) -> None:
        """Learn from the labels of `rows`, keeping what `cross_fit` chose."""

    @abstractmethod
    def scores(self, context: Context, known: Indices) -> Table:
        """[nodes, classes], higher for a likelier class. The labels of `known` may be inputs."""


def agreement(scores: Table, labels: Indices) -> float:
    """The correlation of scores with one-hot labels: smoother than accuracy, blind to the scores'
    scale, and not swamped by a common class."""
    truth = np.zeros_like(scores)
    truth[np.arange(len(labels)), labels] = 1
    a, b = scores - scores.mean(axis=0), truth - truth.mean(axis=0)
    return float(np.vdot(a, b) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-12))


def log_scores(probabilities: NDArray[Any]) -> Table:
    """Logarithms with a floor, so that no member can veto a class."""
    return np.asarray(np.log(probabilities + 0.05 / probabilities.shape[1]), np.float32)
