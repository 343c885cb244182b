"""A multilayer perceptron on a table. Its paths are gathered once, so a step samples no edges."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import final

import numpy as np
import torch
from torch import Tensor, nn

from scalenet.models.tabular import TabularModel, Tuning, standardising
from scalenet.run import Run
from scalenet.settings.training import TrainSettings
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target
from scalenet.train.loop import train
from scalenet.view import Table

HIDDEN = (128, 64)
_ROWS_A_STEP, _PEAK_RATE = 512, 0.007
# Training is this many rounds of steps, each at its own learning rate.
_ROUNDS = 30
_NO_DECAY = TrainSettings.parse(weight_decay=0)


@final
@dataclass(eq=False)
class Perceptron(TabularModel):
    """For many labels: it passes over them too few times to learn them by heart."""

    passes: float = 4
    moments: Table = field(default_factory=lambda: np.zeros((2, 0), np.float32))
    weights: Table = field(default_factory=lambda: np.zeros(0, np.float32))
    """Layer after layer, each with its biases last."""

    saved = (*TabularModel.saved, "passes", "moments", "weights")

    def describe(self) -> str:
        return f"a perceptron on {self._columns()}"

    def _learn(
        self, table: Table, y: Array, target: Target, tuning: Tuning, run: Run, *, warm: bool
    ) -> None:
        rng, self.moments = np.random.default_rng(self.seed), standardising(table)
        first = [rng.standard_normal(shape) / shape[0] ** 0.5 for shape in self._shapes(target)]
        weights = nn.Parameter(torch.tensor(np.concatenate(first, axis=None), dtype=torch.float32))
        truth, steps = target.truth(y), ceil(self.passes * len(y) / _ROWS_A_STEP / _ROUNDS)

        def loss(rows: Array) -> Tensor:
            raw = self._forward(table[rows], weights, target)
            return target.losses(raw, truth[torch.from_numpy(rows)]).mean()

        class Rounds:
            def losses(self) -> Iterator[Tensor]:
                return map(loss, rng.integers(len(y), size=(steps, _ROWS_A_STEP)))

            def validate(self) -> None:
                return None

        rates = np.interp(range(_ROUNDS), [-1, 2, _ROUNDS], [0, _PEAK_RATE, 0]).tolist()
        train(nn.ParameterList([weights]), Rounds(), _NO_DECAY, run, rates)
        self.weights = weights.detach().numpy()

    def _outputs(self, table: Table, target: Target) -> Raw:
        return self._forward(table, torch.tensor(self.weights), target).numpy()

    def _shapes(self, target: Target) -> list[tuple[int, int]]:
        sizes = self.moments.shape[1], *HIDDEN, target.width
        return [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]

    def _forward(self, table: Table, weights: Tensor, target: Target) -> Tensor:
        x = torch.from_numpy((table - self.moments[0]) / self.moments[1])
        shapes = self._shapes(target)
        for k, layer in enumerate(weights.split([rows * columns for rows, columns in shapes])):
            layer = layer.view(shapes[k])
            x = torch.addmm(layer[-1], nn.functional.silu(x) if k else x, layer[:-1])
        return x
