"""A node's edges and events, as far as its prediction could see them, and the words for them."""

from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from scalenet.events import IN, OUT, Log
from scalenet.explaining.reasons import shown
from scalenet.graph import Indices
from scalenet.local.layers import Layers


class Links:
    def __init__(self, layers: Layers, node: int, cutoff: float | None) -> None:
        self._layers, self._node, self._cutoff = layers, np.array([node]), cutoff
        if cutoff is None:
            found = [layers.neighbours(self._node, (way,))[1] for way in (OUT, IN)]
        else:
            pairs = [ends for log in self.events() for _, *ends in log.pairs()]
            found = [
                np.concatenate([np.arange(0), *(it[1 - k][it[k] == node] for it in pairs)])
                for k in (0, 1)
            ]
        self.targets, self.sources = (np.unique(it[(it != node) & (it >= 0)]) for it in found)
        self.neighbours: Indices = np.union1d(self.targets, self.sources)

    def events(self, other: int | None = None) -> list[Log]:
        """Of each log, with places for ends: all of its own, or those with one `other` node."""
        pieces: dict[str, list[Log]] = {}
        for layer in self._layers:
            for log in layer.graph.logs:
                rows = (layer.events[log.name, end].at(self._node)[1] for end in log.ends)
                some = log.take(np.unique(np.concatenate([*rows])))
                some = some if self._cutoff is None else some.until(self._cutoff)
                some = replace(some, ends={k: layer.placed(it) for k, it in some.ends.items()})
                if other is not None:
                    some = some.take(np.any([it == other for it in some.ends.values()], axis=0))
                pieces.setdefault(log.name, []).append(some)
        return [log for it in pieces.values() if len(log := reduce(add, it))]

    def phrase(self, other: int, name: Any) -> str:
        """As in "has 3 'wire' edges to 'bo'"."""
        ways = [way for way, it in (("to", self.targets), ("from", self.sources)) if other in it]
        logs = self.events(other)
        count = sum(map(len, logs)) or len(ways)
        kinds = {str(it) for log in logs if log.kind for it in log.columns[log.kind].unique()}
        kind = f"{shown(min(kinds))} " if len(kinds) == 1 else ""
        edges = f"{count:,} {kind}edges" if count > 1 else f"one {kind}edge" if kind else "an edge"
        return (
            f"has {edges if logs or count < 2 else 'edges'} {' and '.join(ways)} {shown(str(name))}"
        )
