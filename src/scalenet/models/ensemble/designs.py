"""The networks of the table of base models, each from its best version to its cheapest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scalenet.features.sources import AGGREGATES, COLUMNS, STRUCTURE, WORDS
from scalenet.models.base import Model
from scalenet.models.ensemble.findings import Findings, has_few_labels
from scalenet.models.ensemble.network import BaseNetwork, network_of
from scalenet.models.node_network import BATCH_SIZE
from scalenet.scales.expression import parse
from scalenet.settings.models import TRAINING
from scalenet.view import BOTH_WAYS, OWN

_MOST_EPOCHS, _PILOT_EPOCHS, _PATIENCE = 400, 50, 40
_TRAINING = {"learning_rate": 0.02, "plateau": 20}
_HIGHEST_RATE, _NARROWEST = 0.04, 16


def pilot(found: Findings) -> Iterator[Model]:
    """The likeliest network, trained just long enough to show whether networks add anything."""
    return network(found, 0, _PILOT_EPOCHS)


def network(found: Findings, rank: int, most_epochs: int = _MOST_EPOCHS) -> Iterator[Model]:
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


def variation(found: Findings, number: int) -> Iterator[Model]:
    """Of the network that has the largest share."""
    nets = {net: share for it, share in found.shares.items() if (net := network_of(it.model))}
    if (best := max(nets, key=nets.__getitem__, default=None)) is None:
        return
    scales, layers = best.options["scales"], best.options["layers"]
    hidden, rate = best.options["hidden"], best.options["learning_rate"]
    follow_on = [it for it in found.view.distinct_scales if parse(it).first[0] in scales]
    changes = [
        {
            "layers": layers + 2,
            "hidden": hidden // 2,
            "learning_rate": min(2 * rate, _HIGHEST_RATE),
        },
        {"scales": [*dict.fromkeys([*scales, *follow_on])]},
        {"hidden": 2 * hidden},
    ]
    for change in (changes[number % len(changes)], {}):
        net = BaseNetwork(best.sources, best.options | change)
        yield from _ever_smaller(found, net, 3 + number, narrower=not change)


def _designs(found: Findings) -> list[BaseNetwork]:
    """The likelier first. A network with dropout and a self term suits most graphs; where the
    label lies in who a node is linked to, a deep one with neither does far better."""
    view, screening = found.view, found.screening
    features = found.sources(COLUMNS, WORDS, AGGREGATES)
    scales = [*screening.directions, *screening.second_scales] or [OWN]
    bar = screening.signal(OWN, *screening.scales) + screening.noise
    by_kind = found.paths
    scales += [it for it in by_kind if screening.signal(it) > bar]
    structure_tells = screening.signal(STRUCTURE) > max(screening.noise, 0.6 * screening.strongest)
    sources = features + [STRUCTURE] * (structure_tells or not features)
    general: dict[str, Any] = {"scales": scales, "layers": 2, "normalisation": "row"}
    if features != [WORDS]:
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
        size = {"hidden": max(width, _NARROWEST), "epochs": min(epochs, most_epochs)}
        size["patience"] = min(_PATIENCE, size["epochs"] // 3 + 5)
        yield BaseNetwork(net.sources, _TRAINING | net.options | size | given)
