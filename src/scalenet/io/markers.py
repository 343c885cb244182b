"""Labels that stand for "no label", such as NA, unknown or -1."""

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key
from scalenet.io.values import GAP_WORDS, parse_numbers

_MARKERS = GAP_WORDS | {"unlabelled", "unlabeled", "unclassified", "unassigned", "no label", "unk"}


def without_markers(cells: pd.Series, markers: tuple[str, ...] | None) -> pd.Series:
    if not markers or not any(markers):
        return cells
    marked = as_key(cells.astype("str")).isin(as_key(markers))
    # With a gap, integers would become floats, and long ones lose digits.
    return cells.astype(object if cells.dtype.kind in "iub" else cells.dtype).mask(marked)


def check_no_marker(name: str, labels: pd.Categorical, markers: tuple[str, ...] | None) -> None:
    """Ask about a class that may be the marker, unless gaps or the user have settled it."""
    if labels.isna().any() or (markers is not None and not any(markers)):
        return
    keys = as_key(labels.categories)
    # Beside a plus, a minus is a class.
    suspect = keys.str.strip().str.lower().isin(_MARKERS - {"-", "--"} if "+" in keys else _MARKERS)
    if np.sum(parse_numbers(pd.Series(keys)).values < 0) == 1:
        suspect |= keys.str.fullmatch("-99+|-100") | (keys == "-1") & ({"0", "1"} <= {*keys})
    if suspect.any():
        value, count = keys[suspect][0], np.sum(labels.codes == suspect.argmax())
        raise InputError(
            f"The label {name!r} is {value!r} in {count:,} of {len(labels):,} rows, and never "
            f"empty. If that marks the rows to predict, give --unlabelled {value!r} "
            f"(unlabelled={value!r}). If it is a class like any other, give --unlabelled ''."
        )
