"""Which labels are held out, so that members can be compared and blended on unseen ones."""

from typing import NamedTuple

import numpy as np

from scalenet.graph import Indices, united, without

_ENOUGH_HELD_OUT = 500
_LARGEST_SHARE_HELD = 1 / 3
_TRAIN_PIECES = 4
_ENOUGH_FOR_A_SURVEY = 20_000


class Fold(NamedTuple):
    fit: Indices
    held: Indices


def plan_folds(
    labels: Indices, train: Indices, val: Indices, *, learn_from_val: bool, seed: int
) -> list[Fold]:
    """Hold out every validation label, and with few of those, cross-validate on `train` too."""
    learn = united(train, val) if learn_from_val else united(train)
    val_pieces = np.ceil(len(val) / len(learn) / _LARGEST_SHARE_HELD) if learn_from_val else 1
    pieces = deal(val, labels, max(1, int(val_pieces)), seed)
    for piece in deal(train, labels, _TRAIN_PIECES, seed):
        if sum(map(len, pieces)) < _ENOUGH_HELD_OUT:
            pieces.append(piece)
    return [Fold(without(learn, held), held) for held in pieces if len(held)]


def sampled(folds: list[Fold], seed: int) -> list[Fold]:
    """`folds` itself, or a sample of its labels if there are more than a survey needs."""
    if all(len(rows) <= _ENOUGH_FOR_A_SURVEY for fold in folds for rows in fold):
        return folds
    shuffle = np.random.default_rng(seed).permutation
    return [Fold(*(np.sort(shuffle(rows)[:_ENOUGH_FOR_A_SURVEY]) for rows in folds[0]))]


def deal(rows: Indices, labels: Indices, hands: int, seed: int) -> list[Indices]:
    """Shuffle `rows` and deal them out class by class, so that each hand has the same mix."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return [np.sort(by_class[hand::hands]) for hand in range(hands)]


def held_rows(folds: list[Fold]) -> Indices:
    return np.concatenate([fold.held for fold in folds])
