"""What is known about each node by itself, as matrices that mean the same on every graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from scalenet.graph import Features, Indices
from scalenet.scales.chain import identity

COLUMNS, WORDS, TOPICS, WORD_COUNT = "columns", "words", "topics", "the number of words"
AGGREGATES, BRIEF = "aggregates of edges", "the main aggregates of edges"
STRUCTURE, IDS, ID_TEXT = "structure", "ids", "id text"

_DENSE_FILL = 0.7
_COMMON_FILL = 0.05
_NARROW = 64
_CLIP = 8
_FLOAT32 = np.finfo(np.float32)
_NGRAM_BUCKETS = 2**15
_FEWEST_STEMS = 3
_TOPICS, _LARGEST_SIDE_FOR_TOPICS = 32, 100_000


@dataclass(frozen=True, eq=False)
class Sources:
    """Fitted without labels. Dense features are `columns`, and sparse ones are `words`."""

    dense: NDArray[np.bool_]
    column_moments: NDArray[np.float32]
    word_scale: NDArray[np.float32]
    common_words: Indices
    """A few, such as flags and large categories, for models that need a narrow table."""
    structure_moments: NDArray[np.float32]
    has_id_text: NDArray[np.bool_]
    topics: NDArray[np.float32]
    """[words, components] of a truncated SVD, as a narrow table of all the words; or empty."""
    brief: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    """Which of the aggregates neighbours gather. Those follow the features that `dense` covers."""

    @classmethod
    def fit(
        cls,
        structure: NDArray[np.float64],
        features: Features,
        ids: pd.Index | None,
        topics: bool,
        brief: Sequence[bool],
    ) -> Self:
        """Without `ids`, their text is no source."""
        features = features[:, : -len(brief)] if brief else features
        n_nodes, width = features.shape
        filled = np.asarray((features != 0).sum(axis=0))
        dense = (filled >= _DENSE_FILL * n_nodes) | (width <= _NARROW)
        words = csr_array(features[:, ~dense])
        typical = np.sqrt(np.square(words.data, dtype=float).sum() / max(words.nnz, 1)) or 1.0
        word_scale = np.array(1 / max(typical, float(_FLOAT32.tiny)), np.float32)
        word_fill = filled[~dense] / n_nodes
        common = np.argsort(-word_fill, kind="stable")[: _NARROW // 2]
        return cls(
            dense,
            _moments(_chosen(features, dense)),
            word_scale,
            common[word_fill[common] >= _COMMON_FILL],
            _moments(structure),
            np.array(ids is not None and id_stems(ids).nunique() >= _FEWEST_STEMS),
            _topics(words, word_scale) if topics else np.empty(0, np.float32),
            np.array(brief, bool),
        )

    def names(self, adjacency: csr_array) -> list[str]:
        present = {
            COLUMNS: self.dense.any(),
            WORDS: not self.dense.all(),
            AGGREGATES: len(self.brief),
            STRUCTURE: adjacency.nnz or not len(self.dense) + len(self.brief),
            IDS: adjacency.nnz,
            ID_TEXT: self.has_id_text,
        }
        return [name for name, there in present.items() if there]

    def matrix(self, name: str, features: Features, ids: pd.Index) -> Features:
        """Any source but `STRUCTURE`."""
        if name in (AGGREGATES, BRIEF):
            table = features[:, len(self.dense) :]
            return _as_array(table[:, self.brief] if name == BRIEF else table)
        features = features[:, : len(self.dense)] if len(self.brief) else features
        if name == COLUMNS:
            return _standardised(_chosen(features, self.dense), self.column_moments)
        if name == WORDS:
            return csr_array(features[:, ~self.dense]) * self.word_scale
        if name == TOPICS:
            return np.asarray(csr_array(features[:, ~self.dense]) @ self.topics)
        if name == WORD_COUNT:
            return np.log1p((features != 0) @ (~self.dense[:, None]).astype(np.float32))
        return identity(len(ids)) if name == IDS else _ngrams(ids)

    def standardised(self, structure: NDArray[np.float64]) -> NDArray[np.float32]:
        return _standardised(structure, self.structure_moments)


def id_stems(ids: pd.Index) -> pd.Index:
    """Digits are dropped: a counter follows the order of a file, which is often by label."""
    return ids.astype("str").str.replace(r"\d+", "", regex=True)


def _topics(words: csr_array, word_scale: NDArray[np.float32]) -> NDArray[np.float32]:
    from sklearn.utils.extmath import randomized_svd  # slow to import

    some = words[:: 1 + words.shape[0] // _LARGEST_SIDE_FOR_TOPICS]
    if not some.nnz or some.shape[1] > _LARGEST_SIDE_FOR_TOPICS:
        return np.empty(0, np.float32)
    _, sizes, axes = randomized_svd(some * word_scale, _TOPICS, random_state=0)
    spreads = np.maximum(sizes, 1e-3 * sizes[0]) / np.sqrt(some.shape[0])
    topics = axes.T / spreads * word_scale.astype(float)
    return np.asarray(topics.clip(-_FLOAT32.max, _FLOAT32.max), np.float32)


def _chosen(features: Features, columns: NDArray[np.bool_]) -> NDArray[np.float32]:
    return _as_array(features if columns.all() else features[:, columns])


def _as_array(matrix: Any) -> NDArray[np.float32]:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix)


def _moments(values: NDArray[Any]) -> NDArray[np.float32]:
    mean, spread = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
    varies = spread.astype(np.float32) > 1e-6 * abs(mean)
    return np.array([mean, np.where(varies, spread, np.inf)], np.float32)


@np.errstate(over="ignore")  # What overflows is clipped.
def _standardised(values: NDArray[Any], moments: NDArray[np.float32]) -> NDArray[np.float32]:
    standard = np.subtract(values, moments[0], dtype=np.float32, order="C")
    standard /= moments[1]
    return np.asarray(standard.clip(-_CLIP, _CLIP, out=standard))


def _ngrams(ids: pd.Index) -> csr_array:
    from sklearn.feature_extraction.text import HashingVectorizer  # slow to import

    codes, stems = id_stems(ids).factorize()
    hashing = {"n_features": _NGRAM_BUCKETS, "alternate_sign": False, "dtype": np.float32}
    vectoriser = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), **hashing)
    return csr_array(vectoriser.transform(stem[:200] for stem in stems))[codes]
