"""How much work the search for base models may still do."""

from math import inf
from time import monotonic

from scalenet.models.threads import lanes
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.view import View

# The work for a graph of this size, counted as its edges and ten for each node.
_WORK, _SIZE = 28.0, 180_000
_GROWTH, _LEAST_WORK = 0.3, 20.0
_EFFORTS = {"quick": 0.4, "standard": 1, "thorough": 10}


class Budget:
    """In the units of `costs`. It grows more slowly than the graph, since a larger one has more
    labels to spare. Under a time limit, it is also no more than the clock allows."""

    def __init__(self, view: View, settings: Settings, run: Run) -> None:
        timed = run.deadline < inf and "effort" not in settings.model_fields_set
        self.effort = "thorough" if timed else settings.effort
        size = view.adjacency.nnz + 10 * len(view.ids)
        self._work = _EFFORTS[self.effort] * max(_LEAST_WORK, _WORK * (size / _SIZE) ** _GROWTH)
        self._start, self._spent = monotonic(), 0.0
        self._deadline, self._lanes = run.deadline, lanes(view, run)

    @property
    def total(self) -> float:
        return self._spent + self.left

    @property
    def left(self) -> float:
        # A core's first second stands in for the pace until there is one to measure.
        pace = (self._spent + self._lanes) / (monotonic() - self._start + 1)
        return max(0, min(self._work - self._spent, pace * (self._deadline - monotonic())))

    def spend(self, work: float) -> None:
        self._spent += work
