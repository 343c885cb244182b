"""Members that read a table: each node's own columns, its neighbours' means and their labels."""

import sys
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import final

import lightgbm
import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import softmax

from scalenet.auto.context import Context, Table
from scalenet.auto.folds import Fold
from scalenet.auto.known_labels import leak_free_shares
from scalenet.auto.member import Member, log_scores
from scalenet.auto.softmax import fit_softmax
from scalenet.auto.sources import COLUMNS, STRUCTURE
from scalenet.graph import Indices
from scalenet.scales.expression import parse

_MOST_COLUMNS = 128
# Rows times columns times classes: more rows than fit in this are sampled.
_MOST_CELLS = 1e8
_FEWEST_ROWS_SAMPLED = 5_000
_MOST_ROWS_TO_TUNE_ON = 20_000
_PENALTIES = (300.0, 30.0, 3.0)
_ROUNDS_WITHOUT_GAIN = 15


@dataclass(eq=False)
class _Tabular(Member):
    sources: list[str]
    scales: list[str]
    """Words along which the means of the columns are added."""
    label_scales: list[str]
    """Words, or `SPREAD`, along which the shares of the known labels are added."""
    seed: int
    sampled: bool = False
    """It had more labels than it could use, so further ones would teach it nothing."""

    @property
    def reads_labels(self) -> bool:
        return bool(self.label_scales)

    def _inputs(self) -> str:
        names = [*self.sources, *["neighbours' labels"] * bool(self.label_scales)]
        return " and ".join(names)

    def cross_fit(self, context: Context, folds: list[Fold]) -> Table:
        labels, scores = context.data.labels, []
        for k, (fit, held) in enumerate(folds):
            table = self._table(context, fit, held)
            some = slice(None, None, -(-len(held) // _MOST_ROWS_TO_TUNE_ON))
            self._train(context, fit, (table[some], labels[held[some]]) if k == 0 else None)
            scores.append(self._predict(table))
        return np.concatenate(scores)

    def fit(self, context: Context, rows: Indices) -> None:
        if not self.sampled:
            self._train(context, rows, None)

    def scores(self, context: Context, known: Indices) -> Table:
        pieces = np.array_split(np.arange(len(context.data.labels)), len(known) // 50_000 + 1)
        return np.concatenate([self._predict(self._table(context, known, p)) for p in pieces])

    def _train(
        self, context: Context, known: Indices, tuning: tuple[Table, Indices] | None
    ) -> None:
        n_classes = context.data.n_classes
        most = int(_MOST_CELLS / (self._table(context, known, known[:1]).size * n_classes))
        shuffled = np.random.default_rng(self.seed).permutation(known)
        rows = np.sort(shuffled[: max(most, _FEWEST_ROWS_SAMPLED)])
        self.sampled = len(rows) < len(known)
        self._learn(self._table(context, known, rows), context.data.labels[rows], n_classes, tuning)

    def _table(self, context: Context, known: Indices, rows: Indices) -> Table:
        blocks = [context.source(STRUCTURE)] if STRUCTURE in self.sources else []
        for name in (name for name in self.sources if name != STRUCTURE):
            blocks += [_gathered(context, name, word) for word in ["I", *self.scales]]
        blocks += [leak_free_shares(context, scale, known) for scale in self.label_scales]
        return np.hstack([block[rows] for block in blocks])

    @abstractmethod
    def _learn(
        self, table: Table, labels: Indices, n_classes: int, tuning: tuple[Table, Indices] | None
    ) -> None:
        """With `tuning`, a held-out table and its labels, also choose how closely to fit."""

    @abstractmethod
    def _predict(self, table: Table) -> Table: ...


def _gathered(context: Context, source: str, scale: str) -> Table:
    def compute() -> Table:
        if source == COLUMNS:
            table = np.ascontiguousarray(context.source(source)[:, :_MOST_COLUMNS])
        else:
            table = csr_array(context.source(source)[:, context.sources.common_words]).toarray()
        return context.mean(parse(scale).first, table)

    return context.once(("gathered", source, scale), compute)


@final
@dataclass(eq=False)
class Logistic(_Tabular):
    penalty: float = _PENALTIES[0]
    weights: Table = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """A row a column of the table, and the biases last."""

    kind = "logistic"

    def describe(self) -> str:
        return f"logistic regression on {self._inputs()}"

    def _learn(
        self, table: Table, labels: Indices, n_classes: int, tuning: tuple[Table, Indices] | None
    ) -> None:
        if tuning is None:
            self.weights = fit_softmax(table, labels, n_classes, self.penalty)
            return
        held, truth = tuning
        fits = {}
        for penalty in _PENALTIES:
            self.weights = fit_softmax(table, labels, n_classes, penalty)
            likelihood = self._predict(held)[np.arange(len(truth)), truth].mean()
            fits[penalty] = likelihood, self.weights
        self.penalty = max(fits, key=lambda penalty: fits[penalty][0])
        self.weights = fits[self.penalty][1]

    def _predict(self, table: Table) -> Table:
        return log_scores(softmax(table @ self.weights[:-1] + self.weights[-1], axis=1))


@final
@dataclass(eq=False)
class Trees(_Tabular):
    rounds: int = 300
    learning_rate: float = 0.12
    booster: str = ""
    """LightGBM's own text format."""

    kind = "trees"

    def describe(self) -> str:
        return f"boosted trees on {self._inputs()}"

    def _learn(
        self, table: Table, labels: Indices, n_classes: int, tuning: tuple[Table, Indices] | None
    ) -> None:
        few = len(table) < 5_000
        options = {
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "learning_rate": self.learning_rate,
            "num_leaves": 8 if few else 24,
            "min_data_in_leaf": int(np.clip(len(table) // 50, 2, 20)),
            "lambda_l2": 2.0,
            "max_delta_step": 2.0,
            "feature_fraction": float(np.clip(30 / table.shape[1], 0.15, 0.7)),
            "extra_trees": few,
            "max_bin": 31 if few else 63,
            "seed": self.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1 if few else _threads(),
            "verbosity": -1,
        }
        data = lightgbm.Dataset(table, labels)
        if tuning is None:
            booster = lightgbm.train(options, data, self.rounds)
        else:
            stop = lightgbm.early_stopping(_ROUNDS_WITHOUT_GAIN, verbose=False)
            held = [data.create_valid(*tuning)]
            booster = lightgbm.train(options, data, self.rounds, held, callbacks=[stop])
            self.rounds = max(booster.best_iteration, 10)
        self.booster = booster.model_to_string()

    def _predict(self, table: Table) -> Table:
        booster = lightgbm.Booster(model_str=self.booster)
        probabilities = np.asarray(booster.predict(table, num_threads=_threads()))
        if probabilities.ndim == 1:
            probabilities = np.column_stack([1 - probabilities, probabilities])
        return log_scores(probabilities)


def _threads() -> int:
    # On macOS torch and LightGBM each bring an OpenMP runtime, and the two must not both run.
    return 1 if sys.platform == "darwin" else torch.get_num_threads()
