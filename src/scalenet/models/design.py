"""The design matrix of a linear model: a source gathered along a path."""

from functools import partial

import numpy as np
import torch
from scipy.sparse import issparse
from torch import Tensor

from scalenet.features.sources import AGGREGATES, BRIEF
from scalenet.graph import Features, Indices
from scalenet.ops.flow import cut
from scalenet.ops.kernels import as_tensor
from scalenet.ops.operator import Operator
from scalenet.ops.plan import CPU
from scalenet.scales.chain import selection
from scalenet.view import OWN, Path, View

PROJECTIONS = 128


def gathered_source(view: View, source: str, path: Path) -> Features:
    return view.source(BRIEF if source == AGGREGATES and path.scale != OWN else source)


class Design:
    """Some rows of `path @ source`. Those of a sparse source have about unit length, and others
    are divided by `typical_length`, which by default is their own."""

    def __init__(
        self,
        view: View,
        source: str,
        path: Path,
        rows: Indices,
        typical_length: float | None = None,
        *,
        once: bool = False,
    ) -> None:
        table, chain = gathered_source(view, source, path), view.chain(path)
        if len(rows) < table.shape[0]:
            factors, read = cut(chain, rows)
            chain = (*factors, selection(read, table.shape[0]))
        if once or issparse(table):
            self._operator = Operator(*chain, table, once=True)
        else:
            product = Operator(*chain, once=True).multiply(as_tensor(table, torch.float32, CPU))
            self._operator = Operator(product.numpy(), once=True)
        if typical_length is None or issparse(table):
            key = "lengths", source, path, rows.tobytes()
            lengths = view.once(key, partial(self._lengths, view, table.shape[1]))
            typical_length = typical_length or lengths.square().mean().sqrt().item() or 1.0
        if not issparse(table):
            lengths = torch.full((len(rows),), typical_length)
        self.typical_length = typical_length
        self._scale = torch.where(lengths > 1e-4 * typical_length, 1 / lengths, 0)[:, None]

    def _lengths(self, view: View, width: int) -> Tensor:
        """From random signs, since the rows themselves may be too many to write down."""
        if width <= PROJECTIONS:
            return Tensor(self._operator.multiply(torch.eye(width)).norm(dim=1))
        shape = (4, width, PROJECTIONS // 4)
        draw = partial(np.random.default_rng(0).integers, 0, 2, shape, np.int8)
        squares = torch.zeros(self._operator.shape[0])
        for bits in torch.from_numpy(view.once(shape, draw)):
            squares += self._operator.multiply(bits.float().sub_(0.5)).square().sum(1)
        return squares.mul_(4 / PROJECTIONS).sqrt_()

    def times(self, weights: Tensor) -> Tensor:
        return self._operator.multiply(weights) * self._scale

    def weights(self, duals: Tensor) -> Tensor:
        return self._operator.multiply(duals.flatten(1) * self._scale, transposed=True)

    def kernel(self, duals: Tensor) -> Tensor:
        return self.times(self.weights(duals)).view(duals.shape)
