"""Tokens for each node, from JSON, a mapping, or a table with a row for each token."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import Graph, as_key, as_text
from scalenet.io.atomic import user_path
from scalenet.io.files import named_format
from scalenet.io.lists import token_column
from scalenet.io.nodes import name_node_columns
from scalenet.io.sources import read_cells
from scalenet.io.text import read_text
from scalenet.settings.reading import ReadSettings

_COLUMN = "tokens"


def add_tokens(graph: Graph, source: Any, encoding: str | None) -> Graph:
    """The graph with one more column, which holds each node's list of tokens."""
    if _COLUMN in graph.columns:
        raise InputError(f"The node table has a column {_COLUMN!r} too. Rename or --ignore it.")
    ids = as_key(graph.ids)
    name, tokens, notes = _read_tokens(source, ids, ReadSettings(encoding=encoding))
    tokens = tokens.dropna()
    owners = as_key(tokens.index)
    positions = ids.get_indexer(owners)
    strangers = owners[positions < 0].unique()
    if not len(tokens):
        raise InputError(f"There are no tokens in {name}.")
    if owners.nunique() - len(strangers) < min(owners.nunique(), len(ids)) / 2:
        raise InputError(f"Most ids in {name}, such as {strangers[0]!r}, are not in the graph.")
    column = token_column(positions[positions >= 0], as_text(tokens)[positions >= 0], len(ids))
    notes = [*notes, f"{name}: tokens for {column.count():,} nodes."]
    if len(strangers):
        notes.append(f"Ids in {name} that are not in the graph, left out: {len(strangers):,}.")
    columns = graph.columns.assign(**{_COLUMN: column})
    return replace(graph, columns=columns, notes=(*graph.notes, *notes))


def _read_tokens(
    source: Any, ids: pd.Index, settings: ReadSettings
) -> tuple[str, pd.Series, Sequence[str]]:
    """The source's name, its tokens indexed by their owners, and notes on it."""
    name, notes = "the tokens", tuple[str, ...]()
    if isinstance(source, str | PathLike) and named_format(path := Path(source)) == ".json":
        name = path.name
        text, notes = read_text(user_path(path), settings.encoding)
        try:
            source = json.loads(text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON: {error}.") from None
        if not isinstance(source, dict):
            raise InputError(f'{name} must be one JSON object, as in {{"id": ["token", ...]}}.')
    if isinstance(source, Mapping):
        tokens = pd.Series(list(source.values()), as_text(list(source)), object).explode()
        if any(isinstance(value, Mapping) for value in source.values()) or (
            tokens.dtype == object and tokens.map(pd.api.types.is_list_like).any()
        ):
            raise InputError(f"Each id in {name} must have a flat list of words or numbers.")
        return name, tokens, notes
    table = name_node_columns(read_cells(source, "tokens", settings), settings, ids)
    if table.frame.shape[1] != 2:
        raise InputError(
            f"{table.name} has {table.frame.shape[1]} columns. A token table has two: id and token."
        )
    owners = as_text(table.filled(table.frame.columns[0], "id"))
    tokens = table.frame.iloc[:, 1].set_axis(owners).explode()
    if owners.is_unique:
        tokens = as_text(tokens).to_series(index=tokens.index).str.split().explode()
    return table.name, tokens, table.notes
