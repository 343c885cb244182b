"""Flows to a few nodes, along a sample of each matrix's entries."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.graph import Features, Indices
from scalenet.ops.block import Block
from scalenet.ops.flow import Flow
from scalenet.ops.fold import fold
from scalenet.ops.kernels import as_tensor
from scalenet.ops.operator import FLOAT32, Operator, precision_of
from scalenet.ops.plan import CPU
from scalenet.scales.chain import Chain, selection


def sample_rows(matrix: csr_array, rows: Indices, fanout: int, rng: Generator) -> csr_array:
    """`matrix[rows]` in expectation, with at most `fanout` entries a row.

    A longer row is cut into `fanout` runs, and one entry stands for each run. So no entry is drawn
    twice, and a hub takes no more time than any other node.
    """
    starts = matrix.indptr[rows]
    lengths = (matrix.indptr[rows + 1] - starts).astype(np.int64)
    counts = np.minimum(lengths, fanout)
    pointers = np.concatenate([[0], np.cumsum(counts)])
    run = np.arange(pointers[-1]) - np.repeat(pointers[:-1], counts)
    starts, lengths, counts = (np.repeat(values, counts) for values in (starts, lengths, counts))
    first = run * lengths // counts
    sizes = (run + 1) * lengths // counts - first
    entries = starts + first + (rng.random(len(run)) * sizes).astype(np.int64)
    values = matrix.data[entries] * sizes.astype(matrix.dtype)
    return csr_array((values, matrix.indices[entries], pointers), (len(rows), matrix.shape[1]))


class Sampler:
    """Makes flows in time and memory that follow the batch, whatever the size of the graph.

    The entries keep the normalisation of the whole graph. With `gather_once`, a linear first layer
    on dense features reads rows of each exact M X, computed here; its sample would be the largest
    and, at hubs, the noisiest.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        features: Features,
        depth: int,
        fanout: int,
        *,
        gather_once: bool = False,
        like: torch.Tensor = FLOAT32,
    ) -> None:
        cast = ([it.astype(precision_of(like), copy=False) for it in chain] for chain in chains)
        self._chains = [tuple(fold(factors)) for factors in cast]
        self._features, self._depth, self._fanout, self._like = features, depth, fanout, like
        self._gathered = []
        if gather_once and isinstance(features, np.ndarray):
            self._gathered = [self._gather(chain, features) for chain in self._chains]

    def flow(self, targets: Indices, rng: Generator) -> Flow:
        """`targets` are sorted and distinct."""
        layers = [targets]
        blocks: list[Block] = []
        for _ in range(self._depth - 1):
            chains, inputs = self._sample(layers[0], targets, rng)
            blocks.insert(0, self._block(chains))
            layers.insert(0, inputs)
        if self._gathered:
            first = self._block([(table[layers[0]],) for table in self._gathered])
        else:
            chains, inputs = self._sample(layers[0], targets, rng)
            first = self._block(chains, self._features[inputs])
        picks = [selection(np.searchsorted(rows, targets), len(rows)) for rows in layers]
        operators = [Operator(p, like=self._like, once=True) for p in picks]
        return Flow([first, *blocks], operators)

    def _gather(self, chain: Chain, features: NDArray[np.float32]) -> NDArray[np.float32]:
        operator = Operator(*chain, like=self._like.new_empty(0, device=CPU), once=True)
        return operator.multiply(as_tensor(features, self._like.dtype, CPU)).numpy()

    def _sample(
        self, rows: Indices, targets: Indices, rng: Generator
    ) -> tuple[list[Chain], Indices]:
        """Each chain's `rows`, and the nodes that they read. The targets are always among those."""
        chains = []
        for chain in self._chains:
            factors = [sample_rows(chain[0], rows, self._fanout, rng)]
            for factor in chain[1:]:
                (factors[-1],), read = _narrowed([factors[-1]], targets[:0])
                factors.append(sample_rows(factor, read, self._fanout, rng))
            chains.append(factors)
        lasts, inputs = _narrowed([factors[-1] for factors in chains], targets)
        return [(*factors[:-1], last) for factors, last in zip(chains, lasts, strict=True)], inputs

    def _block(self, chains: Sequence[Chain], features: Features | None = None) -> Block:
        return Block(chains, features, self._like, once=True)


def _narrowed(matrices: list[csr_array], also: Indices) -> tuple[list[csr_array], Indices]:
    """The matrices with only the columns that any of them uses, and `also`; and those columns."""
    used = [matrix.indices for matrix in matrices]
    columns, renumbered = np.unique(np.concatenate([*used, also]), return_inverse=True)
    pieces = np.split(renumbered, np.cumsum([len(indices) for indices in used]))
    return [
        csr_array((matrix.data, indices, matrix.indptr), (matrix.shape[0], len(columns)))
        for matrix, indices in zip(matrices, pieces[:-1], strict=True)
    ], columns
