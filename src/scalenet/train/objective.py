"""The loss and the score of some examples, which is all that a source of batches knows of them."""

from typing import Any

import torch
from torch import Tensor

from scalenet.settings.task import sign
from scalenet.settings.training import TrainSettings
from scalenet.tasks.target import Examples, Target
from scalenet.train.loop import Validation


class Objective:
    def __init__(
        self, target: Target, examples: Examples, settings: TrainSettings, like: Tensor
    ) -> None:
        self.rows, self._y = examples.rows, examples.y
        self._target, self._metric = target, settings.metric
        self._truth = target.truth(examples.y).to(like.device)
        self._weights = None
        if settings.class_weight and len(examples):
            weights = target.weights(examples.y, settings.class_weight)
            self._weights = torch.as_tensor(weights).to(like)

    def __len__(self) -> int:
        return len(self.rows)

    def loss(self, raw: Tensor, chosen: Any = slice(None)) -> Tensor:
        """Not divided by the weights' sum, which would cancel them in a batch of one class."""
        losses = self._target.losses(raw, self._truth[chosen])
        return (losses if self._weights is None else losses * self._weights[chosen]).mean()

    def validation(self, raw: Tensor) -> Validation:
        score = self._target.score(self._metric, raw.cpu().numpy(), self._y)
        return Validation(self.loss(raw).item(), sign(self._metric) * score)
