"""A record of which nodes' labels a model has used, so that none is later scored as held out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.features.hashing import text_fingerprints
from scalenet.graph import Indices, Split, as_text
from scalenet.train.model import UNKNOWN

_SAME_NODES_KAPPA = 0.5


@dataclass(frozen=True, eq=False)
class Roles:
    """An entry for each node of the split. Ids are kept as fingerprints; test labels are not."""

    nodes: NDArray[np.uint64]
    parts: NDArray[np.int8]
    """0, 1 or 2 for training, validation and test."""
    codes: Indices

    @classmethod
    def of(cls, ids: pd.Index, codes: Indices, split: Split) -> Self:
        groups = (split.train, split.val, split.test)
        rows = np.concatenate(groups)
        parts = np.repeat(np.arange(3, dtype=np.int8), [len(group) for group in groups])
        return cls(
            text_fingerprints(as_text(ids[rows])), parts, np.where(parts < 2, codes[rows], UNKNOWN)
        )

    def split_of(
        self, ids: pd.Index, codes: Indices, same_graph: Callable[[], bool] = lambda: True
    ) -> Split:
        """The rows of a graph that the model met in each role: none if it is another graph.

        Labels tell which it is. Where there are none to compare, `same_graph` does.
        """
        entries = pd.Index(self.nodes).get_indexer(text_fingerprints(as_text(ids)))
        met = entries >= 0
        comparable = met & (codes != UNKNOWN) & (self.codes[entries] != UNKNOWN)
        given, remembered = codes[comparable], self.codes[entries[comparable]]
        if _unrelated(given, remembered) if len(given) else met.any() and not same_graph():
            met[:] = False
        return Split.from_masks(*(met & (self.parts[entries] == part) for part in range(3)))


def _unrelated(given: Indices, remembered: Indices) -> bool:
    """Whether equal ids name other nodes, as when two graphs are both numbered from 0.

    The same nodes keep most of their labels. Others agree by chance: Cohen's kappa is near 0.
    """
    shares = np.bincount(given, minlength=remembered.max() + 1) / len(given)
    chance = shares[remembered].mean()
    return bool(np.mean(given == remembered) - chance < _SAME_NODES_KAPPA * (1 - chance))
