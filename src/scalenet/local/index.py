"""Finding the edges among a few nodes, in a time that does not grow with the graph or its hubs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scalenet.graph import Indices

_LOW = 0xFFFFFFFF


class Members:
    """The rows of a patch, in order. Each is a node in one case, and a node may be in many."""

    def __init__(self, cases: Sequence[Indices]) -> None:
        numbers = np.repeat(np.arange(len(cases)), [*map(len, cases)])
        self._keys = np.unique(_keys(numbers, np.concatenate(cases)), sorted=True)
        self.cases, self.nodes = self._keys >> 32, self._keys & _LOW
        self.offsets = np.searchsorted(self.cases, np.arange(len(cases) + 1))

    def __len__(self) -> int:
        return len(self.nodes)

    def find(self, cases: Any, nodes: NDArray[Any]) -> Indices:
        """The row of each node in its case, or -1."""
        return places_in(self._keys, _keys(cases, nodes))


class Incidence:
    """The rows of a table, by the node at their `own` end and then by that at the `other`."""

    def __init__(self, own: NDArray[Any], other: NDArray[Any]) -> None:
        self.own, self.other = own, other

    @cached_property
    def _sorted(self) -> tuple[Indices, NDArray[np.int32]]:
        keys = _keys(self.own, self.other)
        order = np.argsort(keys).astype(np.int32)
        return keys[order], order

    def counts(self, nodes: Indices) -> Indices:
        return np.diff(self._spans(nodes), axis=0).ravel()

    def at(self, nodes: Indices) -> tuple[Indices, NDArray[np.int32]]:
        """For each row of these nodes: which of them it is, and the row."""
        return self._rows(*self._spans(nodes))

    def among(self, members: Members) -> tuple[Indices, Indices, NDArray[np.int32]]:
        """The rows that join two members of a case: the one, the other, and the row."""
        low, high = self._spans(members.nodes)
        first, last = members.offsets[members.cases], members.offsets[members.cases + 1]
        # It is quicker to ask a hub about each member than to read all of its rows.
        is_hub = high - low > 4 * (last - first)
        own, rows = self._rows(low, np.where(is_hub, low, high))
        other = members.find(members.cases[own], self.other[rows])
        hubs, asked = _ranges(first, np.where(is_hub, last, first))
        keys = _keys(members.nodes[hubs], members.nodes[asked])
        pairs, more = self._rows(*np.searchsorted(self._sorted[0], [keys, keys + 1]))
        inside = other >= 0
        return (
            np.concatenate([own[inside], hubs[pairs]]),
            np.concatenate([other[inside], asked[pairs]]),
            np.concatenate([rows[inside], more]),
        )

    def _spans(self, nodes: Indices) -> Indices:
        return np.searchsorted(self._sorted[0], [_keys(nodes, 0), _keys(nodes + 1, 0)])

    def _rows(self, low: Indices, high: Indices) -> tuple[Indices, NDArray[np.int32]]:
        which, places = _ranges(low, high)
        return which, self._sorted[1][places]


def places_in(ordered: Indices, wanted: Indices) -> Indices:
    """Where each of `wanted` stands, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def _keys(high: Any, low: Any) -> Indices:
    return np.asarray(np.asarray(high, np.int64) << 32 | np.asarray(low, np.int64) & _LOW)


def _ranges(low: Indices, high: Indices) -> tuple[Indices, Indices]:
    """Every number of each range, after which range it is of."""
    sizes = high - low
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (high - np.cumsum(sizes))[which]
