"""A graph network as a `GraphModel`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from scalenet.graph import Indices
from scalenet.nn.graph_network import GraphNetwork
from scalenet.nn.pooled import ModuleFactory, OwnModule
from scalenet.settings.graph_models import GraphSettings, graph_entry, is_network
from scalenet.train import loop
from scalenet.train.device import choose_device
from scalenet.train.graph_batches import MiniBatches, batches, blocks_for, logits_of
from scalenet.train.graph_model import GraphData, GraphModel
from scalenet.train.model import UNKNOWN, Fitted, Probabilities, Progress, State


def make_graph_model(settings: GraphSettings, module: ModuleFactory | None = None) -> GraphModel:
    """The unfitted model that `settings` name, or that a user's `module` makes."""
    if is_network(settings.model):
        return GraphNetworkModel(settings, module)
    model: GraphModel = graph_entry(settings.model).load()(settings)
    return model


def build_network(settings: GraphSettings, n_features: int, n_classes: int) -> GraphNetwork:
    generator = torch.Generator().manual_seed(settings.seed)
    kind = graph_entry(settings.model).load()
    return _placed(kind(n_features, n_classes, settings, generator), generator)


def _placed(network: GraphNetwork, generator: torch.Generator) -> GraphNetwork:
    device = choose_device(network.settings.device)
    mask_seed = int(torch.randint(2**32, (), generator=generator))
    network.mask_generator = torch.Generator().manual_seed(mask_seed)  # the same masks on a GPU
    return network.to(device, torch.float64 if network.settings.protocol else torch.float32)


class GraphNetworkModel:
    network: GraphNetwork
    history: loop.History

    def __init__(self, settings: GraphSettings, module: ModuleFactory | None = None) -> None:
        self._settings, self._module = settings, module

    def fit(
        self, data: GraphData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        with self._fresh_network(data.features.shape[1], data.n_classes):
            task = MiniBatches(self.network, data, train, val)
            self.history = loop.train(self.network, task, self._settings, progress)
        logits = task.val_logits() if len(val) else torch.empty(0, data.n_classes)
        probabilities = logits.softmax(1).cpu().numpy()
        return Fitted(probabilities, len(self.history.losses), history=self.history)

    def refit(self, data: GraphData, progress: Progress | None = None) -> None:
        """Repeat the epochs up to the best one, at the same learning rates."""
        known = np.flatnonzero(data.labels != UNKNOWN)
        schedule = self.history.learning_rates[: self.history.best_epoch]
        with self._fresh_network(data.features.shape[1], data.n_classes):
            task = MiniBatches(self.network, data, known, known[:0])
            loop.train(self.network, task, self._settings, progress, schedule)

    def probabilities(self, data: GraphData) -> Probabilities:
        parts = batches(self.network, blocks_for(self.network, data), np.arange(data.n_graphs))
        return logits_of(self.network, parts).softmax(1).cpu().numpy()

    def state(self) -> State:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return State(arrays, {"sizes": self._sizes})

    def restore(self, state: State) -> None:
        with self._fresh_network(*state.meta["sizes"]):
            self.network.load_state_dict({k: torch.tensor(v) for k, v in state.arrays.items()})

    @contextmanager
    def _fresh_network(self, n_features: int, n_classes: int) -> Iterator[None]:
        self._sizes = [n_features, n_classes]
        if self._module is None:
            self.network = build_network(self._settings, n_features, n_classes)
            yield
            return
        # A user's module draws from the global generator, so it gets a seeded copy of that.
        with torch.random.fork_rng():
            torch.manual_seed(self._settings.seed)
            own = OwnModule(self._module(n_features, n_classes), n_classes, self._settings)
            self.network = _placed(own, torch.Generator())
            yield
