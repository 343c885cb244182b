"""Why a node is predicted as it is: take each thing away, and see how far the prediction moves.

The search goes outwards in rounds. Each round is one pass of the model over many small cases,
for several nodes at once.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from scalenet.explaining.reasons import Explanation, Outcome, Reason, Spot
from scalenet.explaining.suspects import Suspect, Suspects
from scalenet.graph import Indices
from scalenet.local.cases import Ablation, Case
from scalenet.local.patch import MOST_EVENTS
from scalenet.local.patch_logs import event_counts
from scalenet.local.prepared import Prepared
from scalenet.tasks.target import Raw

_MOST_VALUES, _MOST_NEIGHBOURS = 256, 1_000
_FOLLOWED, _MOST_BEYOND, _VALUES_OF_A_NEIGHBOUR = 6, 60, 32
_MOST_BETWEEN, _MOST_DRAWN, _NODES_AT_ONCE = 32, 9, 20
# A part that has this share of an effect is named beside the whole, or in its place.
_WORTH_A_MENTION, _ACCOUNTS_FOR = 0.3, 0.6


type Rounds[T] = Generator[list[Case], Raw, T]
"""Yields cases, and is sent the model's outputs for them."""


class Question(NamedTuple):
    node: int
    outcome: Outcome
    cutoff: float | None = None
    when: str = ""
    """The cutoff as it is shown."""


def explain_nodes(
    prepared: Prepared, questions: Sequence[Question], most: int
) -> list[Explanation]:
    found: dict[int, Explanation] = {}
    for batch in batched(enumerate(questions), _NODES_AT_ONCE, strict=False):
        searches = {k: _Search(prepared, it).explanation(most) for k, it in batch}
        asked = {k: next(it) for k, it in searches.items()}
        while asked:
            raw = prepared.outputs([case for cases in asked.values() for case in cases])
            parts = np.split(raw, np.cumsum([*map(len, asked.values())])[:-1])
            for k, part in zip([*asked], parts, strict=True):
                try:
                    asked[k] = searches[k].send(part)
                except StopIteration as done:
                    found[k] = done.value
                    del asked[k]
    return [found[k] for k in range(len(questions))]


class _Search:
    def __init__(self, prepared: Prepared, question: Question) -> None:
        node, self._outcome, cutoff, self._when = question
        self._prepared, self._node = prepared, node
        self._cutoffs = None if cutoff is None else np.array([cutoff])
        self._suspects = Suspects(prepared, node, cutoff)
        self._ring = self._suspects.links(node).neighbours
        self._around = prepared.surroundings(np.array([node]))
        # To rank suspects it is enough to recompute the node and each of them.
        self._narrow = (
            self._around if prepared.layers.added or not prepared.is_local else self._around[:0]
        )
        self._near: list[Suspect] = []
        self._details: dict[int | None, list[tuple[str, Suspect]]] = {}

    def explanation(self, most: int) -> Rounds[Explanation]:
        found = yield from self._reasons(most)
        reasons = self._outcome.ranked([*found.values()], most)
        picture = self._picture([it for it, reason in found.items() if reason in reasons])
        outcome = self._outcome.sentence(self._when and f", as of {self._when}")
        return Explanation(self._suspects.id_of(self._node), outcome, reasons, *picture)

    def _reasons(self, most: int) -> Rounds[dict[Suspect, Reason]]:
        suspects, node, ring = self._suspects, self._node, self._ring
        own = [*suspects.values(node, suspects.affordable(_MOST_VALUES))]
        tried = suspects.standing_out(self._reachable(ring), suspects.affordable(_MOST_NEIGHBOURS))
        near = self._near = [suspects.neighbour(it, ring[:0]) for it in tried.tolist()]
        tables, columns = [*suspects.whole_tables()], [*suspects.edge_columns(node)]
        groups = [*suspects.directions(), *suspects.labels(ring, "nodes next to it", ring[:0])]
        yield from self._measure([*own, *near, *tables, *columns, *groups])

        followed = _largest(near, _FOLLOWED)
        far, far_groups = self._beyond(followed)
        yield from self._measure([*far, *far_groups, *self._detailed(followed)])

        far = _largest(far, most)
        replaced = {it.node for it in followed if any(self._stands_for(one, it) for one in far)}
        singles = _largest(
            [*own, *tables, *far, *(it for it in near if it.node not in replaced)], most + 2
        )
        groups = [*groups, *far_groups, *columns]
        chosen = singles + [
            it
            for it in _largest(groups, 2)
            if not any(_share(one, it) > _WORTH_A_MENTION for one in singles)
        ]
        yield from self._measure(self._detailed(singles))
        yield from self._measure(chosen, wide=True)
        return {it: self._reason(it, is_own=it in own) for it in chosen}

    def _picture(self, named: list[Suspect]) -> tuple[list[Spot], list[tuple[int, int]]]:
        """The nodes that the reasons name, those between, and a few more neighbours."""
        effects = {it.node: it.effect for it in named if it.node is not None}
        between = (int(it.via[0]) for it in named if it.node is not None and len(it.via))
        nodes = [*dict.fromkeys([self._node, *between, *effects])]
        others = [it.node for it in _largest(self._near, _MOST_DRAWN) if it.node not in nodes]
        nodes += [it for it in others if it is not None][: max(_MOST_DRAWN - len(nodes), 0)]
        about = self._suspects
        spots = [
            Spot(
                about.id_of(it),
                0 if it == self._node else 2 - (it in self._ring),
                about.label_of(it),
                effects.get(it, 0),
            )
            for it in nodes
        ]
        targets = (about.links(it).targets for it in nodes)
        edges = [
            (k, int(j)) for k, it in enumerate(targets) for j in np.flatnonzero(np.isin(nodes, it))
        ]
        return spots, edges

    def _reachable(self, nodes: Indices) -> Indices:
        return nodes if self._prepared.is_local else np.intersect1d(nodes, self._around)

    def _beyond(self, followed: list[Suspect]) -> tuple[list[Suspect], list[Suspect]]:
        """The neighbours of the neighbours that matter most, and their labels."""
        suspects, vias, seen = self._suspects, defaultdict(list), np.append(self._ring, self._node)
        between = np.array([it.node for it in followed], np.int64)
        if self._prepared.predictor.encoder.aggregates:
            between = between[event_counts(self._prepared.layers, between) <= MOST_EVENTS]
        for via in between.tolist():
            others = self._reachable(np.setdiff1d(suspects.links(via).neighbours, seen))
            most = suspects.affordable(_FOLLOWED * _MOST_BEYOND, via) // _FOLLOWED
            for other in suspects.standing_out(others, most).tolist():
                vias[other].append(via)
        far = [suspects.neighbour(other, np.array(via)) for other, via in vias.items()]
        return far, [*suspects.labels(np.array([*vias], np.int64), "nodes two steps away", between)]

    def _detailed(self, neighbours: list[Suspect]) -> list[Suspect]:
        """What it might be about each of these that matters, unless that is known."""
        suspects, found = self._suspects, []
        for it in neighbours:
            if it.node is None or it.node in self._details:
                continue
            near = int(it.via[0]) if len(it.via) else self._node
            most = suspects.affordable(_FOLLOWED * _VALUES_OF_A_NEIGHBOUR, it.node) // _FOLLOWED
            whose = [*suspects.label(it.node), *suspects.values(it.node, most)]
            details = [("whose", one) for one in whose]
            details += (("with", one) for one in suspects.edge_columns(near, it.node))
            self._details[it.node] = details
            for _, one in details:
                one.via = it.via
                found.append(one)
        return found

    def _detail(self, neighbour: Suspect) -> tuple[str, Suspect] | None:
        details = self._details.get(neighbour.node, [])
        best = max(details, key=lambda it: _share(it[1], neighbour), default=None)
        return best if best and _share(best[1], neighbour) >= _WORTH_A_MENTION else None

    def _stands_for(self, far: Suspect, near: Suspect) -> bool:
        """Whether a neighbour matters mainly because of this neighbour of its own."""
        detail = self._detail(near)
        least = max(_ACCOUNTS_FOR, _share(detail[1], near) if detail else 0)
        return near.node in far.via and _share(far, near) > least

    def _measure(self, suspects: Sequence[Suspect], *, wide: bool = False) -> Rounds[None]:
        around = self._around if wide else self._narrow
        target = np.array([self._node])
        cases = {(whole := Ablation()): Case(target, around, whole, self._cutoffs)}
        for it in suspects:
            between = it.via
            if wide and it.node is not None and self._cutoffs is None:
                shared = np.intersect1d(self._ring, self._suspects.links(it.node).neighbours)
                between = np.append(between, shared[:_MOST_BETWEEN])
            nodes = np.append(around, between) if len(between) else around
            cases |= {one: Case(target, nodes, one, self._cutoffs) for one in it.ablations}
        raw = yield [*cases.values()]
        # A model that is not local takes its patch for a graph, so only the difference holds.
        quantities = self._prepared.predictor.target.quantities(self._outcome.raw + raw - raw[:1])
        rows = {key: k for k, key in enumerate(cases)}
        for it in suspects:
            it.without = quantities[[rows[one] for one in it.ablations]].mean(axis=0)
            it.effect = self._outcome.effect(it.without)

    def _reason(self, suspect: Suspect, *, is_own: bool) -> Reason:
        column, fact = suspect.words()
        if detail := self._detail(suspect):
            column, phrase = detail[1].words()
            is_said = phrase.endswith("'") and f"{phrase.removeprefix(str(column))} edge" in fact
            fact += "" if is_said else f", {detail[0]} {phrase}"
        neighbour = None if suspect.node is None else self._suspects.id_of(suspect.node)
        fact = f"Its {fact}" if is_own else fact
        return self._outcome.reason(fact, suspect.without, column=column, neighbour=neighbour)


def _largest(suspects: Iterable[Suspect], most: int) -> list[Suspect]:
    return sorted(suspects, key=lambda it: -abs(it.effect))[:most]


def _share(part: Suspect, whole: Suspect) -> float:
    return part.effect / whole.effect if whole.effect else 0
