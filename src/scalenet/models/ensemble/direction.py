"""What direction is worth: the screening models stacked, with it and without it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from scalenet.features.edge_kinds import EdgeKinds
from scalenet.features.sources import ID_TEXT
from scalenet.models.ensemble.screening import Candidate, Screening, stack
from scalenet.run import Run
from scalenet.tasks.metrics import Array
from scalenet.tasks.splits import Fold
from scalenet.view import BOTH_WAYS, OWN, View

# The directed stack has more models to fit by chance, which is worth about two standard errors.
_STANDARD_ERRORS = 3
_SMALLEST_GAIN = 0.01
_BLIND_TO_DIRECTION = (OWN, ID_TEXT, BOTH_WAYS)


@dataclass(frozen=True)
class Direction:
    metric: str
    score_with: float
    score_without: float
    matters: bool

    @classmethod
    def measure(
        cls, view: View, screening: Screening, folds: list[Fold], seed: int, run: Run
    ) -> Self:
        edges = view.adjacency.maximum(view.adjacency.T)
        undirected = replace(view, adjacency=edges, kinds=EdgeKinds()).with_sources()
        blind = Screening.of(undirected, folds, seed, run, skip=_BLIND_TO_DIRECTION).candidates
        blind += screening.along(*_BLIND_TO_DIRECTION)
        by_kind = screening.along(*screening.paths)
        directed = [*blind, *(it for it in screening.candidates if it not in blind + by_kind)]
        (score, losses), (other_score, other_losses) = map(_stacked, (directed, blind))
        gains = other_losses - losses
        error = gains.std() / np.sqrt(len(gains))
        least = max(_STANDARD_ERRORS * error, _SMALLEST_GAIN * other_losses.mean())
        matters = bool(gains.mean() > least and score >= other_score)
        return cls(view.target.telling_metric, score, other_score, matters)


def _stacked(candidates: list[Candidate]) -> tuple[float, Array]:
    """The score, and each held-out label's loss."""
    target, y = candidates[0].target, candidates[0].held.y
    raw = stack(candidates).outputs([it.raw for it in candidates])
    losses, _ = target.losses_and_gradient(raw, target.truth(y))
    return target.score(target.telling_metric, raw, y), losses
