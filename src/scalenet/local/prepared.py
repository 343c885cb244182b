"""A graph on which a model has done all that depends on the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from typing import Self

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.events import Times
from scalenet.fitting.encoding import view_of
from scalenet.fitting.predictor import Predictor, Seen
from scalenet.graph import Indices
from scalenet.graph_set import nodes_of
from scalenet.local.cases import Case, Cases
from scalenet.local.layer import Layer
from scalenet.local.layers import Layers
from scalenet.local.patch import patch
from scalenet.models.base import Inputs
from scalenet.ops.trace import Trace
from scalenet.tasks.target import Raw
from scalenet.view import View

_ROWS_AT_ONCE = 20_000
# A network's layers carry a change further, and bring it back.
_LEAST_CHANCE, _FOR_A_NETWORK = 0.02, 0.003


@dataclass(frozen=True, eq=False)
class Prepared:
    """Immutable, so that threads can share one."""

    predictor: Predictor
    view: View
    """Of the first layer, with its trace."""
    layers: Layers

    @classmethod
    def of(cls, predictor: Predictor, layer: Layer, wanted: pd.Index | None = None) -> Self:
        """If only some ids are `wanted`, less may have to be recorded."""
        prepared = cls(predictor, _view_of(predictor, layer), Layers((layer,)))
        if prepared.view.has_cutoffs:
            return prepared
        view = replace(prepared.view, trace=Trace(layer.graph.n_nodes))
        if predictor.encoder.structure:
            view.structure()
        if prepared.is_local:
            # A labelled row takes the folds of labels that are hidden from it.
            rows = (
                np.append(layer.known.rows[:1], [0])
                if wanted is None
                else prepared.layers.named(wanted)
            )
            predictor.model.predict(view, np.unique(rows))
            view.forget()
        return replace(prepared, view=view)

    @cached_property
    def inputs(self) -> Inputs:
        return self.predictor.model.inputs()

    @property
    def is_local(self) -> bool:
        """Whether a patch gives what the whole graph would. If not, the model takes the patch
        for a graph of its own."""
        return self.inputs.local or self.view.has_cutoffs

    def adding(self, layer: Layer) -> Self:
        return replace(self, layers=Layers((*self.layers, layer)))

    def keeping(self, layer: Layer) -> Self:
        """As `adding`, but in one layer with what was added before."""
        added = reduce(add, (*self.layers.added, layer))
        return replace(self, layers=Layers((self.layers.whole, added)))

    def predict(self, nodes: Indices, cutoffs: Times | None = None) -> Raw:
        if not self.is_local:
            return self._from_the_whole(nodes)
        around = self.surroundings(nodes) if self.layers.added else nodes[:0]
        return self.outputs([Case(nodes, around, cutoffs=cutoffs)])

    def surroundings(self, nodes: Indices) -> Indices:
        """The nodes to recompute, for a change near these to reach them."""
        if self.view.has_cutoffs:
            return nodes[:0]
        return self.layers.around(nodes, _FOR_A_NETWORK if self.inputs.network else _LEAST_CHANCE)

    def outputs(self, cases: Sequence[Case]) -> Raw:
        """For the targets of each case, case after case."""
        sizes = np.cumsum([len(it.targets) + len(it.surroundings) for it in cases])
        starts = [0, *(np.flatnonzero(np.diff(sizes // _ROWS_AT_ONCE)) + 1), len(cases)]
        return np.concatenate([self._outputs(Cases(cases[a:b])) for a, b in pairwise(starts)])

    def _from_the_whole(self, nodes: Indices) -> Raw:
        whole, positions = reduce(add, self.layers).in_id_order()
        rows, order = np.unique(positions[nodes], return_inverse=True)
        return self.predictor.model.predict(_view_of(self.predictor, whole), rows)[order]

    def refreshed(self) -> Prepared:
        """With every layer prepared as one."""
        return Prepared.of(self.predictor, reduce(add, self.layers).in_id_order()[0])

    def _outputs(self, cases: Cases) -> Raw:
        model = self.predictor.model
        kinds = any("[" in it for it in self.inputs.scales)
        view, targets = patch(self.view, self.layers, self.predictor.encoder, cases, kinds=kinds)
        rows, order = np.unique(targets, return_inverse=True)
        return model.predict(view if self.is_local else replace(view, trace=None), rows)[order]


def _view_of(predictor: Predictor, layer: Layer) -> View:
    encoder, graph = predictor.encoder, layer.graph
    if encoder.has_cutoffs:  # Each row is aggregated when it is asked for.
        none = AsOf.of(graph, np.arange(0), times=np.empty(0), cutoffs=pd.Index([]))
        return view_of(none, encoder, predictor.target, np.empty((0, 0), np.float32))
    features = encoder.transform(graph, None if encoder.structure else layer.own)
    return view_of(graph, encoder, predictor.target, features).with_labels(layer.known)


def whole_layer(predictor: Predictor, seen: Seen) -> Layer:
    """With the labels that `predict` would read."""
    encoder, known, parts = predictor.encoder, seen.view.known, seen.parts
    graph, own = nodes_of(seen.data), seen.view.features
    if encoder.has_cutoffs:
        graph, known = nodes_of(predictor.with_earlier_labels(seen.data)), known[:0]
        parts = np.full(graph.n_nodes, None)
    own = encoder.own_features(graph) if encoder.aggregates else own
    bare = replace(graph, features=own, labels=None, splits=(), aside=pd.DataFrame())
    bare = replace(bare, listed=np.ones(bare.n_nodes, bool))
    return Layer.of(bare, encoder, known, places=np.arange(bare.n_nodes), parts=parts)
