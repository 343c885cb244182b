"""Which rows of a graph a model met in its fit, and with which labels.

So none of those labels is scored as held out, and those that a graph lacks can be filled in.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.features.patterns import refine
from scalenet.graph import Indices, Split, as_key, as_text
from scalenet.hashing import Hashes, text_fingerprints
from scalenet.tasks.metrics import Array, agreement
from scalenet.tasks.target import Examples
from scalenet.view import View

_SAMPLED_EDGES = 512
_EDGES_KEPT = 0.5
_FEATURES_ALIKE = 0.6
_LABELS_ALIKE = 0.5
_FEWEST_LABELS_TO_TELL = 20


@dataclass(frozen=True, eq=False)
class Memory:
    keys: Hashes
    """Fingerprints of the ids of the training, then the validation, then the test rows."""
    roles: NDArray[np.int8]
    """0, 1 or 2 for each of those."""
    y: Array
    """The labels of all but the test rows."""
    labelled_share: float
    """Of all rows, those whose labels were inputs."""
    edge_ends: Hashes
    """[2, edges]: the keys at the ends of a sample of the edges."""
    marks: NDArray[np.float64]
    """One projection of the features of each of those edges' sources."""

    @classmethod
    def of(cls, view: View, train: Examples, val: Examples, test: Indices) -> Self:
        keys, edges, parts = _keys(view, view.ids), view.adjacency, (train.rows, val.rows, test)
        count = min(edges.nnz, _SAMPLED_EDGES) if view.offsets is None else 0
        entries = np.random.default_rng(0).choice(edges.nnz, count, replace=False)
        sources = np.searchsorted(edges.indptr, entries, side="right") - 1
        return cls(
            keys[np.concatenate(parts)],
            np.repeat(np.arange(3, dtype=np.int8), [*map(len, parts)]),
            np.concatenate([train.y, val.y]),
            len(view.known) / len(keys),
            keys[np.stack([sources, edges.indices[entries]])],
            _marks(view, sources),
        )

    def recall(self, view: View, given: Examples) -> tuple[Split, Examples]:
        """The rows met in each role, and their labels then: none if this is another graph."""
        for ids in _spellings(view.ids):
            keys = _keys(view, ids)
            if ((entries := pd.Index(self.keys).get_indexer(keys)) >= 0).any():
                break
        rows = np.flatnonzero((entries >= 0) & (entries < len(self.y)))
        remembered = Examples(rows, self.y[entries[rows]])
        if not self._is_same(view, keys, given.among(rows), remembered.among(given.rows)):
            entries[:], remembered = -1, remembered[:0]
        roles = np.append(self.roles, [-1])[entries]
        return Split.from_masks(*(roles == role for role in range(3))), remembered

    def trained_on(self, ids: pd.Index) -> Indices:
        return np.flatnonzero(np.isin(text_fingerprints(ids), self.keys[self.roles == 0]))

    def _is_same(self, view: View, keys: Hashes, now: Examples, then: Examples) -> bool:
        """Equal ids may name other rows, as when two graphs are both numbered from 0.

        The same rows keep most of their labels, or else most of their edges and features.
        """
        can_tell, dense = len(now) >= _FEWEST_LABELS_TO_TELL, view.target.dense
        if can_tell and (
            np.array_equal(now.y, then.y) or agreement(dense(now.y), dense(then.y)) > _LABELS_ALIKE
        ):
            return True
        if not self.edge_ends.size:
            return not can_tell
        ends = pd.Index(keys).get_indexer(self.edge_ends.ravel()).reshape(2, -1)
        here = (ends >= 0).all(axis=0)
        sources, targets = ends[:, here]
        if not here.any() or np.mean(view.adjacency[sources, targets] != 0) < _EDGES_KEPT:
            return False
        old, new = (it - it.mean() for it in (self.marks[here], _marks(view, sources)))
        return bool(old @ new >= _FEATURES_ALIKE * np.linalg.norm(old) * np.linalg.norm(new))


def _spellings(ids: pd.Index) -> Iterator[pd.Index]:
    """One export writes the id 12 and the next 12.0."""
    yield ids
    if len(ids) and (whole := as_key(ids)).str.isdecimal().all() and whole.is_unique:
        yield whole + ".0" if whole.equals(ids) else whole


def _keys(view: View, ids: pd.Index) -> Hashes:
    """Every TU set is numbered from 1, so a graph is known by its id and its shape together."""
    if view.offsets is None:
        return text_fingerprints(ids)
    colours = refine(view.adjacency, np.zeros(view.offsets[-1], np.uint64), rounds=3)[-1]
    return text_fingerprints(ids + " " + as_text(np.add.reduceat(colours, view.offsets[:-1])))


def _marks(view: View, rows: Indices) -> NDArray[np.float64]:
    # Sines, unlike a generator's draws, stay the same in every version of NumPy.
    return np.asarray(view.features[rows] @ np.sin(np.arange(1, view.features.shape[1] + 1) ** 2))
