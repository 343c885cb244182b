"""From the name of a scale to its matrix.

`A[i, j]` is the edge i -> j, so `A @ X` gives node i the sum over the nodes that it points to.
"""

from collections.abc import Callable, Hashable
from copy import copy
from operator import matmul

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, hstack, vstack

from scalenet.errors import InputError
from scalenet.scales.chain import (
    Chain,
    Multiply,
    balanced,
    column_sums,
    diagonal,
    identity,
    inverse,
    pattern,
    row_sums,
)
from scalenet.scales.expression import Expression, Word, is_backward, kind_of, parse
from scalenet.scales.product import multiply_out
from scalenet.settings.network import MatrixSettings

Sums = NDArray[np.float64]


class Scales:
    """The scaled adjacency matrices of one graph. A `muted` word is made as if it had no edges."""

    def __init__(
        self,
        adjacency: csr_array,
        settings: MatrixSettings | None = None,
        muted: frozenset[Word] = frozenset(),
        kinds: Callable[[str], csr_array] | None = None,
        ids: pd.Index | None = None,
        multiplier: Callable[[Hashable], Multiply] | None = None,
    ) -> None:
        """`kinds` gives the edges of one kind, by its name. With a trace's `multiplier`, the
        degrees are the whole graph's."""
        self.adjacency, self.ids, self._n = adjacency, ids, adjacency.shape[0]
        self._settings, self._muted = settings or MatrixSettings(), muted
        self._kinds, self._multiplier = kinds, multiplier
        self._steps: dict[tuple[str, str], csr_array] = {}

    def using(self, settings: MatrixSettings) -> Scales:
        other = copy(self)
        other._settings, other._steps = settings, self._steps if self._multiplier else {}
        return other

    def chain(self, scale: str) -> Chain:
        """The normalised matrix, as factors. A product of `walks` is not multiplied out."""
        expression = parse(scale)
        if expression == Expression((), ()):
            return (identity(self._n),)
        if expression.has_product and self._settings.weighting == "walks":
            return self._normalise(*self._walks(expression, scale))
        factors = (self.built(scale),)
        return self._normalise(factors, *self._sums(factors, scale))

    def built(self, scale: str) -> csr_array:
        """The matrix before normalisation, with its products binary.

        On weighted edges a union takes the larger weight and an intersection the smaller.
        """
        expression = parse(scale)
        if not expression.rest:
            return self._word(expression.first, scale)
        matrix = self._operand(expression.first, scale)
        for operator, word in expression.rest:
            other = self._operand(word, scale)
            if operator == "|":
                matrix = matrix.maximum(other)
            elif operator == "&":
                matrix = matrix.minimum(other)
            else:
                matrix = matrix - matrix.multiply(pattern(other))
        return matrix

    def _edges(self, letter: str) -> csr_array:
        edges = self.adjacency
        if kind := kind_of(letter):
            if self._kinds is None:
                raise InputError(f"{letter} needs kinds of edge, which only a Graph carries.")
            edges = self._kinds(kind)
        return edges.T.tocsr() if is_backward(letter) else edges

    def _step(self, letter: str) -> csr_array:
        if (key := (letter, self._settings.loops)) not in self._steps:
            self._steps[key] = self._with_loops_settled(self._edges(letter))
        return self._steps[key]

    def _with_loops_settled(self, edges: csr_array) -> csr_array:
        if self._settings.loops == "add":
            return edges + identity(self._n)
        return _without_loops(edges) if self._settings.loops == "remove" else edges

    def _letters(self, word: Word) -> Chain:
        if word in self._muted:
            edgeless = csr_array(self.adjacency.shape, dtype=np.float32)
            return (self._with_loops_settled(edgeless),) * len(word)
        return tuple(map(self._step, word))

    def _word(self, word: Word, scale: str) -> csr_array:
        matrix = multiply_out(self._letters(word) or [identity(self._n)], scale, binary=True)
        generated = len(word) > 1 and self._settings.generated_loops == "remove"
        return _without_loops(matrix) if generated else matrix

    def _operand(self, word: Word, scale: str) -> csr_array:
        if len(word) == 1 and self._settings.loops == "add" and word not in self._muted:
            # In a set, a loop that was there and is added again counts once.
            return self._edges(word[0]).maximum(identity(self._n))
        return self._word(word, scale)

    def _walks(self, expression: Expression, scale: str) -> tuple[Chain, Sums, Sums]:
        if expression.rest:
            raise InputError(
                f"The scale {scale} is a set operation on a product, so it has to be built: "
                "use --weighting binary."
            )
        factors = self._letters(expression.first)
        rows, columns = self._sums(factors, scale)
        if self._settings.generated_loops == "keep":
            return factors, rows, columns
        loops = _closed_walks(factors, scale)
        return _minus_diagonal(factors, loops), _less(rows, loops), _less(columns, loops)

    def _sums(self, factors: Chain, scale: str) -> tuple[Sums, Sums]:
        """Of the rows and of the columns. Only `dir` reads the second."""
        name = "sums", scale, self._settings.loops
        multiply = self._multiplier(name) if self._multiplier else matmul
        rows = row_sums(factors, multiply)
        is_read = self._settings.normalisation == "dir"
        return rows, column_sums(factors, multiply) if is_read else rows

    def _normalise(self, factors: Chain, rows: Sums, columns: Sums) -> Chain:
        # The scalings stay apart from the pattern, in which the engine looks for repeats.
        match self._settings.normalisation:
            case "dir":
                factors = (inverse(rows, 0.5), *factors, inverse(columns, 0.5))
            case "sym":
                factors = (inverse(rows, 0.5), *factors, inverse(rows, 0.5))
            case "row":
                factors = (inverse(rows), *factors)
            case "none":
                return factors
        # Balancing goes by the weights at hand, and every pass of a trace needs the same factors.
        return factors if self._multiplier else balanced(factors)


def _without_loops(matrix: csr_array) -> csr_array:
    loops = matrix.diagonal()
    return matrix - diagonal(loops) if loops.any() else matrix


def _closed_walks(factors: Chain, scale: str) -> Sums:
    """The diagonal of the product, from its two halves."""
    exact, middle = [factor.astype(np.float64) for factor in factors], len(factors) // 2
    left = multiply_out(exact[:middle], scale, binary=False)
    right = multiply_out(exact[middle:], scale, binary=False)
    return np.asarray(left.multiply(right.T).sum(axis=1))


def _minus_diagonal(factors: Chain, loops: Sums) -> Chain:
    """F1 ... Fk - D is [F1, -D] ... [Fk; I], with x carried along beside the middle factors."""
    first, *middle, last = factors
    carried = identity(len(loops))
    return (
        hstack([first, diagonal(-loops)], format="csr"),
        *(block_diag([factor, carried], format="csr") for factor in middle),
        vstack([last, carried], format="csr"),
    )


def _less(sums: Sums, loops: Sums) -> Sums:
    """`sums - loops`, and exactly 0 where only rounding is left."""
    return np.where(sums - loops > 1e-12 * sums, sums - loops, 0)
