"""The user's own split: a column of train, val and test, or a mask for each."""

import re

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import Split, as_text
from scalenet.io.table import Table
from scalenet.io.values import GAP_WORDS, parse_numbers

_PARTS = {
    **dict.fromkeys(("training", "train"), 0),
    **dict.fromkeys(("validation", "valid", "val", "dev"), 1),
    **dict.fromkeys(("testing", "test"), 2),
}
_PART_IN_NAME = re.compile("|".join(_PARTS))


def split_columns(table: Table, name: str) -> dict[str, int | None]:
    """The column itself; or for a mask such as train_mask, it and its fellows with their parts."""

    def pattern(column: str) -> str:
        return _PART_IN_NAME.sub("*", column.lower(), count=1)

    if not _PART_IN_NAME.search(name.lower()) or parse_numbers(table.frame[name]).unreadable.any():
        return {name: None}
    named = ((it, _PART_IN_NAME.search(it.lower())) for it in table.frame.columns)
    return {it: _PARTS[part[0]] for it, part in named if part and pattern(it) == pattern(name)}


def read_split(
    table: Table, name: str, rows: np.ndarray, labels: pd.Categorical | None, lenient: bool
) -> tuple[Split, ...]:
    """Node i is in row `rows[i]`, or -1. Only a test node may be in a part without a label.

    If `lenient`, another word is in no part, and a column with no part at all is no split.
    """
    columns = split_columns(table, name)
    parts = _by_words(table, name, lenient) if columns[name] is None else _by_masks(table, columns)
    parts = np.append(parts, [np.nan])[rows]
    labelled = True if labels is None else ~labels.isna()
    split = Split.from_masks((parts == 0) & labelled, (parts == 1) & labelled, parts == 2)
    return () if lenient and np.isnan(parts).all() else (split,)


def _by_words(table: Table, name: str, lenient: bool) -> np.ndarray:
    cells = as_text(table.frame[name])
    words = cells.fillna("").str.strip().str.lower()
    parts = words.map(_PARTS).to_numpy(np.float64)
    if (unknown := np.isnan(parts) & ~words.isin(GAP_WORDS)).any() and not lenient:
        raise InputError(
            f"{table.where(unknown.argmax())} has {cells[unknown.argmax()]!r} under {name!r}. "
            "A split column holds train, val, test or nothing."
        )
    return np.asarray(parts)


def _by_masks(table: Table, columns: dict[str, int | None]) -> np.ndarray:
    if len(columns) < 2:
        raise InputError(
            f"{table.name} has the mask {next(iter(columns))!r} and no other. A split needs masks "
            "with like names, such as train_mask and test_mask, or a column of train, val and test."
        )
    masks = np.nan_to_num([table.numbers(name) for name in columns])
    if (wrong := ~np.isin(masks, (0, 1)).all(axis=0) | (masks.sum(axis=0) > 1)).any():
        raise InputError(
            f"{table.where(wrong.argmax())} must be true under at most one of "
            f"{', '.join(map(repr, columns))}, and false or empty under the others."
        )
    parts = np.array([*columns.values()]) @ masks
    return np.asarray(np.where(masks.any(axis=0), parts, np.nan))
