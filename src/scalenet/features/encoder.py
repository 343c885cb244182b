"""From a graph's columns to its feature matrix, the same way at fitting and at prediction."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, hstack

from scalenet.errors import InputError
from scalenet.features.codes import CODES, Code, Number
from scalenet.features.kinds import choose_code
from scalenet.features.structure import structural_features
from scalenet.graph import Features, Graph, compact
from scalenet.io.values import Parsed

_NAMES_LISTED = 6
_DENSE_CELLS = 1 << 22


class FeatureEncoder:
    """The graph's own feature matrix, unaltered, then its columns in the order of their names.

    A graph with neither gets structural features. Fitting never looks at labels.
    """

    def __init__(self) -> None:
        self.codes: dict[str, Code] = {}
        self.structure: list[Number] = []
        self.matrix_width = 0
        self.flags_blank_rows = False
        """One flag for nodes with no values at all stands in for a flag in every column."""
        self.notes: list[str] = []
        """What was done with each column."""

    def fit(self, graph: Graph) -> Self:
        filled = graph.columns.notna().to_numpy().any(axis=1)
        columns = graph.columns if filled.all() else graph.columns[filled]
        wanted = graph.reading.get("use", ())
        choices = {name: choose_code(cells, name in wanted) for name, cells in columns.items()}
        self.codes = {name: code for name in sorted(choices) if (code := choices[name].code)}
        self.flags_blank_rows = bool(self.codes) and not filled.all()
        self.matrix_width = 0 if graph.features is None else graph.features.shape[1]
        self.notes = _grouped({name: choice.describe() for name, choice in choices.items()})
        self.structure = []
        if self.matrix_width:
            self.notes.insert(0, f"Features used as given: {self.matrix_width:,}.")
        elif not self.codes:
            measures = structural_features(graph.adjacency).T
            none = np.zeros(graph.n_nodes, dtype=bool)
            self.structure = [Number.fit(Parsed(values, none, ".")) for values in measures]
            self.notes.append("No features, so degrees and other measures of the edges stand in.")
        return self

    def transform(self, graph: Graph) -> Features:
        """Float32, with a row a node: a CSR matrix if it is mostly zeros, else an array."""
        self._check(graph)
        if self.structure:
            measures = zip(self.structure, structural_features(graph.adjacency).T, strict=True)
            return compact(np.hstack([code.scaled(values) for code, values in measures]))
        if not self.codes:
            return graph.features
        return compact(hstack(list(_as_sparse(self._blocks(graph))), format="csc"))

    def _blocks(self, graph: Graph) -> Iterator[Any]:
        if self.matrix_width:
            yield graph.features
        for name, code in self.codes.items():
            yield code.encode(graph.columns[name])
        if self.flags_blank_rows:
            yield self.blank_rows(graph)[:, None]

    def blank_rows(self, graph: Graph) -> np.ndarray:
        """Which nodes have a gap in every column that is used."""
        return np.asarray(graph.columns[list(self.codes)].isna().to_numpy().all(axis=1))

    def _check(self, graph: Graph) -> None:
        width = 0 if graph.features is None else graph.features.shape[1]
        if self.matrix_width and width != self.matrix_width:
            raise InputError(
                f"The model was fitted on {self.matrix_width:,} features, "
                f"and this graph has {width:,}."
            )
        if missing := [name for name in self.codes if name not in graph.columns]:
            others = [name for name in graph.columns if name not in self.codes]
            hint = "".join(f" Is it {n!r}?" for n in get_close_matches(missing[0], others, n=1))
            if missing == ["tokens"]:
                hint = " Give their file with --tokens."
            elif graph.columns.empty:
                hint = " Give the node table with --nodes."
            raise InputError(
                f"Feature columns that the model needs are missing: {_listed(missing)}.{hint}"
            )

    @property
    def positions(self) -> dict[str, slice]:
        """Where each column's features lie. A feature matrix takes the positions before them."""
        ends = self.matrix_width + np.cumsum([code.width for code in self.codes.values()])
        pairs = zip(self.codes.items(), ends.tolist(), strict=True)
        return {name: slice(end - code.width, end) for (name, code), end in pairs}

    def state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Plain arrays, and plain JSON values."""
        arrays: dict[str, np.ndarray] = {}
        entries = []
        for k, (name, code) in enumerate(
            [*self.codes.items(), *((None, c) for c in self.structure)]
        ):
            values = vars(code)
            own = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
            arrays |= {f"{k}.{key}": value for key, value in own.items()}
            plain = {key: value for key, value in values.items() if key not in own}
            entries.append({"column": name, "kind": type(code).__name__, **plain})
        return arrays, {
            "codes": entries,
            "matrix_width": self.matrix_width,
            "flags_blank_rows": self.flags_blank_rows,
            "notes": self.notes,
        }

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> Self:
        encoder = cls()
        encoder.matrix_width = meta["matrix_width"]
        encoder.flags_blank_rows = meta["flags_blank_rows"]
        encoder.notes = list(meta["notes"])
        for k, entry in enumerate(meta["codes"]):
            kind = CODES[entry["kind"]]
            keys = [field.name for field in fields(kind)]
            code = kind(*(entry[key] if key in entry else arrays[f"{k}.{key}"] for key in keys))
            if entry["column"] is None:
                encoder.structure.append(code)
            else:
                encoder.codes[entry["column"]] = code
        return encoder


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


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + rest


def _grouped(descriptions: dict[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, description in descriptions.items():
        groups.setdefault(description, []).append(name)
    return [f"{_listed(names)}: {description}." for description, names in groups.items()]
