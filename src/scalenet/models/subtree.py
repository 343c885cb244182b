"""Kernel ridge regression with several graph kernels, stacked by leave-one-out error.

Leaving one graph out has a closed form, so every labelled graph serves both to train and to
validate, and there is nothing to tune by hand.
"""

import re
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack

from scalenet.errors import InputError
from scalenet.features.graph_kernels import GraphKernels, portions
from scalenet.graph import Indices
from scalenet.models.base import Fitted, Model
from scalenet.run import Run
from scalenet.settings.graph_models import GraphSettings
from scalenet.settings.task import metric_name, shown
from scalenet.state import State
from scalenet.tasks.target import Examples, Raw, Target
from scalenet.view import View

MOST_GRAPHS = 10_000
"""Time grows with the cube of the number of training graphs, and memory with its square."""

_PENALTIES = (0.05, 0.4, 3.0)
# Makes scores, which are near 0 and 1, into rough logits. Calibration corrects it.
_LOGIT_SLOPE = 3.0

Matrix = NDArray[np.float64]


class SubtreeKernel(Model):
    needs_validation = False

    def __init__(self, settings: GraphSettings) -> None:
        self._class_weight = settings.class_weight

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        target, known = view.target, view.known + val
        if len(known) > MOST_GRAPHS:
            raise InputError(
                f"There are {len(known):,} graphs to learn from, and the limit of the model "
                f"'subtree' is {MOST_GRAPHS:,}. Use 'gin'."
            )
        # A threshold on a number is no kind of its own.
        self._edge_kinds = [it for it in view.kinds.names if not re.search(r"[<>]-?\d", it)]
        self._kernels = kernels = GraphKernels.of_training(
            *self._arrays(view.take_graphs(known.rows))
        )
        truth = target.dense(known.y).astype(np.float64)
        importance = target.weights(known.y, self._class_weight)
        fits = []
        for done, name in enumerate(kernels.names):
            run.progress("Comparing graphs", done, len(kernels.names))
            kernel = kernels.kernel(name, kernels) + 1  # the constant stands for an intercept
            fits += [_ridge(kernel, truth, penalty / importance) for penalty in _PENALTIES]
        duals, left_out = map(np.array, zip(*fits, strict=True))
        shares = _stack(left_out, truth, importance)
        weighted = shares[:, None, None] * duals
        self._duals = weighted.reshape(-1, len(_PENALTIES), *truth.shape).sum(axis=1)
        raw, metric = _as_raw(np.tensordot(shares, left_out, axes=1), target), target.telling_metric
        by_kernel = shares.reshape(-1, len(_PENALTIES)).sum(axis=1) / (shares.sum() or 1)
        used = (f"{name} {share:.0%}" for name, share in zip(kernels.names, by_kernel, strict=True))
        notes = (
            f"Kernels stacked: {'; '.join(used)}.",
            f"Leave-one-out {metric_name(metric)} on the {len(known):,} graphs learnt from: "
            f"{shown(metric, target.score(metric, raw, known.y))}.",
        )
        return Fitted(known, raw, notes)

    def refit(self, view: View, run: Run) -> None:
        self.fit(view, view.known[:0], run)

    def predict(self, view: View, rows: Indices) -> Raw:
        view, scores = view.take_graphs(rows), np.zeros((len(rows), view.target.width))
        for chosen in portions(self._arrays(view)[2]):
            others = self._kernels.of(*self._arrays(view.take_graphs(chosen)))
            for name, dual in zip(self._kernels.names, self._duals, strict=True):
                if dual.any():
                    scores[chosen] += (self._kernels.kernel(name, others) + 1) @ dual
        return _as_raw(scores, view.target)

    def state(self) -> State:
        return State(
            {"duals": self._duals, **self._kernels.arrays()}, {"edge_kinds": self._edge_kinds}
        )

    def restore(self, state: State) -> None:
        self._kernels, self._duals = GraphKernels.from_arrays(state.arrays), state.arrays["duals"]
        self._edge_kinds = state.meta.get("edge_kinds", [])

    def _arrays(self, view: View) -> tuple[Any, ...]:
        return (
            view.adjacency,
            view.features,
            view.offsets,
            [*map(view.kinds.matrix, self._edge_kinds)],
        )


def _as_raw(scores: Matrix, target: Target) -> Raw:
    logits = _LOGIT_SLOPE * (scores - 0.5)
    return np.asarray(scores if target.task == "regression" else logits, np.float32)


def _ridge(kernel: Matrix, targets: Matrix, penalties: Matrix) -> tuple[Matrix, Matrix]:
    """The dual coefficients, and what a fit without each graph predicts for that graph."""
    system = kernel.copy().T  # symmetric, and LAPACK works in place on this layout
    system[np.diag_indices_from(system)] += penalties
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    dual = root.T @ (root @ targets)
    return dual, targets - dual / np.einsum("ij,ij->j", root, root)[:, None]


def _stack(left_out: NDArray[Any], targets: Matrix, importance: Matrix) -> Matrix:
    """Non-negative least squares, pulled towards equal shares as if by one graph for each fit."""
    count, scale = len(left_out), np.sqrt(importance)[:, None]
    design = np.vstack([(left_out * scale).reshape(count, -1).T, np.eye(count)])
    wanted = np.concatenate([(targets * scale).ravel(), np.full(count, 1 / count)])
    return np.asarray(scipy.optimize.nnls(design, wanted)[0])
