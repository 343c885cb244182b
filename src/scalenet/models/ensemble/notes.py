"""What was chosen and why, in plain lines."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from scalenet.features.sources import AGGREGATES, ID_TEXT, STRUCTURE
from scalenet.models.ensemble.direction import Direction
from scalenet.models.ensemble.families import FAMILIES, family_of
from scalenet.models.ensemble.network import network_of
from scalenet.models.ensemble.screening import Candidate, Screening
from scalenet.models.ensemble.stacking import Stacking
from scalenet.settings.models import as_flags
from scalenet.settings.task import metric_name, shown
from scalenet.view import BOTH_WAYS, OWN

_NOT_PASTED = ("epochs", "patience", "seed")
# With fewer held-out labels, only a near-perfect score could be told from chance.
_FEWEST_TO_TELL = 30

NOT_SCALES = {
    OWN: "own features",
    ID_TEXT: "the text of the ids",
    STRUCTURE: "degrees",
    BOTH_WAYS: "A|At with loops",
}


CONSTANTS = {
    "classification": "the commonest class",
    "multilabel": "the labels' frequencies",
    "regression": "the mean",
}


def explain(screening: Screening, candidates: list[Candidate], stacking: Stacking) -> list[str]:
    target, held = screening.candidates[0].target, screening.candidates[0].held
    metric = target.telling_metric
    by_scale = [
        f"{NOT_SCALES.get(scale, scale)} {shown(metric, screening.score(scale))}"
        for scale in (
            *NOT_SCALES,
            *screening.scales,
            *sorted(screening.paths, key=screening.signal)[:-4:-1],
        )
        if screening.along(scale)
    ]
    return [
        f"Scale screening, by {metric_name(metric)} on {len(held):,} held-out labels: "
        f"{', '.join(by_scale)}; {CONSTANTS[target.task]} {shown(metric, screening.constant)}.",
        verdict(screening),
        _ensemble_line(candidates, stacking),
        *_best_network_line(candidates),
    ]


def verdict(screening: Screening, direction: Direction | None = None) -> str:
    """Whether the graph, its direction and loops matter, as far as simple models can tell."""
    if len(screening.candidates[0].held) < _FEWEST_TO_TELL:
        return "There are too few labels to tell which directions and scales matter."
    has_events = any(getattr(it.model, "source", "") == AGGREGATES for it in screening.candidates)
    if has_events and not screening.scales:
        return "Each direction has its own aggregates, so every model can tell the two apart."
    if screening.neighbours_say_nothing:
        who = (
            "Beyond a node's own events, its neighbours"
            if has_events
            else "By themselves, the edges"
        )
        return f"{who} say nothing about the label that could not be chance."
    clauses = [_direction_clause(direction)] if direction else []
    if screening.own_features_lead:
        clauses.append("a node's own features say more about its label than its neighbours do")
    else:
        clauses += _scale_clauses(screening)
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _direction_clause(direction: Direction) -> str:
    answer = "direction matters" if direction.matters else "direction is not shown to matter"
    scores = direction.score_with, direction.score_without
    with_it, without = (shown(direction.metric, score) for score in scores)
    return f"{answer}; stacked, simple models get {with_it} with it and {without} without"


def _scale_clauses(screening: Screening) -> Iterator[str]:
    if "At" not in screening.scales:
        yield "the graph is undirected"
    elif screening.directions == ["A"]:
        yield "the label follows the nodes that a node points to (A)"
    elif screening.directions == ["At"]:
        yield "the label follows the nodes that point to a node (At)"
    else:
        yield "out-edges and in-edges say about as much as each other"
    if screening.signal(STRUCTURE) >= screening.strongest:
        yield "degrees say the most"
    if screening.second_scales:
        yield f"two steps ({', '.join(screening.second_scales)}) say more than one"
    if (path := max(screening.paths, key=screening.signal, default="")) and screening.signal(
        path
    ) > screening.signal(*screening.scales) + screening.noise:
        yield f"the path {path} says more than any that ignores the kinds of edge"
    smoothing = "helps" if screening.smoothing_helps else "is not shown to help"
    yield f"smoothing over all neighbours, with loops, {smoothing}"


def _ensemble_line(candidates: list[Candidate], stacking: Stacking) -> str:
    if not any(stacking.shares):
        return "No model did better than the same answer for all, so that is the prediction."
    families: dict[str, float] = defaultdict(float)
    for candidate, share in zip(candidates, stacking.shares, strict=True):
        families[FAMILIES[family_of(candidate.model)][1]] += share
    ranked = sorted(families, key=families.__getitem__, reverse=True)
    listed = [f"{name} {families[name]:.0%}" for name in ranked if families[name] > 0.005]
    largest = candidates[int(np.argmax(stacking.shares))].model.describe()
    return f"The ensemble: {', '.join(listed)}. Its largest base model is {largest}."


def _best_network_line(candidates: list[Candidate]) -> Iterator[str]:
    if networks := {net: it for it in candidates if (net := network_of(it.model))}:
        best, candidate = max(networks.items(), key=lambda it: it[1].score)
        score = shown(candidate.target.telling_metric, candidate.score)
        extra = ", with degrees among its features" if STRUCTURE in best.sources else ""
        extra += ", with its residuals propagated" * bool(candidate.model.inputs().labels)
        options = {name: value for name, value in best.options.items() if name not in _NOT_PASTED}
        yield f"The best single ScaleNet ({score} held out{extra}): {as_flags(options)}"
