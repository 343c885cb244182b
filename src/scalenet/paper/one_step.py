"""The arms of H008-b and its follow-ups: project, propagate once, read out, classify.

P = X W_p + b_p throughout. An affine map commutes with propagation, so M P W is computed as
M (P W), on the few distinct rows of P.
"""

from abc import abstractmethod
from typing import ClassVar

import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from scalenet.nn.affine import Affine
from scalenet.nn.graph_network import GraphNetwork
from scalenet.ops.graph_batch import GraphBatch
from scalenet.paper.laplacian import StepMatrix, step_matrix
from scalenet.settings.graph_models import GraphSettings


class OneStep(GraphNetwork):
    merges = True
    stacks = True
    xavier: ClassVar[bool] = False
    steps: ClassVar[tuple[StepMatrix, ...]] = ()

    def __init__(
        self, n_features: int, n_outputs: int, settings: GraphSettings, generator: torch.Generator
    ) -> None:
        super().__init__(settings)
        # The order of these draws is part of the protocol.
        self.project = Affine(n_features, settings.hidden, generator)
        self.mix = Affine(settings.hidden, settings.hidden, generator, xavier=self.xavier)
        self.head = Affine(settings.hidden, n_outputs, generator)
        self.add_parameters(generator)

    def add_parameters(self, generator: torch.Generator) -> None:
        """For an arm that has more than the three affine maps."""

    def matrices(self, adjacency: csr_array) -> dict[str, csr_array]:
        return {name: step_matrix(adjacency, name) for name in self.steps}

    @abstractmethod
    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor: ...

    def forward(self, batch: GraphBatch) -> Tensor:
        states = self.node_states(self.project(batch.x), batch)
        logits: Tensor = self.head(batch.readout(states, self.settings.readout))
        return logits


class Propagation(OneStep):
    """The operator M, by the order of the weights, by the place of the skip.

    | residual | weights after          | weights before         |
    |----------|------------------------|------------------------|
    | outside  | ReLU(M P W + b) + P    | M ReLU(P W + b) + P    |
    | inside   | ReLU((M + I) P W + b)  | (M + I) ReLU(P W + b)  |
    | none     | ReLU(M P W + b)        | M ReLU(P W + b)        |
    """

    xavier = True

    def matrices(self, adjacency: csr_array) -> dict[str, csr_array]:
        return {name: step_matrix(adjacency, name) for name in ("I", self.settings.operator)}

    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor:
        def propagate(h: Tensor) -> Tensor:
            gathered = batch.gather(self.settings.operator, h)
            inside = self.settings.residual == "inside"
            return gathered + batch.gather("I", h) if inside else gathered

        if self.settings.weights == "after":
            states = (propagate(self.mix.linear(p)) + self.mix.bias).relu()
        else:
            states = propagate(self.mix(p).relu())
        return states + batch.gather("I", p) if self.settings.residual == "outside" else states


class ResidualMLP(OneStep):
    """ReLU(P W + b) + P: the skip and first weights of `Propagation`, and no graph."""

    xavier = True

    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor:
        return torch.relu(self.mix(p)) + p


class NodeMLP(OneStep):
    """ReLU(ReLU(P) W + b)."""

    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor:
        return torch.relu(self.mix(p.relu()))


class OneStepGIN(OneStep):
    """ReLU(((1 + eps) P + M P) W + b), with eps learnt from 0."""

    def add_parameters(self, generator: torch.Generator) -> None:
        self.eps = nn.Parameter(torch.zeros(1, 1))

    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor:
        identity, operator = self.steps
        h = self.mix.linear(p)
        own = batch.gather(identity, (1 + self.eps) * h + self.mix.bias)
        return (own + batch.gather(operator, h)).relu()


class RawGIN(OneStepGIN):
    steps = ("I", "A")


class NormalisedGIN(OneStepGIN):
    steps = ("I", "adjacency")


class Attention(OneStep):
    """ReLU(sum_j a_ij (P W)_j): one head, slope 0.2, no self-loops and no bias."""

    steps = ("I", "A")

    def add_parameters(self, generator: torch.Generator) -> None:
        del self.mix.bias
        scorers = torch.empty(self.settings.hidden, 2)
        self.scorers = nn.Parameter(nn.init.xavier_uniform_(scorers, generator=generator))

    def node_states(self, p: Tensor, batch: GraphBatch) -> Tensor:
        h = self.mix.linear(p)
        own, neighbour = (h @ self.scorers).chunk(2, dim=-1)
        return batch.attend("A", h, batch.gather("I", own), neighbour).relu()
