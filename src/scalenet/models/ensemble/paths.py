"""A search for the few paths that carry the label, among all words in the kinds of edge.

Half of the labels are pushed along the start of a path. The other half, and the features, are
gathered along one more letter. Where the two meet, one product scores every such letter at once.
As the halves share no node, no label can walk back to itself.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from scalenet.features.sources import AGGREGATES, BRIEF, COLUMNS, WORDS
from scalenet.graph import Indices
from scalenet.scales.expression import Word, kind_of, letter, turned
from scalenet.tasks.target import Examples
from scalenet.view import Table, View

_LABEL_COLUMNS, _FEATURE_COLUMNS = 6, 8
# Multiplications, for the starts of one length. The best few starts are tried whatever they cost.
_BUDGET, _FEWEST_STARTS = 4e9, 2
_MOST_ENTRIES = 30_000_000
_LONGEST_START = 2
_KEPT_BY_LENGTH = {1: 5, 2: 3, 3: 1, 4: 3}
# In standard deviations. The best of thousands of useless paths stays below this.
_BAR = 4


class _Gathered(NamedTuple):
    rows: Indices
    """The nodes that have an edge of the letter."""
    means: Table
    squares: Table


def search_paths(view: View, known: Examples, seed: int) -> list[Word]:
    """The strongest first."""
    if not (view.kinds.names and view.adjacency.nnz):
        return []
    random = np.random.default_rng(seed)
    halves = _halves(view, known, random)
    width = halves.shape[1] // 2
    signals = np.hstack([halves[:, width:], _features(view, random)])
    letters = {it: _gather(view, it, signals, width) for it in _letters(view)}
    cost = width * signals.shape[1] * sum(len(it.rows) for it in letters.values())
    scores: dict[Word, float] = {}
    starts: list[Word] = [()]
    for _ in range(_LONGEST_START + 1):
        longer: dict[Word, float] = {}
        for start in starts:
            pushed = _pushed(view, start, halves)
            if start:
                back = pushed[:, width:]
                scores[start + turned(start)] = _strength(pushed[:, :width], back, back**2)
            for name, (rows, means, squares) in letters.items():
                # The first letter's features may meet every label, as no label is among them.
                if (met := pushed[rows, :width]).any():
                    scores[*start, name] = max(
                        _strength(met, means, squares), scores.get((*start, name), 0)
                    )
                    # A path that says nothing yet may lead on, the more so the more labels it has.
                    longer[*start, name] = max(scores[*start, name], _BAR) + np.mean(
                        met != 0
                    ) * len(rows) / len(pushed)
        starts = sorted(longer, key=lambda it: -longer[it])[
            : max(_FEWEST_STARTS, int(_BUDGET / (cost + 30 * halves.size)))
        ]
    ranked = sorted(
        (it for it in scores if scores[it] > _BAR and any(map(kind_of, it))),
        key=lambda it: -scores[it],
    )
    kept = {
        it
        for size, most in _KEPT_BY_LENGTH.items()
        for it in [w for w in ranked if len(w) == size][:most]
    }
    return [word for word in ranked if word in kept]


def _letters(view: View) -> list[str]:
    ways = (False, True) if "At" in view.distinct_scales else (False,)
    kinds, entries = list[str](), 0
    for kind in view.kinds.names:
        if entries < _MOST_ENTRIES and (size := view.kinds.matrix(kind).nnz) > 0:
            kinds, entries = [*kinds, kind], entries + size
    # Where kinds share out the edges, a step along all of them says nothing that they do not.
    kinds += [""] * (len(kinds) > 8)
    return [letter(kind, backward=way) for kind in kinds for way in ways]


def _halves(view: View, known: Examples, random: np.random.Generator) -> Table:
    """Side by side: the centred labels of one half of the rows, and those of the other."""
    truth = view.target.dense(known.y)
    truth = _narrowed(truth[:, 1:] if view.target.exclusive else truth, _LABEL_COLUMNS, random)
    table = np.zeros((len(view.ids), 2, truth.shape[1]), np.float32)
    table[known.rows, random.permutation(len(known)) % 2] = truth - truth.mean(axis=0)
    return table.reshape(len(table), -1)


def _features(view: View, random: np.random.Generator) -> Table:
    assert view.sources is not None
    names = view.sources.names(view.adjacency)
    sources = [
        BRIEF if it == AGGREGATES else it for it in names if it in (COLUMNS, WORDS, AGGREGATES)
    ]
    blocks = [_narrowed(view.source(name), _FEATURE_COLUMNS, random) for name in sources]
    return np.hstack([np.zeros((len(view.ids), 0), np.float32), *blocks])


def _narrowed(table: Table | csr_array, width: int, random: np.random.Generator) -> Table:
    if table.shape[1] <= width:
        return np.asarray(table if isinstance(table, np.ndarray) else table.toarray())
    return np.asarray(table @ random.standard_normal((table.shape[1], width), np.float32))


def _gather(view: View, name: str, signals: Table, width: int) -> _Gathered:
    rows = np.flatnonzero(view.degrees(name))
    means = view.mean((name,), signals)[rows]
    if len(rows):
        means -= means.mean(axis=0)
    return _Gathered(rows, means, means**2)


def _pushed(view: View, word: Word, table: Table) -> Table:
    for name in word:
        table = view.step(name).multiply(torch.from_numpy(table), transposed=True).numpy()
    return table


def _strength(labels: Table, values: Table, squares: Table) -> float:
    """By how many standard deviations the two covary: in all, or in their best pair of columns."""
    z = labels.T @ values / np.sqrt((labels**2).T @ squares + 1e-12)
    overall = (np.sum(z**2) - z.size) / np.sqrt(2 * z.size)
    return float(max(np.sqrt(max(overall, 0)), abs(z).max() - np.sqrt(2 * np.log(z.size)) / 2))
