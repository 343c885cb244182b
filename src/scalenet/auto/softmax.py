"""Penalised cross-entropy, minimised by L-BFGS."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from scalenet.auto.context import Table
from scalenet.graph import Indices

_MOST_STEPS = 60


def cross_entropy(logits: Table, labels: Indices) -> tuple[NDArray[np.float64], Table]:
    """Each row's loss, and its gradient with respect to the logits."""
    logs, rows = torch.from_numpy(logits).log_softmax(1), np.arange(len(labels))
    gradient = logs.exp().numpy()
    gradient[rows, labels] -= 1
    return -logs.numpy()[rows, labels].astype(np.float64), gradient


def fit_softmax(table: Table, labels: Indices, n_classes: int, penalty: float) -> Table:
    """[columns + 1, classes], biases last. The penalty is on the standardised columns' weights."""
    centre, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 0.1)
    design = np.column_stack([(table - centre) / spread, np.full(len(table), 3, np.float32)])
    penalties = np.append(np.full(table.shape[1], penalty), 1.0)[:, None]

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(-1, n_classes)
        losses, gradient = cross_entropy(design @ weights.astype(np.float32), labels)
        pull = penalties * weights
        return losses.sum() + 0.5 * np.vdot(pull, weights), (design.T @ gradient + pull).ravel()

    start = np.zeros(design.shape[1] * n_classes)
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    weights = found.reshape(-1, n_classes)
    slopes = weights[:-1] / spread[:, None]
    return np.vstack([slopes, 3 * weights[-1] - centre @ slopes]).astype(np.float32)
