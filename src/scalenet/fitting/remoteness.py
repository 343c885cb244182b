"""Holding out whole communities, where the nodes to predict lie far from the known labels."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from scalenet.features.encoder import FeatureEncoder
from scalenet.features.neighbourhoods import communities, nearness
from scalenet.fitting.likeness import lead, sample
from scalenet.graph import Features, Graph, Indices
from scalenet.models.ensemble.model import LEAST_REACH
from scalenet.scales.chain import selection
from scalenet.tasks.metrics import Array
from scalenet.tasks.splits import HoldOut, stratified_folds
from scalenet.tasks.target import Examples, Target

_FOLDS = 5
# Of the density of labels in a labelled node's community; of the labels; and of those of a class.
_ALL_BUT_UNLABELLED, _FEW_ROWS, _MOST_OF_A_CLASS = 0.25, 0.05, 0.6

type _Closeness = Callable[[Examples, Indices], Array]
"""Of some rows to training rows."""


class Remoteness(NamedTuple):
    for_choices: HoldOut
    for_tests: HoldOut
    communities: Indices


def remoteness(
    graph: Graph, known: Examples, wanted: Indices, target: Target, seed: int
) -> Remoteness | None:
    """As large a share of the labels is held out by community as of the `wanted` nodes lie in one
    that is all but unlabelled. None if that is next to none."""
    wanted = sample(wanted)
    compared = partial(_compared, known=known, wanted=wanted, target=target, seed=seed)

    def by_edges(train: Examples, rows: Indices) -> Array:
        marked = np.isin(np.arange(graph.n_nodes), train.rows)
        return nearness(graph.adjacency, marked, LEAST_REACH)[rows]

    def by_features(train: Examples, rows: Indices) -> Array:
        return _likeness(features, train.rows, target.strata(train.y), rows)

    def holding(whole: Array) -> Indices:
        groups = len(found) + np.arange(len(found))
        groups[known.rows[whole]] = own[whole]
        return groups

    near, theirs = compared(by_edges)
    if not (further := 2 * lead(near, theirs)):
        return None
    found, strata = communities(graph.adjacency), target.strata(known.y)
    share = min(further, _share_in_the_dark(found, known.rows, wanted, graph.predicted))
    if share < _FEW_ROWS:
        return None
    own, random = found[known.rows], np.random.default_rng(seed)
    places = pd.Series(random.permutation(len(found))[own])
    whole = places.rank(pct=True).to_numpy() <= share
    # A community with most of a class would leave none of it to learn from. Its rows are dealt
    # out singly and read no labels, as do any that it takes to make up the share.
    together = pd.Series(own).groupby([own, strata]).transform("size").to_numpy()
    vital = together > _MOST_OF_A_CLASS * np.bincount(strata)[strata]
    groups, lacking = holding(whole & ~vital), share - np.mean(whole & ~vital)
    if lacking < _FEW_ROWS or vital.mean() < _FEW_ROWS:
        return Remoteness(HoldOut(groups=groups), HoldOut(groups=groups), found)
    hidden = vital & (random.random(len(own)) < lacking / vital.mean())
    far, least = (
        np.isin(np.arange(len(found)), known.rows[hidden]),
        np.quantile(near[vital], 0.1) / 2,
    )
    hold_out = HoldOut(groups=groups, far=far, least_nearness=float(least))
    # For a test it does stay whole, if the nodes to predict may be of sorts that have no label.
    features = FeatureEncoder().fit(graph).transform(graph)
    alike, theirs = compared(by_features)
    if novelty := lead(alike, theirs, 0.01):
        novelty /= max(lead(alike, compared(by_features, groups=found)[0]), novelty)
        strict = places[vital].rank(pct=True).reindex(places.index) <= min(novelty, share)
        groups = holding((whole & ~vital) | strict.to_numpy())
    return Remoteness(hold_out, hold_out._replace(groups=groups), found)


def _compared(
    closeness: _Closeness,
    known: Examples,
    wanted: Indices,
    target: Target,
    seed: int,
    groups: Indices | None = None,
) -> tuple[Array, Array]:
    """How close each known label is to those of the other folds, and the wanted rows to as many."""
    ours, theirs = np.zeros(len(known)), np.zeros(len(wanted))
    for k, held in enumerate(stratified_folds(known, target, _FOLDS, seed, groups)):
        if len(held) < len(known):
            found = closeness(known.without(held.rows), np.append(held.rows, wanted[k::_FOLDS]))
            ours[np.isin(known.rows, held.rows)], theirs[k::_FOLDS] = np.split(found, [len(held)])
    return ours, theirs


def _share_in_the_dark(found: Indices, known: Indices, wanted: Indices, every: Indices) -> float:
    """Of the wanted nodes, those whose community has few labels, beyond what luck explains."""
    labels, sizes = (np.bincount(found[it], minlength=len(found)) for it in (known, every))
    ours = (labels - 1)[found[known]] / np.maximum(sizes[found[known]] - 1, 1)
    theirs = labels[found[wanted]] / sizes[found[wanted]]
    dark, by_luck = (np.mean(it <= _ALL_BUT_UNLABELLED * np.median(ours)) for it in (theirs, ours))
    return float((dark - by_luck) / max(1 - by_luck, 1e-9))


def _likeness(features: Features, train: Indices, strata: Indices, rows: Indices) -> Array:
    """The largest cosine between each row and the mean of a stratum, about the mean of all."""
    sums = selection(strata, int(strata.max()) + 1).T @ features[train]
    sums = sums if isinstance(sums, np.ndarray) else sums.toarray()
    centre, values = sums.sum(axis=0) / len(train), features[rows]
    ways = sums - np.bincount(strata)[:, None] * centre
    ways /= np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), 1e-9)
    squares = (values * values).sum(axis=1) - 2 * values @ centre + centre @ centre
    along = (values @ ways.T - centre @ ways.T).max(axis=1)
    return np.asarray(along / np.sqrt(np.maximum(squares, 1e-12)))
