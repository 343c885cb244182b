"""All that a model may see of a graph, or of a set of graphs."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import matmul
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import joblib
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from scalenet.events import Times
from scalenet.features.edge_kinds import EdgeKinds
from scalenet.features.sources import STRUCTURE, Sources
from scalenet.features.structure import structural_features
from scalenet.graph import Features, Indices
from scalenet.graph_set import spans, take_blocks
from scalenet.ops.flow import cut
from scalenet.ops.operator import Operator
from scalenet.ops.trace import Trace
from scalenet.scales.chain import Chain, Multiply, apply, pattern
from scalenet.scales.expression import Word
from scalenet.scales.matrix import Scales
from scalenet.settings.network import MatrixSettings
from scalenet.tasks.splits import AT_RANDOM, HoldOut
from scalenet.tasks.target import Examples, Target

type Table = NDArray[np.float32]

OWN, BOTH_WAYS = "I", "A|At"
CHAIN = "chain"
_FEW_AMONG = 200
_WITH_LOOPS, _WITHOUT_LOOPS = MatrixSettings(loops="add"), MatrixSettings(loops="remove")
_MEANS = MatrixSettings(loops="remove", normalisation="row")

# So that a thread waits for what another is computing. A view that held locks would not pickle.
_LOCKS = WeakValueDictionary[Any, Lock]()


class Path(NamedTuple):
    """`steps` hops along a scale. `A|At` has loops added, and so smooths; others have none."""

    scale: str
    steps: int = 1

    def __str__(self) -> str:
        name = f"{self.scale} with loops" if self.scale == BOTH_WAYS else self.scale
        return name if self.steps == 1 else f"{name}, {self.steps} steps"


@dataclass(frozen=True, eq=False)
class View:
    """Row i of `adjacency`, `features` and `ids` is node i. What derives from them is made once."""

    adjacency: csr_array
    features: Features
    ids: pd.Index
    """As text. For a set, those of its graphs."""
    target: Target
    known: Examples
    """The only labels here. A model learns from them, and may read them as inputs."""
    offsets: Indices | None = None
    """For a set, where each graph's nodes start. A row to predict is then a graph."""
    has_features: bool = True
    """If not, `features` are measures of the edges that stand in for them."""
    ids_are_features: bool = True
    muted: frozenset[Word] = frozenset()
    """Paths that gather nothing, as if the graph had no edges."""
    sources: Sources | None = None
    """How the base models of an ensemble divide and scale the features."""
    kinds: EdgeKinds = field(default_factory=EdgeKinds)
    aggregates: tuple[bool, ...] = ()
    """For each of the last features, which aggregate events: whether neighbours gather it."""
    cutoffs: Times | None = None
    """Each row's, if there are any. The rows are then in their order, and no edge joins two."""
    hold_out: HoldOut = AT_RANDOM
    trace: Trace | None = None
    """Records a prediction, or lets a patch stand for the whole graph. So whatever a prediction
    gathers from other nodes has a `name`."""
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.ids))

    @property
    def is_known(self) -> NDArray[np.bool_]:
        return np.bincount(self.known.rows, minlength=len(self.ids)) > 0

    @property
    def has_cutoffs(self) -> bool:
        return self.cutoffs is not None

    def with_labels(self, known: Examples, target: Target | None = None) -> View:
        return self._sharing(self._memo, known=known, target=target or self.target)

    def with_hold_out(self, hold_out: HoldOut) -> View:
        return self._sharing(self._memo, hold_out=hold_out)

    def with_sources(self, sources: Sources | None = None, *, topics: bool = False) -> View:
        """By default, those that suit this graph. What derives from the latest is kept."""
        latest, memo = self._memo.get("sources", (None, {}))
        if sources is None or sources is not latest:
            memo = {}
        if sources is None:
            none = np.zeros((len(self.ids), 0), np.float32)
            features = self.features if self.has_features else none
            ids = self.ids if self.ids_are_features else None
            structure = self.structure()
            sources = Sources.fit(structure, features, ids, topics, self.aggregates)
            memo[STRUCTURE] = sources.standardised(structure)
        self._memo["sources"] = sources, memo
        return self._sharing(memo, sources=sources)

    def forget(self) -> None:
        """Free what has been derived, also for the views that share it."""
        self._memo.get("sources", (None, {}))[1].clear()
        self._memo.clear()

    def forget_chains(self) -> None:
        """Free only what is kept under a key that starts with `CHAIN`."""
        for key in [it for it in self._memo if isinstance(it, tuple) and it[0] == CHAIN]:
            del self._memo[key]

    def _sharing(self, memo: dict[Any, Any], **changes: Any) -> View:
        view = replace(self, **changes)
        object.__setattr__(view, "_memo", memo)
        return view

    def until(self, rows: Indices) -> View:
        """With cutoffs, without the rows that are later than all of these."""
        if (times := self.cutoffs) is None:
            return self
        kept = slice(int(np.searchsorted(times, times[rows].max(), side="right")))
        parts = {"features": self.features[kept], "ids": self.ids[kept]}
        return replace(self, adjacency=self.adjacency[kept, kept], **parts)

    def without(
        self,
        *,
        paths: Iterable[Word] = (),
        edges: bool = False,
        columns: Sequence[Any] = (),
        ids: bool = False,
    ) -> View:
        """Columns and ids are shuffled: zeros in their place would be values like any other."""
        shuffle = np.random.default_rng(0).permutation
        edgeless = csr_array(self.adjacency.shape, dtype=np.float32)
        return replace(
            self,
            adjacency=edgeless if edges else self.adjacency,
            kinds=replace(self.kinds, logs=()) if edges else self.kinds,
            features=_shuffled(self.features, columns) if columns else self.features,
            ids=self.ids[shuffle(len(self.ids))] if ids else self.ids,
            muted=self.muted.union(paths),
        )

    def take_graphs(self, chosen: Indices) -> View:
        """Some graphs of a set, without labels."""
        assert self.offsets is not None
        nodes, offsets = spans(self.offsets, chosen)
        adjacency = take_blocks(self.adjacency, self.offsets, self.offsets, chosen)
        taken = {"features": self.features[nodes], "ids": self.ids[chosen], "known": self.known[:0]}
        return replace(
            self, adjacency=adjacency, offsets=offsets, kinds=self.kinds.take(nodes), **taken
        )

    def once[T](self, key: Any, compute: Callable[[], T]) -> T:
        """Shared with the views of other labels, so a key must hold any that it depends on."""
        if key not in self._memo:
            with _LOCKS.setdefault((id(self._memo), key), Lock()):
                if key not in self._memo:
                    self._memo[key] = compute()
        value: T = self._memo[key]
        return value

    def frozen[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        """What depends on the whole graph, so that a patch cannot compute it."""
        return self.trace.frozen(name, compute) if self.trace else compute()

    def multiplier(self, name: Hashable) -> Multiply:
        return self.trace.multiplier(name) if self.trace else matmul

    @property
    def scales(self) -> Scales:
        def made() -> Scales:
            kinds, multiplier = self.kinds.matrix, self.trace.multiplier if self.trace else None
            return Scales(self.adjacency, None, self.muted, kinds, self.ids, multiplier)

        return self.once("scales", made) if self.trace else made()

    @property
    def distinct_scales(self) -> tuple[str, ...]:
        """The first- and second-scale paths that differ on this graph."""
        if not (edges := self.adjacency).nnz:
            return ()
        directed = self.once("directed", lambda: (edges != edges.T).nnz)
        return ("A", "At", "AAt", "AtA", "AA", "AtAt") if directed else ("A", "AA")

    def source(self, name: str) -> Features:
        sources = self.sources
        assert sources is not None
        if name == STRUCTURE:
            return self.once(name, lambda: sources.standardised(self.structure()))
        return self.once(name, lambda: sources.matrix(name, self.features, self.ids))

    def structure(self) -> NDArray[np.float64]:
        return structural_features(self.adjacency, self.multiplier(STRUCTURE))

    def chain(self, path: Path) -> Chain:
        settings = _WITH_LOOPS if path.scale == BOTH_WAYS else _WITHOUT_LOOPS
        scales = self.once((CHAIN, settings), lambda: self.scales.using(settings))
        return self.once((CHAIN, path.scale), lambda: scales.chain(path.scale)) * path.steps

    def smooth(self, table: Table, name: Hashable = None) -> Table:
        return self._times("smooth", lambda: self.chain(Path(BOTH_WAYS)), table, name)

    def are_few(self, rows: Indices) -> bool:
        """So few that to gather for them alone is quicker than to gather for all, and keep that."""
        return not self.trace and len(rows) * _FEW_AMONG < len(self.ids)

    def mean(
        self, word: Word, table: Table, name: Hashable = None, rows: Indices | None = None
    ) -> Table:
        """For each node, or some `rows`: the mean of `table` over its neighbours, taken letter
        after letter."""
        if word in self.muted:
            return np.zeros_like(table if rows is None else table[rows])
        if rows is not None:
            each = (self.once((CHAIN, ("mean", it)), partial(self._means.chain, it)) for it in word)
            factors, read = cut(sum(each, ()), rows)
            return np.asarray(apply(factors, table[read]), np.float32)
        for letter in reversed(word):
            name = name, letter
            table = self._times(("mean", letter), partial(self._means.chain, letter), table, name)
        return table

    def degrees(self, letter: str) -> Table:
        def counted() -> Table:
            edges = pattern(self._means.built(letter))
            ones = np.ones((edges.shape[0], 1), np.float32)
            return np.asarray(self.multiplier(("degrees", letter))(edges, ones))

        return self.once(("degrees", letter), counted)

    def digest(self, *decisive: Any) -> str:
        """A hash of the numbers here, and of other arrays and plain values."""
        matrices = [
            (it.shape, it.indptr, it.indices, it.data) if isinstance(it, csr_array) else it
            for it in (self.adjacency, self.features)
        ]
        matrices += self.kinds.logs
        return str(joblib.hash([matrices, self.known, self.target.to_json(), decisive], "sha1"))

    @property
    def _means(self) -> Scales:
        """`mean` mutes whole words, so no letter is muted here."""
        whole = replace(self, muted=frozenset()) if self.muted else self
        return self.once(_MEANS, lambda: whole.scales.using(_MEANS))

    def step(self, letter: str) -> Operator:
        return self._operator(("mean", letter), partial(self._means.chain, letter))

    def _operator(self, key: Hashable, chain: Callable[[], Chain]) -> Operator:
        return self.once(key, lambda: Operator(*chain(), once=True))

    def _times(self, key: Hashable, chain: Callable[[], Chain], x: Table, name: Hashable) -> Table:
        if self.trace:
            return np.asarray(apply(self.once((CHAIN, key), chain), x, self.multiplier(name)))
        return self._operator(key, chain).multiply(torch.from_numpy(x)).numpy()


def _shuffled(features: Features, columns: Sequence[Any]) -> Features:
    order = np.random.default_rng(0).permutation(features.shape[0])
    chosen = np.zeros(features.shape[1], bool)
    for span in columns:
        chosen[span] = True
    if isinstance(features, np.ndarray):
        return np.where(chosen, features[order], features)
    parts = hstack([features[:, ~chosen], features[:, chosen][order]], format="csr")
    return parts[:, np.argsort(np.argsort(chosen, kind="stable"))].sorted_indices()
