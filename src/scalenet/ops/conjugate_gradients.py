"""Ridge regression on a matrix that is only ever multiplied by, for many folds at once."""

from collections.abc import Callable

import torch
from torch import Tensor

_MOST_STEPS = 40
_TOLERANCE = 0.02


def solve_dual(
    kernel: Callable[[Tensor], Tensor],
    targets: Tensor,
    masks: Tensor,
    penalty: float,
    start: Tensor,
) -> Tensor:
    """Conjugate gradients on (K + penalty I) a = targets, within the rows of each fold's mask.

    `targets` is [rows, folds, outputs] and 0 outside `masks`, which is [rows, folds, 1].
    """

    def system(vectors: Tensor) -> Tensor:
        return kernel(vectors).mul_(masks).add_(vectors, alpha=penalty)

    solution, residual = start.clone(), targets - system(start)
    direction, error = residual.clone(), residual.square().sum(0)
    enough = _TOLERANCE**2 * targets.square().sum().item()
    for _ in range(_MOST_STEPS):
        if error.sum().item() <= enough:
            break
        moved = system(direction)
        step = error / (direction * moved).sum(0).clamp_min_(1e-20)
        solution.addcmul_(direction, step)
        residual.addcmul_(moved, step, value=-1)
        previous, error = error, residual.square().sum(0)
        direction = torch.addcmul(residual, direction, error / previous.clamp_min_(1e-20))
    return solution
