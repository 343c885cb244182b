"""A node's own values, each with the usual ones that can take its place."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from scalenet.explaining.reasons import shown
from scalenet.features.codes import Number, Words
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.vectors import vector_of, with_places
from scalenet.graph import Features, Graph, Indices, rows_of, some_of
from scalenet.io.values import parse_numbers

MATRIX = "the feature matrix"
_ROWS_SAMPLED, _STAND_INS = 512, 8


class Value(NamedTuple):
    column: str
    places: Indices
    """In the features."""
    stand_ins: Any
    """[some, places], each as likely as the others."""
    word: str = ""


class Usual:
    """Values at evenly spaced quantiles of each column. A prediction without a value is the mean
    of those with each of these, so for a linear model the effect is its exact contribution."""

    def __init__(self, graph: Graph, rows: Indices, encoder: FeatureEncoder) -> None:
        """The graph's features are encoded. `rows` are the nodes to learn from."""
        assert graph.features is not None
        rows = rows[some_of(len(rows), _ROWS_SAMPLED)]
        self._encoder, self._words, self._names = encoder, list[tuple[str, slice]](), list[str]()
        self._cells = with_places(rows_of(graph.columns, rows), encoder.codes)
        sample, spans = graph.features[rows], list[Indices]()
        for name, span in encoder.positions.items():
            places = np.arange(span.start, span.stop)
            is_sparse = name == MATRIX and (sample[:, span] != 0).sum() < 0.1 * len(rows) * len(
                places
            )
            if is_sparse or isinstance(encoder.codes.get(name), Words):
                self._words.append((name, span))
            elif name == MATRIX:
                self._names += (f"feature {it - span.start}" for it in places)
                spans += places[:, None]
            else:
                self._names.append(name)
                spans.append(places)
        self._places = np.concatenate([np.arange(0), *spans])
        self._starts = np.cumsum([0, *map(len, spans)])
        table = _dense(sample[:, self._places])
        picks = ((np.arange(_STAND_INS) + 0.5) * len(rows) / _STAND_INS).astype(int)
        blocks = np.split(table, self._starts[1:-1], axis=1) if spans else []
        ordered = (it[np.lexsort(it.T[::-1])[picks]] for it in blocks)
        self._stand_ins = np.hstack([table[picks, :0], *ordered])

    def values(self, own: Features, most: int) -> Iterator[Value]:
        """Of a node with these features, in about `most` variants. The least usual come first."""
        row = _dense(own)[0]
        gaps = abs(self._stand_ins - row[self._places])
        sizes = (
            np.maximum.reduceat(gaps, self._starts[:-1], axis=1).mean(axis=0)
            if gaps.size
            else gaps[0]
        )
        count = int(np.clip(most // max(int(np.count_nonzero(sizes)), 1), 1, _STAND_INS))
        picks = ((np.arange(count) + 0.5) * _STAND_INS / count).astype(int)
        for k in np.argsort(-sizes, kind="stable")[:most]:
            span = slice(*self._starts[k : k + 2])
            if (differs := gaps[picks, span].any(axis=0)).any():
                stand_ins = self._stand_ins[picks, span][:, differs]
                yield Value(self._names[k], self._places[span][differs], stand_ins)
        for name, span in self._words:
            code, weights = self._encoder.codes.get(name), abs(row[span])
            there = np.flatnonzero(weights)
            for k in there[np.argsort(-weights[there], kind="stable")[:most]]:
                about = (name, code.words[k]) if isinstance(code, Words) else (f"feature {k}", "")
                yield Value(about[0], span.start + k[None], np.zeros((1, 1)), about[1])
        yield from (
            Value(name, np.arange(0), np.zeros((1, 0))) for name in self._encoder.aged_columns
        )

    def phrase(self, value: Value, own: Features, cells: pd.DataFrame) -> tuple[str, str]:
        """The user's column, and what follows "its" or "whose". `cells` are the node's row."""
        name, code = value.column, self._encoder.codes.get(value.column)
        if value.word:
            return name, f"{name} column holds {shown(value.word)}"
        if name not in (places := with_places(cells, self._encoder.codes)):
            return name, f"{name} is {shown(_dense(own)[0, value.places[0]], 3)}"
        column, cell = name if name in cells else vector_of(name), places[name].iloc[0]
        if pd.isna(cell):
            return column, f"{name} is empty"
        if not isinstance(code, Number) or code.spelling == "boolean":
            return column, f"{name} is {shown(cell)}"
        number, others = (
            parse_numbers(it[name], code.spelling).values for it in (places, self._cells)
        )
        cell = number[0] if np.isfinite(number[0]) else cell
        return column, f"{name} is {against(cell, median_of(others))}"


def against(value: Any, median: float) -> str:
    return shown(value) + f" (the median is {shown(median)})" * bool(np.isfinite(median))


def median_of(values: Any) -> float:
    finite = values[np.isfinite(values)]
    return float(np.quantile(finite, 0.5, method="nearest")) if len(finite) else np.nan


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if issparse(matrix) else matrix
