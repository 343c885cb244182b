"""The table of base models, in the order of what they are expected to gain.

An entry offers versions of one model, from the best to the cheapest, or none if it does not apply.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from scalenet.features.sources import (
    AGGREGATES,
    COLUMNS,
    ID_TEXT,
    IDS,
    STRUCTURE,
    TOPICS,
    WORD_COUNT,
    WORDS,
)
from scalenet.models.base import Model
from scalenet.models.ensemble import designs
from scalenet.models.ensemble.findings import Findings, has_few_labels, tables_read_topics
from scalenet.models.kernel import MOST_LABELS, NeighbourKernel
from scalenet.models.label_propagation import SPREAD
from scalenet.models.linear import Linear
from scalenet.models.perceptron import Perceptron
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.models.trees import Trees
from scalenet.scales.expression import parse
from scalenet.view import BOTH_WAYS, OWN, Path

_PATHS_OF_LABELS, _FEWEST_ROWS = 6, 2_000
# With fewer labels it adds nothing to the ridge models.
_FEWEST_FOR_AN_SVM = 2_000
_FEWEST_FOR_A_PERCEPTRON, _MOST_PASSES, _MOST_ROWS_VISITED = 50_000, 10, 3_500_000


type Versions = Callable[[Findings], Iterator[Model]]


class Entry(NamedTuple):
    family: str
    share: float
    """The most of the budget that it may take."""
    versions: Versions
    follows_up: bool = False
    """Whether it is tried only if the ensemble has gained from its family."""


def _self_trained(found: Findings, rank: int) -> Iterator[Model]:
    if has_few_labels(found.view) and not found.view.has_cutoffs:
        ranked = [it.model for it in sorted(found.screening.candidates, key=lambda it: -it.signal)]
        best = [it for it in ranked if isinstance(it, Ridge) and not it.inputs().labels]
        yield from (replace(it, self_trained=True, quick_steps=0) for it in best[rank : rank + 1])


def _on_topics(found: Findings, steps: int) -> Iterator[Model]:
    """A few labels cannot weigh thousands of words, but they can weigh their topics."""
    if found.topics and has_few_labels(found.view) and found.screening.smoothing_helps:
        yield Ridge(TOPICS, BOTH_WAYS, steps, self_trained=True, penalty=0.6)


def _svm(found: Findings) -> Iterator[Model]:
    """On each source by itself, and along the paths where it said the most."""
    if not found.sources(WORDS, ID_TEXT) or len(found.view.known) < _FEWEST_FOR_AN_SVM:
        return
    screening, sources = found.screening, found.sources(WORDS, ID_TEXT, COLUMNS, AGGREGATES)
    ranked = sorted(screening.candidates, key=lambda it: -it.signal)
    bar = max(screening.noise, 0.5 * ranked[0].signal)
    ridges = [it.model for it in ranked if isinstance(it.model, Ridge) and it.signal > bar]
    along: dict[tuple[str, str], Path] = {}
    for it in ridges:
        if it.source in sources and it.scale != OWN:
            along.setdefault((it.source, it.scale), it.path)
    own = [(it, OWN, 1) for it in sources if it != AGGREGATES]
    gathered = [(source, *path) for (source, _), path in along.items()]
    for count, steps in ((3, 30), (2, 25), (1, 20), (1, 12), (0, 12)):
        yield SVM(own + gathered[:count], steps)


def _kernel(found: Findings) -> Iterator[Model]:
    """If who a node's neighbours are says about as much as anything."""
    screening = found.screening
    signals = {
        model.scale: it.signal
        for it in screening.candidates
        if isinstance(model := it.model, Ridge)
        and (model.source, model.steps) == (IDS, 1)
        and not parse(model.scale).has_product
    }
    if signals and len(found.view.known) <= MOST_LABELS:
        best = max(signals, key=signals.__getitem__)
        if signals[best] > max(screening.noise, 0.9 * screening.strongest):
            yield NeighbourKernel(best)


def _telling(found: Findings, label_scales: list[str]) -> list[str]:
    """Spreading costs as much as all the other scales, and pays only where labels are few."""
    worthwhile = [it for it in label_scales if it != SPREAD or has_few_labels(found.view)]
    return found.screening.telling_labels(worthwhile)


def _tables(found: Findings, *, labels: bool, coarse: bool = False) -> Iterator[dict[str, Any]]:
    """What a table reads: with fewer scales of labels, and then with ever fewer rows."""
    view, screening = found.view, found.screening
    assert view.sources is not None
    own, every_scale = found.sources(COLUMNS, AGGREGATES), view.distinct_scales
    sources = own + found.sources(STRUCTURE) + [WORD_COUNT] * bool(found.sources(WORDS))
    sources += found.topics * tables_read_topics(view, found.settings)
    scales = [word for word in every_scale if word in ("A", "At")] + screening.second_scales
    scales = list(every_scale) if view.target.task == "regression" else scales
    scales += found.paths
    by_kind = screening.best_paths(_PATHS_OF_LABELS, labels=True)
    label_scales = [*every_scale, SPREAD, *by_kind] if every_scale and labels else []
    everything = sources + [WORDS] * bool(len(view.sources.common_words))
    if labels:
        sources = everything
    elif own and screening.own_features_lead:
        sources, scales = own, []
    if not sources or (sources == everything and not (labels or every_scale or coarse)):
        return  # There is no table, or it would be the same one again.
    inputs = {"sources": sources, "scales": scales, "seed": found.settings.seed}
    yield inputs | {"label_scales": label_scales}
    telling = _telling(found, label_scales)
    if label_scales and not telling:
        return  # The table without labels does as well.
    yield (inputs := inputs | {"label_scales": telling[:3]})
    rows = len(view.known)
    while (rows := rows * 2 // 3) >= _FEWEST_ROWS:
        yield inputs | {"most_rows": rows}


def _perceptron(found: Findings) -> Iterator[Model]:
    if (rows := len(found.view.known)) < _FEWEST_FOR_A_PERCEPTRON:
        return
    passes = min(_MOST_PASSES, _MOST_ROWS_VISITED / rows)
    for inputs in islice(_tables(found, labels=True), 1):
        telling = _telling(found, inputs.pop("label_scales"))
        for count, share in ((None, 1), (None, 0.6), (6, 0.6), (3, 0.6), (3, 0.3)):
            yield Perceptron(**inputs, label_scales=telling[:count], passes=share * passes)


def _linear(found: Findings, *, labels: bool) -> Iterator[Model]:
    return (Linear(**inputs) for inputs in _tables(found, labels=labels))


def _trees(found: Findings, *, labels: bool) -> Iterator[Model]:
    # A node recurs at many cutoffs, and fine trees learn it by heart.
    coarse = found.view.has_cutoffs and not labels
    slow = coarse or found.view.target.task == "regression"
    paces = [(600, 0.05)] * slow + [(200, 0.12), (100, 0.25), (50, 0.35)]
    for k, inputs in enumerate(_tables(found, labels=labels, coarse=coarse)):
        if not labels and inputs["sources"] == [STRUCTURE, WORD_COUNT]:
            return  # Counts alone are too little, where there are words.
        for rounds, rate in paces[-2:] if k else paces:
            yield Trees(**inputs, most_rounds=rounds, learning_rate=rate, coarse=coarse)


def _further_network(share: float, versions: Versions) -> Entry:
    return Entry("scalenet", share, versions, follows_up=True)


_VARIATIONS = [_further_network(0.45, partial(designs.variation, number=k)) for k in range(10)]

ROUNDS: list[list[Entry]] = [
    [
        Entry("kernel", 0.2, _kernel),
        Entry("svm", 0.4, _svm),
        Entry("perceptron", 0.55, _perceptron),
        Entry("linear", 0.1, partial(_linear, labels=True)),
        Entry("linear", 0.05, partial(_linear, labels=False)),
        Entry("ridge", 0.1, partial(_self_trained, rank=0)),
        Entry("ridge", 0.1, partial(_self_trained, rank=1)),
        Entry("ridge", 0.05, partial(_on_topics, steps=2)),
        Entry("ridge", 0.05, partial(_on_topics, steps=6)),
        Entry("trees", 0.25, partial(_trees, labels=True)),
        Entry("trees", 0.2, partial(_trees, labels=False)),
        Entry("scalenet", 0.2, designs.pilot),
    ],
    [_further_network(0.45, partial(designs.network, rank=0)), _VARIATIONS[0]],
    [_further_network(0.3, partial(designs.network, rank=1)), *_VARIATIONS[1:3]],
    _VARIATIONS[3:6],
    _VARIATIONS[6:],
]
"""The models of a round are fitted side by side."""
