"""A network of whole graphs as a `Model`."""

import torch

from scalenet.graph import Indices
from scalenet.models.neural import NeuralModel, Trained, as_raw
from scalenet.nn.graph_network import GraphNetwork
from scalenet.nn.pooled import OwnModule
from scalenet.run import Run
from scalenet.settings.graph_models import GraphSettings
from scalenet.tasks.target import Examples, Raw
from scalenet.train import loop
from scalenet.train.device import choose_device
from scalenet.train.graph_batches import GraphBatches, ShuffledGraphs
from scalenet.view import View


class GraphSetNetwork(NeuralModel):
    network: GraphNetwork
    settings: GraphSettings

    def predict(self, view: View, rows: Indices) -> Raw:
        chosen = view.take_graphs(rows)
        batches = GraphBatches(self.network, chosen)
        return as_raw(batches.outputs(batches.for_scoring(chosen.rows)))

    def build(self, n_features: int, n_outputs: int) -> GraphNetwork:
        settings = self.settings
        generator = torch.Generator().manual_seed(settings.seed)
        network: GraphNetwork
        if self._module is None:
            network = settings.entry.load()(n_features, n_outputs, settings, generator)
        else:
            network = OwnModule(self._module(n_features, n_outputs), n_outputs, settings)
        mask_seed = int(torch.randint(2**32, (), generator=generator))
        network.mask_generator = torch.Generator().manual_seed(mask_seed)  # the same masks on a GPU
        precision = torch.float64 if settings.protocol else torch.float32
        return network.to(choose_device(settings.device), precision)

    def _train(self, view: View, val: Examples, run: Run, rates: list[float] | None) -> Trained:
        batches = ShuffledGraphs(self.network, view, val)
        return loop.train(self.network, batches, self.settings, run, rates), None, []
