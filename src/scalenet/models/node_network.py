"""A built-in node network as a `Model`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.metadata import version

import torch
from torch import Tensor

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.memory import MANY_NODES
from scalenet.models.base import Inputs
from scalenet.models.neural import NeuralModel, Trained, as_raw
from scalenet.nn.network import Network
from scalenet.ops.block import Block
from scalenet.ops.flow import Flow, Request
from scalenet.ops.plan import CPU
from scalenet.ops.trace import Replay
from scalenet.run import Run
from scalenet.scales.chain import Chain
from scalenet.state import State
from scalenet.tasks.target import Examples, Raw
from scalenet.train import loop
from scalenet.train.checkpoints import Checkpoint
from scalenet.train.device import choose_device
from scalenet.train.footprint import free_bytes, training_bytes
from scalenet.train.full_batch import FullBatch, route
from scalenet.train.mini_batch import MiniBatch
from scalenet.train.ranks import Ranks
from scalenet.view import View

BATCH_SIZE = 2048
# Any further, and a few nodes read most of a graph that has hubs.
_FEW_STEPS = 3


class NodeNetwork(NeuralModel):
    """Trains on the whole graph if that fits in memory, and otherwise in mini-batches."""

    network: Network
    batch_size: int
    """As `fit` chose it: 0 for the whole graph."""
    draws_by_id = True
    """Whether random edge weights go by the nodes' ids. In files of format 1, by position."""

    def predict(self, view: View, rows: Indices) -> Raw:
        return self._outputs(view, rows, self.network.logits)

    def embeddings(self, view: View) -> Raw:
        return self._outputs(view, view.rows, self.network.embeddings)

    def inputs(self) -> Inputs:
        return Inputs(self.network.scales, network=True, local=self.network.is_local)

    def state(self) -> State:
        return super().state().adding(batch_size=self.batch_size, draws_by_id=self.draws_by_id)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.batch_size = state.meta["batch_size"]
        self.draws_by_id = state.meta.get("draws_by_id", False)

    def build(self, n_features: int, n_outputs: int) -> Network:
        settings, entry = self.settings, self.settings.entry
        self._device = choose_device(settings.device)
        generator = torch.Generator().manual_seed(settings.seed)
        options = settings.model_dump(include=set(entry.options))
        options |= {"model": settings.model} if entry.load().name != settings.model else {}
        network: Network = entry.load()(n_features, n_outputs, generator=generator, **options)
        self._mask_seed = int(torch.randint(2**32, (), generator=generator))
        return network.to(self._device)

    def _train(self, view: View, val: Examples, run: Run, rates: list[float] | None) -> Trained:
        network, settings, ranks = self.network, self.settings, Ranks(run.process_group)
        chains = network.matrices(view.scales)
        notes: list[str] = []
        if rates is None:
            self.batch_size, notes = self._batch_size(chains, view, run)
        # A GPU's generator draws other masks than the CPU's, so only large graphs use it.
        few = len(view.ids) < MANY_NODES
        masks = torch.Generator(CPU if few else self._device).manual_seed(self._mask_seed)
        network.mask_generator = masks

        @cache
        def name() -> str:
            options = [settings.model_dump(mode="json"), self.batch_size, self._device.type]
            return view.digest(val, rates, options, version("scalenet-gnn"))

        if ranks.count > 1:
            ranks.require_same(name(), self._device)
        checkpoint = Checkpoint(run, name, masks)
        batches: FullBatch | MiniBatch
        if self.batch_size:
            batches = MiniBatch(network, chains, view, val, settings, self.batch_size, ranks)
        else:
            batches = FullBatch(network, chains, view, val, settings)
        del chains
        history = loop.train(network, batches, settings, run, rates, checkpoint)
        outputs = batches.val_outputs() if len(val) and isinstance(batches, FullBatch) else None
        notes += ["Training resumed from a checkpoint."] * checkpoint.resumed
        return history, outputs, notes

    def _batch_size(self, chains: Sequence[Chain], view: View, run: Run) -> tuple[int, list[str]]:
        asked = self.settings.batch_size
        if Ranks(run.process_group).count > 1:
            if asked == 0:
                raise InputError("Ranks share mini-batches, so the batch size cannot be 0.")
            return asked or BATCH_SIZE, []
        if asked is not None:
            return asked, []
        needed = training_bytes(self.network, chains, view.features, view.target.width)
        if needed <= (free := free_bytes(self._device)):
            return 0, []
        reason = (
            f"Training on the whole graph would take about {needed / 1e9:,.1f} GB, and "
            f"{free / 1e9:,.1f} GB are free"
        )
        if self.network.hops > 1:
            raise InputError(
                f"{reason}. The model {self.settings.model!r} cannot train in mini-batches: "
                "choose another, lower --hidden, or try anyway with --batch-size 0."
            )
        if not run.adapts_to_memory:
            raise InputError(f"{reason}. Give every run a --batch-size, or use fewer --workers.")
        return BATCH_SIZE, [f"{reason}, so it trained in mini-batches of {BATCH_SIZE:,} nodes."]

    @torch.no_grad()
    def _outputs(self, view: View, rows: Indices, output: Callable[[Tensor, Flow], Tensor]) -> Raw:
        network, scales = self.network, view.scales
        traced = view.trace.multiplier(self) if view.trace else None
        scales.ids = scales.ids if self.draws_by_id else None
        chains = network.matrices(scales)
        is_small = len(view.ids) < MANY_NODES and not (self.batch_size or traced)
        is_near = view.are_few(rows) and network.reach <= _FEW_STEPS and self._device == CPU
        if is_small or is_near:
            (flow,) = route(network, chains, view, training=False).flows(Request(rows))
            return as_raw(output(network.stem(flow), flow))
        # One layer after another, with no stored product or transpose and no copy of the features.
        with nullcontext() if isinstance(view.trace, Replay) else self._where_it_fits(chains, view):
            weight = next(network.parameters())
            first = Block(chains, view.features, weight, once=True, traced=traced)
            later = Block(chains, None, weight, once=True, traced=traced)
            flow = Flow([first, *[later] * (network.settings.layers - 1)])
            return as_raw(output(network.stem(flow), flow))[rows]

    @contextmanager
    def _where_it_fits(self, chains: Sequence[Chain], view: View) -> Iterator[None]:
        """A graph that is too large for the GPU is predicted on the CPU."""
        needed = training_bytes(self.network, chains, view.features, view.target.width)
        if needed > free_bytes(self._device):
            self.network.to(CPU)
        try:
            yield
        finally:
            self.network.to(self._device)
