"""Training a node network on the whole graph, one step an epoch."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from scalenet.graph import Indices
from scalenet.nn.network import Network
from scalenet.ops.flow import Flow, Request, Router
from scalenet.scales.chain import Chain
from scalenet.settings.training import TrainSettings
from scalenet.train.loop import Validation
from scalenet.train.metrics import class_weights, score
from scalenet.train.model import NodeData


def route(
    network: Network, data: NodeData, chains: Sequence[Chain] = (), *, training: bool
) -> Router:
    """`chains` are the network's matrices, if they have been made already."""
    weight = next(network.parameters())
    return Router(
        chains or network.matrices(data.adjacency),
        data.features,
        network.settings.layers,
        merge_twins=not (training and network.settings.dropout),
        square=network.hops > 1,
        dtype=weight.dtype,
        device=weight.device,
    )


class FullBatch:
    """A `Task` in which an evaluation and the next training step, which see the same weights,
    share what they have in common: all of it without dropout or batch norm, else the first layer.
    """

    def __init__(
        self,
        network: Network,
        data: NodeData,
        train: Indices,
        val: Indices,
        settings: TrainSettings,
        chains: Sequence[Chain] = (),
    ) -> None:
        self._network, self._metric = network, settings.metric
        self._modules = list(network.modules())
        weight = next(network.parameters())
        self._train_labels = torch.as_tensor(data.labels[train], device=weight.device)
        self._val_labels = torch.as_tensor(data.labels[val], device=weight.device)
        self._class_weights = None
        if settings.class_weight:
            weights = class_weights(data.labels[train], data.n_classes, settings.class_weight)
            self._class_weights = torch.as_tensor(weights).to(weight)
        self._same_pass = not (network.settings.dropout or network.settings.batch_norm)
        if self._same_pass:
            requests = [Request(np.concatenate([train, val]))]
        else:
            requests = [Request(train, all_rows=network.settings.batch_norm)]
            requests += [Request(val)] if len(val) else []
        self._flows: list[Flow] = route(network, data, chains, training=True).flows(*requests)
        self._pending: Tensor | None = None

    def losses(self) -> Iterator[Tensor]:
        shared, self._pending = self._shared(), None
        if self._same_pass:
            logits = shared[: len(self._train_labels)]
        else:
            self._set_training(True)
            logits = self._network.logits(shared, self._flows[0])
        del shared
        yield cross_entropy(logits, self._train_labels, self._class_weights)

    def validate(self) -> Validation | None:
        if not len(self._val_labels):
            return None
        logits = self.val_logits()
        loss = cross_entropy(logits, self._val_labels, self._class_weights).item()
        labels, probabilities = self._val_labels.cpu().numpy(), logits.softmax(1).cpu().numpy()
        return Validation(loss, score(self._metric, labels, probabilities))

    def val_logits(self) -> Tensor:
        self._pending = None
        shared = self._shared().detach()
        if self._same_pass:
            return shared[len(self._train_labels) :]
        self._set_training(False)
        with torch.no_grad():
            return self._network.logits(shared, self._flows[1])

    def _set_training(self, mode: bool) -> None:
        # `Module.train` and `Module.__setattr__` take a tenth of an epoch on a small graph.
        for module in self._modules:
            vars(module)["training"] = mode

    def _shared(self) -> Tensor:
        if self._pending is None:
            flow = self._flows[0]
            stem = self._network.stem(flow)
            self._pending = self._network.logits(stem, flow) if self._same_pass else stem
        return self._pending
