"""A node network as a `Model`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from importlib.metadata import version

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.memory import MANY_NODES
from scalenet.nn.network import Network
from scalenet.ops.flow import Flow, Request
from scalenet.ops.plan import CPU
from scalenet.scales.chain import Chain
from scalenet.settings.models import Settings, model_entry
from scalenet.train import loop
from scalenet.train.checkpoints import Checkpoint, fingerprint
from scalenet.train.device import choose_device
from scalenet.train.footprint import free_bytes, may_adapt, training_bytes
from scalenet.train.full_batch import FullBatch, route
from scalenet.train.layerwise import layer_by_layer
from scalenet.train.mini_batch import MiniBatch
from scalenet.train.model import UNKNOWN, Fitted, Model, NodeData, Probabilities, Progress, State
from scalenet.train.ranks import current_ranks

BATCH_SIZE = 2048


def make_model(settings: Settings) -> Model:
    """The unfitted model that `settings` name."""
    kind = model_entry(settings.model).load()
    model: Model = NetworkModel(settings) if issubclass(kind, Network) else kind(settings)
    return model


class NetworkModel:
    """Trains on the whole graph if that fits in memory, and otherwise in mini-batches."""

    network: Network
    history: loop.History
    batch_size: int
    """As `fit` chose it: 0 for the whole graph."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        self._start(data.features.shape[1], data.n_classes)
        chains = self.network.matrices(data.adjacency)
        self.batch_size, notes = self._choose_batch_size(chains, data)
        task, checkpoint = self._prepare(chains, data, train, val)
        del chains
        self.history = loop.train(self.network, task, self.settings, progress, None, checkpoint)
        if not len(val):
            probabilities = np.empty((0, data.n_classes), np.float32)
        elif isinstance(task, FullBatch):
            probabilities = task.val_logits().softmax(1).cpu().numpy()
        else:
            del task
            probabilities = self.probabilities(data)[val]
        if checkpoint.resumed:
            notes += ("Training resumed from a checkpoint.",)
        parameters = sum(weight.numel() for weight in self.network.parameters())
        return Fitted(probabilities, len(self.history.losses), notes, parameters, self.history)

    def refit(self, data: NodeData, progress: Progress | None = None) -> None:
        """Repeat the epochs up to the best one, at the same learning rates."""
        self._start(data.features.shape[1], data.n_classes)
        known = np.flatnonzero(data.labels != UNKNOWN)
        schedule = self.history.learning_rates[: self.history.best_epoch]
        task, checkpoint = self._prepare(
            self.network.matrices(data.adjacency), data, known, known[:0], schedule
        )
        loop.train(self.network, task, self.settings, progress, schedule, checkpoint)

    def probabilities(self, data: NodeData) -> Probabilities:
        return self._on_every_node(data, lambda *inputs: self.network.logits(*inputs).softmax(1))

    def embeddings(self, data: NodeData) -> NDArray[np.float32]:
        return self._on_every_node(data, self.network.embeddings)

    def caveats(self, data: NodeData) -> tuple[str, ...]:
        return ()

    def state(self) -> State:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        meta = {"sizes": self._sizes, "history": asdict(self.history)}
        return State(arrays, meta | {"batch_size": self.batch_size})

    def restore(self, state: State) -> None:
        self._start(*state.meta["sizes"])
        self.network.load_state_dict({name: torch.tensor(a) for name, a in state.arrays.items()})
        self.network.eval()
        self.history = loop.History.from_json(state.meta["history"])
        self.batch_size = state.meta["batch_size"]

    def _start(self, n_features: int, n_classes: int) -> None:
        settings, entry = self.settings, model_entry(self.settings.model)
        self._device = choose_device(settings.device)
        self._sizes = [n_features, n_classes]
        generator = torch.Generator().manual_seed(settings.seed)
        options = settings.model_dump(include=set(entry.options))
        self.network = entry.load()(n_features, n_classes, generator=generator, **options)
        self.network.to(self._device)
        self._mask_seed = int(torch.randint(2**32, (), generator=generator))

    def _choose_batch_size(
        self, chains: Sequence[Chain], data: NodeData
    ) -> tuple[int, tuple[str, ...]]:
        asked = self.settings.batch_size
        if current_ranks().count > 1:
            if asked == 0:
                raise InputError("Ranks share mini-batches, so the batch size cannot be 0.")
            return asked or BATCH_SIZE, ()
        if asked is not None:
            return asked, ()
        needed = training_bytes(self.network, chains, data.features, data.n_classes)
        if needed <= (free := free_bytes(self._device)):
            return 0, ()
        reason = (
            f"Training on the whole graph would take about {needed / 1e9:,.1f} GB, and "
            f"{free / 1e9:,.1f} GB are free"
        )
        if self.network.hops > 1:
            raise InputError(
                f"{reason}. The model {self.settings.model!r} cannot train in mini-batches: "
                "choose another, lower --hidden, or try anyway with --batch-size 0."
            )
        if not may_adapt():
            raise InputError(f"{reason}. Give every run a --batch-size, or use fewer --workers.")
        return BATCH_SIZE, (f"{reason}, so it trained in mini-batches of {BATCH_SIZE:,} nodes.",)

    def _prepare(
        self,
        chains: Sequence[Chain],
        data: NodeData,
        train: Indices,
        val: Indices,
        schedule: Sequence[float] | None = None,
    ) -> tuple[FullBatch | MiniBatch, Checkpoint]:
        network, settings, ranks = self.network, self.settings, current_ranks()
        # A GPU's generator draws other masks than the CPU's, so only large graphs use it.
        few = len(data.labels) < MANY_NODES
        masks = torch.Generator(CPU if few else self._device).manual_seed(self._mask_seed)
        network.mask_generator = masks

        @cache
        def name() -> str:
            options = [settings.model_dump(mode="json"), self.batch_size, self._device.type]
            return fingerprint(data, train, val, schedule, options, version("scalenet-gnn"))

        if ranks.count > 1:
            ranks.require_same(name(), self._device)
        checkpoint = Checkpoint(name, masks)
        if self.batch_size:
            task = MiniBatch(network, chains, data, train, val, settings, self.batch_size)
            return task, checkpoint
        return FullBatch(network, data, train, val, settings, chains), checkpoint

    @torch.no_grad()
    def _on_every_node(
        self, data: NodeData, output: Callable[[Tensor, Flow], Tensor]
    ) -> NDArray[np.float32]:
        network, n_nodes = self.network, len(data.labels)
        if n_nodes < MANY_NODES and not self.batch_size:
            (flow,) = route(network, data, training=False).flows(Request(np.arange(n_nodes)))
            return output(network.stem(flow), flow).cpu().numpy()
        chains = network.matrices(data.adjacency)
        with self._where_it_fits(chains, data):
            flow = layer_by_layer(network, chains, data.features)
            return output(network.stem(flow), flow).cpu().numpy()

    @contextmanager
    def _where_it_fits(self, chains: Sequence[Chain], data: NodeData) -> Iterator[None]:
        """A graph that is too large for the GPU is predicted on the CPU."""
        needed = training_bytes(self.network, chains, data.features, data.n_classes)
        if needed > free_bytes(self._device):
            self.network.to(CPU)
        try:
            yield
        finally:
            self.network.to(self._device)
