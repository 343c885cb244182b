"""What is saved of something fitted: plain arrays and JSON, never code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class State:
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, owner: object, names: Iterable[str]) -> Self:
        """The attributes of these names."""
        values = {name: getattr(owner, name) for name in names}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return cls(arrays, {name: value for name, value in values.items() if name not in arrays})

    @classmethod
    def nest(cls, parts: Mapping[str, State]) -> Self:
        """`state[name]` gives each part back."""
        arrays = {f"{k}/{name}": a for k, part in parts.items() for name, a in part.arrays.items()}
        return cls(arrays, {name: dict(part.meta) for name, part in parts.items()})

    def __getitem__(self, part: str) -> State:
        return State(self._by_part.get(part, {}), self.meta[part])

    @cached_property
    def _by_part(self) -> dict[str, dict[str, NDArray[Any]]]:
        parts: dict[str, dict[str, NDArray[Any]]] = {}
        for key, array in self.arrays.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = array
        return parts

    def values(self) -> dict[str, Any]:
        return {**self.meta, **self.arrays}

    def adding(self, **meta: Any) -> State:
        return State(self.arrays, {**self.meta, **meta})
