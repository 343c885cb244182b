"""From a graph's columns to its feature matrix, the same way at fitting and at prediction."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, hstack

from scalenet.errors import InputError, listed
from scalenet.features.codes import CODES, Category, Code, Number
from scalenet.features.kinds import choose_code
from scalenet.features.structure import structural_features
from scalenet.features.vectors import vector_of, with_places
from scalenet.graph import Features, Graph, as_text, compact
from scalenet.graph_set import Data, nodes_of
from scalenet.io.values import Parsed
from scalenet.state import State

_DENSE_CELLS = 1 << 22
_WIDEST_DENSE = 128
_LARGEST = float(np.finfo(np.float32).max)
_SAVED = ("types", "matrix_width", "flags_blank_rows", "notes")


class FeatureEncoder:
    """A set's node types, the graph's own matrix unaltered, then its columns by their names.

    A graph with none of these gets structural features. Fitting never looks at labels.
    """

    def __init__(self) -> None:
        self.types: list[str] = []
        self.codes: dict[str, Code] = {}
        self.structure: list[Number] = []
        self.matrix_width = 0
        self.flags_blank_rows = False
        """One flag for nodes with no values at all stands in for a flag in every column."""
        self.notes: list[str] = []
        """What was done with each column."""

    def fit(self, data: Data) -> Self:
        graph, types = nodes_of(data), getattr(data, "node_types", None)
        self.types = [] if types is None else list(as_text(types.categories))
        filled = graph.columns.notna().to_numpy().any(axis=1)
        columns = graph.columns if filled.all() else graph.columns[filled]
        columns = with_places(columns)
        wanted = graph.reading.get("use", ())
        choices = {name: choose_code(cells, name in wanted) for name, cells in columns.items()}
        self.codes = {name: code for name in sorted(choices) if (code := choices[name].code)}
        self.flags_blank_rows = bool(self.codes) and not filled.all()
        self.matrix_width = 0 if graph.features is None else graph.features.shape[1]
        if graph.features is not None and not largest_size(graph.features) <= _LARGEST:
            raise InputError(
                "The feature matrix has gaps, or values too large for 32-bit numbers. "
                "Give such features as a node table."
            )
        self.notes = _grouped({name: choice.describe() for name, choice in choices.items()})
        self.structure = []
        if self.matrix_width:
            self.notes.insert(0, f"Features used as given: {self.matrix_width:,}.")
        if self.types:
            self.notes.insert(0, f"Node labels, a feature each: {len(self.types):,}.")
        elif not (self.codes or self.matrix_width):
            measures = structural_features(graph.adjacency).T
            none = np.zeros(graph.n_nodes, dtype=bool)
            self.structure = [Number.fit(Parsed(values, none, ".")) for values in measures]
            self.notes.append("No features, so degrees and other measures of the edges stand in.")
        return self

    def transform(self, data: Data) -> Features:
        """Float32, with a row a node: a CSR matrix if it is mostly zeros, else an array."""
        columns = with_places(nodes_of(data).columns, self.codes)
        self._check(nodes_of(data), columns)
        features = nodes_of(data).features
        if self.codes or self.structure or self.types or features is None:
            features = compact(hstack(list(_as_sparse(self._blocks(data, columns))), format="csc"))
        # Narrow features are cut into batches of graphs fastest as an array.
        narrow = data.items == "graphs" and features.shape[1] <= _WIDEST_DENSE
        return features.toarray() if narrow and isinstance(features, csr_array) else features

    def _blocks(self, data: Data, columns: pd.DataFrame) -> Iterator[Any]:
        graph, types = nodes_of(data), getattr(data, "node_types", None)
        if self.types and types is None:
            raise InputError("The model was fitted with node labels, and these graphs have none.")
        if self.types:
            yield Category(self.types).encode(pd.Series(types))
        measures = structural_features(graph.adjacency).T if self.structure else ()
        yield from (code.scaled(it) for code, it in zip(self.structure, measures, strict=True))
        if self.matrix_width:
            yield graph.features
        for name, code in self.codes.items():
            yield code.encode(columns[name])
        if self.flags_blank_rows:
            yield self.blank_rows(graph)[:, None]

    def blank_rows(self, graph: Graph) -> np.ndarray:
        """Which nodes have a gap in every column that is used."""
        used = {name if name in graph.columns else vector_of(name) for name in self.codes}
        return np.asarray(graph.columns[list(used)].isna().to_numpy().all(axis=1))

    def _check(self, graph: Graph, columns: pd.DataFrame) -> None:
        width = 0 if graph.features is None else graph.features.shape[1]
        if self.matrix_width and width != self.matrix_width:
            raise InputError(
                f"The model was fitted on {self.matrix_width:,} features, "
                f"and this graph has {width:,}."
            )
        if missing := [name for name in self.codes if name not in columns]:
            others = [name for name in columns if name not in self.codes]
            hint = "".join(f" Is it {n!r}?" for n in get_close_matches(missing[0], others, n=1))
            if missing == ["tokens"]:
                hint = " Give their file with --tokens."
            elif graph.columns.empty:
                hint = " Give the node table with --nodes."
            raise InputError(
                f"Feature columns that the model needs are missing: {listed(missing)}.{hint}"
            )

    @property
    def positions(self) -> dict[str, slice]:
        """Where each of the user's columns lies in the features."""
        given = {"the node labels": len(self.types), "the feature matrix": self.matrix_width}
        widths = given | {name: code.width for name, code in self.codes.items()}
        ends = zip(widths.items(), np.cumsum([*widths.values()]).tolist(), strict=True)
        return {name: slice(end - width, end) for (name, width), end in ends if width}

    def state(self) -> State:
        codes = [*self.codes.items(), *((None, code) for code in self.structure)]
        parts = {
            str(k): State.of(code, vars(code)).adding(column=name, kind=type(code).__name__)
            for k, (name, code) in enumerate(codes)
        }
        return State.nest(parts | {"whole": State.of(self, _SAVED)})

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = cls()
        vars(encoder).update(state["whole"].meta)
        for values in (state[key].values() for key in state.meta if key != "whole"):
            name, kind = values.pop("column"), CODES[values.pop("kind")]
            if name is None:
                encoder.structure.append(kind(**values))
            else:
                encoder.codes[name] = kind(**values)
        return encoder


def largest_size(features: Features) -> float:
    """The largest absolute value, found without a copy of a matrix that may lie on disk."""
    values = features if isinstance(features, np.ndarray) else features.data
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def _as_sparse(blocks: Iterator[Any]) -> Iterator[csc_array]:
    """Dense blocks are converted a batch at a time: one by one is slow, all at once is large."""
    batch: list[np.ndarray] = []
    for block in blocks:
        dense = isinstance(block, np.ndarray)
        if dense:
            batch.append(block)
        if batch and (not dense or len(batch) * len(block) >= _DENSE_CELLS):
            yield csc_array(np.hstack(batch, dtype=np.float32))
            batch = []
        if not dense:
            yield csc_array(block, dtype=np.float32)
    if batch:
        yield csc_array(np.hstack(batch, dtype=np.float32))


def _grouped(descriptions: dict[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, description in descriptions.items():
        groups.setdefault(description, []).append(name)
    return [f"{listed(names)}: {description}." for description, names in groups.items()]
