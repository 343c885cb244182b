"""One layer's matrices, cut down to the rows that are wanted and the columns that those read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from scalenet.graph import Features
from scalenet.ops.operator import FLOAT32, Operator, TracedOperator
from scalenet.ops.plan import Matrix
from scalenet.ops.propagate import propagate
from scalenet.scales.chain import Chain, Multiply, apply


@dataclass(eq=False)
class Block:
    """Matrices of one shape, each planned when it is first used.

    A block with `features` is a first layer's: they become the last factor of each operator, and
    its methods take None for `x`. The plan then decides whether `M X` is worth computing once.
    """

    chains: Sequence[Chain]
    features: Features | None = None
    like: Tensor = FLOAT32
    once: bool = False
    """It will be used for one pass, so planning has to be quick."""
    traced: Multiply | None = None
    _operators: dict[int | None, Operator] = field(default_factory=dict, init=False, repr=False)
    _bare: dict[int, Operator] = field(default_factory=dict, init=False, repr=False)
    _entries: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict, init=False, repr=False)

    def propagate(
        self,
        x: Tensor | None,
        matrices: Sequence[int],
        weights: Sequence[Tensor],
        coefficients: Sequence[float],
        bias: Tensor,
    ) -> Tensor:
        """bias + sum of c M x W, where each M is named by its position in `chains`."""
        return propagate(x, [self._operator(k) for k in matrices], weights, coefficients, bias)

    def transform(self, x: Tensor | None, weight: Tensor) -> Tensor:
        """x W, on the rows that the block reads."""
        return (self._operator(None) if x is None else x) @ weight

    def multiply(self, matrix: int, values: Tensor) -> Tensor:
        """M values, for values that `transform` has already made from the input."""
        if self.features is None:
            return self._operator(matrix) @ values
        if matrix not in self._bare:
            self._bare[matrix] = self._plan(self.chains[matrix], None)
        return self._bare[matrix] @ values

    def entries(self, matrix: int) -> tuple[Tensor, Tensor]:
        """The row and the column of each entry, sorted by row, for attention."""
        if matrix not in self._entries:
            *rest, last = self.chains[matrix]
            rows, columns = apply(rest, last).tocoo().coords
            self._entries[matrix] = self._indices(rows), self._indices(columns)
        return self._entries[matrix]

    @torch.inference_mode(False)  # They are kept, perhaps for a step that needs a gradient.
    def _indices(self, positions: np.ndarray) -> Tensor:
        return torch.as_tensor(positions, dtype=torch.int64, device=self.like.device)

    def _operator(self, matrix: int | None) -> Operator:
        if matrix not in self._operators:
            chain = () if matrix is None else self.chains[matrix]
            self._operators[matrix] = self._plan(chain, self.features)
        return self._operators[matrix]

    def _plan(self, chain: Chain, features: Features | None) -> Operator:
        if self.traced:
            return TracedOperator(chain, features, self.traced)
        factors: list[Matrix] = [*chain, *([] if features is None else [features])]
        return Operator(*factors, like=self.like, once=self.once)
