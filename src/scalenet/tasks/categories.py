"""What classes and labels share: they match by their text, and come back in the type given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scalenet.graph import as_key, as_text, positions_in
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Target


@dataclass(frozen=True, eq=False)
class Categories(Target):
    values: list[Any]
    frequencies: list[float]
    """In training, for each value that a model can predict."""

    @property
    def names(self) -> pd.Index:
        return as_text(self.values)

    @property
    def quantity_names(self) -> list[str]:
        return [f"the probability of {it!r}" for it in self.names]

    @property
    def prior(self) -> Array:
        return np.array(self.frequencies)

    def _probability_columns(self, probabilities: Array) -> dict[str, Array]:
        return {f"p_{it}": p for it, p in zip(self.names.tolist(), probabilities.T, strict=False)}

    def to_json(self) -> dict[str, Any]:
        """Numbers and booleans keep their type; anything else becomes its text."""
        pairs = zip(self.values, self.names, strict=True)
        values = [value if isinstance(value, int | float) else name for value, name in pairs]
        return vars(self) | {"values": values}


def followed_by(known: list[Any], values: pd.Index) -> list[Any]:
    """Then the others, each once, in an order that depends on their text, numbers by value."""
    values = values[~as_key(values).duplicated() & (positions_in(known, values) < 0)]
    numbers = pd.to_numeric(texts := as_text(values), errors="coerce").to_numpy(dtype=float)
    return [*known, *values[np.lexsort((texts.to_numpy(), numbers))].tolist()]
