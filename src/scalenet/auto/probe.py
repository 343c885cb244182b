"""A probe: ridge regression on one source, gathered along one path. No product is built."""

from dataclasses import dataclass, field
from functools import partial
from typing import final

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor

from scalenet.auto.context import OWN, Context, Path, Table
from scalenet.auto.folds import Fold
from scalenet.auto.member import Member, agreement
from scalenet.auto.ridge import solve_dual
from scalenet.auto.sources import IDS
from scalenet.graph import Indices, united
from scalenet.ops.flow import cut
from scalenet.ops.operator import Operator
from scalenet.scales.chain import selection

_PENALTIES = (3.0, 0.6, 0.12, 0.024)
_PROJECTIONS = 128
_SHARE_SELF_LABELLED = 0.6


class _View:
    """Some rows of `path @ source`. Those of a sparse source have about unit length."""

    def __init__(
        self, context: Context, probe: "Probe", rows: Indices, *, once: bool = False
    ) -> None:
        source = context.source(probe.source)
        chain = context.chain(Path(probe.scale, probe.steps))
        if len(rows) < source.shape[0]:
            factors, read = cut(chain, rows)
            chain = (*factors, selection(read, source.shape[0]))
        self._operator = Operator(*chain, source, once=once)
        self.lengths = self._lengths(context, source.shape[1])
        self._unit_rows = issparse(source)

    def _lengths(self, context: Context, width: int) -> Tensor:
        """From random signs, since the rows themselves may be too many to write down."""

        if width <= _PROJECTIONS:
            return Tensor(self._operator.multiply(torch.eye(width)).norm(dim=1))
        shape = (4, width, _PROJECTIONS // 4)
        draw = partial(np.random.default_rng(0).integers, 0, 2, shape, np.int8)
        squares = torch.zeros(self._operator.shape[0])
        for bits in torch.from_numpy(context.once(shape, draw)):
            squares += self._operator.multiply(bits.float().sub_(0.5)).square().sum(1)
        return squares.mul_(4 / _PROJECTIONS).sqrt_()

    def scaled(self, typical_length: float) -> "_View":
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
class Probe(Member):
    """On the source `IDS` its features are the rows of the path itself. Those weights belong to
    one graph, so they are found anew from the labels of each graph that it is given."""

    source: str
    scale: str = OWN
    steps: int = 1
    self_trained: bool = False
    """Learn again with its own surest predictions as labels, which helps when labels are few."""
    penalty: float = _PENALTIES[0]
    typical_length: float = 1.0
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    kind = "probe"

    @property
    def reads_labels(self) -> bool:
        return self.source == IDS

    def describe(self) -> str:
        if self.reads_labels:
            return f"the labels of nodes with similar neighbours along {self.path}"
        what = self.source if self.scale == OWN else f"{self.source} along {self.path}"
        return f"a {'self-trained ' if self.self_trained else ''}linear model on {what}"

    @property
    def path(self) -> Path:
        return Path(self.scale, self.steps)

    def cross_fit(self, context: Context, folds: list[Fold]) -> Table:
        rows = self._rows(context, united(*(rows for fold in folds for rows in fold)))
        view = _View(context, self, rows)
        self.typical_length = view.lengths.square().mean().sqrt().item() or 1.0
        view = view.scaled(self.typical_length)
        targets, masks = _targets(context, rows, [fold.fit for fold in folds])
        held = np.searchsorted(rows, np.concatenate([fold.held for fold in folds]))
        fold_of = np.repeat(np.arange(len(folds)), [len(fold.held) for fold in folds])
        if self.self_trained:
            return view.kernel(self._solve(view, targets, masks))[held, fold_of].numpy()
        duals, best, best_signal = torch.zeros_like(targets), np.zeros(0, np.float32), -np.inf
        for penalty in _PENALTIES:
            duals = solve_dual(view.kernel, targets, masks, penalty, duals)
            scores = view.kernel(duals)[held, fold_of].numpy()
            signal = agreement(scores, context.data.labels[rows[held]])
            if signal > best_signal:
                self.penalty, best = penalty, scores
            if signal < best_signal + 0.002:
                break
            best_signal = signal
        return best

    def fit(self, context: Context, rows: Indices) -> None:
        if not self.reads_labels:
            self.weights = self._weights(context, rows).numpy()

    def scores(self, context: Context, known: Indices) -> Table:
        view = _View(context, self, np.arange(len(context.data.labels)), once=True)
        weights = self._weights(context, known) if self.reads_labels else torch.tensor(self.weights)
        return view.scaled(self.typical_length).times(weights).numpy()

    def _weights(self, context: Context, labelled: Indices) -> Tensor:
        rows = self._rows(context, labelled)
        view = _View(context, self, rows).scaled(self.typical_length)
        return view.weights(self._solve(view, *_targets(context, rows, [labelled])))

    def _rows(self, context: Context, labelled: Indices) -> Indices:
        return np.arange(len(context.data.labels)) if self.self_trained else labelled

    def _solve(self, view: _View, targets: Tensor, masks: Tensor) -> Tensor:
        duals = solve_dual(view.kernel, targets, masks, self.penalty, torch.zeros_like(targets))
        if not self.self_trained:
            return duals
        top = view.kernel(duals).topk(2, dim=2)
        margins = top.values[..., :1] - top.values[..., 1:]
        rank = max(1, round((1 - _SHARE_SELF_LABELLED) * len(margins)))
        adopted = (margins > margins.kthvalue(rank, dim=0, keepdim=True).values) * (1 - masks)
        guesses = torch.eye(targets.shape[2])[top.indices[..., 0]]
        guesses -= (guesses * adopted).sum(0) / adopted.sum(0).clamp_min(1)
        penalty = self.penalty * (1 + (adopted.sum() / masks.sum()).item()) ** 0.5
        return solve_dual(view.kernel, targets + guesses * adopted, masks + adopted, penalty, duals)


def _targets(context: Context, rows: Indices, fits: list[Indices]) -> tuple[Tensor, Tensor]:
    """Centred one-hot labels, [rows, folds, classes], and each fold's mask."""
    targets = torch.zeros(len(rows), len(fits), context.data.n_classes)
    for k, fit in enumerate(fits):
        targets[np.searchsorted(rows, fit), k, context.data.labels[fit]] = 1
    masks = targets.sum(2, keepdim=True)
    return (targets - targets.sum(0) / masks.sum(0)) * masks, masks
