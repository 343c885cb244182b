"""A study's runs, and their scores lined up in pairs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from scalenet.settings.study import Study
from scalenet.settings.task import sign
from scalenet.study.statistics import Scores, differences


@dataclass(frozen=True)
class RunRecord:
    """One arm trained once. What scores made elsewhere do not tell is None."""

    dataset: str
    model: str
    """The arm's name."""
    seed: int
    split: int | None = None
    """The stored split that was used; None if the seed drew one."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """On the test items."""
    error: str | None = None
    prior: float | None = None
    """The test accuracy of always answering the test set's commonest class."""
    n_train: int | None = None
    """Items whose labels the run could use: those for training and those for validation."""
    n_test: int | None = None
    parameters: int | None = None
    loss: float | None = None
    """The mean training loss over the last epoch."""
    epochs: int | None = None
    validation: Sequence[float] | None = None
    """The validation score, then a number to settle ties: all that a search sees of a run."""
    candidate: str | None = None
    """The set of options that the search chose."""
    imbalance: float | None = None
    """After labels were dropped, the largest training class over the smallest."""
    predictions: Sequence[int] | None = None
    """For the test nodes, if the study measures agreement."""
    notes: Sequence[str] = ()
    """Reasons to doubt the scores, and how labels were held out if not plainly at random."""
    data_hash: str | None = None
    seconds: float | None = None
    finished: str | None = None
    reused: bool = False

    @property
    def pair(self) -> int:
        """Runs of different arms with the same value here saw the same split."""
        return self.seed if self.split is None else self.split


class PairedScores:
    """One dataset's scores: for each arm or group, one number a pair."""

    def __init__(self, study: Study, runs: Iterable[RunRecord], dataset: str) -> None:
        self._groups, self.sign = study.groups, sign(study.metric)
        self.runs = [run for run in runs if run.dataset == dataset]
        self._scores: dict[str, dict[tuple[int, int], float]] = defaultdict(dict)
        for run in self.runs:
            if run.error is None:
                self._scores[run.model][run.pair, run.seed] = run.scores[study.metric]

    def gaps(self, a: str, b: str) -> Scores:
        """Positive where `a` did better, which for an error is where it is lower."""
        return self.sign * differences(*self.of(a, b)) + 0.0

    def of(self, *names: str) -> list[Scores]:
        """Each name's scores on the seeds that all of them finished.

        Seeds on one split are averaged: they share their test items, so they are not independent.
        """
        members = [self._groups.get(name, (name,)) for name in names]
        shared = set.intersection(*(set(self._scores[arm]) for arms in members for arm in arms))
        pairs = defaultdict(list)
        for pair, seed in sorted(shared):
            pairs[pair].append((pair, seed))

        def means(arms: Sequence[str]) -> list[float]:
            return [fmean(self._scores[a][k] for a in arms for k in it) for it in pairs.values()]

        return [np.array(means(arms)) for arms in members]
