"""The label column and the split column."""

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import Split, as_text
from scalenet.io.edges import plain_ids
from scalenet.io.limits import check_limit
from scalenet.io.table import Table
from scalenet.io.values import parse_numbers

_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
}


def read_labels(cells: pd.Series, lenient: bool = False) -> pd.Categorical:
    """Classes keep their type. Their order depends on their text alone, numbers by value."""
    if cells.dtype.kind == "O" and cells.dropna().head(1).map(pd.api.types.is_list_like).any():
        raise InputError(f"The label column {cells.name!r} holds lists. A node takes one label.")
    codes, texts = as_text(cells).factorize()
    firsts = np.unique(codes, return_index=True)[1][-len(texts) :] if len(texts) else codes[:0]
    parsed = parse_numbers(pd.Series(texts))
    if not lenient:
        _check_classes(str(cells.name), texts, parsed.values, cells.count())
    classes = plain_ids(cells.iloc[firsts])
    if classes.dtype.kind == "f" and (abs(classes) < 2**53).all() and (classes % 1 == 0).all():
        classes = classes.astype(np.int64)
    order = np.lexsort((texts.argsort().argsort(), parsed.values))
    return pd.Categorical.from_codes(np.append(order.argsort(), -1)[codes], classes[order])


def _check_classes(name: str, texts: pd.Index, numbers: np.ndarray, n_labels: int) -> None:
    count, finite = len(texts), numbers[np.isfinite(numbers)]
    if len(finite) > 0.9 * count:
        fractions = (finite % 1 != 0).any() and count > min(12, max(4, n_labels / 2))
        if fractions or count > max(20, n_labels / 3):
            raise InputError(
                f"The label {name!r} is a measurement, with {count:,} different numbers from "
                f"{finite.min():g} to {finite.max():g}. Group it into a few classes first."
            )
    if count > max(20, 0.9 * n_labels):
        raise InputError(
            f"The label {name!r} has {count:,} different values in {n_labels:,} rows, "
            "so it names nodes rather than classes."
        )
    check_limit("classes", count, f"The label {name!r}")


def lookalike_notes(labels: pd.Categorical) -> list[str]:
    """Classes match as typed, so a slip of the keyboard makes a class of its own."""
    texts = as_text(labels.categories)
    plain = texts.str.normalize("NFKC").str.casefold().str.strip(" .")
    return [
        f"The classes {' and '.join(map(repr, texts[plain == key]))} look alike but stay apart."
        for key in plain[plain.duplicated()].unique()[:5]
    ]


def read_split(table: Table, name: str, rows: np.ndarray, labels: pd.Categorical | None) -> Split:
    """Node i is in row `rows[i]`, or -1. Only a test node may be in a part without a label."""
    cells = as_text(table.frame[name])
    parts = cells.str.strip().str.lower().map(_PARTS).to_numpy(np.float64)
    if (unknown := np.isnan(parts) & cells.notna()).any():
        raise InputError(
            f"{table.where(unknown.argmax())} has {cells[unknown.argmax()]!r} under {name!r}. "
            "A split column holds train, val, test or nothing."
        )
    parts = np.append(parts, np.nan)[rows]
    labelled = True if labels is None else ~labels.isna()
    return Split.from_masks((parts == 0) & labelled, (parts == 1) & labelled, parts == 2)
