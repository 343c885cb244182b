"""What is known about each node by itself, as matrices that mean the same on every graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.feature_extraction.text import HashingVectorizer

from scalenet.features.checks import id_stems
from scalenet.features.structure import structural_features
from scalenet.graph import Features, Indices
from scalenet.scales.chain import identity
from scalenet.train.model import NodeData

COLUMNS, WORDS, STRUCTURE, IDS, ID_TEXT = "columns", "words", "structure", "ids", "id text"

_DENSE_FILL = 0.7
_COMMON_FILL = 0.05
_NARROW = 64
_CLIP = 8
_NGRAM_BUCKETS = 2**15
_FEWEST_STEMS = 3


@dataclass(frozen=True, eq=False)
class Sources:
    """Fitted without labels. Dense features are `columns`, and sparse ones are `words`."""

    dense: NDArray[np.bool_]
    column_moments: NDArray[np.float32]
    word_scale: NDArray[np.float32]
    common_words: Indices
    """A few, such as flags and large categories, for members that need a narrow table."""
    structure_moments: NDArray[np.float32]
    has_id_text: NDArray[np.bool_]

    @classmethod
    def fit(cls, data: NodeData) -> Self:
        features = _features(data)
        n_nodes, width = features.shape
        filled = np.asarray((features != 0).sum(axis=0))
        dense = (filled >= _DENSE_FILL * n_nodes) | (width <= _NARROW)
        words = csr_array(features[:, ~dense])
        typical = np.sqrt((words * words).sum() / max(words.nnz, 1)) or 1.0
        word_fill = filled[~dense] / n_nodes
        common = np.argsort(-word_fill, kind="stable")[: _NARROW // 2]
        return cls(
            dense,
            _moments(_as_array(features[:, dense])),
            np.array(1 / typical, np.float32),
            common[word_fill[common] >= _COMMON_FILL],
            _moments(structural_features(data.adjacency)),
            np.array(data.ids_are_features and id_stems(data.ids).nunique() >= _FEWEST_STEMS),
        )

    def names(self, data: NodeData) -> list[str]:
        present = {
            COLUMNS: self.dense.any(),
            WORDS: not self.dense.all(),
            STRUCTURE: data.adjacency.nnz or not len(self.dense),
            IDS: data.adjacency.nnz,
            ID_TEXT: self.has_id_text,
        }
        return [name for name, there in present.items() if there]

    def matrix(self, name: str, data: NodeData) -> Features:
        if name == COLUMNS:
            return _standardised(_as_array(data.features[:, self.dense]), self.column_moments)
        if name == WORDS:
            return csr_array(data.features[:, ~self.dense]) * self.word_scale
        if name == STRUCTURE:
            return _standardised(structural_features(data.adjacency), self.structure_moments)
        return identity(len(data.labels)) if name == IDS else _ngrams(data.ids)


def _as_array(matrix: Any) -> NDArray[np.float32]:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix)


def _moments(values: NDArray[Any]) -> NDArray[np.float32]:
    mean, spread = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
    varies = spread > 1e-6 * abs(mean)
    return np.array([mean, np.where(varies, spread, np.inf)], np.float32)


def _standardised(values: NDArray[Any], moments: NDArray[np.float32]) -> NDArray[np.float32]:
    standard = np.subtract(values, moments[0], dtype=np.float32, order="C")
    standard /= moments[1]
    return np.asarray(standard.clip(-_CLIP, _CLIP, out=standard))


def _features(data: NodeData) -> Features:
    """None, if they only repeat the source `STRUCTURE`."""
    return data.features if data.has_features else np.zeros((len(data.labels), 0), np.float32)


def _ngrams(ids: pd.Index) -> csr_array:
    codes, stems = id_stems(ids).factorize()
    vectoriser = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(3, 5),
        n_features=_NGRAM_BUCKETS,
        alternate_sign=False,
        dtype=np.float32,
    )
    return csr_array(vectoriser.transform(stem[:200] for stem in stems))[codes]
