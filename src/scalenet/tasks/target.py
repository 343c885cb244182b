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
from scalenet.settings.task import METRICS, Metric, Task, sign
from scalenet.tasks.metrics import Array, margin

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


def concatenate(parts: list[Examples]) -> Examples:
    rows, y = zip(*((part.rows, part.y) for part in parts), strict=True)
    return Examples(np.concatenate(rows), np.concatenate(y))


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
    def score(self, metric: Metric, raw: Raw, y: Array) -> float:
        """NaN where the labels leave it undefined."""

    @abstractmethod
    def scores(self, raw: Raw, y: Array) -> dict[str, Any]:
        """Every score of a test, as JSON values."""

    @abstractmethod
    def calibrated(self, raw: Raw, y: Array, metric: Metric, *, weighted: bool = False) -> Self:
        """Given out-of-fold outputs, of a model whose loss may have been `weighted`."""

    @abstractmethod
    def table(self, raw: Raw, split: Any = None) -> dict[str, Any]:
        """The columns of predictions.csv."""

    def to_json(self) -> dict[str, Any]:
        """The keywords that make it again."""
        return dict(vars(self))

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def default_metric(self) -> Metric:
        return METRICS[self.task][0]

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

    def notes(self, raw: Raw, items: str) -> list[str]:
        """Reasons to doubt these predictions."""
        return []

    def losses_and_gradient(self, raw: Raw, truth: Tensor) -> tuple[NDArray[np.float64], Raw]:
        """For SciPy's optimisers."""
        with torch.enable_grad():
            outputs = torch.from_numpy(raw).requires_grad_()
            losses = self.losses(outputs, truth)
            (gradient,) = torch.autograd.grad(losses.sum(), outputs)
        return losses.detach().double().numpy(), gradient.numpy()

    def _every_metric(self, raw: Raw, y: Array) -> dict[str, Any]:
        """With a 95% interval for the default one."""
        lead = self.default_metric
        found = {f"{it}": float(np.nan_to_num(self.score(it, raw, y))) for it in METRICS[self.task]}
        half = margin(lambda kept: self.score(lead, raw[kept], y[kept]), len(y))
        interval = [found[lead] - half, min(1.0, found[lead] + half)]
        return {"n": len(y), **found, f"{lead}_interval": interval}
