import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scalenet.tasks.splits import draw_split


def test_each_class_is_split_by_the_same_shares():
    labels = np.repeat([0, 1, 2, 3], [400, 10, 3, 1])
    split = draw_split(labels, seed=0)
    assert np.bincount(labels[split.train]).tolist() == [240, 6, 1, 1]
    assert np.bincount(labels[split.val]).tolist() == [80, 2, 1]
    assert np.bincount(labels[split.test]).tolist() == [80, 2, 1]


def test_the_seed_decides_the_split():
    labels = np.arange(100) % 3
    first, again, other = (draw_split(labels, seed).test.tolist() for seed in (1, 1, 2))
    assert first == again != other


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 4), max_size=40), st.floats(0, 0.9), st.floats(0, 0.9))
def test_every_label_is_in_one_part_and_every_class_is_trained_on(labels, val, test):
    labels = np.array(labels, dtype=np.int64)
    split = draw_split(labels, seed=0, val=val, test=test)
    assert sorted([*split.train, *split.val, *split.test]) == list(range(len(labels)))
    assert set(labels[split.train]) == set(labels)
