"""Telling numbers that measure something from numbers that name classes."""

import re

import numpy as np
import pandas as pd

from scalenet.io.header import name_words

_FEWEST_VALUES = 20
_SMOOTH = 0.55
_CLASS_NAME = re.compile(r"(^| )(id|code|zip|zipcode|postcode|class|category|type|group)s?$")
_QUANTITY_NAME = re.compile(
    r"\b(age|amount|count|cost|days|duration|height|hours|income|length|minutes|price|quantity"
    r"|revenue|salary|score|seconds|size|total|weight|years?|[kmg]b|bytes)\b"
)


def is_measurement(values: np.ndarray, n_labels: int) -> bool:
    """Whether these distinct numbers are too many, or too fine, to be classes at all."""
    fine = (values % 1 != 0).any() and len(values) > min(12, max(4, n_labels / 2))
    return bool(fine or len(values) > max(_FEWEST_VALUES, n_labels / 3))


def is_quantity(values: np.ndarray, counts: np.ndarray, name: str) -> bool:
    """`values` are distinct, and occur `counts` times in the column `name`.

    Numbers that repeat are a quantity only if there are many, and the name says so or values that
    are close are about as frequent. Classes numbered from the commonest down have that shape too.
    """
    words = name_words(name)
    if _CLASS_NAME.search(words):
        return False
    # Without the commonest value, since most claims or sales are often 0.
    if is_measurement(values, counts.sum() - counts.max()):
        return True
    if len(values) <= _FEWEST_VALUES or words.endswith(("label", "labels")):
        return False
    if _QUANTITY_NAME.search(words):
        return True
    ranks = pd.Series(counts[np.argsort(values)]).rank()
    if ranks.nunique() == 1:
        return False
    numbered = values.min() in (0, 1) and len(values) > 0.9 * np.ptp(values)
    falls = ranks.corr(ranks.index.to_series()) < -0.5
    return bool(ranks.autocorr() > _SMOOTH and not (numbered and falls))
