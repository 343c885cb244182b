"""Which code a column gets, or why it gets none. Labels play no part."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scalenet.features.codes import Category, Code, Date, Number, Words, holds_tokens
from scalenet.graph import as_key, as_text
from scalenet.io.table import UNNAMED
from scalenet.io.times import are_epochs
from scalenet.io.values import ZERO_PADDED, Parsed, are_gaps, parse_dates, parse_numbers

_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip|zipcode|postcode))$|[a-z](Id|ID)$")
_COUNTER_NAME = re.compile(r"(?i)^(#|no\.?|nr|idx|index|(row|line)([\W_]?(no|num|number))?)$|key$")
_OPAQUE = r"[0-9A-Fa-f-]{8,}|[A-Za-z0-9_+/=:#.-]*[0-9][A-Za-z0-9_+/=-]*"
_UNREADABLE = 0.05
_NEARLY_UNIQUE = 0.95


@dataclass(frozen=True)
class Choice:
    code: Code | None
    remark: str = ""
    """Why there is no code, or what else the user should know."""

    def is_date(self, cells: pd.Series) -> bool:
        """Beside a log's times, epoch numbers are dates too."""
        return isinstance(self.code, Date) or are_epochs(cells)

    def describe(self) -> str:
        if self.code is None:
            return f"left out ({self.remark})"
        return self.code.describe() + (f" ({self.remark})" if self.remark else "")


def choose_code(cells: pd.Series, wanted: bool = False) -> Choice:
    """A column that is `wanted` by name is kept even if it looks like a counter or a key."""
    if not cells.count():
        return Choice(None, "empty")
    if holds_tokens(cells):
        return _nonempty(Words.fit(cells), "no token is shared by two nodes")
    numbers = parse_numbers(cells)
    if _mostly_read(cells, numbers):
        return _for_numbers(cells, numbers, wanted)
    texts = as_text(cells).dropna()
    if texts.nunique() == 1 and len(texts) == len(cells):
        return Choice(None, "constant")
    if _mostly_read(cells, dates := parse_dates(cells)):
        return Choice(Date.fit(dates), _doubts(cells, dates, "day and month could be swapped"))
    return _for_text(cells, texts, wanted)


def _mostly_read(cells: pd.Series, parsed: Parsed) -> bool:
    read = int(np.isfinite(parsed.values).sum())
    if not parsed.unreadable.any():
        return read > 0
    # Among a few distinct values, a word is one more category, however rare.
    varied = len(pd.unique(parsed.values)) > 10
    few = parsed.unreadable.sum() <= max(1, _UNREADABLE * read)
    return bool(varied and (few or are_gaps(cells[parsed.unreadable])))


def _doubts(cells: pd.Series, parsed: Parsed, ambiguity: str) -> str:
    doubts = [ambiguity] if parsed.ambiguous else []
    if count := parsed.unreadable.sum():
        doubts.append(f"read as gaps: {count:,}, such as {cells[parsed.unreadable].iloc[0]!r}")
    return "; ".join(doubts)


def _for_numbers(cells: pd.Series, parsed: Parsed, wanted: bool) -> Choice:
    values = parsed.values[np.isfinite(parsed.values)]
    low, high = float(values.min()), float(values.max())
    if low == high and len(values) == len(cells):
        return Choice(None, "constant")
    if high - low > 1 and (values == values.round()).all():
        name = str(cells.name)
        # Floats cannot tell 19-digit keys apart.
        distinct = len(pd.unique(values)) if high < 2**53 else cells.nunique()
        if distinct >= _NEARLY_UNIQUE * len(values) and not wanted:
            counts = distinct == len(values) >= 10 and low in (0, 1) and high - low < 1.1 * distinct
            consecutive = distinct == len(values) >= 30 and high - low + 1 == distinct
            if counts or consecutive or name.startswith(UNNAMED) or _COUNTER_NAME.search(name):
                return Choice(None, "a counter")
            if _CODE_NAME.search(name) or low >= 1e14:
                return Choice(None, "an opaque key")
        elif distinct < _NEARLY_UNIQUE * len(values) and _holds_codes(cells):
            return _nonempty(Category.fit(as_key(cells).dropna()), "an opaque key")
    ambiguity = "a mark before three digits may be a decimal mark or a thousands mark"
    return Choice(Number.fit(parsed), _doubts(cells, parsed, ambiguity))


def _holds_codes(cells: pd.Series) -> bool:
    """Whether integers name things, as `city_id` or the postcode 02134 does."""
    padded = cells.dtype.kind in "OU" and as_text(cells).str.fullmatch(ZERO_PADDED).any()
    return bool(padded or _CODE_NAME.search(str(cells.name)))


def _for_text(cells: pd.Series, texts: pd.Index, wanted: bool) -> Choice:
    distinct = texts.unique()
    words = np.mean(distinct.str.count(r"\s+").to_numpy()) + 1
    repeats = len(distinct) <= len(texts) / 2
    if (repeats and (words < 4 or len(distinct) <= 20)) or (len(texts) <= 20 and words < 2):
        return _nonempty(Category.fit(texts), "no value is shared by two nodes")
    if not wanted and np.mean(distinct.str.fullmatch(_OPAQUE)) > 0.9:
        if len(distinct) >= _NEARLY_UNIQUE * len(texts):
            return Choice(None, "an opaque key")
        return _nonempty(Category.fit(texts), "an opaque key")
    return _nonempty(Words.fit(cells), "no word is shared by two nodes")


def _nonempty(code: Code, reason: str) -> Choice:
    return Choice(code) if code.width else Choice(None, reason)
