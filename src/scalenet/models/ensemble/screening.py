"""Scale screening: cheap models along every scale show which of them carry the label."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from scalenet.features.sources import AGGREGATES, COLUMNS, ID_TEXT, IDS, STRUCTURE, WORDS
from scalenet.graph import some_of
from scalenet.models.base import Model
from scalenet.models.ensemble.costs import cost
from scalenet.models.ensemble.paths import search_paths
from scalenet.models.ensemble.stacking import Stacking
from scalenet.models.kernel import NeighbourKernel
from scalenet.models.label_propagation import SPREAD, LabelPropagation
from scalenet.models.out_of_fold import out_of_fold
from scalenet.models.ridge import Ridge
from scalenet.models.threads import side_by_side
from scalenet.run import Run
from scalenet.scales.expression import Word, parse
from scalenet.tasks.metrics import agreement
from scalenet.tasks.splits import Fold, sample
from scalenet.tasks.target import Examples, Raw, Target, concatenate
from scalenet.view import BOTH_WAYS, OWN, Path, View

_SMOOTHING_STEPS = (1, 2, 4)
# A direction is dropped if it carries less than this share of what the other does.
_WEAK_DIRECTION = 0.5
# Known labels along a scale are weak if they say less than this share of what anything does.
_WEAK_LABELS = 0.2
_ENOUGH_WORK = 20.0
_LABELS_TO_SCREEN, _QUICK_STEPS = (20_000, 10_000, 5_000, 2_500), 8
_MOST_PATHS_WITH_RIDGE = 6


@dataclass(frozen=True, eq=False)
class Candidate:
    """A base model, and its out-of-fold predictions."""

    model: Model
    raw: Raw
    held: Examples
    target: Target

    @cached_property
    def score(self) -> float:
        """By the target's telling metric. Ridge predicts departures from the mean."""
        mean = self.target.dense(self.held.y).mean(axis=0)
        raw = self.raw + (mean if isinstance(self.model, Ridge | NeighbourKernel) else 1e-6 * mean)
        return self.target.score(self.target.telling_metric, raw, self.held.y)

    @cached_property
    def signal(self) -> float:
        return agreement(self.raw, self.target.dense(self.held.y))

    @cached_property
    def signal_to_learn(self) -> float:
        """After the best linear map, as neighbours of one class may point to another. The root of
        an adjusted R², since any map of many outputs fits a little by chance."""
        raw, truth = (it - it.mean(axis=0) for it in (self.raw, self.target.dense(self.held.y)))
        weights, _, rank, _ = np.linalg.lstsq(raw.T @ raw, raw.T @ truth, rcond=1e-6)
        explained = np.square(raw @ weights).sum() / max(np.square(truth).sum(), 1e-12)
        by_chance = rank / len(raw)
        return max(self.signal, float(max(0, (explained - by_chance) / (1 - by_chance))) ** 0.5)


def try_models(view: View, models: Sequence[Model], folds: list[Fold], run: Run) -> list[Candidate]:
    held = concatenate([fold.held for fold in folds])

    def attempt(model: Model, run: Run) -> Candidate:
        return Candidate(model, out_of_fold(model, view, folds, run), held, view.target)

    return side_by_side(attempt, models, view, run, "Trying models")


def stack(
    candidates: list[Candidate], power: float = 0, only: Callable[[Model], bool] = lambda _: True
) -> Stacking:
    raws, allowed = [it.raw for it in candidates], [only(it.model) for it in candidates]
    return Stacking.fit(raws, candidates[0].held.y, candidates[0].target, allowed, power)


def _sampled(folds: list[Fold], target: Target, seed: int, most: int) -> list[Fold]:
    if all(len(part) <= most for fold in folds for part in fold):
        return folds
    train, held = folds[0]
    # Scores need the true mix of classes, and so with a rare class all the more labels.
    scored = most if target.telling_metric == target.default_metric else _LABELS_TO_SCREEN[0]
    return [Fold(sample(train, target, most, seed), held[some_of(len(held), scored, seed)])]


def _ever_quicker(
    models: list[Model], folds: list[Fold], target: Target, seed: int
) -> Iterator[tuple[list[Model], list[Fold]]]:
    """In full; in a few steps; on ever fewer labels; and without the longest smoothing."""
    yield models, folds
    quick = [
        replace(it, quick_steps=_QUICK_STEPS) if isinstance(it, Ridge) else it for it in models
    ]
    for most in _LABELS_TO_SCREEN:
        yield quick, (some := _sampled(folds, target, seed, most))
    for steps in _SMOOTHING_STEPS[:0:-1]:
        yield [it for it in quick if not isinstance(it, Ridge) or it.steps < steps], some


def _screening_models(view: View) -> list[Model]:
    """Each source by itself and along each scale, and the known labels along each scale."""
    assert view.sources is not None
    names, scales = view.sources.names(view.adjacency), view.distinct_scales
    models: list[Model] = [Ridge(name) for name in names if name != IDS]
    if not scales:
        return models
    paths = [*map(Path, scales), *(Path(BOTH_WAYS, steps) for steps in _SMOOTHING_STEPS)]
    for name in names:
        along = {STRUCTURE: [], ID_TEXT: [Path(BOTH_WAYS)]}.get(name, paths)
        models += [Ridge(name, *path) for path in along]
    return models + [LabelPropagation(scale) for scale in (*scales, SPREAD)]


def _along_paths(view: View, paths: list[Word]) -> list[Model]:
    """Labels along each path; and each source along it, and along the steps that lead there."""
    assert view.sources is not None
    names = [it for it in view.sources.names(view.adjacency) if it not in (STRUCTURE, ID_TEXT)]
    starts = [*dict.fromkeys("".join(word[:k]) for word in paths for k in (1, 2, len(word)))]
    starts = [it for it in starts if "[" in it and len(parse(it).first) < 4][
        :_MOST_PATHS_WITH_RIDGE
    ]
    labels: list[Model] = [LabelPropagation("".join(word)) for word in paths]
    return labels + [Ridge(name, scale) for scale in starts for name in names]


@dataclass(frozen=True, eq=False)
class Screening:
    candidates: list[Candidate]
    folds: list[Fold]
    scales: tuple[str, ...]
    paths: tuple[str, ...] = ()
    """Those along kinds of edge that a search found."""
    quick: bool = False
    """Whether its models were fitted only roughly, or on a sample of the labels."""
    work: float = 0

    @classmethod
    def of(
        cls,
        view: View,
        folds: list[Fold],
        seed: int,
        run: Run,
        allowance: float = _ENOUGH_WORK,
        skip: Any = (),
    ) -> Self:
        """With no more work than `allowance` if it can, and no model along a scale in `skip`."""
        every = [model for model in _screening_models(view) if _scale_of(model) not in skip]
        every += _along_paths(view, search_paths(view, folds[0].train, seed))
        for models, some in _ever_quicker(every, folds, view.target, seed):
            if (work := sum(cost(it, view, some) for it in models)) <= allowance:
                break
        typed = tuple(sorted({scale for it in models if "[" in (scale := _scale_of(it))}))
        # Among a sample of the labels few are neighbours, and to propagate them all costs no more.
        propagating = [it for it in models if isinstance(it, LabelPropagation)]
        whole = [Fold(it.train, part.held) for it, part in zip(folds, some, strict=False)]
        found = try_models(view, [it for it in models if it not in propagating], some, run)
        found += try_models(view, propagating, whole, run)
        return cls(found, some, view.distinct_scales, typed, models is not every, work)

    def telling_labels(self, scales: list[str]) -> list[str]:
        """Those of `scales` along which known labels say much, the most first."""
        signals = {
            it.model.scale: it.signal_to_learn
            for it in self.candidates
            if isinstance(it.model, LabelPropagation)
        }
        telling = [it for it in scales if signals[it] >= _WEAK_LABELS * self.strongest]
        return sorted(telling, key=lambda it: -signals[it])

    def best_paths(self, count: int, *, labels: bool) -> list[str]:
        """Those along which known labels, or else features, say the most."""
        kind = LabelPropagation if labels else Ridge
        found = [
            it
            for it in self.along(*self.paths)
            if isinstance(it.model, kind) and bool(it.model.inputs().labels) == labels
        ]
        ranked = sorted(found, key=lambda it: -it.signal)
        return [*dict.fromkeys(_scale_of(it.model) for it in ranked if it.signal > self.noise)][
            :count
        ]

    def along(self, *scales: str) -> list[Candidate]:
        """Those that gather along one of `scales`. `I` is a node's own features."""
        return [it for it in self.candidates if _scale_of(it.model) in scales]

    def signal(self, *scales: str) -> float:
        return max((it.signal for it in self.along(*scales)), default=0.0)

    def score(self, *scales: str) -> float:
        return max((it.score for it in self.along(*scales)), default=0.0)

    @property
    def constant(self) -> float:
        """The score of the same answer for every node."""
        first = self.candidates[0]
        return Candidate(Ridge(), np.zeros_like(first.raw), first.held, first.target).score

    @property
    def strongest(self) -> float:
        return max(it.signal for it in self.candidates)

    @property
    def noise(self) -> float:
        """The signal that the best of a few useless models shows by chance."""
        rows, width = self.candidates[0].raw.shape
        return float(3 / np.sqrt(rows * max(1, width - 1)))

    @property
    def neighbours_say_nothing(self) -> bool:
        """Smoothing keeps a node's own features, so it counts only for what it adds to them."""
        added = self.signal(BOTH_WAYS) - self.signal(OWN)
        return max(added, self.signal(STRUCTURE, *self.scales, *self.paths)) <= self.noise

    @property
    def own_features_lead(self) -> bool:
        return (
            self.signal(OWN)
            > self.signal(STRUCTURE, BOTH_WAYS, *self.scales, *self.paths) + self.noise
        )

    @property
    def directions(self) -> list[str]:
        """The first steps, `A` or `At`, that are worth taking."""
        if "At" not in self.scales:
            return list(self.scales[:1])
        signals = {"A": self.signal("A", "AAt", "AA"), "At": self.signal("At", "AtA", "AtAt")}
        best = max(signals.values())
        clear = best - min(signals.values()) > self.noise
        return [way for way, s in signals.items() if not clear or s >= _WEAK_DIRECTION * best]

    @property
    def second_scales(self) -> list[str]:
        """The paths of two letters that say clearly more than any single step."""
        bar = self.signal("A", "At") + self.noise
        longer = [word for word in self.scales if word not in ("A", "At")]
        strong = [word for word in longer if self.signal(word) > bar]
        return sorted(strong, key=self.signal, reverse=True)[:2]

    @property
    def smoothing_helps(self) -> bool:
        """Whether neighbours in both directions, with loops, say the most."""
        bar = max(self.noise, self.signal(OWN, *self.scales) - 0.01, 0.6 * self.strongest)
        return self.signal(BOTH_WAYS) > bar


def _scale_of(model: Model) -> str:
    """Or the source of a ridge model, where that is no feature of the user's."""
    if isinstance(model, Ridge) and model.source not in (COLUMNS, WORDS, AGGREGATES, IDS):
        return model.source
    return model.inputs().scales[0]
