"""Kernel ridge regression on several views of the graphs, blended by leave-one-out error.

Leaving one graph out has a closed form, so every labelled graph serves both to train and to
validate, and there is nothing to tune by hand.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack
from scipy.optimize import nnls
from scipy.special import softmax

from scalenet.errors import InputError
from scalenet.features.graph_views import Views, portions
from scalenet.graph import Indices
from scalenet.settings.graph_models import GraphSettings
from scalenet.train.graph_model import GraphData
from scalenet.train.model import UNKNOWN, Fitted, Probabilities, Progress, State

MOST_GRAPHS = 10_000
"""Time grows with the cube of the number of training graphs, and memory with its square."""

_PENALTIES = (0.05, 0.4, 3.0)
# Makes scores, which are near 0 and 1, into rough logits. The estimator calibrates them.
_SHARPNESS = 3.0

Matrix = NDArray[np.float64]


class SubtreeModel:
    def __init__(self, settings: GraphSettings) -> None:
        self._balance = settings.class_weight

    def fit(
        self, data: GraphData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        """`val` may overlap `train`: each of its graphs is predicted by a fit without it."""
        rows = np.union1d(train, val)
        known = data.take(rows)
        if known.n_graphs > MOST_GRAPHS:
            raise InputError(
                f"There are {known.n_graphs:,} graphs to learn from, and the limit of the model "
                f"'subtree' is {MOST_GRAPHS:,}. Use 'gin'."
            )
        self._views = views = Views.of_training(known.adjacency, known.features, known.offsets)
        targets = np.equal.outer(known.labels, np.arange(data.n_classes)).astype(np.float64)
        importance = targets.sum(axis=0)[known.labels] ** -self._balance
        importance /= importance.mean()

        fits = []
        for done, name in enumerate(views.names):
            if progress:
                progress("Comparing graphs", done, len(views.names))
            kernel = views.kernel(name, views) + 1  # the constant stands for an intercept
            fits += [_ridge(kernel, targets, penalty / importance) for penalty in _PENALTIES]
        duals, left_out = map(np.array, zip(*fits, strict=True))
        shares = _blend(left_out, targets, importance)
        scores = np.tensordot(shares, left_out, axes=1)
        weighted = _SHARPNESS * shares[:, None, None] * duals
        self._duals = weighted.reshape(-1, len(_PENALTIES), *targets.shape).sum(axis=1)

        by_view = shares.reshape(-1, len(_PENALTIES)).sum(axis=1) / shares.sum()
        used = (f"{name} {share:.0%}" for name, share in zip(views.names, by_view, strict=True))
        accuracy = np.mean(scores.argmax(axis=1) == known.labels)
        notes = (
            f"Views blended: {'; '.join(used)}.",
            f"Leave-one-out accuracy on the {known.n_graphs:,} graphs learnt from: {accuracy:.1%}.",
        )
        probabilities = softmax(_SHARPNESS * scores[np.searchsorted(rows, val)], axis=1)
        return Fitted(probabilities.astype(np.float32), epochs=0, notes=notes)

    def refit(self, data: GraphData, progress: Progress | None = None) -> None:
        known = np.flatnonzero(data.labels != UNKNOWN)
        self.fit(data, known, known, progress)

    def probabilities(self, data: GraphData) -> Probabilities:
        logits = np.zeros((data.n_graphs, self._duals.shape[2]))
        for chosen in portions(data.offsets):
            part = data.take(chosen)
            others = self._views.of(part.adjacency, part.features, part.offsets)
            for name, dual in zip(self._views.names, self._duals, strict=True):
                if dual.any():
                    logits[chosen] += (self._views.kernel(name, others) + 1) @ dual
        return np.asarray(softmax(logits, axis=1), dtype=np.float32)

    def state(self) -> State:
        return State({"duals": self._duals, **self._views.arrays()})

    def restore(self, state: State) -> None:
        self._views, self._duals = Views.from_arrays(state.arrays), state.arrays["duals"]


def _ridge(kernel: Matrix, targets: Matrix, penalties: Matrix) -> tuple[Matrix, Matrix]:
    """The dual coefficients, and what a fit without each graph predicts for that graph."""
    system = kernel.copy().T  # symmetric, and LAPACK works in place on this layout
    system[np.diag_indices_from(system)] += penalties
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    dual = root.T @ (root @ targets)
    return dual, targets - dual / np.einsum("ij,ij->j", root, root)[:, None]


def _blend(left_out: NDArray[Any], targets: Matrix, importance: Matrix) -> Matrix:
    """Non-negative least squares, pulled towards equal shares as if by one graph for each fit."""
    count, scale = len(left_out), np.sqrt(importance)[:, None]
    design = np.vstack([(left_out * scale).reshape(count, -1).T, np.eye(count)])
    wanted = np.concatenate([(targets * scale).ravel(), np.full(count, 1 / count)])
    return np.asarray(nnls(design, wanted)[0])
