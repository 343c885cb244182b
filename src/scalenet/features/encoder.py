"""From a graph's columns to its feature matrix, the same way at fitting and at prediction."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import batched, groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from scalenet.as_of import AsOf
from scalenet.errors import InputError, listed
from scalenet.events import Log
from scalenet.features.aggregates.encoder import Aggregates, Own
from scalenet.features.aggregates.log_code import LogCode
from scalenet.features.aggregates.statistics import Statistic
from scalenet.features.codes import Category, Code, Number, codes_from, codes_state, scaled
from scalenet.features.kinds import choose_code
from scalenet.features.structure import structural_features
from scalenet.features.vectors import vector_of, with_places
from scalenet.graph import Features, Graph, Indices, as_text, compact
from scalenet.graph_set import Data, GraphSet, nodes_of
from scalenet.io.logs import is_telling
from scalenet.io.values import Parsed
from scalenet.scales.chain import diagonal
from scalenet.state import State

_DENSE_CELLS, _CELLS_SCALED = 1 << 22, 1 << 16
_WIDEST_DENSE = 128
_FEW_CATEGORIES = 12
_LARGEST = float(np.finfo(np.float32).max)
_SAVED = ("types", "matrix_width", "flags_blank_rows", "notes")


class FeatureEncoder:
    """A set's node types, the graph's own matrix unaltered, then its columns by their names,
    then the texts and the aggregates of its logs.

    A graph with none of these gets structural features. Fitting never looks at labels.
    """

    def __init__(self) -> None:
        self.types: list[str] = []
        self.codes: dict[str, Code] = {}
        self.structure: list[Number] = []
        self.aggregates: Aggregates | None = None
        self.letters: list[str] = []
        """The kinds of edge that a fit may search. A model saves those that it uses."""
        self.matrix_width = 0
        self.flags_blank_rows = False
        """One flag for nodes with no values at all stands in for a flag in every column."""
        self.notes: list[str] = []
        """What was done with each column."""

    def fit(self, data: Data, left_out: Collection[tuple[str, str]] = ()) -> Self:
        """`left_out` names logs and their columns."""
        graph, types = nodes_of(data), getattr(data, "node_types", None)
        self.types = [] if types is None else list(as_text(types.categories))
        columns = graph.columns
        if isinstance(data, AsOf):
            graph, active = data.past()
            columns = columns.iloc[active] if columns.shape[1] else columns
        filled = columns.notna().to_numpy().any(axis=1)
        columns = with_places(columns if filled.all() else columns[filled])
        wanted = graph.reading.get("use", ())
        choices = {name: choose_code(cells, name in wanted) for name, cells in columns.items()}
        clock = data.calendar if isinstance(data, AsOf) else any(it.calendar for it in graph.logs)
        dates = sorted(it for it in choices if clock and choices[it].is_date(columns[it]))
        since = "the cutoff" if isinstance(data, AsOf) else "the node's first event"
        aged = dict.fromkeys(dates, f"dates, as ages at {since}")
        self.codes = {
            it: code for it in sorted(choices) if (code := choices[it].code) and it not in aged
        }
        self.flags_blank_rows = bool(self.codes) and not filled.all()
        self.matrix_width = 0 if graph.features is None else graph.features.shape[1]
        if graph.features is not None and not largest_size(graph.features) <= _LARGEST:
            raise InputError(
                "The feature matrix has gaps, or values too large for 32-bit numbers. "
                "Give such features as a node table."
            )
        self.notes = _grouped({name: choice.describe() for name, choice in choices.items()} | aged)
        self.structure, self.aggregates = [], None
        fitted = {
            log.name: LogCode.fit(_without(log, left_out), wanted) for log in graph.logs if len(log)
        }
        self.notes += (note for _, notes in fitted.values() for note in notes)
        codes = {name: code for name, (code, _) in fitted.items()}
        self.letters = [*dict.fromkeys(it for code in codes.values() for it in code.letters)]
        if isinstance(data, AsOf) or (
            not self.types and any(_says_more(graph, *it) for it in codes.items())
        ):
            rows = replace(data, history=graph) if isinstance(data, AsOf) else graph
            self.aggregates = Aggregates.fit(rows, codes, self._own(self.own_features(data)), dates)
            self.notes.append(_aggregates_note(self.aggregates))
        if self.matrix_width:
            self.notes.insert(0, f"Features used as given: {self.matrix_width:,}.")
        if self.types:
            self.notes.insert(0, f"Node labels, a feature each: {len(self.types):,}.")
        elif not (self.codes or self.matrix_width or self.aggregates):
            measures = structural_features(graph.adjacency).T
            none = np.zeros(graph.n_nodes, dtype=bool)
            self.structure = [Number.fit(Parsed(values, none, ".")) for values in measures]
            self.notes.append("No features, so degrees and other measures of the edges stand in.")
        return self

    def transform(self, data: Data, own: Features | None = None) -> Features:
        """Float32, with a row a node: a CSR matrix if it is mostly zeros, else an array."""
        features = self.own_features(data) if own is None else own
        if self.aggregates:
            features = self._with_aggregates(data, features)
        # Narrow features are cut into batches of graphs fastest as an array.
        narrow = data.items == "graphs" and features.shape[1] <= _WIDEST_DENSE
        return features.toarray() if narrow and isinstance(features, csr_array) else features

    def own_features(self, data: Data) -> Features:
        """All but the aggregates."""
        graph = nodes_of(data)
        columns, features = with_places(graph.columns, self.codes), graph.features
        self._check(graph, columns)
        if self.structure:
            return self.standing_in(structural_features(graph.adjacency))
        if self.codes or self.types or not self.matrix_width:
            features = _joined(self._blocks(data, columns), graph.n_nodes)
        assert features is not None
        return features

    def standing_in(self, measures: np.ndarray) -> Features:
        return compact(scaled(self.structure, measures))

    def aggregated(self, graph: Graph, own: Features, rows: Indices) -> list[Features]:
        """The features of these rows that follow their own."""
        assert self.aggregates is not None
        table = self.aggregates.transform(graph, self._own(own), rows)
        return [*self.aggregates.texts(graph, rows), table]

    def _own(self, features: Features) -> Own:
        return Own(features, self._narrow_features())

    def _narrow_features(self) -> dict[str, int]:
        places, positions = {}, self.positions
        for name, code in self.codes.items():
            start = positions[name].start
            if isinstance(code, Number):
                is_flag = (code.knee, code.centre, code.scale) == (None, 0, 1)
                places[f"{name}=yes" if is_flag else name] = start
            elif isinstance(code, Category) and code.width <= _FEW_CATEGORIES:
                places |= {f"{name}={it}": start + k for k, it in enumerate(code.values)}
        return places

    def _with_aggregates(self, data: Data, own: Features) -> Features:
        graph = data.nodes if isinstance(data, GraphSet) else data
        *texts, table = self.aggregated(graph, own, np.arange(graph.n_nodes))
        if isinstance(data, AsOf):
            dated = data.history.dated
            known = np.ones(data.n_nodes) if dated is None else ~(dated[data.nodes] > data.times)
            own = diagonal(known.astype(np.float32)) @ own[data.nodes]
        blocks = [own, *texts, table]
        if sum(it.shape[1] for it in blocks[:-1]) > max(_WIDEST_DENSE, 2 * table.shape[1]):
            return compact(hstack([csr_array(it, dtype=np.float32) for it in blocks], format="csr"))
        dense = [it if isinstance(it, np.ndarray) else it.toarray() for it in blocks if it.shape[1]]
        return np.hstack(dense, dtype=np.float32) if len(dense) > 1 else [table, *dense][-1]

    def _blocks(self, data: Data, columns: pd.DataFrame) -> Iterator[Any]:
        graph, types = nodes_of(data), getattr(data, "node_types", None)
        if self.types and types is None:
            raise InputError("The model was fitted with node labels, and these graphs have none.")
        if self.types:
            yield Category(self.types).encode(pd.Series(types))
        if self.matrix_width:
            yield graph.features
        types = enumerate(zip(columns.columns.tolist(), columns.dtypes, strict=True))
        numeric = {name: k for k, (name, dtype) in types if dtype.kind in "iufb"}
        codes = self.codes.items()
        for plain, run in groupby(codes, lambda it: isinstance(it[1], Number) and it[0] in numeric):
            for batch in batched(
                run, 1 + plain * _CELLS_SCALED // max(len(columns), 1), strict=False
            ):
                names, some = zip(*batch, strict=True)
                if plain:
                    some_columns = columns.take([numeric[it] for it in names], axis=1)
                    yield scaled(some, some_columns.to_numpy(float, na_value=np.nan))
                else:
                    yield some[0].encode(columns[names[0]])
        if self.flags_blank_rows:
            yield self.blank_rows(graph)[:, None]

    def blank_rows(self, graph: Graph) -> np.ndarray:
        """Which nodes have a gap in every column that is used."""
        used = graph.columns.columns.intersection(self.read_columns)
        return np.asarray(graph.columns[used].isna().to_numpy().all(axis=1))

    @property
    def read_columns(self) -> list[str]:
        """The names under which a table may hold those that have a code."""
        return [*self.codes, *filter(None, map(vector_of, self.codes))]

    def _check(self, graph: Graph, columns: pd.DataFrame) -> None:
        width = 0 if graph.features is None else graph.features.shape[1]
        if self.matrix_width and width != self.matrix_width:
            raise InputError(
                f"The model was fitted on {self.matrix_width:,} features, "
                f"and this graph has {width:,}."
            )
        there = set(columns.columns.tolist())
        if missing := [name for name in self.needed_columns if name not in there]:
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
    def aged_columns(self) -> list[str]:
        """The nodes' dates that become ages."""
        return [*dict.fromkeys(it.column for it in self.statistics if it.measure == "age")]

    @property
    def needed_columns(self) -> list[str]:
        return [*self.codes, *self.aged_columns]

    @property
    def positions(self) -> dict[str, slice]:
        """Where each of the user's columns lies in the features."""
        given = {"the node labels": len(self.types), "the feature matrix": self.matrix_width}
        widths = given | {name: code.width for name, code in self.codes.items()}
        ends = zip(widths.items(), np.cumsum([*widths.values()]).tolist(), strict=True)
        return {name: slice(end - width, end) for (name, width), end in ends if width}

    @property
    def has_cutoffs(self) -> bool:
        return bool(self.aggregates and self.aggregates.cutoffs)

    @property
    def statistics(self) -> list[Statistic]:
        """What each of the last features is."""
        return self.aggregates.statistics if self.aggregates else []

    def state(self) -> State:
        codes = codes_state([*self.codes.items(), *((None, code) for code in self.structure)])
        parts = {"whole": State.of(self, _SAVED)}
        rest = State.nest(
            parts | ({"aggregates": self.aggregates.state()} if self.aggregates else {})
        )
        return State({**codes.arrays, **rest.arrays}, {**codes.meta, **rest.meta})

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoder = cls()
        vars(encoder).update(state["whole"].meta)
        for name, code in codes_from(state):
            if name is None:
                encoder.structure.append(code)
            else:
                encoder.codes[name] = code
        if "aggregates" in state.meta:
            encoder.aggregates = Aggregates.from_state(state["aggregates"])
        return encoder


def _without(log: Log, left_out: Collection[tuple[str, str]]) -> Log:
    return replace(
        log, columns=log.columns.drop(columns=[it for name, it in left_out if name == log.name])
    )


def _says_more(graph: Graph, name: str, code: LogCode) -> bool:
    """Than the adjacency, once the columns that cannot be used are left out."""
    log = next(it for it in graph.logs if it.name == name)
    return bool(graph.schema) or is_telling(
        replace(log, columns=log.columns[[*code.codes]]), graph.n_edges
    )


def _aggregates_note(aggregates: Aggregates) -> str:
    windows = {
        it.window.describe(aggregates.codes[it.log].calendar): it.window.size
        for it in aggregates.statistics
        if it.window.of == "last"
    }
    over = f", also over {', '.join(sorted(windows, key=windows.__getitem__))}" if windows else ""
    return f"Aggregates of each node's events: {len(aggregates.statistics):,}{over}."


def largest_size(features: Features) -> float:
    """The largest absolute value, found without a copy of a matrix that may lie on disk."""
    values = features if isinstance(features, np.ndarray) else features.data
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def _joined(blocks: Iterator[Any], n_rows: int) -> Features:
    """Dense blocks are compacted a batch at a time: one by one is slow, all at once is large."""
    parts: list[Any] = []
    for dense, run in groupby(blocks, lambda it: isinstance(it, np.ndarray)):
        for batch in batched(run, 1 + _DENSE_CELLS // max(n_rows, 1), strict=False):
            parts += [compact(np.hstack(batch, dtype=np.float32))] if dense else batch
    if parts and all(isinstance(it, np.ndarray) for it in parts):
        return np.hstack(parts)
    parts = [csr_array((n_rows, 0)), *map(csr_array, parts)]
    return compact(hstack(parts, format="csr", dtype=np.float32))


def _grouped(descriptions: dict[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, description in descriptions.items():
        groups.setdefault(description, []).append(name)
    return [f"{listed(names)}: {description}." for description, names in groups.items()]
