"""One graph as the members of a blend see it. Each view of it is computed once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from scalenet.auto.sources import Sources
from scalenet.graph import Features
from scalenet.ops.operator import Operator
from scalenet.scales.chain import Chain
from scalenet.scales.expression import Word
from scalenet.scales.matrix import Scales
from scalenet.scales.muting import is_muted, muting
from scalenet.settings.network import MatrixSettings
from scalenet.train.model import NodeData, Progress

Table: TypeAlias = NDArray[np.float32]
T = TypeVar("T")

OWN, BOTH_WAYS = "I", "A|At"
DIRECTED = ("A", "At", "AAt", "AtA", "AA", "AtAt")
UNDIRECTED = ("A", "AA")


class Path(NamedTuple):
    """`steps` hops along a scale. `A|At` has loops added, and so smooths; others have none."""

    scale: str
    steps: int = 1

    def __str__(self) -> str:
        name = f"{self.scale} with loops" if self.scale == BOTH_WAYS else self.scale
        return name if self.steps == 1 else f"{name}, {self.steps} steps"


class Context:
    def __init__(self, data: NodeData, sources: Sources, progress: Progress | None = None) -> None:
        self.data, self.sources = data, sources
        self.progress: Progress = progress or (lambda *_: None)
        self._memo: dict[Any, Any] = {}
        self._scales = {
            loops: Scales(data.adjacency, MatrixSettings(loops=loops, normalisation="dir"))
            for loops in ("add", "remove")
        }
        self._means = Scales(data.adjacency, MatrixSettings(loops="remove", normalisation="row"))

    def once(self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = compute()
        value: T = self._memo[key]
        return value

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The first- and second-scale words that differ on this graph."""
        adjacency = self.data.adjacency
        if not adjacency.nnz:
            return ()
        return DIRECTED if (adjacency != adjacency.T).nnz else UNDIRECTED

    def source(self, name: str) -> Features:
        return self.once(name, lambda: self.sources.matrix(name, self.data))

    def chain(self, path: Path) -> Chain:
        scales = self._scales["add" if path.scale == BOTH_WAYS else "remove"]
        return self.once(("chain", path.scale), lambda: scales.chain(path.scale)) * path.steps

    def smooth(self, table: Table) -> Table:
        operator = self.once("smooth", lambda: Operator(*self.chain(Path(BOTH_WAYS))))
        return operator.multiply(torch.from_numpy(table)).numpy()

    def mean(self, word: Word, table: Table) -> Table:
        """For each node, the mean of `table` over its neighbours, taken letter after letter."""
        if is_muted(word):
            return np.zeros_like(table)
        for letter in reversed(word):
            table = self._step(letter).multiply(torch.from_numpy(table)).numpy()
        return table

    @muting(None)
    def _step(self, letter: str) -> Operator:
        return self.once(("mean", letter), lambda: Operator(*self._means.chain(letter)))

    @muting(None)
    def degrees(self, letter: str) -> Table:
        counts: Table = np.diff(self._means.built(letter).indptr).astype(np.float32)
        return counts[:, None]
