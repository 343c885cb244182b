"""The one training loop. It sees losses and validation scores, and never a label."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.settings.training import TrainSettings
from scalenet.train.adam import Adam
from scalenet.train.model import Progress

# A loss counts as lower only by this share, as in torch's ReduceLROnPlateau.
_PLATEAU_THRESHOLD = 1e-4


class Validation(NamedTuple):
    loss: float
    score: float


class Task(Protocol):
    """A source of batches. It puts its module in training or evaluation mode as needed."""

    def losses(self) -> Iterator[Tensor]:
        """One epoch. The weights are updated after each loss."""

    def validate(self) -> Validation | None:
        """None if there is nothing to validate on; the last weights are then kept."""


@dataclass
class History:
    """One entry an epoch."""

    learning_rates: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)
    best_epoch: int = 0
    """The number of epochs behind the weights that were kept."""


def train(
    module: nn.Module,
    task: Task,
    settings: TrainSettings,
    progress: Progress | None = None,
    schedule: Sequence[float] | None = None,
) -> History:
    """Leave `module` with the weights of its best validation score.

    A `schedule` gives each epoch's learning rate, in place of the settings' epochs and plateau.
    """
    optimiser = Adam(module.parameters(), settings.weight_decay)
    history, plateau, best = History(), _Plateau(settings), _Best(module, settings)
    epochs = settings.epochs if schedule is None else len(schedule)
    for epoch in range(1, epochs + 1):
        learning_rate = plateau.learning_rate if schedule is None else schedule[epoch - 1]
        history.learning_rates.append(learning_rate)
        history.losses.append(_run_epoch(task, optimiser, learning_rate, epoch))
        if progress:
            progress("Training", epoch, epochs)
        if (validation := task.validate()) is None:
            history.best_epoch = epoch
            continue
        _require_finite(validation.loss, epoch)
        history.validations.append(validation)
        plateau.observe(validation.loss)
        if best.offer(validation):
            history.best_epoch = epoch
        elif epoch - history.best_epoch >= settings.patience:
            break
    best.restore()
    module.eval()
    return history


def _run_epoch(task: Task, optimiser: Adam, learning_rate: float, epoch: int) -> float:
    total, steps = 0.0, 0
    for loss in task.losses():
        total, steps = total + loss.item(), steps + 1
        _require_finite(total, epoch)
        loss.backward()
        optimiser.step(learning_rate)
    return total / steps


def _require_finite(loss: float, epoch: int) -> None:
    if not math.isfinite(loss):
        raise InputError(
            f"Training stopped in epoch {epoch}: the loss is {loss}. Lower the learning rate, "
            "normalise the matrices, or look for very large feature values."
        )


class _Plateau:
    """Halves the learning rate when the validation loss has stopped falling."""

    def __init__(self, settings: TrainSettings) -> None:
        self.learning_rate = settings.learning_rate
        self._patience, self._lowest, self._waited = settings.plateau, math.inf, 0

    def observe(self, loss: float) -> None:
        self._waited += 1
        if loss < self._lowest * (1 - _PLATEAU_THRESHOLD):
            self._lowest, self._waited = loss, 0
        elif self._waited > self._patience:
            self.learning_rate, self._waited = self.learning_rate / 2, 0


class _Best:
    """Holds a copy of the best weights so far."""

    def __init__(self, module: nn.Module, settings: TrainSettings) -> None:
        self._live = list(module.state_dict().values())
        self._copies: list[Tensor] = []
        self._loss_breaks_ties = settings.ties == "loss"
        self._rank = (-math.inf, -math.inf)

    def offer(self, validation: Validation) -> bool:
        # A score is undefined when, say, ROC AUC meets one class; the loss then decides.
        undefined = math.isnan(validation.score)
        tie_break = -validation.loss if self._loss_breaks_ties or undefined else 0
        rank = (0 if undefined else validation.score, tie_break)
        if rank <= self._rank:
            return False
        self._rank, self._copies = rank, [tensor.clone() for tensor in self._live]
        return True

    @torch.no_grad()
    def restore(self) -> None:
        for tensor, copy in zip(self._live, self._copies, strict=False):
            tensor.copy_(copy)
