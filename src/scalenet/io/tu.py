"""The TU format of Morris et al. 2020: `NAME_A.txt` and its siblings, in a folder or a zip."""

import zipfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.events import EDGES, IN, OUT, Log
from scalenet.graph import Graph, Indices
from scalenet.graph_set import GraphSet, offsets_of
from scalenet.io.assembly import adjacency_and_logs
from scalenet.io.edges import Edges
from scalenet.io.files import opened_archive
from scalenet.settings.reading import ReadSettings

_INDICATOR = "graph_indicator.txt"
_UNUSED = ("edge_attributes", "graph_attributes")

Entry = Path | zipfile.Path


def holds_tu_set(path: Path) -> bool:
    if path.is_dir():
        return bool(_indicators(path))
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    with opened_archive(path) as archive:
        return bool(_indicators(zipfile.Path(archive)))


def read_tu(path: Path, settings: ReadSettings) -> GraphSet:
    """Graphs and nodes keep the numbers that the files give them, which start at 1."""
    with nullcontext() if path.is_dir() else opened_archive(path) as archive:
        found = _indicators(zipfile.Path(archive) if archive else path)
        if not found:
            raise InputError(f"{path} holds no TU set: it has no file NAME_{_INDICATOR}.")
        if len(found) > 1:
            names = ", ".join(sorted(name for _, name in found))
            raise InputError(f"{path} holds several TU sets ({names}). Give each its own folder.")
        folder, indicator = found[0]
        prefix = indicator.removesuffix(_INDICATOR)
        files = {
            file.name.removeprefix(prefix).removesuffix(".txt"): file
            for file in folder.iterdir()
            if file.name.startswith(prefix) and file.name.endswith(".txt")
        }
        if "A" not in files:
            raise InputError(f"{path} lacks {prefix}A.txt, the list of edges.")
        return _assemble(files, settings)


def _indicators(root: Entry) -> list[tuple[Entry, str]]:
    """Look in the root, else one folder down, where the published zips keep their files."""

    def within(folder: Entry) -> list[tuple[Entry, str]]:
        # macOS adds a hidden twin of every file to the zips that it makes.
        visible = (file for file in folder.iterdir() if not file.name.startswith("."))
        return [(folder, file.name) for file in visible if file.name.endswith(_INDICATOR)]

    folders = (entry for entry in root.iterdir() if entry.is_dir())
    return within(root) or [found for folder in folders for found in within(folder)]


def _assemble(files: dict[str, Entry], settings: ReadSettings) -> GraphSet:
    indicator = files["graph_indicator"]
    numbers = _whole_numbers(indicator, width=1)[:, 0]
    if not len(numbers):
        raise InputError(f"{indicator.name} is empty.")
    n_nodes, n_graphs = len(numbers), int(numbers.max())
    ids, owners, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    order = np.argsort(owners, kind="stable")
    ends = _edges(files["A"], numbers)
    sources, targets = np.argsort(order).astype(np.int32)[ends].T
    edges = Edges(pd.Index([]), (sources, targets), None)
    if file := files.get("edge_labels"):
        kinds = pd.DataFrame({"kind": _labels(file, len(ends), "edges")})
        edges = replace(edges, logs=(Log(EDGES, {OUT: sources, IN: targets}, kinds, kind="kind"),))
    adjacency, logs, notes = adjacency_and_logs(edges, None, n_nodes, settings)

    labels = node_types = None
    reading = {}
    columns = pd.DataFrame(index=pd.RangeIndex(n_nodes))
    if file := files.get("graph_labels"):
        labels = _labels(file, n_graphs, "graphs")[ids - 1]
    elif (file := files.get("graph_attributes")) and (
        table := _rows(file, n_graphs, "graphs")
    ).shape[1] == 1:
        labels = pd.Categorical(_numbers(file, table, gaps=True)[ids - 1, 0])
        reading["task"] = settings.task or "regression"
        del files["graph_attributes"]
    if file := files.get("node_labels"):
        node_types = _labels(file, n_nodes, "nodes")[order]
    if file := files.get("node_attributes"):
        values = _numbers(file, _rows(file, n_nodes, "nodes"), gaps=True)[order]
        columns = pd.DataFrame(values).rename(columns=lambda k: f"attribute_{k + 1}")
    if empty := n_graphs - len(ids):
        notes.append(f"Graphs without nodes left out: {empty:,}.")
    if unused := [files[part].name for part in _UNUSED if part in files]:
        notes.append(f"Not used: {', '.join(unused)}.")
    parts = (
        Graph(adjacency, pd.Index(order + 1), columns, logs=logs),
        offsets_of(sizes),
        pd.Index(ids),
    )
    return GraphSet(*parts, labels, node_types, notes=tuple(notes), reading=reading)


def _edges(file: Entry, graph_of: Indices) -> Indices:
    ends = _whole_numbers(file, width=2) - 1
    if (outside := ends.max(axis=1) >= len(graph_of)).any():
        row = outside.argmax()
        raise InputError(
            f"Row {row + 1} of {file.name} names the node {ends[row].max() + 1}, "
            f"but the graph indicator lists {len(graph_of):,} nodes."
        )
    first, second = graph_of[ends].T
    if (first != second).any():
        row = (first != second).argmax()
        raise InputError(
            f"Row {row + 1} of {file.name} joins graph {first[row]} to graph {second[row]}."
        )
    return ends


def _labels(file: Entry, count: int, what: str) -> pd.Categorical:
    table = _rows(file, count, what)
    # A few sets give a node several labels, which together are its type.
    values = table[0] if table.shape[1] == 1 else table.astype(str).agg(",".join, axis=1)
    return pd.Categorical(values)


def _table(file: Entry) -> pd.DataFrame:
    try:
        with file.open("rb") as stream:
            gaps = {"keep_default_na": False, "na_values": ["", "nan"]}
            return pd.read_csv(stream, header=None, skipinitialspace=True, low_memory=False, **gaps)
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except (pd.errors.ParserError, UnicodeDecodeError) as error:
        reason = str(error).strip()
        raise InputError(f"{file.name} is not comma-separated UTF-8 text: {reason}.") from None


def _rows(file: Entry, count: int, what: str) -> pd.DataFrame:
    table = _table(file)
    if len(table) != count:
        raise InputError(f"{file.name} has {len(table):,} rows, but there are {count:,} {what}.")
    return table


def _numbers(file: Entry, table: pd.DataFrame, *, gaps: bool) -> np.ndarray:
    values: np.ndarray = table.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    bad = ~np.isfinite(values) & (table.notna().to_numpy() if gaps else True)
    _refuse(file, table, bad, "a number")
    return values


def _whole_numbers(file: Entry, width: int) -> Indices:
    table = _table(file)
    if len(table) and table.shape[1] != width:
        raise InputError(
            f"A row of {file.name} should hold {width} comma-separated value(s), "
            f"and the first holds {table.shape[1]}."
        )
    values = _numbers(file, table, gaps=False)
    _refuse(file, table, (values < 1) | (values > 2**53) | (values % 1 != 0), "a count from 1")
    return values.astype(np.int64).reshape(-1, width)


def _refuse(file: Entry, table: pd.DataFrame, bad: np.ndarray, expected: str) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        cell = table.iat[row, column]
        found = "no value" if pd.isna(cell) else repr(str(cell))
        raise InputError(f"Row {row + 1} of {file.name} holds {found} in place of {expected}.")
