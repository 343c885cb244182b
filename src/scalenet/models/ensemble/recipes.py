"""From what screening found to the models that are worth training."""

from dataclasses import replace
from typing import Any

from scalenet.features.sources import AGGREGATES, COLUMNS, STRUCTURE, TOPICS, WORDS
from scalenet.models.base import Model
from scalenet.models.ensemble.network import BaseNetwork
from scalenet.models.ensemble.screening import Screening
from scalenet.models.label_propagation import SPREAD
from scalenet.models.linear import Linear
from scalenet.models.node_network import BATCH_SIZE
from scalenet.models.ridge import Ridge
from scalenet.models.trees import Trees
from scalenet.scales.expression import parse
from scalenet.settings.models import TRAINING, Settings
from scalenet.view import BOTH_WAYS, OWN, View

# Trees and the table of label means both grow with the classes. Beyond this, propagation serves.
MOST_OUTPUTS_FOR_TABLES = 100
_FEW_LABELS = 0.25
_PATHS_OF_FEATURES, _PATHS_OF_LABELS = 2, 6
_EPOCHS_AND_PATIENCE = {"quick": (150, 20), "standard": (300, 40), "thorough": (600, 100)}
# Sizes, as edges plus ten for each node, from which networks are tried ever more sparingly.
_COSTLY, _NO_VARIATIONS, _LARGE = 200_000, 400_000, 800_000

_Inputs = tuple[list[str], list[str], list[str]]
"""A table's sources, and the scales along which it gathers those and the labels."""


def is_large(view: View) -> bool:
    return _size(view) > _LARGE


def starts_small(view: View, screening: Screening, settings: Settings) -> bool:
    """Whether the first network is a small one, since the others would be slow or wasted."""
    wasted = _size(view) > _COSTLY and screening.neighbours_say_nothing
    return settings.effort != "thorough" and (is_large(view) or wasted)


def _size(view: View) -> int:
    return int(view.adjacency.nnz + 10 * len(view.ids))


def simple_models(
    view: View, screening: Screening, n_labels: int, settings: Settings
) -> list[Model]:
    assert view.sources is not None
    models: list[Model] = []
    if (
        view.target.exclusive
        and n_labels < _FEW_LABELS * len(view.ids)
        and not is_large(view)
        and not view.has_cutoffs
    ):
        ranked = [it.model for it in sorted(screening.candidates, key=lambda it: -it.signal)]
        best = [it for it in ranked if isinstance(it, Ridge) and not it.inputs().labels]
        models += [replace(model, self_trained=True) for model in best[:2]]
    sources = [
        name
        for name in view.sources.names(view.adjacency)
        if name in (COLUMNS, AGGREGATES, STRUCTURE)
    ]
    topics, every_scale = [TOPICS] * bool(view.sources.topics.size), view.distinct_scales
    if not sources + topics:
        return models
    scales = [word for word in every_scale if word in ("A", "At")] + screening.second_scales
    scales = list(every_scale) if view.target.task == "regression" else scales
    scales += screening.best_paths(_PATHS_OF_FEATURES, labels=False)
    if view.target.width > MOST_OUTPUTS_FOR_TABLES:
        return [*models, Linear(sources + topics, scales, [], settings.seed)]
    everything = sources + topics + [WORDS] * bool(len(view.sources.common_words))
    own = [name for name in sources if name != STRUCTURE]
    by_kind = screening.best_paths(_PATHS_OF_LABELS, labels=True)
    plain: _Inputs = (
        (own, [], []) if own and screening.own_features_lead else (sources + topics, scales, [])
    )
    full: _Inputs = (everything, scales, [*every_scale, SPREAD, *by_kind] if every_scale else [])
    if settings.effort == "quick" and _size(view) > _COSTLY:
        return [*models, Linear(*full, settings.seed)]
    tables = [plain] if plain == full else [plain, full]
    models += [Linear(*inputs, settings.seed) for inputs in tables]
    if is_large(view) and settings.effort != "thorough":
        return [*models, Trees(*full, settings.seed, most_rounds=100, learning_rate=0.25)]
    pace = (1000, 0.05) if view.target.task == "regression" else (300, 0.12)
    if view.has_cutoffs:  # A node recurs at many cutoffs, and fine trees learn it by heart.
        coarse = Trees(*plain, settings.seed, 600, 0.05, coarse=True)
        return [*models, coarse, Trees(*full, settings.seed, *pace)]
    return models + [Trees(*inputs, settings.seed, *pace) for inputs in tables]


def networks(
    view: View, screening: Screening, settings: Settings, *, small: bool
) -> list[BaseNetwork]:
    """The likeliest first. A network with dropout and a self term suits most graphs; where the
    label lies in who a node is linked to, a deep one with neither does far better."""
    assert view.sources is not None
    features = [
        name for name in view.sources.names(view.adjacency) if name in (COLUMNS, WORDS, AGGREGATES)
    ]
    own_matters = screening.signal(OWN) > 0.5 * screening.strongest
    scales = [*screening.directions, *screening.second_scales] or [OWN]
    bar = screening.signal(OWN, *screening.scales) + screening.noise
    by_kind = screening.best_paths(_PATHS_OF_FEATURES, labels=False)
    scales += [it for it in by_kind if screening.signal(it) > bar]
    structure_tells = screening.signal(STRUCTURE) > max(screening.noise, 0.6 * screening.strongest)
    with_structure = structure_tells or not features
    has_numbers = COLUMNS in features or AGGREGATES in features or with_structure
    general: dict[str, Any] = {"scales": scales, "layers": 2}
    if small:
        general |= {"dropout": 0, "normalisation": "row"}  # Means keep a hub's sum small.
        # Dense features are gathered once, so a batch then samples a single hop. Each further one
        # multiplies the sample by the fanout, and soon reads the whole graph at every step.
        if WORDS not in features and not screening.second_scales:
            general |= {"batch_size": BATCH_SIZE}
    elif view.target.task == "regression":
        general |= {"layers": 4, "hidden": 32, "dropout": 0.1}
        general |= {"normalisation": "row", "comb2": "cat"}
    elif has_numbers:
        general |= {"layers": 3, "batch_norm": True, "dropout": 0.3}
    if WORDS not in features:
        general |= {"weight_decay": 0}
    deep = {"scales": screening.directions, "layers": 4, "dropout": 0, "l2": True}
    deep |= {"weight_decay": 0, "loops": "remove", "self_term": own_matters}
    smooth = {"scales": [BOTH_WAYS], "layers": 2, "loops": "add", "self_term": False}

    nets = [BaseNetwork(features + [STRUCTURE] * with_structure, general)]
    if view.distinct_scales and not small:
        other = BaseNetwork(features or [STRUCTURE], smooth if screening.smoothing_helps else deep)
        nets.insert(int(has_numbers), other)
    count = 1 if settings.effort == "quick" else len(nets)
    return [_trained_as(net, settings, small, k) for k, net in enumerate(nets[:count])]


def variations(view: View, best: BaseNetwork, settings: Settings) -> list[BaseNetwork]:
    """More networks like the best one, for graphs where networks earn their place."""
    if _size(view) > _NO_VARIATIONS and settings.effort != "thorough":
        return []
    options = best.options
    follow_on = [word for word in view.distinct_scales if parse(word).first[0] in options["scales"]]
    means = {"normalisation": "row"} if COLUMNS in best.sources else {}
    changes: list[dict[str, Any]] = [
        {"layers": options["layers"] + 2, "hidden": 96},
        {"scales": list(dict.fromkeys([*options["scales"], *follow_on])), **means},
    ]
    if not options.get("dropout", True):
        # Without dropout a network is quick to train, and differs much from seed to seed.
        changes += [{"layers": options["layers"] + 1}, {"hidden": 128}]
    changes *= 3 if settings.effort == "thorough" else 1
    return [
        BaseNetwork(best.sources, options | change | {"seed": (settings.seed + 10 + k) % 2**32})
        for k, change in enumerate(changes)
    ]


def _trained_as(net: BaseNetwork, settings: Settings, small: bool, position: int) -> BaseNetwork:
    """Training options that the user gave take the place of the recipe's."""
    epochs, patience = _EPOCHS_AND_PATIENCE["quick" if small else settings.effort]
    given = settings.model_dump(include=settings.model_fields_set & TRAINING)
    seed = {"seed": (settings.seed + position) % 2**32}
    lengths = {"epochs": epochs, "patience": patience}
    return BaseNetwork(net.sources, lengths | net.options | given | seed)
