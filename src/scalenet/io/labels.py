"""The label column, and the task that it sets."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import as_key, as_text
from scalenet.io.label_lists import as_tuple, likeliest_separator, parts_of, parts_recur
from scalenet.io.limits import check_limit
from scalenet.io.markers import check_no_marker, without_markers
from scalenet.io.quantities import is_quantity
from scalenet.io.values import ZERO_PADDED, Parsed, parse_numbers, plain_ids
from scalenet.settings.reading import ReadSettings
from scalenet.settings.task import Task


class LabelColumn(NamedTuple):
    labels: pd.Categorical
    task: Task
    notes: list[str]

    @property
    def reading(self) -> dict[str, Task]:
        return {} if self.task == "classification" else {"task": self.task}


def read_labels(cells: pd.Series, settings: ReadSettings, lenient: bool = False) -> LabelColumn:
    """Without a `task`, the values tell it. If `lenient`, they are not held against it."""
    name, task = str(cells.name), settings.task
    taken, cells = task or "classification", without_markers(cells, settings.unlabelled)
    told = not (task or lenient)
    lists, written = _as_lists(cells), pd.api.types.is_string_dtype(cells.dropna())
    # Text such as [0, 10] may be a class, so it has to show that it is a list.
    if written and not (
        task == "multilabel" or (told and lists is not None and parts_recur(lists.categories))
    ):
        lists = None
    if lists is not None:
        if task not in (None, "multilabel"):
            raise InputError(f"The label {name!r} holds lists, which only --task multilabel takes.")
        labels, taken, found = lists, "multilabel", "holds lists"
    else:
        labels, numbers = _distinct(cells)
        taken, found = _tell(name, labels, numbers) if told else (taken, "")
        if taken == "regression":
            found += ", with commas as thousands marks" * numbers.ambiguous
            converted = _as_numbers(name, labels, numbers, lenient)
            # Whole numbers stay as given, since a classifier may yet take them for its classes.
            labels = labels if told and (numbers.values % 1 == 0).all() else converted
        elif taken == "classification" and not lenient:
            _check_classes(name, labels)
        if taken != "regression" and not lenient:
            check_no_marker(name, labels, settings.unlabelled)
    notes = lookalike_notes(labels) if taken == "classification" else []
    if taken == "multilabel" and labels.isna().any() and not lenient:
        none = "[]" if lists is not None else (likeliest_separator(labels.categories) or "").strip()
        notes.append(f"An empty cell is a row to predict. Write {none} for a row with no label.")
    if told:
        notes.insert(0, f"The label {name!r} {found}, so the task is {taken}. --task sets another.")
    return LabelColumn(labels, taken, notes)


def _as_lists(cells: pd.Series) -> pd.Categorical | None:
    """Tuples, if every cell is a list. Rows of zeros and ones give the places of their ones."""
    filled = cells.reset_index(drop=True).dropna()
    real = filled.dtype == object and filled.map(pd.api.types.is_list_like).any()
    if not (real or (len(filled) and as_tuple(filled.iloc[0]) is not None)):
        return None
    lists = filled.astype(object).map(as_tuple)
    if lists.isna().any() and not real:
        return None
    lists = lists.fillna(filled.astype(object).map(lambda cell: (cell,)))
    if real and lists.explode().map(pd.api.types.is_list_like).any():
        raise InputError(f"The label {cells.name!r} holds nested lists. Give a flat list a row.")
    items, lengths = parse_numbers(lists.explode().dropna()).values, lists.map(len)
    if lengths.min() == lengths.max() > 1 and np.isin(items, (0, 1)).all():
        flags = items.reshape(len(lists), -1)
        lists = pd.Series([tuple(np.flatnonzero(row).tolist()) for row in flags], lists.index)
    elif np.isfinite(items).all() and (items % 1 != 0).any():
        raise InputError(
            f"The label {cells.name!r} holds several numbers a row. Fit one at a time."
        )
    codes, distinct = pd.factorize(lists.reindex(range(len(cells))).to_numpy())
    return pd.Categorical.from_codes(codes, pd.Index(distinct, tupleize_cols=False))


def _distinct(cells: pd.Series) -> tuple[pd.Categorical, Parsed]:
    """Values keep their type. Their order depends on their text alone, numbers by value."""
    codes, texts = as_key(cells).factorize()
    firsts = np.unique(codes, return_index=True)[1][-len(texts) :] if len(texts) else codes[:0]
    values = plain_ids(cells.iloc[firsts])
    if values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all():
        values = values.astype(np.int64)
    numbers = parse_numbers(pd.Series(texts))
    order = np.lexsort((texts.argsort().argsort(), numbers.values))
    labels = pd.Categorical.from_codes(np.append(order.argsort(), [-1])[codes], values[order])
    return labels, numbers[order]


def _tell(name: str, labels: pd.Categorical, numbers: Parsed) -> tuple[Task, str]:
    """The task, and what shows it."""
    values, finite = labels.categories, np.isfinite(numbers.values)
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(values))
    joined = values.inferred_type == "string" and values.str.contains("[;|,]").any()
    if joined and parts_recur(values):
        separator = likeliest_separator(values)
        if numbers.unreadable.any() or (separator or "")[0] != ",":
            return "multilabel", f"holds several labels a row, joined by {separator!r}"
        parts = parts_of(values, separator).groupby(level=0)
        if parts.nunique().equals(parts.size()) and parts.nth(1).isin(parts.first()).mean() > 0.7:
            raise InputError(
                f"The label {name!r} may hold numbers with commas, or several labels a row. "
                "Say which with --task regression or --task multilabel."
            )
    padded = values.inferred_type == "string" and values.str.fullmatch(ZERO_PADDED).any()
    mostly_numbers = finite.sum() > 9 * numbers.unreadable.sum() and not padded
    if mostly_numbers and is_quantity(numbers.values[finite], counts[finite], name):
        low, high = numbers.values[finite].min(), numbers.values[finite].max()
        return "regression", f"is a quantity, from {low:,g} to {high:,g}"
    return "classification", f"holds {len(values):,} classes"


def _as_numbers(
    name: str, labels: pd.Categorical, numbers: Parsed, lenient: bool
) -> pd.Categorical:
    """A word for a gap, such as NA, is a row to predict."""
    wrong = numbers.unreadable | np.isinf(numbers.values)
    if wrong.any() and not lenient:
        raise InputError(
            f"The label {name!r} has the value {str(labels.categories[wrong][0])!r}, which is no "
            "number. Take off any unit, name a marker with --unlabelled, or give "
            "--task classification."
        )
    return pd.Categorical(
        np.append(np.where(wrong, np.nan, numbers.values), [np.nan])[labels.codes]
    )


def _check_classes(name: str, labels: pd.Categorical) -> None:
    count, n_labels = len(labels.categories), np.count_nonzero(labels.codes >= 0)
    if count > max(20, 0.9 * n_labels):
        raise InputError(
            f"The label {name!r} has {count:,} different values in {n_labels:,} rows, "
            "so it names nodes rather than classes. If it is a quantity, give --task regression."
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
