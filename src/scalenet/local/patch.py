"""A model's outputs for some cases, from a patch that holds them all."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack, issparse

from scalenet.features.edge_kinds import EdgeKinds
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import view_of
from scalenet.graph import Features, Indices
from scalenet.local.cases import Cases, Removed
from scalenet.local.layer import stacked
from scalenet.local.layers import Edges, Layers
from scalenet.local.patch_logs import at_cutoffs, event_counts, history, joining_logs
from scalenet.ops.trace import Replay
from scalenet.tasks.target import Examples
from scalenet.view import View

MOST_EVENTS = 2_000
"""A neighbour with more keeps the aggregates that it was prepared with."""


def patch(
    whole: View, layers: Layers, encoder: FeatureEncoder, cases: Cases, *, kinds: bool
) -> tuple[View, Indices]:
    """The view of these cases, and the rows of their targets in it."""
    members, own = cases.members, _own_features(layers, cases)
    if encoder.has_cutoffs:
        graph = history(layers, encoder, cases, own, np.unique(cases.targets))
        assert graph.features is not None
        rows = at_cutoffs(graph, cases)
        view = view_of(rows, encoder, whole.target, encoder.transform(rows, graph.features))
        return view, view.rows
    assert whole.trace is not None
    edges = layers.edges(members)
    ids = np.tile(layers.values(members.nodes, lambda it: it.texts), 2)
    ids[cases.subjects(Removed.ID)] = ""
    view = replace(
        whole,
        adjacency=_adjacency(layers, cases, edges),
        ids=pd.Index(ids, dtype=object),
        known=_known(layers, cases),
        kinds=EdgeKinds(tuple(joining_logs(layers, cases)) if kinds else (), 2 * len(members)),
        trace=Replay(whole.trace, members.nodes, members.cases),
    )
    if encoder.structure:
        return replace(view, features=encoder.standing_in(view.structure())), cases.targets
    were = whole.features[np.where(members.nodes < len(whole.ids), members.nodes, 0)]
    if encoder.aggregates:
        own = _with_aggregates(layers, encoder, cases, own, were[:, own.shape[1] :], edges)
    return replace(view, features=stacked([were[:0], own, were])), cases.targets


def _adjacency(layers: Layers, cases: Cases, found: list[Edges]) -> csr_array:
    size = len(cases.members)
    sources, targets, weights = map(np.concatenate, zip(*found, strict=True))
    weight = layers.whole.graph.reading.get("weight")
    for row in cases.subjects(Removed.CELLS):
        if (ablation := cases.ablations[cases.members.cases[row]]).column == weight:
            weights[(sources == row) | (targets == row)] = ablation.values
    lost = cases.marked(cases.subjects(Removed.EDGES))
    kept, were = ~(lost[sources] | lost[targets]), found[0]
    ends = np.append(sources[kept], were[0] + size), np.append(targets[kept], were[1] + size)
    adjacency = csr_array((np.append(weights[kept], were[2]), ends), shape=(2 * size,) * 2)
    if layers.added and not weight:
        np.minimum(adjacency.data, 1, out=adjacency.data)
    return adjacency


def _known(layers: Layers, cases: Cases) -> Examples:
    nodes = cases.members.nodes
    now, were = layers.known(nodes), Layers((layers.whole,)).known(nodes)
    return now.without(cases.subjects(Removed.LABEL)) + Examples(were.rows + len(nodes), were.y)


def _own_features(layers: Layers, cases: Cases) -> Features:
    own, rows = layers.own(cases.members.nodes), cases.subjects(Removed.VALUES)
    each = [cases.ablations[k] for k in cases.members.cases[rows]]
    if not any(len(it.places) for it in each):
        return own
    rows = np.repeat(rows, [len(it.places) for it in each])
    places = np.concatenate([it.places for it in each]).astype(np.int64)
    values = np.concatenate([it.values for it in each], dtype=np.float32)
    if isinstance(own, np.ndarray):
        own[rows, places] = values
        return own
    return csr_array(own + csr_array((values - own[rows, places], (rows, places)), own.shape))


def _with_aggregates(
    layers: Layers,
    encoder: FeatureEncoder,
    cases: Cases,
    own: Features,
    were: Features,
    edges: list[Edges],
) -> Features:
    members = cases.members
    changed = cases.marked(np.append(cases.subjects(Removed.VALUES), cases.targets))[:-1]
    edited = cases.marked(np.append(cases.subjects(Removed.EDGES), cases.subjects(Removed.CELLS)))
    changed[cases.subjects(Removed.CELLS)] = True
    for sources, targets, _ in edges:
        changed[sources[edited[targets]]] = changed[targets[edited[sources]]] = True
    changed &= (cases.losses != Removed.NOTHING)[members.cases]
    changed[cases.subjects(Removed.EDGES)] = False
    for layer in layers.added:
        changed |= layer.rows(members.nodes) >= 0
    affordable = event_counts(layers, members.nodes) <= MOST_EVENTS
    affordable |= cases.marked(cases.targets)[:-1] | (layers.whole.rows(members.nodes) < 0)
    if len(rows := np.flatnonzero(changed & affordable)):
        graph = history(layers, encoder, cases, own, rows)
        assert graph.features is not None
        order = np.arange(len(members))
        order[rows] = len(members) + np.arange(len(rows))
        were = stacked([were, _beside(encoder.aggregated(graph, graph.features, rows))])[order]
    return _beside([own, were])


def _beside(blocks: list[Features]) -> Features:
    if any(map(issparse, blocks)):
        return csr_array(hstack([*map(csr_array, blocks)], format="csr", dtype=np.float32))
    return np.hstack(blocks)
