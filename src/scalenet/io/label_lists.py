"""Cells that hold several labels: lists, or text joined by a separator."""

import re

import pandas as pd

from scalenet.graph import as_text

_SEPARATORS = ";|,"
# A list as Python, NumPy, JSON or Postgres write one into a text file, or a row of flags.
_WRITTEN_LIST = re.compile(r"(?:set)?[\[({](.*)[\])}]|([01](?:[;|, ]+[01]){2,})", re.DOTALL)
_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,'"]+)""")


def as_tuple(cell: object) -> tuple[object, ...] | None:
    """The items of a list, or of one that was written as text; None for any other cell."""
    if isinstance(cell, str) and (match := _WRITTEN_LIST.fullmatch(cell)):
        inner = match[1] if match[2] is None else re.sub(r"\D+", ",", cell)
        if "," in inner and not re.search("['\"]", inner):
            return tuple(filter(None, map(str.strip, inner.split(","))))
        return tuple("".join(groups) for groups in _ITEM.findall(inner))
    items = cell.tolist() if hasattr(cell, "tolist") else cell
    return tuple(items) if isinstance(items, list | tuple | set) else None


def likeliest_separator(cells: pd.Index) -> str | None:
    """None for lists. A comma counts last, since labels may hold one, and keeps its spaces."""
    if any(isinstance(cell, tuple) for cell in cells[:1]):
        return None
    texts = as_text(cells)
    marks = (form for mark in _SEPARATORS for form in (f" {mark} ", f"{mark} ", mark))
    counts = {mark: texts.str.contains(mark, regex=False).sum() for mark in marks}
    return next((k for k, n in counts.items() if 2 * n > counts[k.strip()] > 0), _SEPARATORS[0])


def parts_of(cells: pd.Index, separator: str | None) -> pd.Series:
    """Every label, indexed by the position of its cell."""
    if any(isinstance(cell, tuple) for cell in cells[:1]):
        return pd.Series(cells, dtype=object).explode().dropna()
    mark = (separator or likeliest_separator(cells) or "").strip()
    parts = pd.Series(as_text(cells)).str.split(mark, regex=False).explode().str.strip()
    return parts[parts.fillna("") != ""]


def parts_recur(cells: pd.Index) -> bool:
    """Whether the parts of distinct cells recur in other combinations, as tags do.

    Those of "Washington, DC" do not, nor do the levels of "Science|Physics|Optics".
    """
    separator = likeliest_separator(cells)
    parts = parts_of(cells, separator)
    by_cell = parts.groupby(level=0)
    sizes = by_cell.size()
    recurring = (parts.map(parts.value_counts()) > 1).groupby(level=0).sum()[sizes > 1]
    if not len(recurring) or (recurring >= 2).mean() < 0.5:
        return False
    places = by_cell.cumcount().groupby(parts.to_numpy()).agg(["nunique", "size"])
    if "," in (separator or "") and (places["nunique"][places["size"] > 1] > 1).mean() < 0.2:
        return False  # Each place has its own names, as towns and states do.
    return bool(by_cell.shift().groupby(parts.to_numpy()).nunique(dropna=False).max() > 1)
