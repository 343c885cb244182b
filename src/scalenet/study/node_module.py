"""A user's `module(x, edge_index)`, trained by the loop that trains the built-in networks."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.settings.training import TrainSettings
from scalenet.train import loop
from scalenet.train.device import choose_device
from scalenet.train.metrics import class_weights, score
from scalenet.train.model import UNKNOWN, Fitted, NodeData, Probabilities, Progress


class ModuleModel:
    """The part of `Model` that scoring needs. It cannot be saved, since its code is not ours."""

    def __init__(self, settings: TrainSettings, factory: Callable[[int, int], nn.Module]) -> None:
        self._settings, self._factory = settings, factory

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        self._history = self._train(data, train, val, None)
        count = sum(weight.numel() for weight in self._module.parameters() if weight.requires_grad)
        return Fitted(self.probabilities(data)[val], len(self._history.losses), parameters=count)

    def refit(self, data: NodeData, progress: Progress | None = None) -> None:
        known = np.flatnonzero(data.labels != UNKNOWN)
        self._train(
            data, known, known[:0], self._history.learning_rates[: self._history.best_epoch]
        )

    def probabilities(self, data: NodeData) -> Probabilities:
        return _WholeGraph(self._module, data, self._settings).evaluate().softmax(1).cpu().numpy()

    def _train(
        self, data: NodeData, train: Indices, val: Indices, schedule: list[float] | None
    ) -> loop.History:
        self._module = self._factory(data.features.shape[1], data.n_classes)
        self._module.to(choose_device(self._settings.device))
        graph = _WholeGraph(self._module, data, self._settings)
        graph.evaluate()  # Gives lazy layers their sizes.
        task = _Steps(graph, data, train, val, self._settings)
        return loop.train(self._module, task, self._settings, schedule=schedule)


class _WholeGraph:
    def __init__(self, module: nn.Module, data: NodeData, settings: TrainSettings) -> None:
        self.device = choose_device(settings.device)
        dense = data.features.toarray() if isinstance(data.features, csr_array) else data.features
        edges = data.adjacency.tocoo()
        self._x = torch.tensor(dense, device=self.device)
        self._edge_index = torch.tensor(np.stack(edges.coords), device=self.device).long()
        self._weights = {}
        if (edges.data != 1).any():
            self._weights["edge_weight"] = torch.tensor(edges.data, device=self.device)
        self._module, self._shape = module, (len(data.labels), data.n_classes)

    def logits(self, *, training: bool) -> Tensor:
        logits = self._module.train(training)(self._x, self._edge_index, **self._weights)
        if not isinstance(logits, Tensor) or logits.shape != self._shape:
            found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise InputError(f"The module gave {found}, not {list(self._shape)}: nodes by classes.")
        return logits

    @torch.no_grad()
    def evaluate(self) -> Tensor:
        return self.logits(training=False)


class _Steps:
    def __init__(
        self,
        graph: _WholeGraph,
        data: NodeData,
        train: Indices,
        val: Indices,
        settings: TrainSettings,
    ) -> None:
        self._graph, self._train, self._val, self._metric = graph, train, val, settings.metric
        self._labels = torch.tensor(data.labels, device=graph.device)
        weights = class_weights(data.labels[train], data.n_classes, settings.class_weight)
        self._class_weights = torch.tensor(weights, dtype=torch.float32, device=graph.device)

    def losses(self) -> Iterator[Tensor]:
        logits = self._graph.logits(training=True)[self._train]
        yield cross_entropy(logits, self._labels[self._train], self._class_weights)

    def validate(self) -> loop.Validation | None:
        if not len(self._val):
            return None
        logits, labels = self._graph.evaluate()[self._val], self._labels[self._val]
        merit = score(self._metric, labels.cpu().numpy(), logits.softmax(1).cpu().numpy())
        return loop.Validation(cross_entropy(logits, labels, self._class_weights).item(), merit)
