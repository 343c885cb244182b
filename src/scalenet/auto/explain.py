"""What was chosen and why, in plain lines."""

import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from scalenet.auto.blend import Blend
from scalenet.auto.context import BOTH_WAYS, OWN
from scalenet.auto.direction import Direction
from scalenet.auto.net import Net
from scalenet.auto.sources import ID_TEXT, STRUCTURE
from scalenet.auto.survey import Survey, Trial
from scalenet.settings.models import Settings

_NOT_PASTED = ("epochs", "patience", "seed")
_FAMILIES = {
    "net": "ScaleNets",
    "trees": "boosted trees",
    "logistic": "logistic regressions",
    "probe": "linear probes",
    "vote": "votes of known labels",
}
# With fewer held-out labels, only a near-perfect score could be told from chance.
_FEWEST_TO_TELL = 30

NOT_SCALES = {
    OWN: "own features",
    ID_TEXT: "the text of the ids",
    STRUCTURE: "degrees",
    BOTH_WAYS: "A|At with loops",
}


def explain(survey: Survey, trials: list[Trial], blend: Blend) -> list[str]:
    labels = survey.trials[0].labels
    by_scale = [
        f"{NOT_SCALES.get(scale, scale)} {survey.accuracy(scale):.0%}"
        for scale in (*NOT_SCALES, *survey.words)
        if survey.along(scale)
    ]
    return [
        f"Simple models on {len(labels):,} held-out labels: {', '.join(by_scale)}; "
        f"the commonest class {survey.commonest:.0%}.",
        verdict(survey),
        _blend_line(trials, blend),
        _best_network_line(trials),
    ]


def verdict(survey: Survey, direction: Direction | None = None) -> str:
    """Whether the graph, its direction and loops matter, as far as simple models can tell."""
    if len(survey.trials[0].labels) < _FEWEST_TO_TELL:
        return "There are too few labels to tell which directions and scales matter."
    if survey.neighbours_say_nothing:
        return "By themselves, the edges say nothing about the label that could not be chance."
    clauses = [_direction_clause(direction)] if direction else []
    if survey.own_features_lead:
        clauses.append("a node's own features say more about its label than its neighbours do")
    else:
        clauses += _scale_clauses(survey)
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _direction_clause(direction: Direction) -> str:
    answer = "direction matters" if direction.matters else "direction is not shown to matter"
    return (
        f"{answer}; blended, simple models get {direction.accuracy_with:.1%} with it and "
        f"{direction.accuracy_without:.1%} without"
    )


def _scale_clauses(survey: Survey) -> Iterator[str]:
    if "At" not in survey.words:
        yield "the graph is undirected"
    elif survey.directions == ["A"]:
        yield "the label follows the nodes that a node points to (A)"
    elif survey.directions == ["At"]:
        yield "the label follows the nodes that point to a node (At)"
    else:
        yield "out-edges and in-edges say about as much as each other"
    if survey.signal(STRUCTURE) >= survey.strongest:
        yield "degrees say the most"
    if survey.second_scales:
        yield f"two steps ({', '.join(survey.second_scales)}) say more than one"
    smoothing = "helps" if survey.smoothing_helps else "is not shown to help"
    yield f"smoothing over all neighbours, with loops, {smoothing}"


def _blend_line(trials: list[Trial], blend: Blend) -> str:
    if not any(blend.shares):
        return "No model did better than the shares of the classes, so those are the prediction."
    families: Counter[str] = Counter()
    for trial, share in zip(trials, blend.shares, strict=True):
        families[_FAMILIES[trial.member.kind]] += round(1000 * share)
    listed = [f"{name} {share / 1000:.0%}" for name, share in (+families).most_common()]
    largest = trials[int(np.argmax(blend.shares))].member.describe()
    return f"The blend: {', '.join(listed)}. Its largest member is {largest}."


def _best_network_line(trials: list[Trial]) -> str:
    nets = {trial.member: trial.accuracy for trial in trials if isinstance(trial.member, Net)}
    best = max(nets, key=nets.__getitem__)
    extra = ", with degrees among its features" if STRUCTURE in best.sources else ""
    options = {name: value for name, value in best.options.items() if name not in _NOT_PASTED}
    return f"The best single ScaleNet ({nets[best]:.0%} held out{extra}): {as_flags(options)}"


def as_flags(options: dict[str, Any]) -> str:
    """
    >>> as_flags({"scales": ["A|At"], "self_term": False, "layers": 2, "weight_decay": 0})
    "--model scalenet --scales 'A|At' --no-self-term --weight-decay 0"
    """
    words = ["--model", "scalenet"]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if value == Settings.model_fields[name].default:
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", *map(str, value if isinstance(value, list) else [value])]
    return shlex.join(words)
