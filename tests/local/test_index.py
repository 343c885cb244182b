import numpy as np
import pytest

from scalenet.local.index import Incidence, Members


@pytest.mark.parametrize("seed", range(5))
def test_the_rows_among_members_are_those_that_a_search_finds(seed):
    rng = np.random.default_rng(seed)
    own = np.append(rng.integers(-1, 30, size=200), [3] * 300)  # 3 is a hub.
    other = rng.integers(-1, 30, size=500)
    members = Members([np.append(rng.integers(30, size=size), [3]) for size in (1, 4, 25)])
    found = zip(*Incidence(own, other).among(members), strict=True)
    expected = [
        (a, b, row)
        for a in range(len(members))
        for b in np.flatnonzero(members.cases == members.cases[a])
        for row in np.flatnonzero((own == members.nodes[a]) & (other == members.nodes[b]))
    ]
    assert sorted(found) == expected
