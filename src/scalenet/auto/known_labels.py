"""Known labels as inputs, without letting a node see its own."""

from dataclasses import dataclass
from typing import final

import numpy as np

from scalenet.auto.context import Context, Table
from scalenet.auto.folds import Fold, deal
from scalenet.auto.member import Member
from scalenet.graph import Indices, without
from scalenet.scales.expression import parse

SPREAD = "spread"

_HANDS = 5
_SPREAD_STEPS = 6
_SPREAD_DECAY = 0.8


def shares(context: Context, scale: str, known: Indices) -> Table:
    """For each node, the classes' shares of the known labels along a word, or `SPREAD`.

    A share is shrunk towards 0 where labels are few. A node's own label comes back to it along
    AAt, so this is for nodes outside `known`.
    """
    labels = context.data.labels
    mass = np.zeros((len(labels), context.data.n_classes), np.float32)
    mass[known, labels[known]] = 1
    if scale == SPREAD:
        total = np.zeros_like(mass)
        for step in range(_SPREAD_STEPS):
            mass = context.smooth(mass)
            total += _SPREAD_DECAY**step * mass
        return _shrunk(total, 0.02 * max(len(known), 1) / len(labels))
    word = parse(scale).first
    return _shrunk(context.mean(word, mass) * context.degrees(word[0]), 0.5)


def _shrunk(counts: Table, pseudo_count: float) -> Table:
    counts /= counts.sum(axis=1, keepdims=True) + pseudo_count
    return counts


def leak_free_shares(context: Context, scale: str, known: Indices) -> Table:
    """`shares` for every node. A node in `known` gets them without a fifth of it, itself included.

    Leaving out only the node itself would leak: next to a hub, its class would be the one that
    falls short of the total.
    """

    def compute() -> Table:
        table = shares(context, scale, known)
        for hand in deal(known, context.data.labels, _HANDS, seed=0):
            table[hand] = shares(context, scale, without(known, hand))[hand]
        return table

    return context.once((scale, known.tobytes()), compute)


@final
@dataclass(eq=False)
class Vote(Member):
    """Each node takes the labels of its neighbours along a scale. Nothing is learnt."""

    scale: str

    kind = "vote"

    @property
    def reads_labels(self) -> bool:
        return True

    def describe(self) -> str:
        return "label propagation" if self.scale == SPREAD else f"known labels along {self.scale}"

    def cross_fit(self, context: Context, folds: list[Fold]) -> Table:
        return np.concatenate([shares(context, self.scale, fit)[held] for fit, held in folds])

    def fit(self, context: Context, rows: Indices) -> None:
        """The labels are read from the graph that `scores` is given."""

    def scores(self, context: Context, known: Indices) -> Table:
        return leak_free_shares(context, self.scale, known)
