"""What the models that train a torch module share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.features.encoder import largest_size
from scalenet.graph import Features
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.state import State
from scalenet.tasks.target import Examples, Raw
from scalenet.train.loop import History
from scalenet.view import View

# The squares of gradients, which Adam keeps, leave the range of float32 beyond this.
_EXTREME = 1e20
_SHARE_TO_UPDATE = 0.25

type ModuleFactory = Callable[[int, int], nn.Module]
"""Makes a user's module from the numbers of features and of outputs."""


type Trained = tuple[History, Tensor | None, list[str]]
"""The curves, the outputs for the validation rows if they are at hand, and notes."""


class NeuralModel(Model):
    network: Any
    history: History

    def __init__(self, settings: Settings, module: ModuleFactory | None = None) -> None:
        self.settings, self._module = settings, module

    @abstractmethod
    def build(self, n_features: int, n_outputs: int) -> nn.Module:
        """With its first weights, on its device."""

    @abstractmethod
    def _train(self, view: View, val: Examples, run: Run, rates: list[float] | None) -> Trained:
        """`rates` are the learning rates of a refit's epochs."""

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        _check_size_of(view.features)
        with self._fresh_network(view.features.shape[1], view.target.width):
            self.history, outputs, notes = self._train(view, val, run, None)
        if not len(val):
            raw = np.empty((0, view.target.width), np.float32)
        else:
            raw = self.predict(view, val.rows) if outputs is None else as_raw(outputs)
        size = count_parameters(self.network)
        return Fitted(val, raw, tuple(notes), len(self.history.losses), size, self.history)

    def refit(self, view: View, run: Run) -> None:
        """Repeat the epochs up to the best one, at the same learning rates."""
        rates = self.history.learning_rates[: self.history.best_epoch]
        with self._fresh_network(view.features.shape[1], view.target.width):
            self._train(view, view.known[:0], run, rates)

    def update(self, view: View, run: Run) -> None:
        """A few more epochs, at a learning rate that rises and falls."""
        epochs = min(
            max(round(_SHARE_TO_UPDATE * self.history.best_epoch), 6), self.settings.epochs
        )
        peak = self.settings.learning_rate / 2
        rates = np.interp(range(epochs), [-1, epochs // 4, epochs], [0, peak, 0]).tolist()
        self.network = deepcopy(self.network)
        self._train(view, view.known[:0], run, rates)

    def inputs(self) -> Inputs:
        return Inputs(self.network.scales)

    def state(self) -> State:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return State(arrays, {"sizes": self._sizes, "history": asdict(self.history)})

    def restore(self, state: State) -> None:
        if self.settings.device == "cuda":  # What was fitted on a GPU must open without one.
            self.settings = self.settings.model_copy(update={"device": "auto"})
        with self._fresh_network(*state.meta["sizes"]):
            self.network.load_state_dict({k: torch.tensor(a) for k, a in state.arrays.items()})
        self.network.eval()
        self.history = History.from_json(state.meta["history"])

    @contextmanager
    def _fresh_network(self, n_features: int, n_outputs: int) -> Iterator[None]:
        # A user's module draws from the global generator, so it gets a seeded copy of that.
        with torch.random.fork_rng(enabled=self._module is not None):
            if self._module is not None:
                torch.manual_seed(self.settings.seed)
            self._sizes, self.network = [n_features, n_outputs], self.build(n_features, n_outputs)
            yield


def _check_size_of(features: Features) -> None:
    largest = largest_size(features)
    if largest and not 1 / _EXTREME <= largest <= _EXTREME:
        raise InputError(
            f"A network takes a feature matrix as it is, and cannot learn from one whose largest "
            f"value is {largest:.3g}. Rescale it, or give it as a node table."
        )


def count_parameters(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters() if weight.requires_grad)


def as_raw(outputs: Tensor) -> Raw:
    return outputs.detach().cpu().numpy()
