"""The one training loop. It sees losses and validation scores, and never a label."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.settings.training import TrainSettings
from scalenet.train.adam import Adam
from scalenet.train.checkpoints import Checkpoint, Snapshot
from scalenet.train.model import Progress

# A loss counts as lower only by this share, as in torch's ReduceLROnPlateau.
_PLATEAU_THRESHOLD = 1e-4


class Validation(NamedTuple):
    loss: float
    score: float


class Task(Protocol):
    """A source of batches. It puts its module in training or evaluation mode as needed."""

    def losses(self) -> Iterator[Tensor]:
        """One epoch. The weights are updated after each loss.

        A loss that needs no gradient has left its gradient in the parameters already.
        """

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

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        validations = [Validation(*pair) for pair in values["validations"]]
        return cls(**{**values, "validations": validations})


def train(
    module: nn.Module,
    task: Task,
    settings: TrainSettings,
    progress: Progress | None = None,
    schedule: Sequence[float] | None = None,
    checkpoint: Checkpoint | None = None,
) -> History:
    """Leave `module` with the weights of its best validation score.

    A `schedule` gives each epoch's learning rate, in place of the settings' epochs and plateau.
    """
    run = _Run(module, settings)
    if checkpoint and (saved := checkpoint.load(next(module.parameters()).device)):
        run.resume(saved)
    history = run.history
    epochs = settings.epochs if schedule is None else len(schedule)
    while not run.over:
        epoch = len(history.losses) + 1
        learning_rate = run.plateau.learning_rate if schedule is None else schedule[epoch - 1]
        history.learning_rates.append(learning_rate)
        history.losses.append(_run_epoch(task, run.optimiser, learning_rate, epoch))
        if progress:
            progress("Training", epoch, epochs)
        run.observe(task.validate(), epoch)
        run.over = epoch == epochs or epoch - history.best_epoch >= settings.patience
        if checkpoint:
            checkpoint.offer(run.snapshot, last=run.over)
    run.best.restore()
    module.eval()
    return history


class _Run:
    """Everything that passes from one epoch to the next."""

    def __init__(self, module: nn.Module, settings: TrainSettings) -> None:
        self.optimiser = Adam(module.parameters(), settings.weight_decay)
        self.history, self.plateau, self.best = (
            History(),
            _Plateau(settings),
            _Best(module, settings),
        )
        self.over = False
        self._live = [*module.state_dict().values(), *self.optimiser.state()]

    def observe(self, validation: Validation | None, epoch: int) -> None:
        if validation is not None:
            _require_finite(validation.loss, epoch)
            self.history.validations.append(validation)
            self.plateau.observe(validation.loss)
        if validation is None or self.best.offer(validation):
            self.history.best_epoch = epoch

    def snapshot(self) -> Snapshot:
        values = asdict(self.history), vars(self.plateau), self.best.rank, self.over
        return [*self._live, *self.best.copies], values

    @torch.no_grad()
    def resume(self, snapshot: Snapshot) -> None:
        tensors, (history, plateau, rank, self.over) = snapshot
        for tensor, saved in zip(self._live, tensors, strict=False):
            tensor.copy_(saved)
        self.best.copies, self.best.rank = tensors[len(self._live) :], tuple(rank)
        self.history = History.from_json(history)
        vars(self.plateau).update(plateau)


def _run_epoch(task: Task, optimiser: Adam, learning_rate: float, epoch: int) -> float:
    total, steps = 0.0, 0
    for loss in task.losses():
        total, steps = total + loss.item(), steps + 1
        _require_finite(total, epoch)
        if loss.requires_grad:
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
        self.copies: list[Tensor] = []
        self._loss_breaks_ties = settings.ties == "loss"
        self.rank = (-math.inf, -math.inf)

    def offer(self, validation: Validation) -> bool:
        # A score is undefined when, say, ROC AUC meets one class; the loss then decides.
        undefined = math.isnan(validation.score)
        tie_break = -validation.loss if self._loss_breaks_ties or undefined else 0
        rank = (0 if undefined else validation.score, tie_break)
        if rank <= self.rank:
            return False
        self.rank, self.copies = rank, [tensor.clone() for tensor in self._live]
        return True

    @torch.no_grad()
    def restore(self) -> None:
        for tensor, copy in zip(self._live, self.copies, strict=False):
            tensor.copy_(copy)
