"""Options of the training loop, and of the models that search."""

from typing import Literal

from pydantic import Field

from scalenet.settings.base import Options
from scalenet.settings.task import Metric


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
    """The validation score that choices are made for. For a number the default is r2, and for
    several labels macro_average_precision."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the split, the first weights and the dropout masks."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where networks run; `auto` takes a GPU if there is one."""


class BatchSettings(Options):
    """How a node network meets a graph that may not fit in memory."""

    batch_size: int | None = Field(None, ge=0)
    """Nodes in a step, or 0 for the whole graph; by default memory decides. For graphs, 64."""
    fanout: int = Field(16, ge=1)
    """In a mini-batch of nodes, the most neighbours that a node reads in one hop."""


Effort = Literal["quick", "standard", "thorough"]


class AutoSettings(Options):
    effort: Effort = "standard"
    """For `auto`: how many models to try, and for how long."""
    time_limit: float | None = Field(None, gt=0, allow_inf_nan=False)
    """For `auto`: the seconds that the whole fit may take. It tries models until then."""
    learn_from_val: bool = True
    """For `auto` and its simple models: after selection, refit with the validation labels too."""


class GridSettings(Options):
    store: str = "scalenet-runs"
    """For `grid`: the folder that keeps finished runs, so that a stopped search resumes."""
