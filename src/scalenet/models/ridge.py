"""Ridge regression on one source, gathered along one path. No product is built."""

from dataclasses import dataclass, field
from functools import partial
from typing import final

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor

from scalenet.features.sources import AGGREGATES, BRIEF, ID_TEXT, IDS
from scalenet.graph import Indices, united
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.ops.conjugate_gradients import solve_dual
from scalenet.ops.flow import cut
from scalenet.ops.operator import Operator
from scalenet.run import Run
from scalenet.scales.chain import selection
from scalenet.tasks.metrics import agreement
from scalenet.tasks.splits import Fold
from scalenet.tasks.target import Examples, Raw, concatenate
from scalenet.view import OWN, Path, Table, View

_PENALTIES = (3.0, 0.6, 0.12, 0.024)
_FOR_AGGREGATES = (50.0, 12.0)
_PROJECTIONS = 128
_SHARE_SELF_LABELLED = 0.6


class _Design:
    """Some rows of `path @ source`. Those of a sparse source have about unit length."""

    def __init__(self, view: View, model: Ridge, rows: Indices, *, once: bool = False) -> None:
        gathered = model.source == AGGREGATES and model.scale != OWN
        source = view.source(BRIEF if gathered else model.source)
        chain = view.chain(model.path)
        if len(rows) < source.shape[0]:
            factors, read = cut(chain, rows)
            chain = (*factors, selection(read, source.shape[0]))
        self._operator = Operator(*chain, source, once=once)
        self.lengths = self._lengths(view, source.shape[1])
        self._unit_rows = issparse(source)

    def _lengths(self, view: View, width: int) -> Tensor:
        """From random signs, since the rows themselves may be too many to write down."""

        if width <= _PROJECTIONS:
            return Tensor(self._operator.multiply(torch.eye(width)).norm(dim=1))
        shape = (4, width, _PROJECTIONS // 4)
        draw = partial(np.random.default_rng(0).integers, 0, 2, shape, np.int8)
        squares = torch.zeros(self._operator.shape[0])
        for bits in torch.from_numpy(view.once(shape, draw)):
            squares += self._operator.multiply(bits.float().sub_(0.5)).square().sum(1)
        return squares.mul_(4 / _PROJECTIONS).sqrt_()

    def scaled(self, typical_length: float) -> _Design:
        lengths = self.lengths if self._unit_rows else torch.full_like(self.lengths, typical_length)
        self._scale = torch.where(lengths > 1e-4 * typical_length, 1 / lengths, 0)[:, None]
        return self

    def times(self, weights: Tensor) -> Tensor:
        return self._operator.multiply(weights) * self._scale

    def weights(self, duals: Tensor) -> Tensor:
        return self._operator.multiply(duals.flatten(1) * self._scale, transposed=True)

    def kernel(self, duals: Tensor) -> Tensor:
        return self.times(self.weights(duals)).view(duals.shape)


@final
@dataclass(eq=False)
class Ridge(Model):
    """On the source `IDS` its features are the rows of the path itself. Those weights belong to
    one graph, so they are found anew from the labels of each graph that it is given."""

    source: str = IDS
    scale: str = OWN
    steps: int = 1
    self_trained: bool = False
    """Learn again with its own surest classes as labels, which helps when labels are few."""
    penalty: float = _PENALTIES[0]
    typical_length: float = 1.0
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    saved = ("source", "scale", "steps", "self_trained", "penalty", "typical_length", "weights")

    @property
    def path(self) -> Path:
        return Path(self.scale, self.steps)

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        raw = self.fit_folds(view, [Fold(view.known, val)])
        self.refit(view, run)
        return Fitted(val, raw)

    def fit_folds(self, view: View, folds: list[Fold]) -> Raw:
        """Every fold in one solve. The penalty is selected on all their held rows."""
        rows = self._rows(view, united(*(part.rows for fold in folds for part in fold)))
        design = _Design(view, self, rows)
        self.typical_length = design.lengths.square().mean().sqrt().item() or 1.0
        design = design.scaled(self.typical_length)
        targets, masks = _targets(view, rows, [fold.train for fold in folds])
        held = concatenate([fold.held for fold in folds])
        at, truth = np.searchsorted(rows, held.rows), view.target.dense(held.y)
        fold_of = np.repeat(np.arange(len(folds)), [len(fold.held) for fold in folds])
        if self.self_trained or not len(held):
            return design.kernel(self._solve(design, targets, masks)).numpy()[at, fold_of]
        duals, best, best_signal = torch.zeros_like(targets), np.zeros(0, np.float32), -np.inf
        for penalty in _FOR_AGGREGATES * (self.source == AGGREGATES) + _PENALTIES:
            duals = solve_dual(design.kernel, targets, masks, penalty, duals)
            raw = design.kernel(duals).numpy()[at, fold_of]
            signal = agreement(raw, truth)
            if signal > best_signal:
                self.penalty, best = penalty, raw
            if signal < best_signal + 0.002:
                break
            best_signal = signal
        return best

    def refit(self, view: View, run: Run) -> None:
        if self.source != IDS:
            self.weights = self._weights(view).numpy()

    def predict(self, view: View, rows: Indices) -> Raw:
        """Departures from the labels' mean."""
        weights = self._weights(view) if self.source == IDS else torch.tensor(self.weights)
        design = _Design(view, self, rows, once=True).scaled(self.typical_length)
        return design.times(weights).numpy()

    def describe(self) -> str:
        if self.source == IDS:
            return f"the labels of nodes with similar neighbours along {self.path}"
        what = self.source if self.scale == OWN else f"{self.source} along {self.path}"
        return f"a {'self-trained ' if self.self_trained else ''}ridge model on {what}"

    def inputs(self) -> Inputs:
        return Inputs([self.scale], self.source == IDS, self.source == ID_TEXT)

    def _weights(self, view: View) -> Tensor:
        rows = self._rows(view, view.known.rows)
        design = _Design(view, self, rows).scaled(self.typical_length)
        return design.weights(self._solve(design, *_targets(view, rows, [view.known])))

    def _rows(self, view: View, labelled: Indices) -> Indices:
        return view.rows if self.self_trained else labelled

    def _solve(self, design: _Design, targets: Tensor, masks: Tensor) -> Tensor:
        duals = solve_dual(design.kernel, targets, masks, self.penalty, torch.zeros_like(targets))
        if not self.self_trained:
            return duals
        top = design.kernel(duals).topk(2, dim=2)
        margins = top.values[..., :1] - top.values[..., 1:]
        rank = max(1, round((1 - _SHARE_SELF_LABELLED) * len(margins)))
        adopted = (margins > margins.kthvalue(rank, dim=0, keepdim=True).values) * (1 - masks)
        guesses = torch.eye(targets.shape[2])[top.indices[..., 0]]
        guesses -= (guesses * adopted).sum(0) / adopted.sum(0).clamp_min(1)
        penalty = self.penalty * (1 + (adopted.sum() / masks.sum()).item()) ** 0.5
        targets, masks = targets + guesses * adopted, masks + adopted
        return solve_dual(design.kernel, targets, masks, penalty, duals)


def _targets(view: View, rows: Indices, trains: list[Examples]) -> tuple[Tensor, Tensor]:
    """Centred labels, [rows, folds, width], and each fold's mask."""
    targets = torch.zeros(len(rows), len(trains), view.target.width)
    masks = torch.zeros(len(rows), len(trains), 1)
    for k, train in enumerate(trains):
        at = np.searchsorted(rows, train.rows)
        targets[at, k], masks[at, k] = torch.from_numpy(view.target.dense(train.y)), 1
    return (targets - targets.sum(0) / masks.sum(0).clamp_min(1)) * masks, masks
