"""What answers that take no model would score on the test rows."""

from typing import Any, NamedTuple

import numpy as np

from scalenet.fitting.split_fit import SplitFit
from scalenet.graph import Graph
from scalenet.scales.chain import pattern
from scalenet.settings.task import Metric
from scalenet.tasks.classes import Classes
from scalenet.tasks.metrics import margin
from scalenet.tasks.number import Number
from scalenet.tasks.target import Raw, Target


class Baseline(NamedTuple):
    name: str
    score: float
    lead: float
    """The model's score less this one."""
    margin: float
    """Half the width of a 95% interval of the lead."""


def baselines(fit: SplitFit) -> list[Baseline]:
    """The same answer for all; and for nodes, the mean of the labels next to each, either way."""
    target: Target = fit.test_target
    constant, nearby = "always answering the labels' frequencies", "the neighbours' mean label"
    if isinstance(target, Classes):
        target = Classes(target.values, target.frequencies)
        constant = f"always answering “{target.names[target.prior.argmax()][:40]}”"
        nearby = "a vote of the neighbours' labels"
    elif isinstance(target, Number):
        constant = "always answering the mean"
        target = Number(fit.known.y.mean(), fit.known.y.std())
    guesses = {constant: np.tile(target.prior, (len(fit.test), 1))}
    if isinstance(fit.data, Graph) and fit.data.n_edges:
        edges, known, test = pattern(fit.data.adjacency), fit.known.rows, fit.test.rows
        links = edges[test][:, known] + edges[known][:, test].T
        sums = links @ target.dense(fit.known.y) + target.prior / 2  # The prior breaks ties.
        guesses[nearby] = sums / (links.sum(axis=1)[:, None] + 0.5)
    metric = target.default_metric
    return [
        Baseline(name, target.score(metric, raw, fit.test.y), *lead_over(fit, metric, target, raw))
        for name, raw in guesses.items()
    ]


def lead_over(fit: SplitFit, metric: Metric, target: Target, raw: Raw) -> tuple[float, float]:
    """The model's test score less that of other outputs, and its 95% margin."""

    def lead(rows: Any) -> float:
        y = fit.test.y[rows]
        ours = fit.test_target.score(metric, fit.test_raw[rows], y)
        return ours - target.score(metric, raw[rows], y)

    return float(np.nan_to_num(lead(slice(None)))), margin(lead, len(raw))
