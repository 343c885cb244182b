"""AGG: the ways in which a node gathers its neighbours along one or more scales."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from scalenet.ops.attention import attend
from scalenet.ops.block import Block

SELF = "I"


class Term(NamedTuple):
    """One AGG(M, X) of a sum: the scale M and the number that it is multiplied by."""

    scale: str
    coefficient: float = 1


def weight_matrices(count: int, rows: int, columns: int) -> nn.ParameterList:
    return nn.ParameterList(torch.empty(rows, columns) for _ in range(count))


class LinearAggregate(nn.Module):
    """The sum of c (M X W + b) over the terms; with `roots`, of c (M X W + X W' + b).

    `sizes` are the widths in and out, and `scales` lists the matrices of the blocks it is given.
    """

    def __init__(
        self, sizes: tuple[int, int], terms: Sequence[Term], scales: list[str], roots: bool = False
    ) -> None:
        super().__init__()
        products = [*terms, *(Term(SELF, term.coefficient) for term in terms if roots)]
        self._matrices = [scales.index(term.scale) for term in products]
        self._coefficients = [term.coefficient for term in products]
        self.weights = weight_matrices(len(products), *sizes)
        self.biases = nn.Parameter(torch.empty(len(terms), sizes[1]))
        self.bias_shares: Tensor
        shares = torch.tensor(self._coefficients[: len(terms)], dtype=torch.float64)
        self.register_buffer("bias_shares", shares, persistent=False)

    def forward(self, x: Tensor | None, block: Block) -> Tensor:
        if self._coefficients == [1]:
            bias = self.biases.view(-1)
        else:
            bias = self.bias_shares.to(self.biases.dtype) @ self.biases
        weights = list(self.weights.parameters(recurse=False))
        return block.propagate(x, self._matrices, weights, self._coefficients, bias)


class AttentionAggregate(nn.Module):
    """The sum of c (sum_j a_ij x_j W + b) over the terms, with one head (Velickovic et al. 2018).

    a_ij is the softmax, over the entries of row i, of LeakyReLU(x_i W u + x_j W v).
    """

    def __init__(self, sizes: tuple[int, int], terms: Sequence[Term], scales: list[str]) -> None:
        super().__init__()
        self._terms = [(scales.index(term.scale), term.coefficient) for term in terms]
        self._self = scales.index(SELF)
        self.weights = weight_matrices(len(terms), *sizes)
        self.scorers = weight_matrices(len(terms), sizes[1], 2)
        self.biases = nn.Parameter(torch.empty(len(terms), sizes[1]))

    def forward(self, x: Tensor | None, block: Block) -> Tensor:
        _, own_rows = block.entries(self._self)
        outputs = []
        for k, (matrix, coefficient) in enumerate(self._terms):
            rows, columns = block.entries(matrix)
            values = block.transform(x, self.weights[k])
            as_target, as_source = (values @ self.scorers[k]).T.contiguous()
            scores = as_target[own_rows].index_select(0, rows) + as_source.index_select(0, columns)
            gathered = attend(leaky_relu(scores, 0.2), values, rows, columns, len(own_rows))
            outputs.append(coefficient * (gathered + self.biases[k]))
        return sum(outputs[1:], outputs[0])
