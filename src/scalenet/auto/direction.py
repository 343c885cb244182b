"""What the direction of the edges is worth: the survey's blend, with it and without it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from scalenet.auto.blend import Blend
from scalenet.auto.context import BOTH_WAYS, OWN, Context
from scalenet.auto.folds import Fold, sampled
from scalenet.auto.softmax import cross_entropy
from scalenet.auto.sources import ID_TEXT, Sources
from scalenet.auto.survey import Survey, Trial, probes, run_trials, scale_of

# The directed blend has more members to fit by chance, which is worth about two standard errors.
_STANDARD_ERRORS = 3
_SMALLEST_GAIN = 0.01
_BLIND_TO_DIRECTION = (OWN, ID_TEXT, BOTH_WAYS)


@dataclass(frozen=True)
class Direction:
    accuracy_with: float
    accuracy_without: float
    matters: bool

    @classmethod
    def measure(cls, context: Context, survey: Survey, folds: list[Fold], seed: int) -> Self:
        edges = context.data.adjacency
        data = replace(context.data, adjacency=edges.maximum(edges.T))
        undirected = Context(data, Sources.fit(data), context.progress)
        members = [it for it in probes(undirected) if scale_of(it) not in _BLIND_TO_DIRECTION]
        blind = run_trials(undirected, members, sampled(folds, seed))
        blind += survey.along(*_BLIND_TO_DIRECTION)
        directed = [*blind, *(trial for trial in survey.trials if trial not in blind)]
        (accuracy, losses), (other_accuracy, other_losses) = map(_blended, (directed, blind))
        gains = other_losses - losses
        error = gains.std() / np.sqrt(len(gains))
        least = max(_STANDARD_ERRORS * error, _SMALLEST_GAIN * other_losses.mean())
        return cls(
            accuracy, other_accuracy, bool(gains.mean() > least and accuracy >= other_accuracy)
        )


def _blended(trials: list[Trial]) -> tuple[float, NDArray[np.float64]]:
    """The accuracy, and each held-out label's loss."""
    scores, labels = [trial.scores for trial in trials], trials[0].labels
    logits = Blend.fit(scores, labels, [True] * len(trials), class_weight=0).logits(scores)
    return float(np.mean(logits.argmax(axis=1) == labels)), cross_entropy(logits, labels)[0]
