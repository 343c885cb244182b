"""Rivals of the default model that are not networks, each tuned on the validation labels.

They are written on SciPy, scikit-learn and LightGBM alone, and share nothing with `auto`.
"""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from scipy.sparse import csr_array, diags_array, hstack
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from scalenet.models.base import Fitted
from scalenet.models.making import make_model


class Tuned:
    """Picks one of `choices` on the validation labels, then learns from those labels too."""

    needs_validation = True

    def __init__(self, settings):
        self.settings = settings

    def fit(self, view, val, run):
        tried = {choice: self.logits(view, view.known, choice)[val.rows] for choice in self.choices}
        best = max(tried, key=lambda it: view.target.score(self.settings.metric, tried[it], val.y))
        self.result = self.logits(view, view.known + val, best)
        return Fitted(val, tried[best])

    def logits(self, view, known, choice):
        return np.log(self.probabilities(view, known, choice) + 1e-30)

    def predict(self, view, rows):
        return self.result[rows]


class LabelPropagation(Tuned):
    choices = (0.1, 0.5, 0.8, 0.95)

    def probabilities(self, view, known, keep):
        edges = view.adjacency.maximum(view.adjacency.T)
        scaling = diags_array(np.maximum(edges.sum(axis=1), 1) ** -0.5)
        step, seeds = scaling @ edges @ scaling, one_hot(view, known)
        mass = seeds
        for _ in range(30):
            mass = keep * (step @ mass) + (1 - keep) * seeds
        return normalize(mass + 1e-12 * (1 + seeds.sum(axis=0)), "l1").astype(np.float32)


class OnNeighbours(Tuned):
    """Own columns, their means over out- and in-neighbours, label counts and shares, degrees."""

    def probabilities(self, view, known, choice):
        edges = view.adjacency - diags_array(view.adjacency.diagonal())
        blocks = [view.features]
        for step in (edges, edges.T):
            counts = step @ one_hot(view, known)
            blocks += [normalize(step, "l1") @ view.features, np.log1p(counts)]
            blocks += [normalize(counts, "l1"), np.log1p(step.sum(axis=1))[:, None]]
        table = hstack([csr_array(block) for block in blocks], format="csr", dtype=np.float32)
        table = table if hasattr(view.features, "toarray") else table.toarray()
        weights = view.target.weights(known.y, self.settings.class_weight)
        with warnings.catch_warnings(action="ignore"):
            model = self.build(choice).fit(table[known.rows], known.y, weights)
            probabilities = np.zeros((len(view.ids), view.target.width), np.float32)
            probabilities[:, model.classes_] = model.predict_proba(table)
        return probabilities


class Linear(OnNeighbours):
    choices = (0.03, 0.3, 3)

    def build(self, inverse_penalty):
        return LogisticRegression(C=inverse_penalty, max_iter=200)


class Boosted(OnNeighbours):
    choices = (30, 120)

    def build(self, rounds):
        shape = {"num_leaves": 15, "colsample_bytree": 0.3, "reg_lambda": 1}
        return LGBMClassifier(n_estimators=rounds, n_jobs=1, verbosity=-1, **shape)


class Refitted:
    """A network that, like the others, ends by learning from the validation labels too."""

    needs_validation = True

    def __init__(self, settings):
        self.model = make_model(settings)
        self.predict = self.model.predict

    def fit(self, view, val, run):
        fitted = self.model.fit(view, val, run)
        self.model.refit(view.with_labels(view.known + val), run)
        return fitted


def one_hot(view, known):
    table = np.zeros((len(view.ids), view.target.width))
    table[known.rows, known.y] = 1
    return table
