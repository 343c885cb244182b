"""Many seeds of one small network, each taking one graph a step, trained as one module."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from scalenet.graph import Indices
from scalenet.nn.affine import stack
from scalenet.nn.graph_network import GraphNetwork
from scalenet.ops.graph_stack import PaddedGraphs
from scalenet.train import loop
from scalenet.train.graph_batches import shuffles


def train_stacked(
    runs: Sequence[GraphNetwork], graphs: PaddedGraphs, labels: Indices, trains: Sequence[Indices]
) -> NDArray[np.float64]:
    """Train run k on the graphs `trains[k]`, and give each run's mean loss in the last epoch.

    The runs' losses are added. No parameter is shared and Adam works element by element, so
    each run goes as it would alone.
    """
    orders = [shuffles(train, run.settings.seed) for run, train in zip(runs, trains, strict=True)]
    network = stack(runs)
    task = _SideBySide(network, graphs, labels, orders)
    with _denormals_flushed():
        loop.train(network, task, network.settings)
    return task.last_losses


class _SideBySide:
    last_losses: NDArray[np.float64]

    def __init__(
        self,
        network: GraphNetwork,
        graphs: PaddedGraphs,
        labels: Indices,
        orders: Sequence[Iterator[Indices]],
    ) -> None:
        self._network, self._graphs, self._labels, self._orders = network, graphs, labels, orders

    def losses(self) -> Iterator[Tensor]:
        steps = np.stack([next(order) for order in self._orders], axis=1)
        labels = torch.from_numpy(self._labels[steps])
        seen = []
        for batch, targets in zip(self._graphs.batches(steps), labels, strict=True):
            logits = self._network(batch).squeeze(1)
            seen.append(logits.detach())
            yield cross_entropy(logits, targets, reduction="sum")
        by_run = cross_entropy(torch.stack(seen).mT, labels, reduction="none").mean(dim=0)
        self.last_losses = by_run.numpy()

    def validate(self) -> None:
        return None


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Adam's mean for a dead ReLU decays below 1e-308, where arithmetic is at half speed."""
    already = bool(torch.tensor(1e-308, dtype=torch.float64) / 100 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(already)
