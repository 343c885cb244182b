"""The one splitter: of the labels into training, validation and test, and into folds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scalenet.events import Times
from scalenet.graph import Indices, Split
from scalenet.settings.task import Task
from scalenet.tasks.classes import Classes
from scalenet.tasks.multilabel import Labels
from scalenet.tasks.number import Number
from scalenet.tasks.target import Examples, Target

TARGETS: dict[Task, type[Target]] = {kind.task: kind for kind in (Classes, Labels, Number)}

_ENOUGH_HELD_OUT = 500
_LARGEST_SHARE_HELD = 1 / 3
_TRAIN_PIECES = 4
# Rows at nearby cutoffs are much alike, so it takes more of them to tell models apart.
_ENOUGH_HELD_AT_CUTOFFS, _MOST_FOLDS_IN_TIME = 3_000, 3


class Fold(NamedTuple):
    train: Examples
    held: Examples


class Clock(NamedTuple):
    times: Times
    """Each row's cutoff, or else its node's first event."""
    horizon: float = 0
    cutoffs: bool = False

    def cut(self, examples: Examples, share: float) -> Fold:
        """About this share is held: the rows of the latest cutoffs, if there are two or more."""
        times = self.times[examples.rows]
        cutoffs, sizes = np.unique(times, return_counts=True)
        if len(cutoffs) < 2:
            return Fold(examples, examples[:0])
        later = len(times) - np.cumsum(sizes)[:-1]
        held = times > cutoffs[abs(later - share * len(times)).argmin()]
        return Fold(self.known_by(examples[~held], examples[held]), examples[held])

    def blocks(self, examples: Examples, count: int) -> list[Fold]:
        """Runs of rows in time, but the first, each with what was known before it."""
        times = self.times[examples.rows]
        bounds = np.unique(np.sort(times)[len(times) * np.arange(count + 1) // (count + 1)])
        block = np.searchsorted(bounds, times, side="right")
        parts = [(examples[block < k], examples[block == k]) for k in range(2, len(bounds) + 1)]
        return [Fold(self.known_by(train, held), held) for train, held in parts]

    def is_forward(self, train: Examples, val: Examples) -> bool:
        """Whether folds in time can go on from this split."""
        if self.cutoffs:
            return len(np.unique(self.times[(train + val).rows])) > 1
        return bool(len(val) and self.times[train.rows].max() < self.times[val.rows].min())

    def known_by(self, examples: Examples, held: Examples) -> Examples:
        """Those whose horizon has passed by the first of `held`; all, if none has."""
        known = self.times[examples.rows] + self.horizon <= self.times[held.rows].min()
        return examples[known] if known.any() else examples


class HoldOut(NamedTuple):
    """How labels are held out, at every level of a fit. By default, at random."""

    clock: Clock | None = None
    """If the latest are."""
    groups: Indices | None = None
    """Each row's, if a group is held out whole."""
    far: NDArray[np.bool_] | None = None
    """Rows that stand for ones with no label nearby, though they have some: they may read none."""
    least_nearness: float = 0
    """Labels that are no nearer than this are out of reach for any other row too."""

    def is_far(self, rows: Indices) -> NDArray[np.bool_]:
        return np.zeros(len(rows), bool) if self.far is None else self.far[rows]


AT_RANDOM = HoldOut()


def draw_split(strata: Indices, seed: int, *, val: float = 0.2, test: float = 0.2) -> Split:
    """Split each stratum by the same shares.

    Every stratum keeps a member for training, so one of one or two members may be only there.

    >>> split = draw_split(np.array([0] * 10 + [1]), seed=0)
    >>> len(split.train), len(split.val), len(split.test)
    (7, 2, 2)
    """
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    items = shuffled[np.argsort(strata[shuffled], kind="stable")]
    _, starts, sizes = np.unique(strata[items], return_index=True, return_counts=True)
    n_test = np.minimum(np.floor(sizes * test + 0.5), sizes - 1)
    n_held = np.minimum(n_test + np.floor(sizes * val + 0.5), sizes - 1)

    rank = np.arange(len(items)) - np.repeat(starts, sizes)
    in_test = rank < np.repeat(n_test, sizes)
    held = rank < np.repeat(n_held, sizes)
    return Split(*(np.sort(items[part]) for part in (~held, held & ~in_test, in_test)))


def split_examples(
    examples: Examples,
    target: Target,
    seed: int,
    val: float,
    test: float,
    hold_out: HoldOut = AT_RANDOM,
) -> Split:
    """As `hold_out` has it, if each part then has enough to show. If not, at random."""
    if (clock := hold_out.clock) is not None:
        earlier, tested = clock.cut(examples, test) if test else (examples, examples[:0])
        train, held = clock.cut(earlier, val / (1 - test))
        parts = [train, held, *[tested] * bool(test)]
        if len(train) < len(examples) and (clock.cutoffs or all(map(varies, parts))):
            return Split(train.rows, held.rows, tested.rows)
    if hold_out.groups is not None:
        count = max(2, round(1 / (test or val)))
        pieces = stratified_folds(examples, target, count, seed, hold_out.groups)
        for held in sorted(pieces, key=lambda it: abs(len(it) * count / len(examples) - 1) > 0.5):
            if len(held) and varies(rest := examples.without(held.rows)):
                if not test:
                    return Split(rest.rows, held.rows, held.rows[:0])
                inner = split_examples(rest, target, seed, val / (1 - test), 0, hold_out)
                return Split(inner.train, inner.val, held.rows)
    drawn = draw_split(target.strata(examples.y), seed, val=val, test=test)
    return Split(*(examples.rows[part] for part in drawn))


def sample(examples: Examples, target: Target, most: int, seed: int) -> Examples:
    """To learn from. The commonest class gets half of the places, or those that others leave."""
    order = np.random.default_rng(seed).permutation(len(examples))
    if target.exclusive and len(examples) > most:
        common = examples.y[order] == target.prior.argmax()
        if common.mean() > 0.5:
            order = np.concatenate([order[~common][: most // 2], order[common]])
    return examples[np.sort(order[:most])]


def varies(examples: Examples) -> bool:
    return bool(len(examples) and (examples.y != examples.y[0]).any())


def stratified_folds(
    examples: Examples, target: Target, count: int, seed: int, groups: Indices | None = None
) -> list[Examples]:
    """Shuffled, and shared out stratum by stratum, so that each fold has the same mix.

    With `groups`, one for every row of the data, as far as keeping each in one fold allows.
    """
    random, strata = np.random.default_rng(seed), target.strata(examples.y)
    shuffled, fold_of = random.permutation(len(examples)), np.empty(len(examples), int)
    fold_of[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % count
    if groups is not None:
        members = pd.Series(strata).groupby(groups[examples.rows]).indices.values()
        whole = sorted(
            (it for it in members if len(it) > 1), key=lambda it: -len(it) * random.uniform(1, 2)
        )
        loads = np.zeros((count, strata.max(initial=0) + 1))
        for rows in whole:
            mix = np.bincount(strata[rows], minlength=loads.shape[1])
            fold_of[rows] = emptiest = (loads @ (mix / len(rows) + 1 / len(mix))).argmin()
            loads[emptiest] += mix
        fold_of = random.permutation(count)[fold_of]
    return [examples[fold_of == fold] for fold in range(count)]


def cross_validation_folds(
    examples: Examples, target: Target, count: int, seed: int, hold_out: HoldOut
) -> list[Fold]:
    """Those whose training rows have something to teach. The only member of a class is in none."""
    if hold_out.clock and (blocks := hold_out.clock.blocks(examples, count)):
        return [it for it in blocks if varies(it.train)]
    shared = np.bincount(examples.y)[examples.y] > 1 if target.exclusive else slice(None)
    pieces = stratified_folds(examples[shared], target, count, seed, hold_out.groups)
    folds = [Fold(examples.without(held.rows), held) for held in pieces if len(held)]
    return [it for it in folds if varies(it.train)]


def plan_folds(
    target: Target,
    train: Examples,
    val: Examples,
    *,
    learn_from_val: bool,
    seed: int,
    hold_out: HoldOut = AT_RANDOM,
) -> list[Fold]:
    """Hold out every validation label, and with few of those, cross-validate on `train` too."""
    clock, groups = hold_out.clock, hold_out.groups
    if clock is not None and clock.is_forward(train, val):
        return _forward_folds(train, val, clock)
    learn = train + val if learn_from_val else train
    val_pieces = np.ceil(len(val) / len(learn) / _LARGEST_SHARE_HELD) if learn_from_val else 1
    pieces = stratified_folds(val, target, max(1, int(val_pieces)), seed, groups)
    for piece in stratified_folds(train, target, _TRAIN_PIECES, seed, groups):
        teaches = groups is None or varies(learn.without(piece.rows))
        if teaches and sum(map(len, pieces)) < _ENOUGH_HELD_OUT:
            pieces.append(piece)
    folds = [Fold(learn.without(held.rows), held) for held in pieces if len(held)]
    return folds or plan_folds(target, train, val, learn_from_val=learn_from_val, seed=seed)


def _forward_folds(train: Examples, val: Examples, clock: Clock) -> list[Fold]:
    """The latest first. Each learns only from rows before those that it holds out."""
    folds = [Fold(train, val)] if len(val) else []
    enough = _ENOUGH_HELD_AT_CUTOFFS if clock.cutoffs else _ENOUGH_HELD_OUT
    while len(folds) < _MOST_FOLDS_IN_TIME and sum(len(it.held) for it in folds) < enough:
        fold = clock.cut(folds[-1].train if folds else train, 1 / (_TRAIN_PIECES + 1))
        if not len(fold.held) or (folds and not varies(fold.train)):
            break
        folds.append(fold)
    return folds
