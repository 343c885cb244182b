"""A prepared graph with what has been added to it, as one graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.errors import InputError, listed
from scalenet.events import IN, OUT, Times
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Features, Indices, as_key, rows_of
from scalenet.local.index import Members
from scalenet.local.layer import Layer, stacked
from scalenet.tasks.target import Examples

type Edges = tuple[Indices, Indices, NDArray[np.float32]]
"""Sources, targets and weights."""

_RINGS, _MOST_NEIGHBOURS = 3, 500


@dataclass(frozen=True)
class Layers:
    """The first is the whole graph, whose places are its rows."""

    each: tuple[Layer, ...]

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.each)

    @property
    def whole(self) -> Layer:
        return self.each[0]

    @property
    def added(self) -> tuple[Layer, ...]:
        return self.each[1:]

    @property
    def n_nodes(self) -> int:
        return int(max(it.places[-1] for it in self)) + 1

    def find(self, keys: pd.Index) -> Indices:
        """The place of each, or -1."""
        keys, places = keys.astype(object), np.full(len(keys), -1)
        for layer in self:
            rows = layer.keys.get_indexer(keys)
            places = np.where(rows >= 0, layer.places[rows], places)
        return places

    def place(self, keys: pd.Index) -> Indices:
        """As `find`, with the next free places for those that are new."""
        places = self.find(keys)
        places[places < 0] = self.n_nodes + np.arange(np.sum(places < 0))
        return places

    def named(self, ids: pd.Index) -> Indices:
        """As `find`, for the ids of nodes that can be predicted."""
        if ((places := self.find(keys := as_key(ids))) < 0).any():
            raise InputError(f"The graph has no node {listed([*keys[places < 0]])}.")
        if not (wanted := self.are_predicted(places)).all():
            raise InputError(f"Not of the kind that is predicted: {listed([*keys[~wanted]])}.")
        return places

    def are_predicted(self, nodes: Indices) -> NDArray[np.bool_]:
        if self.whole.graph.kinds is None:
            return np.ones(len(nodes), bool)
        return np.asarray(self.values(nodes, lambda it: it.graph.kinds.codes) == 0)

    def origins(self, nodes: Indices, *, latest: bool) -> tuple[list[Indices], Indices]:
        """Which rows of each layer describe these nodes, and how to put them back in order.

        A node is described by the first layer that has it; or the `latest` that lists it."""
        rows = np.array([it.rows(nodes) for it in self])
        chosen = (rows >= 0).argmax(axis=0)
        for k, layer in enumerate(self.added if latest else (), 1):
            chosen[(rows[k] >= 0) & layer.listed[rows[k]]] = k
        order = np.argsort(np.argsort(chosen, kind="stable"))
        return [it[chosen == k] for k, it in enumerate(rows)], order

    def values(self, nodes: Indices, of: Any, *, latest: bool = False) -> NDArray[Any]:
        """`of` gives a layer's, one for each of its nodes."""
        rows, order = self.origins(nodes, latest=latest)
        parts = [np.asarray(of(it)[some]) for it, some in zip(self, rows, strict=True) if len(some)]
        if len({it.dtype for it in parts}) > 1:
            parts = [it.astype(object) for it in parts]
        return np.concatenate(parts)[order] if parts else np.asarray(of(self.whole)[:0])

    def own(self, nodes: Indices) -> Features:
        rows, order = self.origins(nodes, latest=True)
        return stacked([it.own[some] for it, some in zip(self, rows, strict=True)])[order]

    def columns(self, nodes: Indices, names: list[str]) -> pd.DataFrame:
        rows, order = self.origins(nodes, latest=True)
        parts = [
            rows_of(it.graph.columns[names], some) for it, some in zip(self, rows, strict=True)
        ]
        return pd.concat(parts).iloc[order].reset_index(drop=True)

    def row(self, node: int) -> pd.DataFrame:
        """As it was given."""
        rows, _ = self.origins(np.array([node]), latest=True)
        return next(
            rows_of(it.graph.columns, one) for it, one in zip(self, rows, strict=True) if len(one)
        )

    def known(self, nodes: Indices) -> Examples:
        """Their latest labels. A row is a position in `nodes`."""
        found = self.whole.known[:0]
        for layer in self:
            if len(rows := np.flatnonzero((places := layer.labels(nodes)) >= 0)):
                later = Examples(rows, layer.known.y[places[rows]])
                found = found.without(rows) + later if len(found) else later
        return found

    def degrees(self, nodes: Indices) -> Indices:
        return np.asarray(sum(way.counts(nodes) for it in self for way in it.edges.values()))

    def neighbours(
        self, nodes: Indices, ways: tuple[str, ...] = (OUT, IN)
    ) -> tuple[Indices, Indices]:
        """For each of their edges: which of the nodes it is at, and its other end."""
        indexes = [it.edges[way] for it in self for way in ways]
        found = [it.at(nodes) for it in indexes]
        others = [it.other[rows] for it, (_, rows) in zip(indexes, found, strict=True)]
        return np.concatenate([it for it, _ in found]), np.concatenate(others).astype(np.int64)

    def edges(self, members: Members) -> list[Edges]:
        """Of each layer."""
        found = ((it, *it.edges[OUT].among(members)) for it in self)
        return [(a, b, it.graph.adjacency.data[rows]) for it, a, b, rows in found]

    def no_evidence(
        self, encoder: FeatureEncoder, nodes: Indices, cutoffs: Times | None
    ) -> NDArray[np.bool_]:
        """As the column of that name, which is rarely true: so most nodes are ruled out first."""
        blind = np.ones(len(nodes), bool)
        for layer in self:
            for log in layer.graph.logs:
                for end in log.ends if cutoffs is not None or len(log.ends) == 1 else ():
                    which, events = layer.events[log.name, end].at(nodes)
                    if cutoffs is not None and log.times is not None:
                        which = which[log.times[events] <= cutoffs[which]]
                    blind[which] = False
        if cutoffs is None:
            blind &= self.degrees(nodes) <= 2
            which, others = self.neighbours(some := nodes[blind])
            blind[np.flatnonzero(blind)[which[others != some[which]]]] = False
        if blind.any():
            used = [*self.whole.graph.columns.columns.intersection(encoder.read_columns)]
            matrix = self.own(nodes[blind])[:, : encoder.matrix_width]
            blank = self.columns(nodes[blind], used).isna().all(axis=1).to_numpy()
            blind[blind] = blank & ((matrix != 0).sum(axis=1) == 0)
        return blind

    def around(self, nodes: Indices, least_chance: float) -> Indices:
        """These nodes, those that bear most on them, and what has been added beside either.

        Beyond their neighbours, a random walk must come to a node with `least_chance`."""
        near, ring, chances = [nodes], nodes, np.ones(len(nodes))
        for least in (1 / _MOST_NEIGHBOURS, *[least_chance] * (_RINGS - 1)):
            chances = chances / np.maximum(self.degrees(ring), 1)
            which, others = self.neighbours(ring[wanted := chances >= least])
            ring, places = np.unique(others, return_inverse=True)
            chances = np.bincount(places, chances[wanted][which], len(ring))
            near.append(ring)
            if not (chances >= least_chance).any():
                break
        found = np.unique(np.concatenate(near))
        if not self.added:
            return found
        members = Members([np.concatenate([found, *(it.places for it in self.added)])])
        kept = np.isin(members.nodes, found)
        beside = [np.append(b[kept[a]], a[kept[b]]) for a, b, _ in self.edges(members)]
        found = np.union1d(found, members.nodes[np.concatenate(beside)])
        # A degree is right only if both ends of every new edge are there.
        return np.union1d(found, Layers(self.added).neighbours(found)[1])
