"""Many seeds of one small network, each taking one graph a step, trained as one module."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import cross_entropy

from scalenet.nn.graph_network import GraphNetwork
from scalenet.paper.graph_stack import PaddedGraphs
from scalenet.tasks.target import Examples
from scalenet.train import loop
from scalenet.train.graph_batches import shuffles


def train_stacked(
    runs: Sequence[GraphNetwork], graphs: PaddedGraphs, trains: Sequence[Examples]
) -> NDArray[np.float64]:
    """Train run k on the graphs `trains[k]`, and give each run's mean loss in the last epoch.

    The runs' losses are added. No parameter is shared and Adam works element by element, so
    each run goes as it would alone.
    """
    network = _stack(runs)
    task = _SideBySide(network, graphs, trains, [run.settings.seed for run in runs])
    with _denormals_flushed():
        loop.train(network, task, network.settings)
    return task.last_losses


def _stack(runs: Sequence[GraphNetwork]) -> GraphNetwork:
    """One module whose parameters have a slice for each run. Training it trains the runs."""
    stacked = copy.deepcopy(runs[0])
    for whole, *parts in zip(*(run.parameters() for run in (stacked, *runs)), strict=True):
        whole.data = torch.stack([part.data for part in parts])
        for part, view in zip(parts, whole.data, strict=True):
            part.data = view
    return stacked


class _SideBySide:
    last_losses: NDArray[np.float64]

    def __init__(
        self, network: Module, graphs: PaddedGraphs, trains: Sequence[Examples], seeds: list[int]
    ) -> None:
        self._network, self._graphs, self._trains = network, graphs, trains
        self._orders = [shuffles(len(trains[0]), seed) for seed in seeds]

    def losses(self) -> Iterator[Tensor]:
        epochs = [it[next(order)] for it, order in zip(self._trains, self._orders, strict=True)]
        steps = np.stack([epoch.rows for epoch in epochs], axis=1)
        labels = torch.from_numpy(np.stack([epoch.y for epoch in epochs], axis=1))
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
