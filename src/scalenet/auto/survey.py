"""Trying cheap models along every scale, to see which directions and scales carry the label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scalenet.auto.context import BOTH_WAYS, OWN, Context, Path, Table
from scalenet.auto.folds import Fold, held_rows
from scalenet.auto.known_labels import SPREAD, Vote
from scalenet.auto.member import Member, agreement
from scalenet.auto.probe import Probe
from scalenet.auto.sources import COLUMNS, ID_TEXT, IDS, STRUCTURE, WORDS
from scalenet.graph import Indices

_SMOOTHING_STEPS = (1, 2, 4)
# A direction is dropped if it carries less than this share of what the other does.
_WEAK_DIRECTION = 0.5


@dataclass(frozen=True, eq=False)
class Trial:
    """A member, its scores on held-out rows, and those rows' labels."""

    member: Member
    scores: Table
    labels: Indices

    @cached_property
    def accuracy(self) -> float:
        """Probes predict departures from the class shares, so those are added back."""
        shares = np.bincount(self.labels, minlength=self.scores.shape[1]) / len(self.labels)
        offset = shares if isinstance(self.member, Probe) else 1e-6 * shares
        return float(np.mean((self.scores + offset).argmax(axis=1) == self.labels))

    @cached_property
    def signal(self) -> float:
        return agreement(self.scores, self.labels)


def run_trials(context: Context, members: Sequence[Member], folds: list[Fold]) -> list[Trial]:
    labels = context.data.labels[held_rows(folds)]
    trials: list[Trial] = []
    for member in members:
        context.progress("Trying models", len(trials), len(members))
        trials.append(Trial(member, member.cross_fit(context, folds), labels))
    return trials


def probes(context: Context) -> list[Member]:
    """Each source by itself and along each scale, and the known labels along each scale."""
    names = context.sources.names(context.data)
    members: list[Member] = [Probe(name) for name in names if name != IDS]
    if not context.words:
        return members
    paths = [*map(Path, context.words), *(Path(BOTH_WAYS, steps) for steps in _SMOOTHING_STEPS)]
    for name in names:
        along = {STRUCTURE: [], ID_TEXT: [Path(BOTH_WAYS)]}.get(name, paths)
        members += [Probe(name, *path) for path in along]
    return members + [Vote(scale) for scale in (*context.words, SPREAD)]


@dataclass(frozen=True, eq=False)
class Survey:
    trials: list[Trial]
    words: tuple[str, ...]

    def along(self, *scales: str) -> list[Trial]:
        """The trials that gather along one of `scales`. `I` is a node's own features."""
        return [trial for trial in self.trials if scale_of(trial.member) in scales]

    def signal(self, *scales: str) -> float:
        return _best(trial.signal for trial in self.along(*scales))

    def accuracy(self, *scales: str) -> float:
        return _best(trial.accuracy for trial in self.along(*scales))

    @property
    def commonest(self) -> float:
        """The accuracy of always naming the commonest class."""
        labels = self.trials[0].labels
        return float(np.bincount(labels).max() / len(labels))

    @property
    def strongest(self) -> float:
        return _best(trial.signal for trial in self.trials)

    @property
    def noise(self) -> float:
        """The signal that the best of a few useless trials shows by chance."""
        rows, classes = self.trials[0].scores.shape
        return float(3 / np.sqrt(rows * (classes - 1)))

    @property
    def neighbours_say_nothing(self) -> bool:
        """Smoothing keeps a node's own features, so it counts only for what it adds to them."""
        added = self.signal(BOTH_WAYS) - self.signal(OWN)
        return max(added, self.signal(STRUCTURE, *self.words)) <= self.noise

    @property
    def own_features_lead(self) -> bool:
        return self.signal(OWN) > self.signal(STRUCTURE, BOTH_WAYS, *self.words) + self.noise

    @property
    def directions(self) -> list[str]:
        """The first steps, `A` or `At`, that are worth taking."""
        if "At" not in self.words:
            return list(self.words[:1])
        signals = {"A": self.signal("A", "AAt", "AA"), "At": self.signal("At", "AtA", "AtAt")}
        best = max(signals.values())
        clear = best - min(signals.values()) > self.noise
        return [way for way, s in signals.items() if not clear or s >= _WEAK_DIRECTION * best]

    @property
    def second_scales(self) -> list[str]:
        """The words of two letters that say clearly more than any single step."""
        bar = self.signal("A", "At") + self.noise
        longer = [word for word in self.words if word not in ("A", "At")]
        strong = [word for word in longer if self.signal(word) > bar]
        return sorted(strong, key=self.signal, reverse=True)[:2]

    @property
    def smoothing_helps(self) -> bool:
        """Whether neighbours in both directions, with loops, say the most."""
        bar = max(self.noise, self.signal(OWN, *self.words) - 0.01, 0.6 * self.strongest)
        return self.signal(BOTH_WAYS) > bar


def scale_of(member: Member) -> str | None:
    if isinstance(member, Probe):
        return member.scale if member.source in (COLUMNS, WORDS, IDS) else member.source
    if isinstance(member, Vote):
        return BOTH_WAYS if member.scale == SPREAD else member.scale
    return None


def _best(values: Iterable[float]) -> float:
    return max(values, default=0.0)
