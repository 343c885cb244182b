"""Options of the training loop."""

from typing import Literal

from pydantic import Field

from scalenet.settings.base import Options

Metric = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision"]


class TrainSettings(Options):
    epochs: int = Field(500, ge=1)
    """Most epochs to train for."""
    patience: int = Field(100, ge=1)
    """Stop after this many epochs without a better validation score."""
    ties: Literal["loss", "first"] = "loss"
    """Of epochs with the same validation score, keep the one of lowest loss, or the first."""
    learning_rate: float = Field(0.01, gt=0)
    """Adam's first step size."""
    plateau: int = Field(80, ge=0)
    """Halve the learning rate after more epochs than this without a lower validation loss."""
    weight_decay: float = Field(5e-4, ge=0)
    """Adam's coupled weight decay, on every parameter."""
    class_weight: float = Field(0, ge=0, le=1)
    """Weight each class in the loss by its frequency to minus this power: 1 balances them."""
    metric: Metric = "accuracy"
    """The validation score that choices are made for."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the split, the first weights and the dropout masks."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where networks run; `auto` takes a GPU if there is one."""
