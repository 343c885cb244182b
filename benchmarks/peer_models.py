"""Rivals of the default model that are not networks, each tuned on the validation labels.

They are written on SciPy, scikit-learn and LightGBM alone, and share nothing with `auto`.
"""

import warnings

import numpy as np
from lightgbm import LGBMClassifier
from scalenet.train.metrics import class_weights, score
from scalenet.train.model import Fitted
from scipy.sparse import csr_array, diags_array, hstack
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from scalenet.models.making import make_model


class Tuned:
    """Picks one of `choices` on the validation labels, then learns from those labels too."""

    def __init__(self, settings):
        self.settings = settings

    def fit(self, data, train, val, progress=None):
        tried = {choice: self.predict(data, train, choice)[val] for choice in self.choices}
        best = max(tried, key=lambda c: score(self.settings.metric, data.labels[val], tried[c]))
        self.result = self.predict(data, np.union1d(train, val), best)
        return Fitted(tried[best], 0)

    def probabilities(self, data):
        return self.result


class LabelPropagation(Tuned):
    choices = (0.1, 0.5, 0.8, 0.95)

    def predict(self, data, known, keep):
        edges = data.adjacency.maximum(data.adjacency.T)
        scaling = diags_array(np.maximum(edges.sum(axis=1), 1) ** -0.5)
        step, seeds = scaling @ edges @ scaling, one_hot(data, known)
        mass = seeds
        for _ in range(30):
            mass = keep * (step @ mass) + (1 - keep) * seeds
        return normalize(mass + 1e-12 * (1 + seeds.sum(axis=0)), "l1").astype(np.float32)


class OnNeighbours(Tuned):
    """Own columns, their means over out- and in-neighbours, label counts and shares, degrees."""

    def predict(self, data, known, choice):
        edges = data.adjacency - diags_array(data.adjacency.diagonal())
        blocks = [data.features]
        for step in (edges, edges.T):
            counts = step @ one_hot(data, known)
            blocks += [normalize(step, "l1") @ data.features, np.log1p(counts)]
            blocks += [normalize(counts, "l1"), np.log1p(step.sum(axis=1))[:, None]]
        table = hstack([csr_array(block) for block in blocks], format="csr", dtype=np.float32)
        table = table if hasattr(data.features, "toarray") else table.toarray()
        labels = data.labels[known]
        weights = class_weights(labels, data.n_classes, self.settings.class_weight)[labels]
        with warnings.catch_warnings(action="ignore"):
            model = self.build(choice).fit(table[known], labels, weights / weights.mean())
            probabilities = np.zeros((len(data.labels), data.n_classes), np.float32)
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

    def __init__(self, settings):
        self.model = make_model(settings)
        self.probabilities = self.model.probabilities

    def fit(self, data, train, val, progress=None):
        fitted = self.model.fit(data, train, val)
        self.model.refit(data)
        return fitted


def one_hot(data, known):
    table = np.zeros((len(data.labels), data.n_classes))
    table[known, data.labels[known]] = 1
    return table
