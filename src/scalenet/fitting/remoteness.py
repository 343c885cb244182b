"""Holding out whole communities, where the nodes to predict lie far from the known labels."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from scalenet.features.encoder import FeatureEncoder
from scalenet.features.neighbourhoods import communities, nearness
from scalenet.fitting.likeness import lead, sample, thinned
from scalenet.graph import Features, Graph, Indices, Split
from scalenet.models.ensemble.model import LEAST_REACH
from scalenet.scales.chain import selection
from scalenet.tasks.metrics import Array
from scalenet.tasks.splits import HoldOut, stratified_folds
from scalenet.tasks.target import Examples, Target

_FOLDS = 5
_MOST_OF_A_CLASS, _FEW_ROWS = 0.6, 0.1

type _Closeness = Callable[[Examples, Indices, Indices], tuple[Array, Array]]
"""To some training rows: of the rows held out from them, and of rows to predict."""


class Remoteness(NamedTuple):
    for_choices: HoldOut
    for_tests: HoldOut
    communities: Indices


def remoteness(
    graph: Graph, known: Examples, wanted: Indices, target: Target, seed: int, *, thins: bool
) -> Remoteness | None:
    """None if labels that are held out at random lie as far from the others as `wanted` do.

    Otherwise as many communities stay whole as it takes to make up the difference.
    """
    wanted = sample(wanted)

    def compared(closeness: _Closeness, groups: Indices | None = None) -> tuple[Array, Array]:
        ours, theirs = np.zeros(len(known)), []
        for k, held in enumerate(stratified_folds(known, target, _FOLDS, seed, groups)):
            if 0 < len(held) < len(known):
                found = closeness(known.without(held.rows), held.rows, wanted[k::_FOLDS])
                ours[np.isin(known.rows, held.rows)] = found[0]
                theirs.append(found[1])
        return ours, np.concatenate(theirs or [ours])

    def by_edges(train: Examples, held: Indices, others: Indices) -> tuple[Array, Array]:
        marked = np.isin(np.arange(graph.n_nodes), train.rows)
        ours = theirs = nearness(graph.adjacency, marked, LEAST_REACH)
        if thins:
            tested = thinned(graph, Split(train.rows, held[:0], held), wanted, seed)
            ours = nearness(tested.adjacency, marked, LEAST_REACH)
        return ours[held], theirs[others]

    def by_features(train: Examples, held: Indices, others: Indices) -> tuple[Array, Array]:
        found = _likeness(features(), train.rows, target.strata(train.y), np.append(held, others))
        return found[: len(held)], found[len(held) :]

    def kept_whole(closeness: _Closeness, at_random: Array, needed: float) -> Array:
        share = needed and needed / max(lead(at_random, compared(closeness, found)[0]), needed)
        return np.asarray(places < share)

    near, theirs = compared(by_edges)
    if not (needed := lead(near, theirs)):
        return None
    found, strata = communities(graph.adjacency), target.strata(known.y)
    own, features = found[known.rows], cache(lambda: FeatureEncoder().fit(graph).transform(graph))
    drawn = np.random.default_rng(seed).permutation(len(found))[own]
    places = (pd.Series(drawn).rank(method="min").to_numpy() - 1) / len(own)
    whole = kept_whole(by_edges, near, needed)
    # A community with most of a class would leave none of it to learn from. Its rows are dealt out
    # singly and read no labels; but not for a test, if the nodes to predict are as new a sort.
    together = pd.Series(own).groupby([own, strata]).transform("size").to_numpy()
    spared = whole & (together > _MOST_OF_A_CLASS * np.bincount(strata)[strata])
    far, least, tested = None, 0.0, whole
    if spared.mean() > _FEW_ROWS:
        far = np.isin(np.arange(len(found)), known.rows[spared])
        least = float(np.quantile(near[spared], 0.1) / 2)
        alike, theirs = compared(by_features)
        tested = whole & (~spared | kept_whole(by_features, alike, lead(alike, theirs, 0.01)))

    def holding(rows: Array) -> HoldOut:
        groups = len(found) + np.arange(len(found))
        groups[known.rows[rows]] = own[rows]
        return HoldOut(groups=groups, far=far, least_nearness=least)

    return Remoteness(holding(whole & ~spared), holding(tested), found)


def _likeness(features: Features, train: Indices, strata: Indices, rows: Indices) -> Array:
    """The largest cosine between each row and the mean of a stratum, about the mean of all."""
    members = selection(strata, int(strata.max()) + 1).T
    sums = members @ features[train]
    sums = sums if isinstance(sums, np.ndarray) else sums.toarray()
    centre, values = sums.sum(axis=0) / len(train), features[rows]
    ways = sums - np.bincount(strata)[:, None] * centre
    ways /= np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), 1e-9)
    squares = (values * values).sum(axis=1) - 2 * values @ centre + centre @ centre
    along = (values @ ways.T - centre @ ways.T).max(axis=1)
    return np.asarray(along / np.sqrt(np.maximum(squares, 1e-12)))
