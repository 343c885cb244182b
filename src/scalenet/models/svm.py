"""One linear model on every word of a node and of its neighbours: a support vector machine."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import final

import numpy as np
import torch
from torch import Tensor

from scalenet.features.sources import ID_TEXT
from scalenet.graph import Indices, united
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.design import Design, outputs
from scalenet.ops.conjugate_gradients import descend
from scalenet.run import Run
from scalenet.tasks.metrics import agreement
from scalenet.tasks.target import Examples, Raw
from scalenet.view import OWN, Path, Table, View

_PENALTY = 0.3
_INTERCEPT = 0.01
_STEPS_WITHOUT_GAIN, _LEAST_GAIN = 3, 0.001


@final
@dataclass(eq=False)
class SVM(Model):
    """By the squared hinge loss, or for a number by least squares. Stopping early regularises."""

    blocks: list[tuple[str, str, int]] = field(default_factory=list)
    """Each a source, and the scale and the steps of the path along which it is gathered."""
    steps: int = 30
    """The most to take, until `fit` selects them."""
    typical_lengths: list[float] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """Block after block, and the biases last."""

    saved = ("blocks", "steps", "typical_lengths", "widths", "weights")

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        rows = united(view.known.rows, val.rows)
        at, truth = np.searchsorted(rows, val.rows), view.target.dense(val.y)
        self.typical_lengths, designs = [], self._designs(view, rows, [])
        best, kept = -np.inf, 0
        for step, (duals, fitted) in enumerate(self._descent(view, rows, designs), 1):
            raw = fitted.numpy()[at]
            signal = agreement(_within_margins(raw, view), truth) if len(val) else step
            if not kept or signal > best + _LEAST_GAIN:
                best, kept, chosen = signal, step, (duals.clone(), raw)
            run.progress("Training", step, self.steps)
            if step - kept >= _STEPS_WITHOUT_GAIN or run.is_late:
                break
        self.steps = kept
        self._keep(view, designs, chosen[0])
        return Fitted(val, chosen[1])

    def refit(self, view: View, run: Run) -> None:
        designs = self._designs(view, view.known.rows, self.typical_lengths)
        *_, (duals, _) = self._descent(view, view.known.rows, designs)
        self._keep(view, designs, duals)

    def predict(self, view: View, rows: Indices) -> Raw:
        *parts, raw = np.split(self.weights, np.cumsum(self.widths))
        for k, (source, scale, steps) in enumerate(self.blocks):
            path, length = Path(scale, steps), self.typical_lengths[k]
            raw = raw + outputs(view, source, path, rows, length, parts[k], (self, k))
        return raw

    def describe(self) -> str:
        sources = " and ".join(dict.fromkeys(source for source, *_ in self.blocks))
        paths = dict.fromkeys(str(Path(*it[1:])) for it in self.blocks if it[1] != OWN)
        return f"a linear SVM on {sources}" + f", also along {'; '.join(paths)}" * bool(paths)

    def inputs(self) -> Inputs:
        sources, scales, _ = zip(*self.blocks, strict=True)
        return Inputs(scales, id_text=ID_TEXT in sources)

    def _designs(self, view: View, rows: Indices, lengths: list[float]) -> list[Design]:
        return [
            Design(view, source, Path(scale, steps), rows, length)
            for (source, scale, steps), length in zip_longest(self.blocks, lengths)
        ]

    def _descent(
        self, view: View, rows: Indices, designs: list[Design]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        def kernel(duals: Tensor) -> Tensor:
            total = designs[0].kernel(duals).add_(duals.sum(0), alpha=_INTERCEPT)
            for design in designs[1:]:
                total += design.kernel(duals)
            return total

        at, truth = np.searchsorted(rows, view.known.rows), view.target.dense(view.known.y)
        targets, masks = torch.zeros(len(rows), truth.shape[1]), torch.zeros(len(rows), 1)
        targets[at], masks[at] = torch.from_numpy(truth), 1
        hinge = view.target.task != "regression"
        return islice(descend(kernel, targets, masks, _PENALTY, hinge=hinge), self.steps)

    def _keep(self, view: View, designs: list[Design], duals: Tensor) -> None:
        parts = [design.weights(duals).numpy() for design in designs]
        bias = view.target.dense(view.known.y).mean(axis=0) + _INTERCEPT * duals.sum(0).numpy()
        self.typical_lengths = [design.typical_length for design in designs]
        self.widths, self.weights = [*map(len, parts)], np.vstack([*parts, bias])


def _within_margins(raw: Raw, view: View) -> Raw:
    return raw if view.target.task == "regression" else raw.clip(0, 1)
