"""A node network as a `Model`."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scalenet.graph import Indices
from scalenet.nn.network import Network
from scalenet.ops.flow import Flow, Request
from scalenet.settings.models import Settings, model_entry
from scalenet.train import loop
from scalenet.train.device import choose_device
from scalenet.train.full_batch import FullBatch, route
from scalenet.train.model import UNKNOWN, Fitted, Model, NodeData, Probabilities, Progress, State


def make_model(settings: Settings) -> Model:
    """The unfitted model that `settings` name."""
    kind = model_entry(settings.model).load()
    model: Model = NetworkModel(settings) if issubclass(kind, Network) else kind(settings)
    return model


class NetworkModel:
    network: Network
    history: loop.History

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        self._start(data.features.shape[1], data.n_classes)
        task = FullBatch(self.network, data, train, val, self.settings)
        self.history = loop.train(self.network, task, self.settings, progress)
        logits = task.val_logits() if len(val) else torch.empty(0, data.n_classes)
        parameters = sum(weight.numel() for weight in self.network.parameters())
        probabilities = logits.softmax(1).cpu().numpy()
        return Fitted(probabilities, len(self.history.losses), (), parameters, self.history)

    def refit(self, data: NodeData, progress: Progress | None = None) -> None:
        """Repeat the epochs up to the best one, at the same learning rates."""
        self._start(data.features.shape[1], data.n_classes)
        known = np.flatnonzero(data.labels != UNKNOWN)
        task = FullBatch(self.network, data, known, known[:0], self.settings)
        schedule = self.history.learning_rates[: self.history.best_epoch]
        loop.train(self.network, task, self.settings, progress, schedule)

    def probabilities(self, data: NodeData) -> Probabilities:
        return self._on_every_node(data, lambda *inputs: self.network.logits(*inputs).softmax(1))

    def embeddings(self, data: NodeData) -> NDArray[np.float32]:
        return self._on_every_node(data, self.network.embeddings)

    def caveats(self, data: NodeData) -> tuple[str, ...]:
        return ()

    def state(self) -> State:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return State(arrays, {"sizes": self._sizes, "history": asdict(self.history)})

    def restore(self, state: State) -> None:
        self._start(*state.meta["sizes"])
        self.network.load_state_dict({name: torch.tensor(a) for name, a in state.arrays.items()})
        self.network.eval()
        history = state.meta["history"]
        validations = [loop.Validation(*pair) for pair in history["validations"]]
        self.history = loop.History(**{**history, "validations": validations})

    def _start(self, n_features: int, n_classes: int) -> None:
        settings, entry = self.settings, model_entry(self.settings.model)
        device = choose_device(settings.device)
        self._sizes = [n_features, n_classes]
        generator = torch.Generator().manual_seed(settings.seed)
        options = settings.model_dump(include=set(entry.options))
        self.network = entry.load()(n_features, n_classes, generator=generator, **options)
        self.network.to(device)
        mask_seed = int(torch.randint(2**32, (), generator=generator))
        self.network.mask_generator = torch.Generator(device).manual_seed(mask_seed)

    @torch.no_grad()
    def _on_every_node(
        self, data: NodeData, output: Callable[[Tensor, Flow], Tensor]
    ) -> NDArray[np.float32]:
        everyone = Request(np.arange(len(data.labels)))
        (flow,) = route(self.network, data, training=False).flows(everyone)
        return output(self.network.stem(flow), flow).cpu().numpy()
