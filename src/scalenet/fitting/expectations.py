"""What a model relies on in new data: that it was read alike, and that its columns hold values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError
from scalenet.features.codes import Category, Code
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.vectors import vector_of, with_places
from scalenet.fitting.likeness import nodes_behind, rows_to_predict, sample
from scalenet.graph import as_text, positions_in
from scalenet.graph_set import Data, nodes_of, with_nodes
from scalenet.io.values import are_filled
from scalenet.settings.reading import seconds_in

NODES = ""
TO_GO_ON = "--force (force=True) goes on anyway."
_ENOUGH_EXPECTED, _ALL_BUT_EMPTY = 10, 0.05
# A column with more categories may well have new ones only, as may one of months or years.
_CLOSED_LIST = 20
_NAMES_A_PERIOD = re.compile(
    r"(?<!\d)(19|20)\d\d(?!\d)|^(q[1-4]|w(eek)? ?\d\d?|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may"
    r"|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)$",
    re.IGNORECASE,
)


def check_reading(data: Data, then: Mapping[str, Any]) -> None:
    """`then` are the options that the data of the fit was read with."""
    for option in _read_otherwise(data, then):
        fitted, now = (
            f"with {option}={it[option]!r}" if it.get(option) else f"without {option}"
            for it in (then, data.reading)
        )
        raise InputError(
            f"The model was fitted on data read {fitted}, and this was read {now}. "
            "Read it with the same options: model.reading_ has them."
        )


def with_names_of(encoder: FeatureEncoder, data: Data) -> Data:
    """A column whose name differs from the fit's in case alone gets that name."""
    graph, codes = nodes_of(data), encoder.aggregates.codes if encoder.aggregates else {}
    names = [*encoder.needed_columns, *map(vector_of, encoder.codes)]
    logs = []
    for log in graph.logs:
        respelt = _respelt(log.columns, [*codes[log.name].codes] if log.name in codes else [])
        kind = log.kind and respelt.get(log.kind, log.kind)
        logs.append(replace(log, columns=log.columns.rename(columns=respelt), kind=kind))
    columns = graph.columns.rename(columns=_respelt(graph.columns, names))
    return with_nodes(data, replace(graph, columns=columns, logs=tuple(logs)))


def _respelt(table: pd.DataFrame, names: list[str]) -> dict[str, str]:
    lacking = {name.lower(): name for name in names if name not in table}
    spare = table.columns.difference(pd.Index(names))
    return {it: lacking.pop(str(it).lower()) for it in spare if str(it).lower() in lacking}


def _read_otherwise(data: Data, then: Mapping[str, Any]) -> Iterator[str]:
    graph, now = nodes_of(data), data.reading
    edges = graph.adjacency
    differ = {it for it in (*then, *now) if (then.get(it) or None) != (now.get(it) or None)}
    if "undirected" in differ and (now.get("undirected") or (edges != edges.T).nnz):
        yield "undirected"
    if "reverse" in differ and (edges != edges.T).nnz:
        yield "reverse"
    source, target = graph.end_names or (None, None)
    if not now.keys() & {"source", "target"} and not then.get("undirected"):
        turned = {"source": target, "target": source}
        yield from (it for it, name in turned.items() if name and then.get(it) == name)
    if "weight" in differ and bool(then.get("weight")) != bool((edges.data != 1).any()):
        yield from ["weight"] * (not then.get("weight") or not now.get("weight"))
    # The column that had a role is there, and has none.
    spare = {name for log in graph.logs for name in log.columns}
    yield from (
        it for it in ("weight", "time", "edge_type") if it in differ and then.get(it) in spare
    )
    if (
        isinstance(data, AsOf)
        and data.horizon
        and then.get("horizon")
        and data.horizon != seconds_in(then["horizon"])
    ):
        yield "horizon"
    if "unlabelled" in differ and data.labels is not None:
        markers = positions_in(data.labels.categories, then.get("unlabelled", ()))
        yield from ["unlabelled"] * bool(np.isin(data.labels.codes, markers[markers >= 0]).any())


@dataclass(frozen=True)
class Expectations:
    filled: dict[str, dict[str, float]] = field(default_factory=dict)
    """For the nodes' columns and those of each log, the share of rows with a value."""

    @classmethod
    def of(cls, data: Data, encoder: FeatureEncoder) -> Self:
        filled: dict[str, dict[str, float]] = {}
        for table, cells, code, _ in sampled_columns(data, encoder):
            share, shares = float(_are_known(cells, code).mean()), filled.setdefault(table, {})
            shares[str(cells.name)] = min(share, shares.get(str(cells.name), 1))
        return cls(filled)

    def check(self, data: Data, encoder: FeatureEncoder) -> None:
        for table, cells, code, _ in sampled_columns(data, encoder):
            expected = self.filled.get(table, {}).get(str(cells.name), 0) * len(cells)
            if (
                expected < _ENOUGH_EXPECTED
                or _are_known(cells, code).sum() > _ALL_BUT_EMPTY * expected
            ):
                continue
            where = f"of {table}" if table else f"of the {data.items} to predict"
            fault = "is empty, and was not in the fit"
            if len(strange := cells[are_filled(cells) & ~_are_known(cells, code)]):
                assert isinstance(code, Category)
                now, then = as_text(strange)[0], code.values[0]
                fault = f"has values such as {now!r}, where the fit had {then!r}"
            raise InputError(
                f"The column {cells.name!r} {where} {fault}, so the model's scores would not hold. "
                f"Restore its values, or fit again and name it in --ignore. {TO_GO_ON}"
            )


class Sampled(NamedTuple):
    table: str
    cells: pd.Series
    code: Code
    is_part: bool


def sampled_columns(data: Data, encoder: FeatureEncoder) -> Iterator[Sampled]:
    """A sample of each that the model reads; a node column again for the rows to predict."""
    graph = nodes_of(data)
    wanted = nodes_behind(data, rows_to_predict(data, data.splits[0] if data.splits else None))
    tables = [(NODES, graph.columns, rows, encoder.codes) for rows in (graph.predicted, wanted)]
    codes = encoder.aggregates.codes if encoder.aggregates else {}
    tables += [
        (it.name, it.columns, np.arange(len(it)), codes[it.name].codes)
        for it in graph.logs
        if it.name in codes
    ]
    for name, table, rows, coded in tables:
        if len(rows) and table.shape[1]:
            for column, cells in with_places(table.iloc[sample(rows)], coded).items():
                if column in coded:
                    yield Sampled(name, cells, coded[column], rows is wanted)


def names_periods(values: list[str]) -> bool:
    return all(map(_NAMES_A_PERIOD.search, values))


def _are_known(cells: pd.Series, code: Code) -> np.ndarray:
    few = code.values if isinstance(code, Category) and code.width <= _CLOSED_LIST else []
    if not names_periods(few):
        return np.asarray(np.diff(code.encode(cells).indptr) > 0)
    return are_filled(cells)
