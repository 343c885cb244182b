"""One way in for every kind of graph set: a TU set by name or path, or tables."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from scalenet.errors import InputError, unknown_name
from scalenet.graph_set import GraphSet
from scalenet.io.atomic import user_path
from scalenet.io.download import Remote, cache_folder, fetched
from scalenet.io.grouped import read_grouped
from scalenet.io.limits import within_memory
from scalenet.io.tu import holds_tu_set, read_tu
from scalenet.settings.reading import GroupSettings, ReadSettings

TU_PREFIX = "tu:"
TU_ADDRESS = "https://www.chrsmrrs.com/graphkerneldatasets"

GRAPH_SETS = {
    "mutag": ("188 molecules, 2 classes", "Debnath et al. 1991; Morris et al. 2020"),
    "nci1": ("4,110 molecules, 2 classes", "Wale and Karypis 2006; Morris et al. 2020"),
    "proteins": ("1,113 proteins, 2 classes", "Borgwardt et al. 2005; Morris et al. 2020"),
}
"""The sets that need no `tu:` before their name, with a description and the credit."""

_FOR_TU = {"undirected", "reverse", "task"}


def is_graph_set(data: Any) -> bool:
    """Whether `data` is a graph set whatever the options: a TU set's name, folder or zip."""
    if not isinstance(data, str | PathLike):
        return isinstance(data, GraphSet)
    return tu_name(data) is not None or holds_tu_set(user_path(data))


def names_graph_set(data: Any, options: Mapping[str, Any]) -> bool:
    """Whether `data`, read with these options, is many graphs rather than one."""
    return bool(options.keys() & GroupSettings.model_fields) or is_graph_set(data)


def unknown_data(kind: str, word: str, others: Iterable[str]) -> InputError:
    """The error for a word that is neither a file, nor a graph set, nor one of `others`."""
    error = unknown_name(kind, word, [*others, *GRAPH_SETS])
    return InputError(f"{error} A TU set of that name would be {TU_PREFIX}{word}.")


def read_graph_set(data: Any, **options: Any) -> GraphSet:
    """Read graphs that each have one label.

    `data` is `mutag`, `nci1`, `proteins`, or `tu:NAME` for any other TU set; a TU folder or zip;
    or an edge table. Tables need `graph`, the name of their graph column, and take `graphs` and
    the options of `read_graph`.

    >>> import pandas as pd
    >>> bonds = pd.DataFrame({"mol": [7, 7, 8], "from": [1, 2, 1], "to": [2, 3, 2]})
    >>> read_graph_set(bonds.assign(toxic=["yes", "yes", "no"]), graph="mol", label="toxic")
    GraphSet(2 graphs, 5 nodes, 3 edges)
    """
    return _read(data, options, lenient=False)


def read_set_for_prediction(data: Any, **options: Any) -> GraphSet:
    """As `read_graph_set`, with options saved from a fit: columns that they name may be absent."""
    return data if isinstance(data, GraphSet) else _read(data, options, lenient=True)


@within_memory()
def _read(data: Any, options: dict[str, Any], lenient: bool) -> GraphSet:
    tables = {role: options.pop(role, None) for role in ("nodes", "graphs", "labels")}
    column = GroupSettings.parse(graph=options.pop("graph", None)).graph
    settings = ReadSettings.parse(**options)
    reading = settings.portable() | ({"graph": column} if column else {})
    if is_graph_set(data):
        given = [*reading, *(role for role, table in tables.items() if table is not None)]
        if not lenient and (foreign := [name for name in given if name not in _FOR_TU]):
            raise InputError(f"--{foreign[0].replace('_', '-')} is for tables, not for a TU set.")
        return _read_with(_read_tu_set(data, settings), reading)
    if isinstance(data, str) and data.replace("-", "_").isidentifier() and not Path(data).exists():
        raise unknown_data("graph set or file", data, ())
    if column is None:
        raise InputError(
            "This is no TU set. To read tables as many graphs, name the column that says which "
            "graph a row belongs to with --graph (graph=)."
        )
    if tables.pop("labels") is not None:
        raise InputError("The labels of whole graphs go in the table that --graphs names.")
    if settings.tokens or settings.edge_header is False or settings.node_header is False:
        raise InputError("Tables with a graph column need header rows, and take no --tokens.")
    return _read_with(read_grouped({"edges": data, **tables}, column, settings, lenient), reading)


def _read_with(graphs: GraphSet, reading: dict[str, Any]) -> GraphSet:
    return replace(graphs, reading={**reading, **graphs.reading})


def tu_name(data: str | PathLike[str]) -> str | None:
    """The name as the TU site spells it, or None if `data` is no such name."""
    if not isinstance(data, str):
        return None
    name = data.removeprefix(TU_PREFIX)
    if name.lower() in GRAPH_SETS:
        return name.upper()
    return None if name == data else name


def _read_tu_set(data: str | PathLike[str], settings: ReadSettings) -> GraphSet:
    if (name := tu_name(data)) is None:
        return read_tu(user_path(data), settings)
    if Path(data).exists():
        raise InputError(
            f"{data!r} is both a dataset's name and a path here. Write ./{data} for the path, "
            f"or {TU_PREFIX}{name} for the dataset."
        )
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
        raise InputError(f"{name!r} is not the name of a TU set, such as ENZYMES or IMDB-BINARY.")
    folder = cache_folder(name.lower())
    if holds_tu_set(folder):
        return replace(read_tu(folder, settings), name=folder.name)
    with fetched(folder.name, Remote(f"{TU_ADDRESS}/{name}.zip")) as [archive]:
        return replace(read_tu(archive, settings), name=folder.name)
