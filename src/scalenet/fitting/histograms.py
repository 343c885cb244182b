"""How one column was distributed in the fit, and how far new values depart from that."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from scalenet.graph import positions_in

type Values = NDArray[np.float64] | pd.Index
"""Numbers, or the text of categories."""

_QUANTILES = np.arange(1, 20) / 20
_MOST_CATEGORIES = 20
# The usual bound of the population stability index, past which a shift counts as large.
_LARGE_SHIFT = 0.2


@dataclass(frozen=True)
class Histogram:
    marks: list[Any]
    """Quantiles of numbers, or the commonest categories."""
    counts: list[float]
    """For each bin, and last for gaps. They add up to the number of independent rows."""
    size: float = 0
    """Of numbers, the median of those that are not 0, without its sign."""
    largest: float = 0

    @classmethod
    def of(cls, values: Values, independent: float) -> Self:
        if isinstance(values, pd.Index):
            common = values.value_counts().sort_index().nlargest(_MOST_CATEGORIES)
            marks, size, largest = list(common.index), 0.0, 0.0
        else:
            finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
            marks = np.quantile(finite, _QUANTILES, method="nearest").tolist()
            size, largest = size_of(values), float(finite.max())
        return cls(marks, _counts(marks, values, independent).tolist(), size, largest)

    def shift(self, values: Values, independent: float, level: float) -> float:
        """The population stability index; 0 if that is small, or by a G-test could be luck."""
        table = np.array([self.counts, _counts(self.marks, values, independent)])
        table = table[:, table.any(axis=0)]
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        surprise = 2 * scipy.special.xlogy(table, table / expected).sum()
        then, now = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
        index = float((now - then) @ np.log(now / then))
        is_sure = scipy.special.chdtrc(max(table.shape[1] - 1, 1), surprise) < level
        return index if is_sure and index > _LARGE_SHIFT else 0

    def contrast(self, values: Values) -> str:
        """What differs most, in words."""
        then, now = np.divide(self.counts, sum(self.counts)), _counts(self.marks, values, 1)
        place = int(abs(now - then).argmax())
        if isinstance(values, pd.Index) or place == len(now) - 1:
            names = {len(now) - 1: "empty", len(now) - 2: "of rare or new values"}
            name = names.get(place) or repr(self.marks[place])
            return f"{now[place]:.0%} of it is {name}, against {then[place]:.0%} in the fit"
        low, high = np.nanquantile(values, _QUANTILES[[0, -1]], method="nearest")
        middle = self.marks[len(self.marks) // 2]
        return (
            f"most values run from {low:.3g} to {high:.3g} with a median of "
            f"{np.nanmedian(values):.3g}, against {self.marks[0]:.3g} to {self.marks[-1]:.3g} and "
            f"{middle:.3g} in the fit"
        )

    def draws(self, count: int) -> NDArray[Any]:
        shares = (
            np.array(self.counts[: len(self.marks)]) if isinstance(self.marks[0], str) else None
        )
        chances = None if shares is None else shares / shares.sum()
        return np.random.default_rng(0).choice(self.marks, count, p=chances)


def size_of(values: NDArray[np.float64]) -> float:
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.quantile(sizes, 0.5, method="nearest")) if len(sizes) else 0


def _counts(marks: list[Any], values: Values, independent: float) -> NDArray[np.float64]:
    if isinstance(values, pd.Index):
        codes, distinct = values.factorize()
        width, places = len(marks) + 2, positions_in(marks, distinct, any_case=True)
        bins = np.append(np.where(places < 0, len(marks), places), [width - 1])[codes]
    else:
        # Deciles, and a bin of its own for each: a flag or a count has few values.
        edges = np.unique(marks[1::2])
        width, bins = 2 * len(edges) + 2, np.searchsorted(edges, values)
        bins += np.searchsorted(edges, values, side="right")
        bins[~np.isfinite(values)] = width - 1
    return np.bincount(bins, minlength=width) * min(1, independent / len(values))
