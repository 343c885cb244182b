"""What was chosen and why, in plain lines."""

import shlex
from typing import Any

import numpy as np

from scalenet.auto.blend import Blend
from scalenet.auto.context import BOTH_WAYS, OWN
from scalenet.auto.net import Net
from scalenet.auto.sources import STRUCTURE
from scalenet.auto.survey import Survey, Trial
from scalenet.settings.models import Settings

_MEMBERS_LISTED = 4
_NOT_PASTED = ("epochs", "patience", "seed")


def explain(survey: Survey, trials: list[Trial], blend: Blend) -> list[str]:
    labels = survey.trials[0].labels
    names = {OWN: "a node's own features", STRUCTURE: "degrees", BOTH_WAYS: "A|At with loops"}
    by_scale = [
        f"{names.get(scale, scale)} {survey.accuracy(scale):.0%}"
        for scale in (OWN, STRUCTURE, *survey.words, BOTH_WAYS)
        if survey.along(scale)
    ]
    return [
        f"Simple models on {len(labels):,} held-out labels: {', '.join(by_scale)}; "
        f"the commonest class {survey.commonest:.0%}.",
        verdict(survey),
        _blend_line(trials, blend),
        _best_network_line(trials),
    ]


def verdict(survey: Survey) -> str:
    """Whether the graph, its direction and loops matter, as far as simple models can tell."""
    if survey.neighbours_say_nothing:
        return "By themselves, the edges say nothing about the label that could not be chance."
    if survey.own_features_lead:
        return "A node's own features say more about its label than its neighbours do."
    parts = []
    if "At" not in survey.words:
        parts.append("The graph is undirected")
    elif survey.directions == ["A"]:
        parts.append("Direction matters: the label follows the nodes that a node points to (A)")
    elif survey.directions == ["At"]:
        parts.append("Direction matters: the label follows the nodes that point to a node (At)")
    else:
        parts.append("Neither direction clearly says more than the other")
    if survey.signal(STRUCTURE) >= survey.strongest:
        parts.append("degrees say the most")
    if survey.second_scales:
        parts.append(f"two steps ({', '.join(survey.second_scales)}) say more than one")
    smoothing = "helps" if survey.smoothing_helps else "does not help"
    return "; ".join([*parts, f"smoothing over all neighbours, with loops, {smoothing}."])


def _blend_line(trials: list[Trial], blend: Blend) -> str:
    used = [k for k in np.argsort(blend.shares)[::-1] if blend.shares[k]]
    if not used:
        return "No model did better than the shares of the classes, so those are the prediction."
    listed = [f"{trials[k].member.describe()} ({blend.shares[k]:.0%})" for k in used]
    rest = len(listed) - _MEMBERS_LISTED
    return (
        f"The blend: {'; '.join(listed[:_MEMBERS_LISTED])}{f'; {rest} more' if rest > 0 else ''}."
    )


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
