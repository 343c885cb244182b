"""Stratified random splits."""

import numpy as np

from scalenet.graph import Indices, Split


def draw_split(labels: Indices, seed: int, *, val: float = 0.2, test: float = 0.2) -> Split:
    """Split each class by the same shares. Items with a negative label are in no part.

    Every class keeps a member for training, so one of one or two members may be only there.

    >>> split = draw_split(np.array([0] * 10 + [1, -1]), seed=0)
    >>> len(split.train), len(split.val), len(split.test)
    (7, 2, 2)
    """
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    items = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, starts, sizes = np.unique(labels[items], return_index=True, return_counts=True)
    n_test = np.minimum(np.floor(sizes * test + 0.5), sizes - 1)
    n_held = np.minimum(n_test + np.floor(sizes * val + 0.5), sizes - 1)

    rank = np.arange(len(items)) - np.repeat(starts, sizes)
    in_test = rank < np.repeat(n_test, sizes)
    held = rank < np.repeat(n_held, sizes)
    return Split(
        train=np.sort(items[~held]),
        val=np.sort(items[held & ~in_test]),
        test=np.sort(items[in_test]),
    )
