"""The things about a node and its surroundings that may have moved its prediction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from scalenet.as_of import EARLIER_LABELS
from scalenet.events import EDGES, IN, OUT, Log
from scalenet.explaining.links import Links
from scalenet.explaining.reasons import shown
from scalenet.explaining.values import Usual, Value, against, median_of
from scalenet.features.codes import Number, holds_tokens
from scalenet.fitting.likeness import sample
from scalenet.graph import Indices, as_text, some_of
from scalenet.local.cases import Ablation, Removed
from scalenet.local.index import Members
from scalenet.local.patch_logs import event_counts
from scalenet.local.prepared import Prepared
from scalenet.tasks.categories import Categories
from scalenet.tasks.metrics import Array

_MOST_EVENTS_COPIED, _FEWEST_TRIED = 200_000, 12
_MOST_EDGE_COLUMNS = 24
_SMALLEST_GROUP, _LARGEST_GROUP = 3, 2_000
_MANY_EDGES, _UNUSUAL = 10, 3

type Words = Callable[[], tuple[str | None, str]]
"""The user's column, if any, and a phrase. Few are needed, so each is made when asked for."""


@dataclass(eq=False)
class Suspect:
    ablations: Sequence[Ablation]
    """The prediction without it is the mean of those after each."""
    words: Words
    node: int | None = None
    """The neighbour that it is about."""
    via: Indices = field(default_factory=lambda: np.arange(0))
    """The nodes between."""
    without: Array = field(default_factory=lambda: np.empty(0))
    effect: float = 0


class Suspects:
    def __init__(self, prepared: Prepared, node: int, cutoff: float | None) -> None:
        self._prepared, self._layers, self._node = prepared, prepared.layers, node
        self._encoder, self._inputs = prepared.predictor.encoder, prepared.inputs
        self._once = prepared.view.once
        self.links: Callable[[int], Links] = cache(partial(Links, prepared.layers, cutoff=cutoff))

    def id_of(self, node: int) -> Any:
        return self._layers.values(np.array([node]), lambda it: it.graph.ids).tolist()[0]

    def label_of(self, node: int) -> str:
        """Empty unless the model could read it."""
        known = self._layers.known(np.array([node]))
        return self._label_text(known.y[0]) if len(known) else ""

    def affordable(self, most: int, *nodes: int) -> int:
        """Each ablation aggregates its nodes' events again."""
        if not self._encoder.aggregates:
            return most
        events = int(event_counts(self._layers, np.array([self._node, *nodes])).sum())
        return int(np.clip(_MOST_EVENTS_COPIED // max(events, 1), _FEWEST_TRIED, most))

    def standing_out(self, nodes: Indices, most: int) -> Indices:
        """If there are too many to try, those whose features are most extreme."""
        if len(nodes) <= most:
            return nodes
        view = self._prepared.view
        features = self._layers.whole.own if view.has_cutoffs else view.features
        old = nodes < features.shape[0]
        sizes = np.full(len(nodes), np.inf)
        if features.shape[1]:
            sizes[old] = abs(csr_array(features[nodes[old]])).max(axis=1).toarray()
        return np.asarray(nodes[np.argsort(-sizes, kind="stable")[:most]])

    def values(self, node: int, most: int) -> Iterator[Suspect]:
        """Phrased to follow "its" or "whose"."""
        whole, rows = self._layers.whole.graph, np.array([node])
        kind = (
            None
            if whole.kinds is None
            else self._layers.values(rows, lambda it: it.graph.kinds.codes)[0]
        )

        def usual() -> Usual:
            alike = (
                np.arange(whole.n_nodes)
                if whole.kinds is None
                else np.flatnonzero(whole.kinds.codes == kind)
            )
            return Usual(whole, alike, self._encoder)

        others, own = self._once(("usual", kind), usual), self._layers.own(rows)

        def phrase(value: Value) -> tuple[str, str]:
            return others.phrase(value, own, self._layers.row(node))

        for value in others.values(own, most):
            distinct = {
                key: Ablation(Removed.VALUES, [node], value.places, values, column=value.column)
                for key, values in {it.tobytes(): it for it in value.stand_ins}.items()
            }
            ablations = [distinct[it.tobytes()] for it in value.stand_ins]
            yield Suspect(ablations, partial(phrase, value))
        if self._inputs.id_text and node == self._node:
            text = f"id reads {shown(str(self.id_of(node)))}"
            yield Suspect([Ablation(Removed.ID, [node])], lambda: (whole.id_name or "id", text))

    def label(self, node: int) -> Iterator[Suspect]:
        if self._inputs.labels and (label := self.label_of(node)):
            yield Suspect(
                [Ablation(Removed.LABEL, [node])], lambda: (None, f"known label is {label}")
            )

    def edge_columns(self, node: int, other: int | None = None) -> Iterator[Suspect]:
        """Of all of a node's events, or of those with one other. Phrased to follow "with"."""
        subject, aggregates = [node if other is None else other], self._encoder.aggregates
        logs = self.links(node).events(other) if aggregates else []
        for log in logs:
            assert aggregates is not None
            codes = aggregates.codes[log.name].codes if log.name in aggregates.codes else {}
            for name in [] if log.name == EARLIER_LABELS else [*codes][:_MOST_EDGE_COLUMNS]:
                is_number = isinstance(codes[name], Number) and log.columns[name].dtype.kind in "fi"
                median = self._median(log, name) if is_number else None
                ablation = Ablation(
                    Removed.CELLS, subject, values=median, log=log.name, column=name
                )
                words = partial(_cell_words, log, name, median, whole=other is None)
                yield Suspect([ablation], words)
        weight = self._layers.whole.graph.reading.get("weight")
        if weight and other is not None and not any(weight in it.columns for it in logs):
            weights = self._layers.whole.graph.adjacency.data
            median = median_of(weights[:: len(weights) // 10_000 + 1])
            found = self._layers.edges(Members([np.array([node, other])]))
            largest = max(it[a != b].max(initial=0) for a, b, it in found)
            ablation = Ablation(Removed.CELLS, subject, values=median, column=weight)
            yield Suspect([ablation], lambda: (weight, f"{weight} {against(largest, median)}"))

    def whole_tables(self) -> Iterator[Suspect]:
        """Its events in each log that joins it to no other node."""
        for log in self.links(self._node).events() if self._encoder.aggregates else ():
            if len(log.ends) == 1:
                fact = f"It has {len(log):,} rows in {log.name}"
                if log.name == EARLIER_LABELS and log.times is not None:
                    last = log.columns.iat[int(log.times.argmax()), 0]
                    fact = f"It has earlier labels, of which the last is {shown(last)}"
                ablation = Ablation(Removed.EVENTS, [self._node], log=log.name)
                yield Suspect([ablation], partial(_plain, fact))

    def neighbour(self, node: int, via: Indices) -> Suspect:
        def words() -> tuple[None, str]:
            near = int(via[0]) if len(via) else self._node
            who = f"Its neighbour {shown(str(self.id_of(near)))}" if len(via) else "It"
            return None, f"{who} {self.links(near).phrase(node, self.id_of(node))}"

        return Suspect([Ablation(Removed.EDGES, [node])], words, node, via)

    def directions(self) -> Iterator[Suspect]:
        """All its edges of one way, if it has unusually many."""
        links, whole = self.links(self._node), self._layers.whole
        ways = {"to": (OUT, links.targets), "from": (IN, links.sources)}
        if np.array_equal(links.targets, links.sources):
            ways = {"to and from": ways["to"]}
        for way, (end, nodes) in ways.items():
            if _MANY_EDGES < len(nodes) <= _LARGEST_GROUP:
                some = self._once("some nodes", lambda: sample(whole.graph.predicted))
                median = median_of(whole.edges[end].counts(some))
                if len(nodes) > _UNUSUAL * median:
                    fact = f"It has edges {way} {len(nodes):,} nodes (the median is {median:,.0f})"
                    yield Suspect([Ablation(Removed.EDGES, nodes)], partial(_plain, fact))

    def labels(self, nodes: Indices, who: str, via: Indices) -> Iterator[Suspect]:
        """All of theirs together, told by the commonest class or the typical value."""
        known = self._layers.known(nodes := nodes[some_of(len(nodes), _LARGEST_GROUP)])
        if len(known) < _SMALLEST_GROUP or not self._inputs.labels:
            return
        target, y, who = self._prepared.predictor.target, known.y, f"{len(known):,} labelled {who}"
        if target.exclusive:
            counts = np.bincount(y)
            fact = f"Of the {who}, {counts.max():,} are {self._label_text(counts.argmax())}"
        else:
            usual = np.median(y) if target.task == "regression" else y.mean(axis=0) >= 0.5
            fact = f"The {who} typically have {self._label_text(usual)}"
        yield Suspect([Ablation(Removed.LABEL, nodes[known.rows])], partial(_plain, fact), via=via)

    def _label_text(self, y: Any) -> str:
        target = self._prepared.predictor.target
        if not isinstance(target, Categories):
            return shown(y)
        return shown(target.names[y] if target.exclusive else ", ".join(target.names[y]))

    def _median(self, log: Log, name: str) -> float:
        def median() -> float:
            (cells,) = (
                it.columns[name] for it in self._layers.whole.graph.logs if it.name == log.name
            )
            return median_of(
                cells.iloc[:: len(cells) // 10_000 + 1].to_numpy(float, na_value=np.nan)
            )

        return self._once(("median", log.name, name), median)


def _plain(fact: str) -> tuple[None, str]:
    return None, fact


def _cell_words(log: Log, name: str, median: float | None, *, whole: bool) -> tuple[str, str]:
    cells = log.columns[name].dropna()
    if not len(cells):
        value = "empty"
    elif median is None:
        counts = as_text(cells.explode() if holds_tokens(cells) else cells).value_counts()
        value = "mostly " * (len(counts) > 1) + shown(counts.index[0])
    else:
        extreme = cells.iloc[abs(cells.to_numpy(float) - median).argmax()]
        bound = "up to " if extreme > median else "down to "
        value = bound * (len(cells) > 1) + against(extreme, median)
    events = "edges" if log.name == EDGES else f"rows of {log.name}"
    return name, f"It has {len(log):,} {events} with {name} {value}" if whole else f"{name} {value}"
