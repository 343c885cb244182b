"""Labelled rows, and the contract of what is predicted. Models know a task through it alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from scalenet.graph import Indices
from scalenet.settings.task import METRICS, Metric, Task, is_share, sign
from scalenet.tasks.metrics import Array, margin, wilson

type Raw = NDArray[np.float32]
"""A model's outputs, [rows, width]: logits, or a standardised number."""


@dataclass(frozen=True, eq=False)
class Examples:
    """A row without a label is not among them, so no value stands for "unknown"."""

    rows: Indices
    """Positions of nodes, or of the graphs of a set."""
    y: NDArray[Any]
    """[n] or [n, k], as the `Target` encodes them."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> Examples:
        return Examples(self.rows[chosen], self.y[chosen])

    def __add__(self, other: Examples) -> Examples:
        """Both, in the order of their rows. They must have no row in common."""
        both = concatenate([self, other])
        return both[np.argsort(both.rows, kind="stable")]

    def among(self, rows: Indices) -> Examples:
        return self[np.isin(self.rows, rows)]

    def without(self, rows: Indices) -> Examples:
        return self[~np.isin(self.rows, rows)]


@dataclass(frozen=True, eq=False)
class Answers:
    """What a user gets for some rows. Unlike outputs, those of several fits can be pooled."""

    prediction: Array
    """As `Examples.y`."""
    evidence: Array
    """Calibrated logits; for a number, the ends of its interval."""

    def __getitem__(self, chosen: Any) -> Answers:
        return Answers(self.prediction[chosen], self.evidence[chosen])


def concatenate[T: (Examples, Answers)](parts: list[T]) -> T:
    fields = zip(*(vars(part).values() for part in parts), strict=True)
    return type(parts[0])(*map(np.concatenate, fields))


class Target(ABC):
    """Immutable. It turns labels into what models learn, and their outputs into predictions."""

    task: ClassVar[Task]
    exclusive: ClassVar[bool] = False
    """Whether a row's outputs compete, so that adding a constant to them changes nothing."""

    @classmethod
    @abstractmethod
    def of(cls, labels: pd.Categorical) -> Self:
        """From the labels that a model may learn from. Refuses ones that can teach nothing."""

    @property
    @abstractmethod
    def prior(self) -> Array:
        """The mean of `dense` over the training labels."""

    @abstractmethod
    def examples(self, labels: pd.Categorical) -> Examples:
        """Every row whose label this target can read."""

    @abstractmethod
    def dense(self, y: Array) -> Raw:
        """One-hot, multi-hot or standardised: what ridge regression and propagation work on."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The outputs of least loss, given the mean of `dense`."""

    @abstractmethod
    def strata(self, y: Array) -> Indices:
        """Groups that a split should share out evenly."""

    @abstractmethod
    def losses(self, raw: Tensor, truth: Tensor) -> Tensor:
        """One for each row."""

    @abstractmethod
    def answers(self, raw: Raw) -> Answers: ...

    @abstractmethod
    def measure(self, metric: Metric, answers: Answers, y: Array) -> float:
        """NaN where the labels leave it undefined."""

    @abstractmethod
    def scores(self, answers: Answers, y: Array) -> dict[str, Any]:
        """Every score of a test, as JSON values."""

    @abstractmethod
    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        """Given out-of-fold outputs, of a model whose loss may have been `weighted`."""

    @abstractmethod
    def table(self, answers: Answers, split: Any = None) -> dict[str, Any]:
        """The columns of predictions.csv."""

    @abstractmethod
    def quantities(self, raw: Raw) -> Array:
        """[rows, width]: the probabilities that a user gets, or the number."""

    @property
    def quantity_names(self) -> list[str]:
        return ["the prediction"]

    def to_json(self) -> dict[str, Any]:
        """The keywords that make it again."""
        return dict(vars(self))

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def default_metric(self) -> Metric:
        return METRICS[self.task][0]

    @property
    def telling_metric(self) -> Metric:
        """The default, unless the same answer for every row would do nearly as well in it."""
        return self.default_metric

    def score(self, metric: Metric, raw: Raw, y: Array) -> float:
        return self.measure(metric, self.answers(raw), y)

    def interval(
        self, metric: Metric, answers: Answers, y: Array, groups: Indices | None, inflation: float
    ) -> list[float]:
        """At 95%, for the sampling of rows, or of `groups` of rows that fare alike. The variance
        is multiplied by `inflation`."""
        score, half = float(np.nan_to_num(self.measure(metric, answers, y))), 0.0
        if groups is not None or metric != "accuracy":
            half = margin(lambda kept: self.measure(metric, answers[kept], y[kept]), len(y), groups)
            half *= inflation**0.5
        if is_share(metric):
            return wilson(score, self._trials(metric, y) / inflation, half)
        least, most = (-np.inf, 1.0) if metric == "r2" else (0.0, np.inf)
        return [max(least, score - half), min(most, score + half)]

    def _trials(self, metric: Metric, y: Array) -> int:
        """How many rows bear on this metric."""
        return len(y)

    def tempered(self, tested: Answers, y: Array, wanted: Answers, slack: float) -> Self:
        """No surer of the `wanted` rows than its record on the `tested` ones supports, where it
        may do better by `slack` in the default metric."""
        return self

    def restated(self, answers: Answers) -> Answers:
        """Answers from before it was `tempered`, with the probabilities that it gives now."""
        return answers

    def counted_on(self, y: Array) -> Self:
        """The same, but with the prior of these labels if class weights depend on it."""
        return self

    def extended(self, labels: pd.Categorical) -> Self:
        """For scoring: it also reads those of `labels` that no model of it can predict."""
        return self

    def weights(self, y: Array, power: float) -> Array:
        """Each row's weight in the loss, with a mean of 1."""
        return np.ones(len(y))

    def truth(self, y: Array) -> Tensor:
        """What `losses` takes."""
        return torch.from_numpy(self.dense(y))

    def merit(self, metric: Metric, raw: Raw, y: Array) -> tuple[float, ...]:
        """What choices are made by: higher is better, and later numbers settle ties."""
        return (sign(metric) * self.score(metric, raw, y),)

    def notes(self, answers: Answers, items: str) -> list[str]:
        """Reasons to doubt these predictions."""
        return []

    def losses_and_gradient(self, raw: Raw, truth: Tensor) -> tuple[NDArray[np.float64], Raw]:
        """For SciPy's optimisers."""
        with torch.enable_grad():
            outputs = torch.from_numpy(raw).requires_grad_()
            losses = self.losses(outputs, truth)
            (gradient,) = torch.autograd.grad(losses.sum(), outputs)
        return losses.detach().double().numpy(), gradient.numpy()

    def _every_metric(self, answers: Answers, y: Array) -> dict[str, Any]:
        found = {it: self.measure(it, answers, y) for it in METRICS[self.task]}
        return {"n": len(y), **{it: float(np.nan_to_num(score)) for it, score in found.items()}}
