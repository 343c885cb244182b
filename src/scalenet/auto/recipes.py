"""From what the survey found to the models that are worth training."""

from dataclasses import replace
from typing import Any

from scalenet.auto.context import BOTH_WAYS, OWN, Context
from scalenet.auto.known_labels import SPREAD
from scalenet.auto.member import Member
from scalenet.auto.net import Net
from scalenet.auto.probe import Probe
from scalenet.auto.sources import COLUMNS, STRUCTURE, WORDS
from scalenet.auto.survey import Survey
from scalenet.auto.tabular import Logistic, Trees
from scalenet.scales.expression import parse
from scalenet.settings.models import TRAINING, Settings
from scalenet.train.network import BATCH_SIZE

# Trees and the table of label shares both grow with the classes; beyond this, votes do that job.
_MOST_CLASSES_FOR_TABLES = 100
_FEW_LABELS = 0.25
_EPOCHS_AND_PATIENCE = {"quick": (150, 20), "standard": (300, 40), "thorough": (600, 100)}
# Sizes, as edges plus ten for each node, from which networks are tried ever more sparingly.
_COSTLY, _NO_VARIATIONS, _LARGE = 200_000, 400_000, 800_000

_Inputs = tuple[list[str], list[str], list[str]]
"""A table's sources, and the scales along which it gathers those and the labels."""


def is_large(context: Context) -> bool:
    return _size(context) > _LARGE


def starts_small(context: Context, survey: Survey, settings: Settings) -> bool:
    """Whether the first network is a small one, since the others would be slow or wasted."""
    wasted = _size(context) > _COSTLY and survey.neighbours_say_nothing
    return settings.effort != "thorough" and (is_large(context) or wasted)


def _size(context: Context) -> int:
    return int(context.data.adjacency.nnz + 10 * len(context.data.labels))


def cheap_models(
    context: Context, survey: Survey, n_labels: int, settings: Settings
) -> list[Member]:
    members: list[Member] = []
    if n_labels < _FEW_LABELS * len(context.data.labels) and not is_large(context):
        tried = [
            t for t in survey.trials if isinstance(t.member, Probe) and not t.member.reads_labels
        ]
        best = sorted(tried, key=lambda trial: -trial.signal)[:2]
        members += [replace(trial.member, self_trained=True) for trial in best]
    sources = [name for name in context.sources.names(context.data) if name in (COLUMNS, STRUCTURE)]
    if not sources:
        return members
    scales = [*(word for word in context.words if word in ("A", "At")), *survey.second_scales]
    if context.data.n_classes > _MOST_CLASSES_FOR_TABLES:
        return [*members, Logistic(sources, scales, [], settings.seed)]
    everything = sources + [WORDS] * bool(len(context.sources.common_words))
    alone = survey.own_features_lead and COLUMNS in sources
    plain: _Inputs = ([COLUMNS], [], []) if alone else (sources, scales, [])
    full: _Inputs = (everything, scales, [*context.words, SPREAD] if context.words else [])
    if settings.effort == "quick" and _size(context) > _COSTLY:
        return [*members, Logistic(*full, settings.seed)]
    tables = [plain] if plain == full else [plain, full]
    members += [Logistic(*inputs, settings.seed) for inputs in tables]
    if is_large(context) and settings.effort != "thorough":
        return [*members, Trees(*full, settings.seed, rounds=100, learning_rate=0.25)]
    return members + [Trees(*inputs, settings.seed) for inputs in tables]


def networks(context: Context, survey: Survey, settings: Settings, *, small: bool) -> list[Net]:
    """The likeliest first. A network with dropout and a self term suits most graphs; where the
    label lies in who a node is linked to, a deep one with neither does far better."""
    features = [name for name in context.sources.names(context.data) if name in (COLUMNS, WORDS)]
    own_matters = survey.signal(OWN) > 0.5 * survey.strongest
    scales = [*survey.directions, *survey.second_scales] or [OWN]
    structure_tells = survey.signal(STRUCTURE) > max(survey.noise, 0.6 * survey.strongest)
    with_structure = structure_tells or not features
    has_numbers = COLUMNS in features or with_structure
    general: dict[str, Any] = {"scales": scales, "layers": 2}
    if small:
        general |= {"dropout": 0, "normalisation": "row"}  # Means keep a hub's sum small.
        # Dense features are gathered once, so a batch then samples a single hop. Each further one
        # multiplies the sample by the fanout, and soon reads the whole graph at every step.
        if WORDS not in features and not survey.second_scales:
            general |= {"batch_size": BATCH_SIZE}
    elif has_numbers:
        general |= {"layers": 3, "batch_norm": True, "dropout": 0.3}
    if WORDS not in features:
        general |= {"weight_decay": 0}
    deep = {"scales": survey.directions, "layers": 4, "dropout": 0, "l2": True}
    deep |= {"weight_decay": 0, "loops": "remove", "self_term": own_matters}
    smooth = {"scales": [BOTH_WAYS], "layers": 2, "loops": "add", "self_term": False}

    nets = [Net(features + [STRUCTURE] * with_structure, general)]
    if context.words and not small:
        other = Net(features or [STRUCTURE], smooth if survey.smoothing_helps else deep)
        nets.insert(int(has_numbers), other)
    count = 1 if settings.effort == "quick" else len(nets)
    return [_trained_as(net, settings, small, k) for k, net in enumerate(nets[:count])]


def variations(context: Context, best: Net, settings: Settings) -> list[Net]:
    """More networks like the best one, for graphs where networks earn their place."""
    if _size(context) > _NO_VARIATIONS and settings.effort != "thorough":
        return []
    options = best.options
    follow_on = [word for word in context.words if parse(word).first[0] in options["scales"]]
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
        Net(best.sources, options | change | {"seed": (settings.seed + 10 + k) % 2**32})
        for k, change in enumerate(changes)
    ]


def _trained_as(net: Net, settings: Settings, small: bool, position: int) -> Net:
    """Training options that the user gave take the place of the recipe's."""
    epochs, patience = _EPOCHS_AND_PATIENCE["quick" if small else settings.effort]
    given = settings.model_dump(include=settings.model_fields_set & TRAINING)
    seed = {"seed": (settings.seed + position) % 2**32}
    return Net(
        net.sources, {"epochs": epochs, "patience": patience, **net.options, **given, **seed}
    )
