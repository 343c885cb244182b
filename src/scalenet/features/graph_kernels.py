"""Five ways to tell how alike two graphs are, each a positive semi-definite kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.features.patterns import Bags, near_pairs, pair_bags, refine, subtree_bags
from scalenet.graph import Features, Indices
from scalenet.graph_set import owners_of
from scalenet.hashing import row_fingerprints

_SUBTREE_DEPTHS = {"subtrees of depth 2": 2, "subtrees of depth 4": 4}
_PAIR_DEPTHS = {"pairs of depth-1 subtrees": 1, "pairs of depth-2 subtrees": 2}
_SUMMARY = "sums, means and maxima"
_REACH = 5
# Pairs grow with the square of a graph's size, so large graphs go without.
_MOST_PAIRS = 20_000_000
_MOST_NODES_PAIRED = 1_000
_GRAPHS_AT_ONCE = 1_000
_MOST_KINDS = 64
_MOST_SUMMARISED = 128
_SPREAD_SAMPLE = 500

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class GraphKernels:
    """What is kept of the training graphs, to compare other graphs with."""

    discrete: Indices
    """The feature columns that take few values. Together they give a node its first colour."""
    summarised: Indices
    bags: dict[str, Bags]
    summary: NDArray[np.float64]

    @classmethod
    def of_training(
        cls,
        adjacency: csr_array,
        features: Features,
        offsets: Indices,
        edge_kinds: Sequence[csr_array] = (),
    ) -> Self:
        entries = csr_array(features).tocoo()
        width = features.shape[1]
        filled = np.bincount(entries.col, minlength=width)
        distinct = np.unique(entries.col.astype(np.int64) << 32 | entries.data.view(np.uint32))
        kinds = np.bincount(distinct >> 32, minlength=width)
        discrete = np.flatnonzero((kinds <= _MOST_KINDS) & (kinds <= 1 + filled / 4))
        summarised = np.argsort(-filled, kind="stable")[:_MOST_SUMMARISED]
        sizes = np.diff(offsets)
        paired = bool(sizes.max() <= _MOST_NODES_PAIRED and sizes @ sizes <= _MOST_PAIRS)
        bags = dict.fromkeys(_PAIR_DEPTHS if paired else (), Bags(np.empty(0, np.uint64), offsets))
        return cls(discrete, summarised, bags, np.empty(0)).of(
            adjacency, features, offsets, edge_kinds
        )

    def of(
        self,
        adjacency: csr_array,
        features: Features,
        offsets: Indices,
        edge_kinds: Sequence[csr_array] = (),
    ) -> Self:
        """The same description of other graphs."""
        columns = csr_array(features)
        colours = row_fingerprints(columns[:, self.discrete])
        rounds = refine(adjacency, colours, max(_SUBTREE_DEPTHS.values()), edge_kinds)
        bags = {
            name: subtree_bags(rounds[: depth + 1], offsets)
            for name, depth in _SUBTREE_DEPTHS.items()
        }
        if _PAIR_DEPTHS.keys() <= self.bags.keys():
            small = np.diff(offsets) <= _MOST_NODES_PAIRED
            pairs = near_pairs(adjacency, small[owners_of(offsets)], _REACH)
            for name, depth in _PAIR_DEPTHS.items():
                bags[name] = pair_bags(pairs, rounds[depth], offsets)
        summary = _summarise(adjacency, columns[:, self.summarised].toarray(), offsets)
        return replace(self, bags=bags, summary=summary)

    @property
    def names(self) -> list[str]:
        return [*self.bags, _SUMMARY]

    def kernel(self, name: str, others: GraphKernels) -> NDArray[np.float64]:
        """A row for each of the other graphs, and a column for each of these."""
        if name in self.bags:
            return others.bags[name].similarity(self.bags[name])
        spread = self.summary.std(axis=0)
        # A column that is constant but for rounding would otherwise count as much as any other.
        varies = spread > 1e-6 * np.abs(self.summary).max(axis=0)
        own, other = (it.summary[:, varies] / spread[varies] for it in (self, others))
        typical = (
            scipy.spatial.distance.pdist(own[:: 1 + len(own) // _SPREAD_SAMPLE], "cityblock").mean()
            or 1.0
        )
        return np.asarray(np.exp(scipy.spatial.distance.cdist(other, own, "cityblock") / -typical))

    def arrays(self) -> Arrays:
        arrays = {"discrete": self.discrete, "summarised": self.summarised, "summary": self.summary}
        for name, bags in self.bags.items():
            arrays |= {f"{name}.keys": bags.keys.view(np.int64), f"{name}.offsets": bags.offsets}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        bags = {
            name: Bags(arrays[f"{name}.keys"].view(np.uint64), arrays[f"{name}.offsets"])
            for name in _SUBTREE_DEPTHS | _PAIR_DEPTHS
            if f"{name}.keys" in arrays
        }
        return cls(arrays["discrete"], arrays["summarised"], bags, arrays["summary"])


def portions(offsets: Indices) -> list[Indices]:
    """Runs of graphs that are few and small enough to be compared at once."""
    sizes = np.minimum(np.diff(offsets), _MOST_NODES_PAIRED)
    loads = np.maximum(sizes**2 / _MOST_PAIRS, 1 / _GRAPHS_AT_ONCE)
    starts = np.flatnonzero(np.diff(np.cumsum(loads).astype(int))) + 1
    return np.split(np.arange(len(sizes)), starts)


def _summarise(adjacency: csr_array, features: NDArray[Any], offsets: Indices) -> NDArray[Any]:
    """Pool each node's features and degrees, and the mean of its neighbours'."""
    weights = adjacency.astype(np.float64)
    degrees = weights.sum(axis=1), weights.sum(axis=0)
    own = np.column_stack([features, *degrees, np.ones(len(features))])
    links = (weights + weights.T).astype(bool)
    around = links @ own / np.maximum(links.sum(axis=1), 1)[:, None]
    states, starts = np.hstack([own, around]), offsets[:-1]
    sums, maxima = np.add.reduceat(states, starts), np.maximum.reduceat(states, starts)
    return np.hstack([np.arcsinh(sums), sums / np.diff(offsets)[:, None], np.arcsinh(maxima)])
