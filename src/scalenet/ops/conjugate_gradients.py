"""Linear models on a matrix that is only ever multiplied by, for many outputs at once."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

MOST_STEPS = 40
_TOLERANCE = 0.02
_CONVERGED, _LARGEST_TURN = 1e-6, 100


def solve_dual(
    kernel: Callable[[Tensor], Tensor],
    targets: Tensor,
    masks: Tensor,
    penalty: float,
    start: Tensor,
    steps: int = MOST_STEPS,
) -> Tensor:
    """Conjugate gradients on (K + penalty I) a = targets, within the rows of each fold's mask.

    `targets` is [rows, folds, outputs] and 0 outside `masks`, which is [rows, folds, 1].
    """

    def system(vectors: Tensor) -> Tensor:
        return kernel(vectors).mul_(masks).add_(vectors, alpha=penalty)

    solution, residual = start.clone(), targets - (system(start) if start.any() else start)
    direction, error = residual.clone(), residual.square().sum(0)
    enough = _TOLERANCE**2 * targets.square().sum().item()
    for _ in range(steps):
        if error.sum().item() <= enough:
            break
        moved = system(direction)
        step = error / (direction * moved).sum(0).clamp_min_(1e-20)
        solution.addcmul_(direction, step)
        residual.addcmul_(moved, step, value=-1)
        previous, error = error, residual.square().sum(0)
        direction = torch.addcmul(residual, direction, error / previous.clamp_min_(1e-20))
    return solution


def descend(
    kernel: Callable[[Tensor], Tensor],
    targets: Tensor,
    masks: Tensor,
    penalty: float,
    *,
    hinge: bool,
) -> Iterator[tuple[Tensor, Tensor]]:
    """Nonlinear conjugate gradients on the weights, which are kept as duals (Chapelle 2007).

    After each step come the duals and the outputs, changed in place, which start at the targets'
    mean. `targets` is 0 outside `masks`. With `hinge` it is 0 or 1, and overshooting is no error.
    """
    duals, sides = torch.zeros_like(targets), (1 - 2 * targets) * masks
    outputs = (targets.sum(0) / masks.sum()).expand_as(targets).clone()
    direction, moved, previous = (torch.zeros_like(targets) for _ in range(3))
    size, largest = torch.ones(targets.shape[1]), torch.zeros(targets.shape[1])
    going = size > 0

    def errors() -> Tensor:
        excess = outputs - targets
        return excess.mul_(sides).relu_().mul_(sides) if hinge else excess.mul_(masks)

    while True:
        gradient = (wrong := errors()).add(duals, alpha=penalty)
        pushed = kernel(gradient)
        last_size, size = size, (gradient * pushed).sum(0).clamp_min_(1e-20)
        # An output that has converged stays as it is: what is left of its gradient is rounding.
        going &= size > _CONVERGED * torch.maximum(largest, size, out=largest) + 1e-20
        turn = ((size - previous.mul_(pushed).sum(0)) / last_size).clamp_(0, _LARGEST_TURN) * going
        direction.mul_(turn).addcmul_(gradient, going, value=-1)
        moved.mul_(turn).addcmul_(pushed, going, value=-1)
        previous, bend = gradient, penalty * (direction * moved).sum(0).clamp_min_(0)
        # Newton's method along the line. Rows that come to err on the way call for a second step.
        for again in range(1 + hinge):
            wrong = errors() if again else wrong
            slope = wrong.add(duals, alpha=penalty).mul_(moved).sum(0)
            counted = wrong.sign().mul_(moved) if hinge else moved * masks
            step = slope / (counted.square_().sum(0) + bend).clamp_min_(1e-20)
            duals.addcmul_(direction, step, value=-1)
            outputs.addcmul_(moved, step, value=-1)
        yield duals, outputs
