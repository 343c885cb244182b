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
from scalenet.scales.chain import Chain, selection
from scalenet.view import CHAIN, OWN, Path, Table, View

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
        if isinstance(table, np.ndarray):
            self._operator, used = _dense(chain, table, rows, once=once), np.arange(table.shape[1])
        else:
            factors, used = _some_rows((*chain, table), rows)
            self._operator = Operator(*factors, once=True)
        self._used = Operator(selection(used, table.shape[1]), once=True)
        if typical_length is None or issparse(table):
            key = "lengths", source, path, rows.tobytes()
            lengths = view.once(key, partial(self._lengths, view))
            typical_length = typical_length or lengths.square().mean().sqrt().item() or 1.0
        if not issparse(table):
            lengths = torch.full((len(rows),), typical_length)
        self.typical_length = typical_length
        self._scale = torch.where(lengths > 1e-4 * typical_length, 1 / lengths, 0)[:, None]

    def times(self, weights: Tensor) -> Tensor:
        return self._product(weights) * self._scale

    def weights(self, duals: Tensor) -> Tensor:
        return self._used.multiply(self._used_weights(duals), transposed=True)

    def kernel(self, duals: Tensor) -> Tensor:
        return (
            self._operator.multiply(self._used_weights(duals)).mul_(self._scale).view(duals.shape)
        )

    def _product(self, weights: Tensor) -> Tensor:
        return self._operator.multiply(self._used.multiply(weights))

    def _used_weights(self, duals: Tensor) -> Tensor:
        """Those of the columns that these rows have an entry in."""
        return self._operator.multiply(duals.flatten(1) * self._scale, transposed=True)

    def _lengths(self, view: View) -> Tensor:
        """From random signs, since the rows themselves may be too many to write down."""
        if (width := self._used.shape[1]) <= PROJECTIONS:
            return Tensor(self._product(torch.eye(width)).norm(dim=1))
        shape = (4, width, PROJECTIONS // 4)
        draw = partial(np.random.default_rng(0).integers, 0, 2, shape, np.int8)
        squares = torch.zeros(self._operator.shape[0])
        for bits in torch.from_numpy(view.once((CHAIN, shape), draw)):
            squares += self._product(bits.float().sub_(0.5)).square().sum(1)
        return squares.mul_(4 / PROJECTIONS).sqrt_()


def _some_rows(chain: Chain, rows: Indices) -> tuple[Chain, Indices]:
    whole = len(rows) == chain[0].shape[0]
    return (chain, np.arange(chain[-1].shape[1])) if whole else cut(chain, rows)


def _dense(chain: Chain, table: Table, rows: Indices, *, once: bool) -> Operator:
    """Multiplied out, unless it is used only `once`."""
    factors, read = _some_rows(chain, rows)
    factors = (*factors, selection(read, len(table)))
    if once:
        return Operator(*factors, table, once=True)
    product = Operator(*factors, once=True).multiply(as_tensor(table, torch.float32, CPU))
    return Operator(product.numpy(), once=True)
