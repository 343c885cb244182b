"""The design matrix of a linear model: a source gathered along a path."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import issparse
from torch import Tensor

from scalenet.features.sources import AGGREGATES, BRIEF, IDS
from scalenet.graph import Features, Indices
from scalenet.hashing import fingerprint, text_fingerprints
from scalenet.ops.flow import cut
from scalenet.ops.kernels import as_tensor
from scalenet.ops.operator import Operator
from scalenet.ops.plan import CPU
from scalenet.scales.chain import Chain, apply, selection
from scalenet.view import CHAIN, OWN, Path, Table, View

PROJECTIONS, _PROJECTIONS_AT_ONCE = 128, 32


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
        signs_by_id: bool = True,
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
            lengths = view.once(key, partial(self._lengths, view, source == IDS and signs_by_id))
            typical_length = typical_length or lengths.square().mean().sqrt().item() or 1.0
        if not issparse(table):
            lengths = torch.full((len(rows),), typical_length)
        self.typical_length = typical_length
        self._scale = torch.from_numpy(_inverses(lengths.numpy(), typical_length))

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

    def _lengths(self, view: View, by_id: bool) -> Tensor:
        """From random signs, since the rows themselves may be too many to write down."""
        if (width := self._used.shape[1]) <= PROJECTIONS:
            return Tensor(self._product(torch.eye(width)).norm(dim=1))
        squares = torch.zeros(self._operator.shape[0])
        for bits in torch.from_numpy(_bits(view, width, by_id)):
            squares += self._product(bits.float().sub_(0.5)).square().sum(1)
        return squares.mul_(4 / PROJECTIONS).sqrt_()


def outputs(
    view: View,
    source: str,
    path: Path,
    rows: Indices,
    typical_length: float,
    weights: Table,
    name: Hashable,
) -> Table:
    """Some rows of the design matrix, times `weights`."""
    if not view.trace:
        design = Design(view, source, path, rows, typical_length, once=True)
        return design.times(torch.tensor(weights)).numpy()
    table = gathered_source(view, source, path) @ weights
    gathered = apply(view.chain(path), table, view.multiplier(name))
    return np.asarray(gathered[rows] * traced_scale(view, source, path, typical_length)[rows])


def traced_scale(
    view: View, source: str, path: Path, typical_length: float, signs_by_id: bool = True
) -> Table:
    """What `Design` multiplies each row by, for a view with a trace."""
    table, trace = gathered_source(view, source, path), view.trace
    assert trace is not None

    def projection() -> Table:
        if (width := table.shape[1]) <= PROJECTIONS:
            return np.eye(width, PROJECTIONS, dtype=np.float32)
        return _unit_signs(_bits(view, width, source == IDS and signs_by_id))

    def projected() -> Table:
        if source == IDS:
            new = _unit_signs(_bits_of(view.ids))
            return np.asarray(trace.by_node(("signs", source), projection, new))
        return np.asarray(table @ trace.frozen(("signs", source), projection))

    def lengths() -> Table:
        # Paths of several steps along one scale share their first.
        gathered, step = view.once(("projected", source), projected), view.chain(Path(path.scale))
        for k in range(path.steps):
            key = "lengths", source, path.scale, k
            gathered = view.once(key, partial(apply, step, gathered, trace.multiplier(key)))
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", gathered, gathered)))

    if not issparse(table):
        return np.full((len(view.ids), 1), 1 / typical_length, np.float32)
    return _inverses(lengths(), typical_length)


def _inverses(lengths: Table, typical_length: float) -> Table:
    long = lengths > 1e-4 * typical_length
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=long)[:, None]


def _bits(view: View, width: int, by_id: bool) -> NDArray[np.int8]:
    """[batches, width, projections]. Drawn `by_id`, a node's stay the same as its graph grows."""
    shape = PROJECTIONS // _PROJECTIONS_AT_ONCE, width, _PROJECTIONS_AT_ONCE
    draw = partial(np.random.default_rng(0).integers, 0, 2, shape, np.int8)
    return view.once((CHAIN, shape, by_id), partial(_bits_of, view.ids) if by_id else draw)


def _bits_of(ids: pd.Index) -> NDArray[np.int8]:
    batches = np.arange(PROJECTIONS // _PROJECTIONS_AT_ONCE)[:, None]
    words = fingerprint(text_fingerprints(ids), batches).astype("<u4")
    return np.unpackbits(words[..., None].view(np.uint8), axis=2).view(np.int8)


def _unit_signs(bits: NDArray[np.int8]) -> Table:
    return np.asarray((2 * np.hstack([*bits]) - 1) * np.float32(PROJECTIONS**-0.5))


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
