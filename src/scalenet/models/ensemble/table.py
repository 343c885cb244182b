"""The table of base models, in the order of what they are expected to gain.

An entry offers versions of one model, from the best to the cheapest, or none if it does not apply.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from scalenet.features.sources import AGGREGATES, COLUMNS, ID_TEXT, IDS, STRUCTURE, TOPICS, WORDS
from scalenet.models.base import Model
from scalenet.models.ensemble.network import BaseNetwork, network_of
from scalenet.models.ensemble.screening import Candidate, Screening
from scalenet.models.kernel import MOST_LABELS, NeighbourKernel
from scalenet.models.label_propagation import SPREAD
from scalenet.models.linear import Linear
from scalenet.models.node_network import BATCH_SIZE
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.models.trees import Trees
from scalenet.scales.expression import parse
from scalenet.settings.models import TRAINING, Settings
from scalenet.view import BOTH_WAYS, OWN, Path, View

_FEW_LABELS = 0.25
_PATHS_OF_FEATURES, _PATHS_OF_LABELS = 2, 6
_FEWEST_ROWS = 2_000
_MOST_EPOCHS, _PILOT_EPOCHS, _PATIENCE = 400, 50, 40
_TRAINING = {"learning_rate": 0.02, "plateau": 20}


@dataclass(frozen=True)
class Findings:
    """What is known when an entry's turn comes."""

    view: View
    screening: Screening
    settings: Settings
    shares: dict[Candidate, float]
    """Of the ensemble so far."""

    @property
    def topics(self) -> list[str]:
        assert self.view.sources is not None
        return [TOPICS] * bool(self.view.sources.topics.size)

    def sources(self, *wanted: str) -> list[str]:
        assert self.view.sources is not None
        return [it for it in self.view.sources.names(self.view.adjacency) if it in wanted]


class Entry(NamedTuple):
    name: str
    family: str
    share: float
    """The most of the budget that it may take."""
    versions: Callable[[Findings], Iterator[Model]]
    follows_up: bool = False
    """Whether it is tried only if the ensemble has gained from its family."""


def has_few_labels(view: View) -> bool:
    return view.target.exclusive and len(view.known) < _FEW_LABELS * len(view.ids)


def tables_read_topics(view: View, settings: Settings) -> bool:
    """Among classes, the default leaves words to the models that can read them all."""
    return settings.model in ("linear", "trees") or not view.target.exclusive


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
    if not found.sources(WORDS, ID_TEXT):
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


def _tables(found: Findings, *, labels: bool, coarse: bool = False) -> Iterator[dict[str, Any]]:
    """What a table reads: with fewer scales of labels, and then with ever fewer rows."""
    view, screening = found.view, found.screening
    assert view.sources is not None
    own, every_scale = found.sources(COLUMNS, AGGREGATES), view.distinct_scales
    sources = (
        own + found.sources(STRUCTURE) + found.topics * tables_read_topics(view, found.settings)
    )
    scales = [word for word in every_scale if word in ("A", "At")] + screening.second_scales
    scales = list(every_scale) if view.target.task == "regression" else scales
    scales += screening.best_paths(_PATHS_OF_FEATURES, labels=False)
    label_scales = []
    words = [WORDS] * bool(len(view.sources.common_words))
    if labels:
        sources += words
        by_kind = screening.best_paths(_PATHS_OF_LABELS, labels=True)
        label_scales = [*every_scale, SPREAD, *by_kind] if every_scale else []
    elif own and screening.own_features_lead and scales:
        sources, scales = own, []
    elif not (every_scale or words or coarse):
        return  # It would be the same table again.
    if not sources:
        return
    inputs = {"sources": sources, "scales": scales, "seed": found.settings.seed}
    yield inputs | {"label_scales": label_scales}
    rows, fewest = len(view.known), min(len(view.known), _FEWEST_ROWS)
    while rows >= fewest:
        yield inputs | {"label_scales": screening.best_labels(label_scales, 3), "most_rows": rows}
        rows = rows * 2 // 3


def _linear(found: Findings, *, labels: bool) -> Iterator[Model]:
    return (Linear(**inputs) for inputs in _tables(found, labels=labels))


def _trees(found: Findings, *, labels: bool) -> Iterator[Model]:
    # A node recurs at many cutoffs, and fine trees learn it by heart.
    coarse = found.view.has_cutoffs and not labels
    slow = coarse or found.view.target.task == "regression"
    paces = [(600, 0.05)] * slow + [(200, 0.12), (100, 0.25), (50, 0.35)]
    for k, inputs in enumerate(_tables(found, labels=labels, coarse=coarse)):
        for rounds, rate in paces[-2:] if k else paces:
            yield Trees(**inputs, most_rounds=rounds, learning_rate=rate, coarse=coarse)


def _designs(found: Findings) -> list[BaseNetwork]:
    """The likelier first. A network with dropout and a self term suits most graphs; where the
    label lies in who a node is linked to, a deep one with neither does far better."""
    view, screening = found.view, found.screening
    features = found.sources(COLUMNS, WORDS, AGGREGATES)
    scales = [*screening.directions, *screening.second_scales] or [OWN]
    bar = screening.signal(OWN, *screening.scales) + screening.noise
    by_kind = screening.best_paths(_PATHS_OF_FEATURES, labels=False)
    scales += [it for it in by_kind if screening.signal(it) > bar]
    structure_tells = screening.signal(STRUCTURE) > max(screening.noise, 0.6 * screening.strongest)
    sources = features + [STRUCTURE] * (structure_tells or not features)
    general: dict[str, Any] = {"scales": scales, "layers": 2, "normalisation": "row"}
    if sources != [WORDS]:
        general |= {"layers": 4, "hidden": 32, "dropout": 0.1, "comb2": "cat", "batch_norm": True}
    if view.target.task == "regression":
        general |= {"learning_rate": 0.01, "plateau": 80}
    if WORDS not in features:
        general |= {"weight_decay": 0}
    if not view.distinct_scales:
        return [BaseNetwork(sources, general)]
    other = {"scales": [BOTH_WAYS], "layers": 2, "loops": "add", "self_term": False}
    if not screening.smoothing_helps:
        other = {"scales": screening.directions, "layers": 4, "dropout": 0, "l2": True}
        other |= {"weight_decay": 0, "loops": "remove", "learning_rate": 0.03}
        other |= {"self_term": screening.signal(OWN) > 0.5 * screening.strongest}
    nets = [BaseNetwork(features or [STRUCTURE], other | {"normalisation": "dir"})]
    second = sources == [WORDS] and (has_few_labels(view) or not screening.smoothing_helps)
    nets.insert(second, BaseNetwork(sources, general))
    return nets


def _network(found: Findings, rank: int, most_epochs: int = _MOST_EPOCHS) -> Iterator[Model]:
    # With cutoffs the paths are gathered already, so a network would have none to follow.
    for net in [] if found.view.has_cutoffs else _designs(found)[rank : rank + 1]:
        seed = rank + (most_epochs == _MOST_EPOCHS)
        yield from _ever_smaller(found, net, seed, most_epochs)
        # Dense features are gathered once, so a batch of two layers samples a single hop.
        if WORDS not in net.sources and not rank:
            small = {"layers": 2, "dropout": 0, "batch_norm": False, "batch_size": BATCH_SIZE}
            batched = replace(net, options=net.options | small)
            for epochs in (60, 30, 15):
                yield from _ever_smaller(
                    found, batched, seed, min(epochs, most_epochs), narrower=False
                )


def _variation(found: Findings, number: int) -> Iterator[Model]:
    """Of the network that has the largest share."""
    nets = {net: share for it, share in found.shares.items() if (net := network_of(it.model))}
    if (best := max(nets, key=nets.__getitem__, default=None)) is None:
        return
    scales, layers = best.options["scales"], best.options["layers"]
    hidden, rate = best.options["hidden"], best.options["learning_rate"]
    follow_on = [it for it in found.view.distinct_scales if parse(it).first[0] in scales]
    changes = [
        {"layers": layers + 2, "hidden": hidden // 2, "learning_rate": 2 * rate},
        {"scales": [*dict.fromkeys([*scales, *follow_on])]},
        {"hidden": 2 * hidden},
    ]
    for change in (changes[number % len(changes)], {}):
        net = BaseNetwork(best.sources, best.options | change)
        yield from _ever_smaller(found, net, 3 + number, narrower=not change)


def _ever_smaller(
    found: Findings,
    net: BaseNetwork,
    position: int,
    most_epochs: int = _MOST_EPOCHS,
    *,
    narrower: bool = True,
) -> Iterator[Model]:
    """Training options that the user gave take the place of the table's."""
    settings, hidden = found.settings, net.network.settings.hidden
    given = settings.model_dump(include=settings.model_fields_set & TRAINING - {"class_weight"})
    given |= {"seed": (settings.seed + position) % 2**32}
    if settings.metric == found.view.target.default_metric:
        given |= {"metric": found.view.target.telling_metric}
    sizes = [(hidden, epochs) for epochs in (_MOST_EPOCHS, 200, 140, 100)]
    sizes += [(hidden // 2, epochs) for epochs in (140, 100, 70) if narrower]
    for width, epochs in sizes:
        size = {"hidden": max(width, 16), "epochs": min(epochs, most_epochs)}
        size["patience"] = min(_PATIENCE, size["epochs"] // 3 + 5)
        yield BaseNetwork(net.sources, _TRAINING | net.options | size | given)


_VARIATIONS = [
    Entry("variations", "scalenet", 0.45, partial(_variation, number=k), follows_up=True)
    for k in range(10)
]

ROUNDS: list[list[Entry]] = [
    [
        Entry("kernel", "kernel", 0.2, _kernel),
        Entry("SVM", "svm", 0.4, _svm),
        Entry("linear", "linear", 0.1, partial(_linear, labels=True)),
        Entry("linear", "linear", 0.05, partial(_linear, labels=False)),
        Entry("self-training", "ridge", 0.1, partial(_self_trained, rank=0)),
        Entry("self-training", "ridge", 0.1, partial(_self_trained, rank=1)),
        Entry("topics", "ridge", 0.05, partial(_on_topics, steps=2)),
        Entry("topics", "ridge", 0.05, partial(_on_topics, steps=6)),
        Entry("trees", "trees", 0.3, partial(_trees, labels=True)),
        Entry(
            "pilot network", "scalenet", 0.2, partial(_network, rank=0, most_epochs=_PILOT_EPOCHS)
        ),
    ],
    [
        Entry("networks", "scalenet", 0.45, partial(_network, rank=0), follows_up=True),
        _VARIATIONS[0],
        Entry("trees without labels", "trees", 0.2, partial(_trees, labels=False), follows_up=True),
    ],
    [
        Entry("networks", "scalenet", 0.3, partial(_network, rank=1), follows_up=True),
        *_VARIATIONS[1:3],
    ],
    _VARIATIONS[3:6],
    _VARIATIONS[6:],
]
"""The models of a round are fitted side by side."""
