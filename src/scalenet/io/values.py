"""Numbers, booleans and dates, as people and spreadsheets spell them."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from scalenet.graph import as_key, as_text

GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "\\n", "<na>"}
    | {"unknown", "undefined", "not available", "not known", "tbd"}
    | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "#n/a", "#div/0!", "#value!", "#ref!"}
)
"""Gaps among numbers and dates. Among ids, labels and categories they are ordinary values."""

ZERO_PADDED = "0[0-9]{2,}"  # A code, such as the postcode 02134, rather than a number.
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), 0.0
)
_GROUP_MARKS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_ISO = "ISO8601"


@dataclass(frozen=True)
class Parsed:
    values: np.ndarray
    """float64, with NaN for a gap or an unreadable cell."""
    unreadable: np.ndarray
    spelling: str
    """The decimal mark, "boolean", or the format of the dates."""
    ambiguous: bool = False
    """Another spelling reads as many cells, with other values."""

    @property
    def has_fractions(self) -> bool:
        return bool((abs(np.modf(self.values)[0]) > 0).any())

    def __getitem__(self, rows: np.ndarray) -> Parsed:
        return Parsed(self.values[rows], self.unreadable[rows], self.spelling, self.ambiguous)


def parse_numbers(cells: pd.Series, prefer: str = ".") -> Parsed:
    """One decimal mark holds for a whole column. `prefer` settles values such as 1,234."""
    clean = np.zeros(len(cells), dtype=bool)
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind in "iufb":
        spelling = "boolean" if cells.dtype.kind == "b" else "."
        return Parsed(cells.to_numpy(np.float64, na_value=np.nan), clean, spelling)
    if isinstance(cells.dtype, pd.StringDtype) and prefer != ",":
        with suppress(pa.ArrowInvalid):
            numbers = pc.cast(pa.array(cells.array), pa.float64())
            return Parsed(numbers.to_numpy(zero_copy_only=False), clean, ".")
    codes, words = _distinct_words(cells)
    bare = (
        words.str.normalize("NFKC")
        .str.replace("[$€£¥₹%]", "", regex=True)
        .str.replace("\N{MINUS SIGN}", "-")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)
        .str.strip()
    )
    readings = {mark: _with_decimal_mark(bare, mark) for mark in sorted(".,", key=prefer.__ne__)}
    readings["boolean"] = words.str.lower().map(_BOOLEANS).to_numpy(np.float64)
    return _best(readings, codes, words)


def _with_decimal_mark(words: pd.Series, mark: str) -> np.ndarray:
    group = f"[{_GROUP_MARKS}{'.' if mark == ',' else ','}]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    number = rf"[-+]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf)"
    plain = words.where(words.str.fullmatch(number)).str.replace(group, "", regex=True)
    numbers = pc.cast(pa.array(plain.str.replace(",", ".")), pa.float64())
    return np.asarray(numbers.to_numpy(zero_copy_only=False))


def are_filled(cells: pd.Series) -> np.ndarray:
    """Which cells hold more than nothing, or a word for nothing."""
    if cells.dtype.kind in "iufbMm" or isinstance(cells.dtype, pd.ArrowDtype):
        return np.asarray(cells.notna())
    codes, words = _distinct_words(cells)
    return np.asarray(~words.str.lower().isin(GAP_WORDS).to_numpy()[codes] & cells.notna())


def are_gaps(words: pd.Series) -> bool:
    """Whether cells that are no numbers are one or two words, as for "refused", in any language."""
    distinct = as_text(words).unique()
    return len(distinct) <= 2 and not distinct.str.contains(r"\d").any()


def parse_dates(cells: pd.Series, prefer: str = _ISO) -> Parsed:
    """Days since 1970. One format holds for a whole column; `prefer` settles 01/02/2024."""
    codes, words = _distinct_words(cells)
    dated = words.where(words.str.contains(r"\d[-/. ]+\w+[-/., ]+\d|[A-Za-z]{3}\.? \d+,? \d"))
    examples = dated.dropna()
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(example, dayfirst=day_first)
            for example in examples.iloc[:: len(examples) // 10 + 1]
            for day_first in (False, True)
        }
    # pandas guesses year-day-month too, which nobody writes.
    formats = [guess for guess in guesses if guess and not re.match("%Y.%d", guess)]
    formats.sort(key=lambda it: (it[:2] != prefer[:2], it))
    readings = {}
    for date_format in dict.fromkeys([prefer, _ISO, *formats]):
        dates = pd.to_datetime(dated, format=date_format, errors="coerce", utc=True)
        days = dates.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "s")
        readings[date_format] = days / np.timedelta64(1, "D")
    return _best(readings, codes, words)


def among(texts: pd.Index, others: pd.Index) -> np.ndarray:
    """`texts.isin(others)`, which in pandas takes a Python step for each of the others."""
    values, wanted = (pa.array(index.array, pa.large_string()) for index in (texts, others))
    return np.asarray(pc.is_in(values, wanted).to_numpy(zero_copy_only=False))


def plain_ids(ids: pd.Index | pd.Series) -> pd.Index:
    """Ids in a plain type: integers stay integers, whatever pandas kept them in."""
    if not isinstance(ids.dtype, pd.StringDtype) and ids.dtype != np.int64:
        return pd.Index(ids.tolist(), tupleize_cols=False)
    return pd.Index(ids).rename(None)


def distinct_cells(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each cell's code, -1 for a gap, and the values. A categorical column has them at hand."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        codes, distinct = cells.factorize()
        return codes, distinct
    if len(cells) < len(cells.cat.categories):
        cells = cells.cat.remove_unused_categories()
    return cells.cat.codes.to_numpy(), cells.cat.categories


def distinct_by_key(values: pd.Index | pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each value's code, -1 for a gap, and the distinct values as each was first spelt."""
    codes, distinct = values.factorize()
    if (keys := as_key(distinct)).equals(distinct) or keys.is_unique:
        return codes, plain_ids(distinct)
    merged, _ = keys.factorize()
    return np.append(merged, [-1])[codes], plain_ids(distinct[~keys.duplicated()])


def _distinct_words(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A gap's code is -1, and the last word is empty."""
    coded = isinstance(cells.dtype, pd.CategoricalDtype)
    codes, words = distinct_cells(cells if coded else pd.Series(as_text(cells)))
    return codes, pd.Series(
        as_text(words).append(pd.Index([""], dtype="str")), dtype="str"
    ).str.strip()


def _best(readings: dict[str, np.ndarray], codes: np.ndarray, words: pd.Series) -> Parsed:
    """The first of the readings that leave the fewest words unread."""
    unread = {spelling: np.isnan(values).sum() for spelling, values in readings.items()}
    best = min(unread, key=unread.__getitem__)
    values = readings[best]
    ambiguous = any(
        unread[spelling] == unread[best] and not np.array_equal(other, values, equal_nan=True)
        for spelling, other in readings.items()
    )
    unreadable = np.isnan(values) & ~words.str.lower().isin(GAP_WORDS).to_numpy()
    return Parsed(values, unreadable, best, ambiguous)[codes]
