"""A user's `module(x, edge_index)`, trained by the loop that trains the built-in networks."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.models.base import Inputs
from scalenet.models.neural import NeuralModel, Trained, as_raw
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.tasks.target import Examples, Raw
from scalenet.train import loop
from scalenet.train.device import choose_device
from scalenet.train.objective import Objective
from scalenet.view import View


class NodeModule(NeuralModel):
    def predict(self, view: View, rows: Indices) -> Raw:
        graph = _WholeGraph(self.network, view, view.known[:0], self.settings)
        return as_raw(graph.evaluate())[rows]

    def inputs(self) -> Inputs:
        return Inputs(network=True, local=False)

    def build(self, n_features: int, n_outputs: int) -> nn.Module:
        assert self._module is not None
        return self._module(n_features, n_outputs).to(choose_device(self.settings.device))

    def _train(self, view: View, val: Examples, run: Run, rates: list[float] | None) -> Trained:
        batches = _WholeGraph(self.network, view, val, self.settings)
        batches.evaluate()  # Gives lazy layers their sizes.
        return loop.train(self.network, batches, self.settings, run, rates), None, []


class _WholeGraph:
    def __init__(self, module: nn.Module, view: View, val: Examples, settings: Settings) -> None:
        device, edges = choose_device(settings.device), view.adjacency.tocoo()
        dense = view.features.toarray() if isinstance(view.features, csr_array) else view.features
        self._x = torch.tensor(dense, device=device)
        self._edge_index = torch.tensor(np.stack(edges.coords), device=device).long()
        self._weights = {}
        if (edges.data != 1).any():
            self._weights["edge_weight"] = torch.tensor(edges.data, device=device)
        self._module, self._shape = module, (len(view.ids), view.target.width)
        self._train = Objective(view.target, view.known, settings, self._x)
        self._val = Objective(view.target, val, settings, self._x)

    def losses(self) -> Iterator[Tensor]:
        yield self._train.loss(self._outputs(training=True)[self._train.rows])

    def validate(self) -> loop.Validation | None:
        return self._val.validation(self.evaluate()[self._val.rows]) if self._val else None

    @torch.no_grad()
    def evaluate(self) -> Tensor:
        return self._outputs(training=False)

    def _outputs(self, *, training: bool) -> Tensor:
        raw = self._module.train(training)(self._x, self._edge_index, **self._weights)
        if not isinstance(raw, Tensor) or raw.shape != self._shape:
            found = list(raw.shape) if isinstance(raw, Tensor) else type(raw).__name__
            raise InputError(f"The module gave {found}, not {list(self._shape)}: nodes by outputs.")
        return raw
