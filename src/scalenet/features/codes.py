"""Fitted codes, one for each kind of column. A code's fields are plain JSON values or arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from scalenet.errors import InputError
from scalenet.graph import as_text, positions_in
from scalenet.io.values import Parsed, are_gaps, parse_dates, parse_numbers
from scalenet.state import State

MOST_CATEGORIES = 1_000
MOST_WORDS = 20_000
_CLIP = 10.0
_SKEWED = 1.5
_WIDEST_RATIO = 1e300
_YEAR = 365.2425
# Scripts without spaces give a word a character; marks are part of the words of Indic scripts.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+")


class Code(Protocol):
    def encode(self, cells: pd.Series) -> Any:
        """An array or a sparse matrix with a row a cell. A gap is never an error."""

    @property
    def width(self) -> int: ...

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Number:
    """(asinh(x / knee) if skewed else x, minus the centre) / scale; a gap is 0, with a flag."""

    spelling: str
    knee: float | None
    centre: float
    scale: float
    flags_gaps: bool

    @classmethod
    def fit(cls, parsed: Parsed) -> Self:
        values = parsed.values[np.isfinite(parsed.values)]
        flags_gaps = len(values) < len(parsed.values)
        nonzero = values[values != 0]
        if (nonzero == 1).all():
            return cls(parsed.spelling, None, 0.0, 1.0, flags_gaps)
        # Centring a column of mostly zeros would fill the feature matrix.
        mostly_zeros = len(nonzero) < 0.3 * len(values)
        bulk, knee = _bulk(nonzero if mostly_zeros else values), None
        if abs(_skew(bulk)) > _SKEWED:
            knee = float(max(np.quantile(abs(nonzero), 0.25), abs(bulk).max() / _WIDEST_RATIO))
            bulk = np.arcsinh(bulk / knee)
        return cls(parsed.spelling, knee, *_centre_and_scale(bulk, not mostly_zeros), flags_gaps)

    def encode(self, cells: pd.Series) -> np.ndarray:
        return self.scaled(readable(parse_numbers(cells, self.spelling), cells, "numbers"))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return scaled([self], values[:, None])

    @property
    def width(self) -> int:
        return 1 + self.flags_gaps

    def describe(self) -> str:
        kind = {"boolean": "booleans", ",": "numbers with decimal commas"}.get(self.spelling)
        skewed = ", skewed, so on a log scale" if self.knee else ""
        return f"{kind or 'numbers'}{skewed}{', gaps flagged' if self.flags_gaps else ''}"


@np.errstate(over="ignore")  # What overflows is clipped.
def scaled(codes: Sequence[Number], values: np.ndarray) -> np.ndarray:
    """A column of `values` for each code. Many at once take no longer, if the rows are few."""
    knees, centres, scales = np.transpose([(it.knee or 0, it.centre, it.scale) for it in codes])
    gaps = ~np.isfinite(values)
    if (skewed := knees > 0).any():
        values = values.astype(float)
        values[:, skewed] = np.arcsinh(values[:, skewed] / knees[skewed])
    values = np.where(gaps, 0, _standard(values, centres, scales)).clip(-_CLIP, _CLIP)
    flagged = np.flatnonzero([it.flags_gaps for it in codes])
    return np.insert(values, flagged + 1, gaps[:, flagged], axis=1) if len(flagged) else values


def _bulk(values: np.ndarray) -> np.ndarray:
    """Without 2% at each end, so that outliers neither squeeze the rest nor get squeezed."""
    cut = len(values) // 50
    values = np.sort(values)
    bulk = values[cut : len(values) - cut]
    return bulk if bulk[0] < bulk[-1] else values


def _centre_and_scale(values: np.ndarray, centred: bool = True) -> tuple[float, float]:
    """Worked out in a power of two near the largest value, so that no sum or square overflows."""
    unit = 2.0 ** (int(np.frexp(abs(values).max())[1]) - 1)
    small = values / unit
    centre = float(small.mean()) if centred else 0.0
    return centre * unit, float(np.sqrt(np.mean((small - centre) ** 2))) * unit or 1.0


def _standard(values: np.ndarray, centre: Any, scale: Any) -> np.ndarray:
    # The difference of two halves cannot overflow.
    return np.asarray((values / 2 - centre / 2) / scale * 2)


def _skew(values: np.ndarray) -> float:
    standard = _standard(values, *_centre_and_scale(values))
    return float(np.mean(standard * standard * standard))


def readable(parsed: Parsed, cells: pd.Series, kind: str) -> np.ndarray:
    """A few unreadable cells are gaps, as is a word among values. Else this is another column."""
    many = (count := parsed.unreadable.sum()) > 1 and count > 0.2 * cells.count()
    if many and not (np.isfinite(parsed.values).any() and are_gaps(cells[parsed.unreadable])):
        raise InputError(
            f"The column {cells.name!r} held {kind} when the model was fitted, "
            f"but now has values such as {cells[parsed.unreadable].iloc[0]!r}."
        )
    return parsed.values


@dataclass(frozen=True)
class Date:
    """The time itself, its places in the year, the week and the day, and a flag for gaps."""

    spelling: str
    centre: float
    scale: float
    periods: list[float]
    bounds: list[float] | None = None
    """A later date counts as the last of the fit: a trend in time is no ground to extrapolate."""

    @classmethod
    def fit(cls, parsed: Parsed) -> Self:
        days = np.sort(parsed.values[np.isfinite(parsed.values)])
        periods = [period for period in (_YEAR, 7.0, 1.0) if np.ptp(days % period) > 0]
        return cls(parsed.spelling, *_centre_and_scale(days), periods, days[[0, -1]].tolist())

    def encode(self, cells: pd.Series) -> np.ndarray:
        days = readable(parse_dates(cells, self.spelling), cells, "dates")
        angles = 2 * np.pi * days[:, None] / np.array(self.periods)
        within = days.clip(self.bounds[0], self.bounds[1]) if self.bounds else days
        time = Number(self.spelling, None, self.centre, self.scale, flags_gaps=True).scaled(within)
        return np.hstack([time, np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))])

    @property
    def width(self) -> int:
        return 2 + 2 * len(self.periods)

    def describe(self) -> str:
        return f"dates ({self.spelling})"


@dataclass(frozen=True)
class Category:
    """One feature a value. A gap, a rare value and a new one are all zeros."""

    values: list[str]

    @classmethod
    def fit(cls, texts: pd.Index) -> Self:
        counts = texts.value_counts()
        return cls(_commonest(counts, 1 if len(counts) <= 20 else 2, MOST_CATEGORIES))

    def encode(self, cells: pd.Series) -> csr_array:
        items = as_text(cells).to_series(index=pd.RangeIndex(len(cells)))
        return _counts(items, self.values, len(cells))

    @property
    def width(self) -> int:
        return len(self.values)

    def describe(self) -> str:
        return f"{self.width:,} categories"


@dataclass(frozen=True)
class Words:
    """TF-IDF of the words of a text, or of a list of tokens, in rows of unit length."""

    words: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, cells: pd.Series) -> Self:
        items = _words(cells)
        pairs = pd.DataFrame({"row": items.index, "word": items.array}).drop_duplicates()
        rows_with = pairs["word"].value_counts()
        words = _commonest(rows_with, 2, MOST_WORDS)
        idf = 1 + np.log((1 + len(cells)) / (1 + rows_with[words].to_numpy(np.float64)))
        return cls(words, idf.astype(np.float32))

    def encode(self, cells: pd.Series) -> csr_array:
        weights = _counts(_words(cells), self.words, len(cells))
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        lengths = np.sqrt((weights * weights).sum(axis=1))
        return csr_array(diags_array(1 / np.maximum(lengths, 1)) @ weights)

    @property
    def width(self) -> int:
        return len(self.words)

    def describe(self) -> str:
        return f"TF-IDF of {self.width:,} words or tokens"


def holds_tokens(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.type is list


def _words(cells: pd.Series) -> pd.Series:
    """Every word, indexed by the position of its cell."""
    cells = cells.reset_index(drop=True)
    if not holds_tokens(cells):
        texts = pd.Series(as_text(cells)).dropna().str.normalize("NFKC").str.lower()
        cells = texts.astype(object).map(_WORD.findall)
    items = cells.explode().dropna()
    return as_text(items).astype("str").to_series(index=items.index)


def _commonest(counts: pd.Series, least: int, most: int) -> list[str]:
    """Sorted, and with ties settled by the text, so that the order of the rows does not count."""
    ranked = counts[counts >= least].sort_index().sort_values(ascending=False, kind="stable")
    return sorted(ranked.index[:most])


def _counts(items: pd.Series, known: list[str], n_rows: int) -> csr_array:
    places = positions_in(pd.Index(known, dtype="str"), items, any_case=True)
    found = places >= 0
    entries = np.ones(found.sum(), np.float32), (items.index[found], places[found])
    return csr_array(entries, shape=(n_rows, len(known)))


_CODES: dict[str, Any] = {code.__name__: code for code in (Number, Date, Category, Words)}


def codes_state(codes: Iterable[tuple[Any, Code]]) -> State:
    """Each code, with the name of its column."""
    each = (
        State.of(it, vars(it)).adding(column=name, kind=type(it).__name__) for name, it in codes
    )
    return State.nest({str(k): state for k, state in enumerate(each)})


def codes_from(state: State) -> Iterator[tuple[Any, Any]]:
    for values in (state[key].values() for key in state.meta if key.isdecimal()):
        yield values.pop("column"), _CODES[values.pop("kind")](**values)
