"""ScaleNet: Eq. 8 to 12 of "Scale Invariance of Graph Neural Networks" (arXiv:2411.19392)."""

from collections.abc import Sequence
from typing import Literal, final

import torch
from torch import Tensor, nn

from scalenet.errors import InputError, naming_misspelt_options
from scalenet.nn.aggregate import SELF, AttentionAggregate, LinearAggregate, Term
from scalenet.nn.combine import Combine
from scalenet.nn.initial import uninitialised
from scalenet.nn.network import Layer, Network
from scalenet.ops.block import Block
from scalenet.scales.chain import Chain
from scalenet.scales.expression import parse
from scalenet.scales.matrix import Scales
from scalenet.settings.network import Combination, LayerSettings, NetworkSettings


def agg_b(a: float, m: str, n: str) -> list[Term]:
    """AGG-B_a(M, N, X) as a sum of terms. It is empty for a = -1."""
    if a == 2:
        return [Term(f"{m}|{n}")]  # Eq. 9
    if a == 3:
        return [Term(f"{m}&{n}")]  # Eq. 10
    terms = [Term(m, (1 + a) * a), Term(n, (1 + a) * (1 - a))]  # Eq. 8
    return [term for term in terms if term.coefficient]


@final
class ScaleConv(Layer):
    """COMB1(AGG-B_alpha(A, At, X), AGG-B_beta(AAt, AtA, X), AGG-B_gamma(AA, AtAt, X)), Eq. 11.

    `A` gathers from the nodes that a node points to, the reverse of PyG's default flow. With
    `initialise=False` the weights are left to `reset_parameters`.

    >>> ScaleConv(16, 64, alpha=1, beta=0.5).scales
    ['A', 'AAt', 'AtA', 'I']
    """

    @naming_misspelt_options
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        alpha: float = 0.5,
        beta: float = -1,
        gamma: float = -1,
        scales: Sequence[str] | None = None,
        self_term: bool = True,
        aggregation: Literal["gcn", "sage", "gat"] = "gcn",
        comb1: Combination = "sum",
        weighting: Literal["walks", "binary"] = "walks",
        loops: Literal["keep", "add", "remove"] = "keep",
        generated_loops: Literal["keep", "remove"] = "keep",
        normalisation: Literal["dir", "sym", "row", "none"] = "row",
        initialise: bool = True,
    ) -> None:
        super().__init__()
        self.settings = settings = LayerSettings.parse(**LayerSettings.among(locals()))
        self.in_channels, self.out_channels = in_channels, out_channels
        inputs = comb1_inputs(settings)
        named = [term.scale for terms in inputs for term in terms]
        _check_scales(named, settings)
        self.scales = list(dict.fromkeys(named + [SELF] * (settings.aggregation != "gcn")))
        self.comb1: Combine | None = None
        if settings.comb1 == "sum":
            inputs = [[term for terms in inputs for term in terms]]
        else:
            self.comb1 = Combine(settings.comb1, out_channels, len(inputs))
            self.after_comb1 = uninitialised(nn.Linear, self.comb1.out_channels, out_channels)
        self._switched_on = [bool(terms) for terms in inputs]
        self.aggregates = nn.ModuleList(self._aggregate(terms) for terms in inputs if terms)
        if initialise:
            self.reset_parameters()

    def _aggregate(self, terms: list[Term]) -> nn.Module:
        sizes, scales = (self.in_channels, self.out_channels), [*self.scales]
        if self.settings.aggregation == "gat":
            return AttentionAggregate(sizes, terms, scales)
        return LinearAggregate(sizes, terms, scales, roots=self.settings.aggregation == "sage")

    def matrices(self, scales: Scales) -> list[Chain]:
        fixed = {"gcn": self.settings.normalisation, "sage": "row", "gat": "none"}
        normalisation = fixed[self.settings.aggregation]
        scales = scales.using(self.settings.model_copy(update={"normalisation": normalisation}))
        return list(map(scales.chain, self.scales))

    def convolve(self, x: Tensor | None, block: Block) -> Tensor:
        outputs: list[Tensor] = [aggregate(x, block) for aggregate in self.aggregates]
        if self.comb1 is None:
            return outputs[0]
        zeros, computed = torch.zeros_like(outputs[0]), iter(outputs)
        inputs = [next(computed) if on else zeros for on in self._switched_on]
        combined: Tensor = self.after_comb1(self.comb1(inputs))
        return combined

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, scales={self.scales}"


def comb1_inputs(settings: LayerSettings) -> list[list[Term]]:
    if settings.scales:
        inputs = [[Term(scale)] for scale in settings.scales]
    else:
        inputs = [
            agg_b(settings.alpha, "A", "At"),
            agg_b(settings.beta, "AAt", "AtA"),
            agg_b(settings.gamma, "AA", "AtAt"),
        ]
    # SAGE has a self term in each AGG already.
    if settings.self_term and settings.aggregation != "sage" and [Term(SELF)] not in inputs:
        inputs.append([Term(SELF)])
    return inputs


def _check_scales(scales: Sequence[str], settings: LayerSettings) -> None:
    if not scales:
        raise InputError("Alpha, beta and gamma are all -1, so the layer has nothing to read.")
    products = [scale for scale in scales if parse(scale).has_product]
    if products and settings.aggregation == "gat" and settings.weighting == "walks":
        raise InputError(f"Attention over {products[0]} needs its entries: use --weighting binary.")


@final
class ScaleNet(Network):
    """A stack of `ScaleConv` layers."""

    name = "scalenet"

    @naming_misspelt_options
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        layers: int = 2,
        hidden: int = 64,
        comb2: Combination | Literal["last"] = "max",
        batch_norm: bool = False,
        relu: bool = True,
        dropout: float = 0.5,
        l2: bool = False,
        alpha: float = 0.5,
        beta: float = -1,
        gamma: float = -1,
        scales: Sequence[str] | None = None,
        self_term: bool = True,
        aggregation: Literal["gcn", "sage", "gat"] = "gcn",
        comb1: Combination = "sum",
        weighting: Literal["walks", "binary"] = "walks",
        loops: Literal["keep", "add", "remove"] = "keep",
        generated_loops: Literal["keep", "remove"] = "keep",
        normalisation: Literal["dir", "sym", "row", "none"] = "row",
        generator: torch.Generator | None = None,
    ) -> None:
        options = NetworkSettings.among(locals())
        super().__init__(in_channels, out_channels, generator=generator, **options)

    def make_layer(self, in_channels: int, out_channels: int) -> Layer:
        options = self.settings.model_dump(include=set(LayerSettings.model_fields))
        return ScaleConv(in_channels, out_channels, initialise=False, **options)
