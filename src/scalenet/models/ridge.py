"""Ridge regression on one source, gathered along one path. No product is built."""

from dataclasses import dataclass, field
from typing import final

import numpy as np
import torch
from torch import Tensor

from scalenet.features.sources import AGGREGATES, ID_TEXT, IDS, STRUCTURE
from scalenet.graph import Indices, united
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.design import Design, outputs, traced_scale
from scalenet.ops.conjugate_gradients import MOST_STEPS, solve_dual
from scalenet.ops.trace import Trace
from scalenet.run import Run
from scalenet.scales.chain import apply, transposed
from scalenet.tasks.metrics import agreement
from scalenet.tasks.splits import Fold
from scalenet.tasks.target import Examples, Raw, concatenate
from scalenet.view import OWN, Path, Table, View

_PENALTIES = (3.0, 0.6, 0.12, 0.024)
_FOR_AGGREGATES = (50.0, 12.0)
_SHARE_SELF_LABELLED = 0.6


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
    quick_steps: int = 0
    """If any, a fit takes just these steps with one penalty, to show roughly how well it does."""
    penalty: float = _PENALTIES[0]
    typical_length: float = 1.0
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    signs_by_id: bool = True
    """Whether the signs that measure the rows of `IDS` go by the ids. In format 1, by position."""

    saved = (
        "source",
        "scale",
        "steps",
        "self_trained",
        "penalty",
        "typical_length",
        "weights",
        "signs_by_id",
    )

    @property
    def path(self) -> Path:
        return Path(self.scale, self.steps)

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        return Fitted(val, self.fit_folds(view, [Fold(view.known, val)]))

    def fit_folds(self, view: View, folds: list[Fold]) -> Raw:
        """Every fold in one solve. The penalty is selected on all their held rows."""
        rows = self._rows(view, united(*(part.rows for fold in folds for part in fold)))
        design = self._design(view, rows)
        self.typical_length = design.typical_length
        targets, masks = fold_targets(view, rows, [fold.train for fold in folds])
        truth = view.target.dense(concatenate([fold.held for fold in folds]).y)
        if self.self_trained or not len(truth):
            best = self._solve(design, targets, masks)
        else:
            best, best_signal = torch.zeros_like(targets), -np.inf
            penalties = _FOR_AGGREGATES * (self.source == AGGREGATES) + _PENALTIES
            steps = self.quick_steps or MOST_STEPS
            for penalty in penalties[1:2] if self.quick_steps else penalties:
                duals = solve_dual(design.kernel, targets, masks, penalty, best, steps)
                signal = agreement(at_held_rows(design.kernel(duals), rows, folds), truth)
                if signal > best_signal:
                    self.penalty, best = penalty, duals
                if signal < best_signal + 0.002:
                    break
                best_signal = signal
        weights = design.weights(best)
        if self.source != IDS and not self.quick_steps:
            self.weights = weights[:, : view.target.width].contiguous().numpy()
        return at_held_rows(design.times(weights).view(best.shape), rows, folds)

    def refit(self, view: View, run: Run) -> None:
        if self.source != IDS:
            self.weights = self._weights(view).numpy()

    def predict(self, view: View, rows: Indices) -> Raw:
        """Departures from the labels' mean."""
        if self.source != IDS:
            length = self.typical_length
            return outputs(view, self.source, self.path, rows, length, self.weights, self)
        if view.trace:
            return self._from_frozen_duals(view, view.trace)[rows]
        design = self._design(view, rows, self.typical_length, once=True)
        return design.times(self._weights(view)).numpy()

    def describe(self) -> str:
        if self.source == IDS:
            return f"the labels of nodes with similar neighbours along {self.path}"
        what = self.source if self.scale == OWN else f"{self.source} along {self.path}"
        return f"a {'self-trained ' if self.self_trained else ''}ridge model on {what}"

    def inputs(self) -> Inputs:
        features = self.source not in (IDS, ID_TEXT, STRUCTURE)
        solves = self.source == IDS
        return Inputs([self.scale], solves, self.source == ID_TEXT, features, solves)

    def _design(
        self, view: View, rows: Indices, length: float | None = None, *, once: bool = False
    ) -> Design:
        options = {"once": once, "signs_by_id": self.signs_by_id}
        return Design(view, self.source, self.path, rows, length, **options)

    def _from_frozen_duals(self, view: View, trace: Trace) -> Raw:
        def solved() -> Table:
            rows, duals = view.known.rows, np.zeros((len(view.ids), view.target.width), np.float32)
            design = self._design(view, rows, self.typical_length)
            duals[rows] = self._solve(design, *fold_targets(view, rows, [view.known]))[:, 0]
            return duals

        chain, multiply = view.chain(self.path), trace.multiplier(self)
        scale = traced_scale(view, IDS, self.path, self.typical_length, self.signs_by_id)
        duals = trace.by_node(self, solved) * view.is_known[:, None] * scale
        return np.asarray(apply((*chain, *transposed(chain)), duals, multiply) * scale)

    def _weights(self, view: View) -> Tensor:
        rows = self._rows(view, view.known.rows)
        design = self._design(view, rows, self.typical_length)
        return design.weights(self._solve(design, *fold_targets(view, rows, [view.known])))

    def _rows(self, view: View, labelled: Indices) -> Indices:
        return view.rows if self.self_trained else labelled

    def _solve(self, design: Design, targets: Tensor, masks: Tensor) -> Tensor:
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


def fold_targets(view: View, rows: Indices, trains: list[Examples]) -> tuple[Tensor, Tensor]:
    """Centred labels, [rows, folds, width], and each fold's mask."""
    targets = torch.zeros(len(rows), len(trains), view.target.width)
    masks = torch.zeros(len(rows), len(trains), 1)
    for k, train in enumerate(trains):
        at = np.searchsorted(rows, train.rows)
        targets[at, k], masks[at, k] = torch.from_numpy(view.target.dense(train.y)), 1
    return (targets - targets.sum(0) / masks.sum(0).clamp_min(1)) * masks, masks


def at_held_rows(outputs: Tensor, rows: Indices, folds: list[Fold]) -> Raw:
    """From [rows, folds, width], each fold's own, fold after fold."""
    held = (np.searchsorted(rows, fold.held.rows) for fold in folds)
    return np.concatenate([outputs.numpy()[at, k] for k, at in enumerate(held)])
