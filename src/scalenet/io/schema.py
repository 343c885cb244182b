"""How the tables of a folder refer to each other: found from names and values, or in graph.toml."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BeforeValidator, Field

from scalenet.errors import InputError, unknown_name
from scalenet.graph import as_key
from scalenet.io.end_names import is_measure, named_pairs
from scalenet.io.header import name_key, name_words
from scalenet.io.table import Table
from scalenet.io.text import read_text
from scalenet.io.times import time_column
from scalenet.io.values import among
from scalenet.settings.base import Options

FILE_NAME = "graph.toml"
_KEY = re.compile(r"(^| )(id|key|uuid|no|number|code)$")
_OF_ITS_OWN_TABLE = re.compile(r"parent|manager|supervisor|repl|referr|previous")
_ROWS_COMPARED = 100_000


class Layout(Options):
    """One table. With an `id` its rows are nodes, and otherwise events."""

    file: str
    id: str | None = None
    references: dict[
        str, Annotated[list[str], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)]
    ] = Field(default_factory=dict)
    """For each column of keys, the tables that hold its ids. Edges run from earlier to later."""
    time: str | None = None


Schema = dict[str, Layout]


def read_schema(path: Path) -> Schema:
    try:
        entries = tomllib.loads(read_text(path, None)[0])
        schema = {name: Layout.parse(**entry) for name, entry in entries.items()}
    except (tomllib.TOMLDecodeError, TypeError, InputError) as error:
        raise InputError(f"{path.name} does not describe tables: {error}") from None
    with_ids = [name for name, layout in schema.items() if layout.id]
    if not with_ids:
        raise InputError(f"No table in {path.name} has an id, so there are no nodes.")
    for layout in schema.values():
        for name in (name for names in layout.references.values() for name in names or [""]):
            if name not in with_ids:
                raise unknown_name("table with an id", name, with_ids)
    return {
        name: it.model_copy(update={"file": str(path.parent / it.file)})
        for name, it in schema.items()
    }


def as_toml(schema: Schema) -> str:
    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too.

    lines = [
        "# With an id, a table's rows are nodes; without, events. Edit this, and give it as DATA."
    ]
    for name, layout in schema.items():
        values = {
            "file": Path(layout.file).resolve().as_posix(),
            "id": layout.id,
            "time": layout.time,
        }
        lines += [
            "",
            f"[{quoted(name)}]",
            *(f"{k} = {quoted(it)}" for k, it in values.items() if it),
        ]
        for column, names in layout.references.items():
            lines.append(
                f"references.{quoted(column)} = {quoted(names if names[1:] else names[0])}"
            )
    return "\n".join(lines) + "\n"


def find_schema(tables: Mapping[str, Table], files: Mapping[str, Path], nodes: set[str]) -> Schema:
    """A table is one of nodes if another refers to it, if it refers to none, or if in `nodes`."""
    keys = _primary_keys(tables)
    ids = {name: as_key(tables[name].frame[key]) for name, key in keys.items()}
    found = {name: dict(_references(name, table, keys, ids)) for name, table in tables.items()}
    nodes = nodes | {it for links in found.values() for names in links.values() for it in names}
    schema = {}
    for name, table in tables.items():
        key = keys.get(name) if name in nodes or not found[name] else None
        rest = [it for it in table.frame.columns if it != keys.get(name) and it not in found[name]]
        if name in nodes or (key and any(found.values())) or found[name]:
            time = time_column(table, rest, of_events=key is None, refers=bool(found[name]))
            schema[name] = Layout(file=str(files[name]), id=key, references=found[name], time=time)
    return schema


def _nouns(table: str) -> set[str]:
    """`Categories` and `dim_users` as they may stand before `_id`."""
    words = {name_key(table), name_words(table).rpartition(" ")[2]}
    endings = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("people", "person"))
    return {it.removesuffix(old) + new for it in words for old, new in endings if it.endswith(old)}


def _primary_keys(tables: Mapping[str, Table]) -> dict[str, str]:
    """A column of distinct values that is named for its table; else an unclaimed first one."""

    def is_key(cells: pd.Series) -> bool:
        return not cells.hasnans and cells.iloc[:_ROWS_COMPARED].astype("str").is_unique

    keys: dict[str, str] = {}
    for name, table in tables.items():
        own = {"id", *(noun + end for noun in _nouns(name) for end in ("id", "key", "", "no"))}
        named = [it for it in table.frame.columns if name_key(it) in own]
        named.sort(key=lambda it: not name_key(it).endswith("id"))
        # A repeated id is the node table's mistake, which is named as it is read.
        if named and (is_key(table.frame[named[0]]) or name_key(named[0]).endswith("id")):
            keys[name] = named[0]
    for name in sorted(tables.keys() - keys.keys(), key=lambda it: (-len(tables[it].frame), it)):
        columns = list(tables[name].frame.columns)
        claimed = name_key(columns[0]) in map(name_key, keys.values()) or named_pairs(columns)
        if not claimed and is_key(tables[name].frame[columns[0]]):
            keys[name] = columns[0]
    return keys


def _references(
    name: str, table: Table, keys: Mapping[str, str], ids: Mapping[str, pd.Index]
) -> Iterator[tuple[str, list[str]]]:
    """Names propose and values confirm. Numbers meet by chance, so only text needs no name."""
    columns = [it for it in table.frame.columns if it != keys.get(name)]
    rows = table.frame.iloc[:: len(table.frame) // _ROWS_COMPARED + 1]

    def holding(values: pd.Index, others: list[str], least: float) -> list[str]:
        """The tables with such a share of the values, the closest in size first."""
        shared = {it: among(values, ids[it]).sum() for it in others}
        enough = [it for it in others if shared[it] > least * min(len(values), len(ids[it]))]
        return sorted(
            enough, key=lambda it: -shared[it] / (len(values) + len(ids[it]) - shared[it])
        )

    def distinct(column: str) -> pd.Index:
        return as_key(rows[column].dropna().astype("str").unique())

    others = [it for it in ids if it != name]
    for pair in named_pairs(columns)[:1]:
        ends = columns[pair.source], columns[pair.target]
        each = [holding(distinct(end), others, 0.5) for end in ends]
        if both := [*dict.fromkeys(each[0] + each[1])]:
            # Tables whose ids never meet may all lie at either end.
            apart = ids[both[0]].append([ids[it] for it in both[1:]]).is_unique
            yield from (
                (end, both if apart else (it or both)[:1])
                for end, it in zip(ends, each, strict=True)
            )
            columns = [it for it in columns if it not in ends]
    for column in columns:
        words, key = name_words(column), name_key(column)
        named = [
            it
            for it in ids
            if (name_key(keys[it]) != "id" and key.endswith(name_key(keys[it])))
            or _KEY.sub("", words).rpartition(" ")[2] in _nouns(it)
            or key.removesuffix("id") in _nouns(it)
            or (it == name and _OF_ITS_OWN_TABLE.match(words) and _KEY.search(words))
        ]
        if not named and (is_measure(column) or rows[column].dtype.kind in "fbM"):
            continue
        values = distinct(column)
        worded = len(values) > 1 and not values[:100].str.fullmatch(r"[-+.,\d]+").any()
        if found := holding(values, named, 0.5) or holding(values, others * worded, 0.8):
            yield column, found[:1]
        elif _KEY.search(words) and len(found := _filled_by(values, ids, others)) == 1:
            yield column, found


def _filled_by(values: pd.Index, ids: Mapping[str, pd.Index], others: list[str]) -> list[str]:
    """The tables that have all of the values, and whose ids they span, as `buyer_id` may."""
    return [
        it
        for it in others
        if among(values, ids[it]).all() and len(values) > max(20, 0.3 * len(ids[it]))
    ]
