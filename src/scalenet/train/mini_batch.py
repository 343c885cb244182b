"""Training a node network on sampled neighbourhoods, in one process or several."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from scalenet.errors import InputError
from scalenet.graph import Indices, some_of
from scalenet.nn.aggregate import LinearAggregate
from scalenet.nn.network import Network
from scalenet.ops.sampling import Sampler
from scalenet.scales.chain import Chains
from scalenet.settings.models import Settings
from scalenet.tasks.target import Examples
from scalenet.train.loop import Validation
from scalenet.train.objective import Objective
from scalenet.train.ranks import Ranks
from scalenet.view import View

# An epoch stays short on a graph of any size, so that patience and plateau keep their meaning.
MOST_STEPS_AN_EPOCH = 16
_MOST_NODES_VALIDATED = 16_384
_NODES_A_PIECE = 512


class MiniBatch:
    """`Batches` whose steps add up the gradients of small pieces.

    A piece's neighbours and dropout masks follow from its place in the epoch, so a step is the same
    however many ranks share its pieces. Validation reads the same sample every time.
    """

    def __init__(
        self,
        network: Network,
        chains: Chains,
        view: View,
        val: Examples,
        settings: Settings,
        batch_size: int,
        ranks: Ranks,
    ) -> None:
        if network.hops > 1:
            raise InputError(
                f"The model {settings.model!r} takes {network.hops} steps along a matrix in one "
                "layer, so it cannot train in mini-batches."
            )
        if settings.batch_norm and batch_size == 1:
            raise InputError("Batch normalisation needs a batch size of 2 or more.")
        self._network, self._batch_size, self._ranks = network, batch_size, ranks
        self._like = weight = next(network.parameters()).detach()
        self._width = view.target.width
        some = some_of(len(val), _MOST_NODES_VALIDATED)
        self._train = Objective(view.target, view.known, settings, weight)
        self._val = Objective(view.target, val[some], settings, weight)
        linear = any(isinstance(part, LinearAggregate) for part in network.layers[0].modules())
        inputs = chains, view.features, settings.layers, settings.fanout
        self._sampler = Sampler(*inputs, gather_once=linear, like=weight)

    def losses(self) -> Iterator[Tensor]:
        # The one generator that a checkpoint saves decides the whole epoch.
        generator = self._network.mask_generator
        assert generator is not None
        seed = int(torch.randint(2**32, (), generator=generator, device=generator.device))
        rng = np.random.default_rng(seed)
        steps = min(max(1, len(self._train) // self._batch_size), MOST_STEPS_AN_EPOCH)
        count = min(len(self._train), steps * self._batch_size)
        self._network.train()
        for batch in np.split(rng.choice(len(self._train), count, replace=False), steps):
            yield self._accumulate(batch, int(rng.integers(2**32)), generator)
        generator.manual_seed(int(rng.integers(2**32)))
        for name, statistic in self._network.norms.named_buffers():
            if "running" in name:
                self._ranks.add_up(statistic.div_(self._ranks.count))

    @torch.no_grad()
    def validate(self) -> Validation | None:
        if not len(self._val):
            return None
        self._network.eval()
        logits = self._like.new_zeros(len(self._val), self._width)
        for number, piece in self._own_pieces(np.arange(len(self._val))):
            logits[piece] = self._logits(self._val.rows[piece], np.random.default_rng(number))
        self._ranks.add_up(logits)
        return self._val.validation(logits)

    def _accumulate(self, batch: Indices, seed: int, masks: torch.Generator) -> Tensor:
        """Leave the batch's gradient in the parameters, and return its loss."""
        parameters = list(self._network.parameters())
        sizes = [parameter.numel() for parameter in parameters]
        # The gradients and the loss lie in one tensor, which the ranks add up in one message.
        totals = self._like.new_zeros(sum(sizes) + 1)
        for parameter, gradient in zip(parameters, totals[:-1].split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)
        for number, piece in self._own_pieces(batch):
            rng = np.random.default_rng([seed, number])
            masks.manual_seed(int(rng.integers(2**32)))
            logits = self._logits(self._train.rows[piece], rng)
            loss = self._train.loss(logits, piece) * (len(piece) / len(batch))
            loss.backward()
            totals[-1] += loss.detach()
        self._ranks.add_up(totals)
        return totals[-1]

    def _own_pieces(self, nodes: Indices) -> list[tuple[int, Indices]]:
        pieces = np.array_split(nodes, -(-len(nodes) // _NODES_A_PIECE))
        return list(enumerate(map(np.sort, pieces)))[self._ranks.rank :: self._ranks.count]

    def _logits(self, nodes: Indices, rng: np.random.Generator) -> Tensor:
        flow = self._sampler.flow(nodes, rng)
        return self._network.logits(self._network.stem(flow), flow)
