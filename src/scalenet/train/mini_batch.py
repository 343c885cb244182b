"""Training a node network on sampled neighbourhoods, in one process or several."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.nn.aggregate import LinearAggregate
from scalenet.nn.network import Network
from scalenet.ops.sampling import Sampler
from scalenet.scales.chain import Chain
from scalenet.settings.models import Settings
from scalenet.train.loop import Validation
from scalenet.train.metrics import class_weights, score
from scalenet.train.model import NodeData
from scalenet.train.ranks import current_ranks

# An epoch stays short on a graph of any size, so that patience and plateau keep their meaning.
_MOST_STEPS_AN_EPOCH = 16
_MOST_NODES_VALIDATED = 16_384
_NODES_A_PIECE = 512


class MiniBatch:
    """A `Task` whose steps add up the gradients of small pieces.

    A piece's neighbours and dropout masks follow from its place in the epoch, so a step is the same
    however many ranks share its pieces. Validation reads the same sample every time.
    """

    def __init__(
        self,
        network: Network,
        chains: Sequence[Chain],
        data: NodeData,
        train: Indices,
        val: Indices,
        settings: Settings,
        batch_size: int,
    ) -> None:
        if network.hops > 1:
            raise InputError(
                f"The model {settings.model!r} takes {network.hops} steps along a matrix in one "
                "layer, so it cannot train in mini-batches."
            )
        if settings.batch_norm and batch_size == 1:
            raise InputError("Batch normalisation needs a batch size of 2 or more.")
        self._network, self._settings, self._batch_size = network, settings, batch_size
        self._labels, self._train, self._ranks = data.labels, train, current_ranks()
        self._n_classes = data.n_classes
        self._val = np.sort(np.random.default_rng(0).permutation(val)[:_MOST_NODES_VALIDATED])
        self._like = weight = next(network.parameters()).detach()
        weights = class_weights(data.labels[train], data.n_classes, settings.class_weight)
        self._class_weights = torch.as_tensor(weights).to(weight)
        linear = any(isinstance(part, LinearAggregate) for part in network.layers[0].modules())
        self._sampler = Sampler(
            chains,
            data.features,
            settings.layers,
            settings.fanout,
            gather_once=linear,
            dtype=weight.dtype,
            device=weight.device,
        )

    def losses(self) -> Iterator[Tensor]:
        # The one generator that a checkpoint saves decides the whole epoch.
        generator = self._network.mask_generator
        assert generator is not None
        seed = int(torch.randint(2**32, (), generator=generator, device=generator.device))
        rng = np.random.default_rng(seed)
        steps = min(max(1, len(self._train) // self._batch_size), _MOST_STEPS_AN_EPOCH)
        count = min(len(self._train), steps * self._batch_size)
        self._network.train()
        for batch in np.split(rng.choice(self._train, count, replace=False), steps):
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
        logits = self._like.new_zeros(len(self._val), self._n_classes)
        for number, piece in self._own_pieces(np.arange(len(self._val))):
            logits[piece] = self._logits(self._val[piece], np.random.default_rng(number))
        self._ranks.add_up(logits)
        loss = cross_entropy(logits, self._labels_of(self._val), self._class_weights).item()
        probabilities = logits.softmax(1).cpu().numpy()
        return Validation(
            loss, score(self._settings.metric, self._labels[self._val], probabilities)
        )

    def _accumulate(self, batch: Indices, seed: int, masks: torch.Generator) -> Tensor:
        """Leave the batch's gradient in the parameters, and return its loss."""
        parameters = list(self._network.parameters())
        sizes = [parameter.numel() for parameter in parameters]
        # The gradients and the loss lie in one tensor, which the ranks add up in one message.
        totals = self._like.new_zeros(sum(sizes) + 1)
        for parameter, gradient in zip(parameters, totals[:-1].split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)
        weight = self._class_weights[self._labels_of(batch)].sum()
        for number, piece in self._own_pieces(batch):
            rng = np.random.default_rng([seed, number])
            masks.manual_seed(int(rng.integers(2**32)))
            logits, labels = self._logits(piece, rng), self._labels_of(piece)
            loss = cross_entropy(logits, labels, self._class_weights, reduction="sum") / weight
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

    def _labels_of(self, nodes: Indices) -> Tensor:
        return torch.as_tensor(self._labels[nodes], device=self._like.device)
