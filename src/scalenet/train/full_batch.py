"""Training a node network on the whole graph, one step an epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from scalenet.nn.network import Network
from scalenet.ops.flow import Flow, Request, Router
from scalenet.scales.chain import Chains
from scalenet.settings.training import TrainSettings
from scalenet.tasks.target import Examples
from scalenet.train.loop import Validation
from scalenet.train.objective import Objective
from scalenet.view import View


def route(network: Network, chains: Chains, view: View, *, training: bool) -> Router:
    inputs, like = (chains, view.features, network.settings.layers), next(network.parameters())
    merge = not (training and network.settings.dropout)
    return Router(*inputs, merge_twins=merge, square=network.hops > 1, like=like)


class FullBatch:
    """`Batches` in which an evaluation and the next training step, which see the same weights,
    share what they have in common: all of it without dropout or batch norm, else the first layer.
    """

    def __init__(
        self, network: Network, chains: Chains, view: View, val: Examples, settings: TrainSettings
    ) -> None:
        self._network, self._modules = network, list(network.modules())
        weight, train = next(network.parameters()), view.known
        self._train = Objective(view.target, train, settings, weight)
        self._val = Objective(view.target, val, settings, weight)

        self._same_pass = not (network.settings.dropout or network.settings.batch_norm)
        if self._same_pass:
            requests = [Request(np.concatenate([train.rows, val.rows]))]
        else:
            requests = [Request(train.rows, all_rows=network.settings.batch_norm)]
            requests += [Request(val.rows)] if len(val) else []
        self._flows: list[Flow] = route(network, chains, view, training=True).flows(*requests)
        self._pending: Tensor | None = None

    def losses(self) -> Iterator[Tensor]:
        shared, self._pending = self._shared(), None
        if self._same_pass:
            logits = shared[: len(self._train)]
        else:
            self._set_training(True)
            logits = self._network.logits(shared, self._flows[0])
        del shared
        yield self._train.loss(logits)

    def validate(self) -> Validation | None:
        return self._val.validation(self.val_outputs()) if self._val else None

    def val_outputs(self) -> Tensor:
        self._pending = None
        shared = self._shared().detach()
        if self._same_pass:
            return shared[len(self._train) :]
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
