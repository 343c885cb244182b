"""What answers that take no model would score on the test rows."""

from typing import NamedTuple

import numpy as np

from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import SplitFit
from scalenet.graph import Graph
from scalenet.scales.chain import pattern
from scalenet.settings.task import Metric
from scalenet.tasks.classes import Classes
from scalenet.tasks.number import Number
from scalenet.tasks.target import Answers, Target


class Baseline(NamedTuple):
    name: str
    score: float
    lead: float
    """The model's score less this one."""
    margin: float
    """Half the width of a 95% interval of the lead."""


def baselines(scored: Scored, metric: Metric) -> list[Baseline]:
    """The same answer for all; and for nodes, the mean of the labels next to each, either way."""
    target = scored.target
    constant, nearby = "always answering the labels' frequencies", "the neighbours' mean label"
    if isinstance(target, Classes):
        constant = f"always answering “{target.names[target.prior.argmax()][:40]}”"
        nearby = "a vote of the neighbours' labels"
    elif isinstance(target, Number):
        constant = "always answering the mean"
    names = [constant, *[nearby] * bool(isinstance(scored.data, Graph) and scored.data.n_edges)]
    found = []
    for name in names:
        answers = [_guess(fit, votes=name == nearby) for fit in scored.fits]
        score = target.measure(metric, scored.pooled(answers), scored.test.y)
        found.append(Baseline(name, score, *scored.lead_over(metric, answers)))
    return found


def _guess(fit: SplitFit, *, votes: bool) -> Answers:
    target: Target = fit.target
    known, test = fit.view.known, fit.test
    if isinstance(target, Classes):
        target = Classes(target.values, target.frequencies)
    elif isinstance(target, Number):
        target = Number(known.y.mean(), known.y.std())
    means = np.tile(target.prior, (len(test), 1))
    if votes:
        edges, near = pattern(fit.view.adjacency), ~fit.view.hold_out.is_far(test)[:, None]
        links = edges[test][:, known.rows] + edges[known.rows][:, test].T
        sums = near * (links @ target.dense(known.y)) + means / 2  # The prior breaks ties.
        means = sums / (near * links.sum(axis=1)[:, None] + 0.5)
    return target.answers(target.link(means) if target.exclusive else means)
