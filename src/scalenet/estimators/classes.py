"""The classes of a model: matched by their text, and returned in the type that was given."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import Indices, as_text
from scalenet.train.model import UNKNOWN


@dataclass(frozen=True, eq=False)
class Classes:
    values: pd.Index

    @classmethod
    def of(cls, labels: pd.Categorical) -> Self:
        """The classes that occur, in an order that depends on their text alone."""
        values = labels.remove_unused_categories().categories
        if len(values) < 2:
            found = f"only the class {str(values[0])!r}" if len(values) else "no label"
            raise InputError(f"The training rows hold {found}; at least two classes are needed.")
        texts = as_text(values)
        numbers = pd.to_numeric(texts, errors="coerce")
        return cls(values[np.lexsort((texts.to_numpy(), numbers.to_numpy(dtype=float)))])

    @property
    def names(self) -> list[str]:
        return list(as_text(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, labels: pd.Categorical) -> Indices:
        """Each label's class; `UNKNOWN` for a gap, or for a class that is not one of these."""
        found = as_text(self.values).get_indexer(as_text(labels.categories))
        # A gap has the code -1, which picks the appended entry.
        return np.asarray(np.append(found, UNKNOWN)[labels.codes], dtype=np.int64)

    def extended(self, labels: pd.Categorical) -> Self:
        """These classes, followed by any others among `labels`."""
        present = labels.remove_unused_categories().categories
        others = present[~as_text(present).isin(self.names)]
        return type(self)(self.values.astype(object).append(others.astype(object)))

    def to_json(self) -> list[Any]:
        """Numbers and booleans keep their type; anything else becomes its text."""
        pairs = zip(self.values.tolist(), self.names, strict=True)
        return [value if isinstance(value, int | float) else name for value, name in pairs]

    @classmethod
    def from_json(cls, values: list[Any]) -> Self:
        return cls(pd.Index(values))
