"""A stack of layers with COMB2 on top: everything about a node network but its layer."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from scalenet.nn.aggregate import AttentionAggregate
from scalenet.nn.combine import Combine
from scalenet.nn.initial import uninitialised
from scalenet.nn.module import GraphModule
from scalenet.ops.block import Block
from scalenet.ops.flow import Flow
from scalenet.ops.rowwise import dropout, relu, unit_rows
from scalenet.scales.chain import Chain
from scalenet.scales.expression import parse
from scalenet.scales.matrix import Scales
from scalenet.settings.models import resolve_settings


class Layer(GraphModule):
    """One step of message passing."""

    scales: Sequence[str] = ()
    """The scales that it names, unless it builds matrices of its own."""
    hops = 1
    """How many times in a row it multiplies by its matrices. Above 1 they are left square."""

    @abstractmethod
    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        """[block's columns, in_channels] to [block's rows, out_channels]."""

    def extra_repr(self) -> str:
        return f"scales={self.scales}"

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Column k of `edge_index` is the edge `edge_index[0, k] -> edge_index[1, k]`."""
        with self.in_own_precision(x) as x:
            return self.convolve(x, self.block_for(x, edge_index, edge_weight))


class Network(GraphModule):
    """Z = head(COMB2(X1, ..., XL)), Eq. 12, where each layer is followed by optional batch norm,
    ReLU, dropout and L2 normalisation. A subclass gives its name and makes its layer.
    """

    name: ClassVar[str]
    """The model that it is, unless the option `model` names a variant."""
    parts: ClassVar[int] = 1
    """A state is this many vectors of width `hidden`, side by side. Several need a head."""
    dropout_between_layers: ClassVar[bool] = True
    """If not, only the last state is dropped out."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        generator: torch.Generator | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.settings = settings = resolve_settings({"model": self.name, **options})
        widths = [in_channels] + [settings.hidden] * settings.layers
        self.comb2: Combine | None = None
        self.head: nn.Linear | None = None
        if settings.comb2 != "last":
            self.comb2 = Combine(settings.comb2, self.parts * settings.hidden, settings.layers)
            self.head = uninitialised(nn.Linear, self.comb2.out_channels, out_channels)
        elif self.parts > 1:
            self.head = uninitialised(nn.Linear, self.parts * settings.hidden, out_channels)
        else:
            widths[-1] = out_channels
        self._layers = self.make_layers(widths)
        self.layers = nn.ModuleList(self._layers)
        normed = widths[1:] if settings.batch_norm else []
        self.norms = nn.ModuleList(nn.BatchNorm1d(self.parts * width) for width in normed)
        self.mask_generator: torch.Generator | None = None
        self.reset_parameters(generator)

    @abstractmethod
    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        """A layer whose weights are left for the network to draw."""

    def make_layers(self, widths: list[int]) -> list[Layer]:
        """If the layers differ, the last one's matrices are those of all."""
        return [self.make_layer(*sizes) for sizes in pairwise(widths)]

    def activate(self, x: Tensor) -> Tensor:
        return relu(x)

    @property
    def hops(self) -> int:
        return max(layer.hops for layer in self._layers)

    @property
    def scales(self) -> Sequence[str]:
        return self._layers[-1].scales

    @property
    def reach(self) -> float:
        """How many edges away a node's output reads. Unknown for matrices of a layer's own."""
        lengths = (len(word) for it in self.scales for word in parse(it).words)
        return max(lengths, default=math.inf) * self.hops * self.settings.layers

    @property
    def is_local(self) -> bool:
        """Whether it only multiplies by scales whose entries come from single edges or walks.
        Attention, a built product and a matrix of a layer's own need more of the graph."""
        settings, scales = self.settings, self.scales
        walks = (settings.weighting, settings.generated_loops) == ("walks", "keep")
        built = not walks and any(parse(it).has_product for it in scales)
        attends = any(isinstance(it, AttentionAggregate) for it in self.modules())
        return bool(scales) and not (built or attends)

    def matrices(self, scales: Scales) -> list[Chain]:
        return self._layers[-1].matrices(scales)

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Logits, [nodes, out_channels]."""
        with self.in_own_precision(x) as x:
            return self.on_block(x, self.block_for(x, edge_index, edge_weight))

    def on_block(self, x: Tensor, block: Block) -> Tensor:
        flow = Flow([block] * len(self._layers))
        return self.logits(self.stem(flow, x), flow)

    def stem(self, flow: Flow, x: Tensor | None = None) -> Tensor:
        """The first layer alone, which is the same in training and in evaluation."""
        return self._layers[0].convolve(x, flow.blocks[0])

    def logits(self, stem: Tensor, flow: Flow) -> Tensor:
        joined = self._joined(stem, flow)
        return flow.targets(joined if self.head is None else self.head(joined))

    def embeddings(self, stem: Tensor, flow: Flow) -> Tensor:
        """What the head reads; without one, the state before the last layer, or its output."""
        if self.head is not None:
            return flow.targets(self._joined(stem, flow))
        states = self._states(stem, flow)
        layer = max(0, len(states) - 2)
        return flow.targets(flow.pick(layer, states[layer]))

    def _joined(self, stem: Tensor, flow: Flow) -> Tensor:
        states = self._states(stem, flow)
        if self.comb2 is None:
            return states[-1]
        joined: Tensor = self.comb2([flow.pick(k, state) for k, state in enumerate(states)])
        return joined

    def _states(self, stem: Tensor, flow: Flow) -> list[Tensor]:
        states = [self._finish(0, stem, flow)]
        for k in range(1, len(self._layers)):
            output = self._layers[k].convolve(states[-1], flow.blocks[k])
            states.append(self._finish(k, output, flow))
        return states

    def _finish(self, layer: int, x: Tensor, flow: Flow) -> Tensor:
        settings = self.settings
        if settings.batch_norm:
            norm = self.norms[layer]
            x = flow.over_nodes(norm, x) if self.training else norm(x)
        last = layer == settings.layers - 1
        if last and self.head is None:
            return x
        if settings.relu:
            x = self.activate(x)
        if settings.dropout and self.training and (last or self.dropout_between_layers):
            x = dropout(x, settings.dropout, self.mask_generator)
        return unit_rows(x) if settings.l2 else x
