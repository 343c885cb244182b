"""The one training loop. It sees losses and validation scores, and never a label."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.run import Run
from scalenet.settings.training import TrainSettings
from scalenet.train.adam import Adam
from scalenet.train.checkpoints import Checkpoint, Snapshot

# A loss counts as lower only by this share, as in torch's ReduceLROnPlateau.
_PLATEAU_THRESHOLD = 1e-4
_CHECKPOINTED = ("learning_rate", "over", "_lowest_loss", "_waited", "_best_rank")


class Validation(NamedTuple):
    loss: float
    score: float
    """Higher is better, so an error is negated."""


class Batches(Protocol):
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


@contextmanager
def with_gradients() -> Iterator[None]:
    """Lifts a caller's `no_grad`, `inference_mode` or `autocast`: a fit is the same under any."""
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


def train(
    module: nn.Module,
    batches: Batches,
    settings: TrainSettings,
    run: Run | None = None,
    schedule: Sequence[float] | None = None,
    checkpoint: Checkpoint | None = None,
) -> History:
    """Leave `module` with the weights of its best validation score.

    A `schedule` gives each epoch's learning rate, in place of the settings' epochs and plateau.
    """
    training, run = _Training(module, settings), run or Run()
    if checkpoint and (saved := checkpoint.load(next(module.parameters()).device)):
        training.resume(saved)
    history = training.history
    epochs = settings.epochs if schedule is None else len(schedule)
    while not training.over:
        epoch = len(history.losses) + 1
        learning_rate = training.learning_rate if schedule is None else schedule[epoch - 1]
        history.learning_rates.append(learning_rate)
        history.losses.append(_run_epoch(batches, training.optimiser, learning_rate, epoch))
        run.progress("Training", epoch, epochs)
        training.observe(batches.validate(), epoch)
        training.over = epoch == epochs or epoch - history.best_epoch >= settings.patience
        training.over |= schedule is None and run.is_late
        if checkpoint:
            checkpoint.offer(training.snapshot, last=training.over)
    training.restore_best()
    module.eval()
    return history


class _Training:
    """Everything that passes from one epoch to the next."""

    def __init__(self, module: nn.Module, settings: TrainSettings) -> None:
        self.optimiser, self._settings = Adam(module.parameters(), settings.weight_decay), settings
        self.history, self.learning_rate, self.over = History(), settings.learning_rate, False
        self._lowest_loss, self._waited, self._best_rank = math.inf, 0, [-math.inf]
        self._weights = list(module.state_dict().values())
        self._best: list[Tensor] = []

    def observe(self, validation: Validation | None, epoch: int) -> None:
        if validation is None:
            self.history.best_epoch = epoch
            return
        _require_finite(validation.loss, epoch)
        self.history.validations.append(validation)
        self._waited += 1
        if validation.loss < self._lowest_loss * (1 - _PLATEAU_THRESHOLD):
            self._lowest_loss, self._waited = validation.loss, 0
        elif self._waited > self._settings.plateau:
            self.learning_rate, self._waited = self.learning_rate / 2, 0
        # A score is undefined when, say, ROC AUC meets one class; the loss then decides.
        undefined = math.isnan(validation.score)
        tie_break = -validation.loss if self._settings.ties == "loss" or undefined else 0
        if (rank := [0 if undefined else validation.score, tie_break]) > self._best_rank:
            self._best_rank, self._best = rank, [tensor.clone() for tensor in self._weights]
            self.history.best_epoch = epoch

    def restore_best(self) -> None:
        _copy_into(self._weights, self._best)

    def snapshot(self) -> Snapshot:
        values = asdict(self.history), {name: getattr(self, name) for name in _CHECKPOINTED}
        return [*self._weights, *self.optimiser.state(), *self._best], values

    def resume(self, snapshot: Snapshot) -> None:
        (tensors, (history, values)), live = snapshot, [*self._weights, *self.optimiser.state()]
        _copy_into(live, tensors)
        vars(self).update(values, history=History.from_json(history), _best=tensors[len(live) :])


def _copy_into(tensors: list[Tensor], sources: list[Tensor]) -> None:
    for tensor, source in zip(tensors, sources, strict=False):
        tensor.copy_(source)


def _run_epoch(batches: Batches, optimiser: Adam, learning_rate: float, epoch: int) -> float:
    total, steps = 0.0, 0
    for loss in batches.losses():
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
            "normalise the matrices, or look for very large weights or features."
        )
