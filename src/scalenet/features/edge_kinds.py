"""The subsets of a graph's edges that a letter such as `A[cites]` or `A[amount>900]` names."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scalenet.events import Log, among_nodes
from scalenet.graph import Indices, as_text, positions_in
from scalenet.io.values import distinct_cells, parse_numbers


@dataclass(frozen=True, eq=False)
class EdgeKinds:
    logs: tuple[Log, ...] = ()
    n_nodes: int = 0
    names: tuple[str, ...] = ()
    """Those that are worth a search."""
    _matrices: dict[str, csr_array] = field(default_factory=dict, init=False, repr=False)

    def matrix(self, name: str) -> csr_array:
        """Edges of that table or kind, or that meet that condition. There may be none."""
        if name not in self._matrices:
            matrix = csr_array((self.n_nodes,) * 2, dtype=np.float32)
            for log in self.logs:
                chosen = _chosen(log, name)
                for pair, sources, targets in log.pairs():
                    rows = np.flatnonzero(
                        ((sources | targets) >= 0) & (chosen | (letter_name(pair) == name))
                    )
                    weights = np.ones(len(rows)) if log.weights is None else log.weights[rows]
                    matrix += csr_array(
                        (weights.astype(np.float32), (sources[rows], targets[rows])), matrix.shape
                    )
            if all(log.weights is None for log in self.logs):
                matrix.data[:] = 1
            self._matrices[name] = matrix
        return self._matrices[name]

    def take(self, nodes: Indices) -> EdgeKinds:
        return replace(self, logs=among_nodes(self.logs, nodes, self.n_nodes), n_nodes=len(nodes))


def letter_name(text: str) -> str:
    """A bracket would end the letter."""
    return text.replace("]", ")")


def _spellings(texts: frozenset[str], value: str) -> set[str]:
    """Those that stand for `value`: in its own case, if any does."""
    each = pd.Index([*texts], dtype="str")
    names = each.map(letter_name)
    found = positions_in([value], names) == 0
    return {*each[found if found.any() else positions_in([value], names, any_case=True) == 0]}


# A scorer asks about the same few kinds in every call.
_FEW, _few_spellings = 100, lru_cache(maxsize=1024)(_spellings)


def _chosen(log: Log, name: str) -> NDArray[np.bool_] | bool:
    def holding(column: str, value: str) -> NDArray[Any]:
        codes, distinct = distinct_cells(log.columns[column])
        texts = as_text(distinct).tolist()
        spelt = (_few_spellings if len(texts) <= _FEW else _spellings)(frozenset(texts), value)
        return np.asarray(np.take([it in spelt for it in texts] + [False], codes))

    if log.kind and (found := holding(log.kind, name)).any():
        return found
    for column in log.columns:
        if condition := re.fullmatch(
            rf"{re.escape(letter_name(column))} ?([<=>]) ?(.+)", name, re.DOTALL
        ):
            if condition[1] == "=":
                return holding(column, condition[2])
            with suppress(ValueError):
                values, bound = parse_numbers(log.columns[column]).values, float(condition[2])
                return values < bound if condition[1] == "<" else values > bound
    return False
