"""Gradient-boosted trees on a table, by LightGBM."""

import sys
from dataclasses import dataclass, field
from math import ceil
from types import ModuleType
from typing import Any, final

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from scalenet.errors import InputError
from scalenet.models.tabular import TabularModel, Tuning
from scalenet.run import Run
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target
from scalenet.view import Table

# Rounds times the learning rate.
_STEPS_WITHOUT_GAIN = 1.2
# In the loss, as a share of the labels' variance. Rounds that gain less only slow prediction.
_LEAST_GAIN = 0.002
_FEWEST_ROUNDS = 10
_SHARE_TO_UPDATE = 0.2
MANY_ROWS, _FEW_ROWS = 20_000, 50
# Hundreds of columns take longer to bin than to boost.
_CELLS_TO_BIN = 500_000
# A number says more than a class, so it bears finer trees.
_FOR_A_NUMBER = {"num_leaves": 31, "min_data_in_leaf": 5, "max_bin": 127, "max_delta_step": 0}


@final
@dataclass(eq=False)
class Trees(TabularModel):
    most_rounds: int = 300
    learning_rate: float = 0.12
    coarse: bool = False
    """Small, random trees however many rows there are, for labels that are mostly noise."""
    rounds: list[int] = field(default_factory=list)
    """As early stopping selected them, for each booster."""
    boosters: list[str] = field(default_factory=list)
    """In LightGBM's own text format: one for classes, and otherwise one for each output."""

    _parsed: tuple[list[str], list[Any]] | None = field(default=None, init=False, repr=False)

    saved = (*TabularModel.saved, "learning_rate", "rounds", "boosters")

    def describe(self) -> str:
        return f"boosted trees on {self._columns()}"

    @staticmethod
    def column_share(n_columns: int) -> float:
        """That a tree reads."""
        return float(np.clip(30 / n_columns, 0.15, 0.7))

    def _learn(
        self, table: Table, y: Array, target: Target, tuning: Tuning, run: Run, *, warm: bool
    ) -> None:
        lightgbm = _lightgbm()
        options, columns = self._options(table, target), _label_columns(y, target)
        data = lightgbm.Dataset(table, columns[0], params=options, free_raw_data=False).construct()
        boosters, rounds = [], list(self.rounds or [self.most_rounds] * len(columns))
        starts = self._loaded() if warm else [None] * len(columns)
        patience = max(8, round(_STEPS_WITHOUT_GAIN / self.learning_rate))
        least = _LEAST_GAIN * float(target.dense(y).var(axis=0).mean())
        held = [data.create_valid(tuning[0], params=options).construct()] if tuning else []
        held_columns = _label_columns(tuning[1], target) if tuning else columns

        def watch(step: Any) -> None:
            run.progress("Boosting", step.iteration, step.end_iteration)
            if held and run.is_late:
                raise lightgbm.EarlyStopException(step.iteration, step.evaluation_result_list)

        for k, (labels, held_labels) in enumerate(zip(columns, held_columns, strict=True)):
            stop = [lightgbm.early_stopping(patience, verbose=False, min_delta=least) for _ in held]
            valid = [it.set_label(held_labels) for it in held]
            count = ceil(rounds[k] * (_SHARE_TO_UPDATE if warm else 1))
            data, extras = data.set_label(labels), {"callbacks": [watch, *stop]}
            booster = lightgbm.train(options, data, count, valid, init_model=starts[k], **extras)
            rounds[k] = max(booster.best_iteration, _FEWEST_ROUNDS) if held else rounds[k]
            boosters.append(booster.model_to_string())
        self.boosters, self.rounds = boosters, rounds

    def _loaded(self) -> list[Any]:
        if self._parsed is None or self._parsed[0] is not self.boosters:
            lightgbm = _lightgbm()
            with threadpool_limits(_threads(), "openmp"):  # It takes no `num_threads`.
                loaded = [lightgbm.Booster(model_str=text) for text in self.boosters]
            self._parsed = self.boosters, loaded
        return self._parsed[1]

    def _outputs(self, table: Table, target: Target) -> Raw:
        threads = _threads() if len(table) > _FEW_ROWS else 1
        raw = [it.predict(table, raw_score=True, num_threads=threads) for it in self._loaded()]
        # Of two classes, LightGBM gives the log-odds of the second.
        first = [np.zeros(len(table))] if target.exclusive and target.width == 2 else []
        return np.column_stack([*first, *map(np.asarray, raw)]).astype(np.float32)

    def _options(self, table: Table, target: Target) -> dict[str, Any]:
        few, multiclass = (
            self.coarse or len(table) < MANY_ROWS,
            target.exclusive and target.width > 2,
        )
        number = target.task == "regression"
        options = {
            "objective": "multiclass" if multiclass else "binary",
            "num_class": target.width if multiclass else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": 8 if few else 24,
            "min_data_in_leaf": int(np.clip(len(table) // 50, 2, 20)),
            "lambda_l2": 2.0,
            "max_delta_step": 2.0,
            "feature_fraction": self.column_share(table.shape[1]),
            "extra_trees": few,
            "max_bin": 31 if few else 63,
            "bin_construct_sample_cnt": max(_CELLS_TO_BIN // table.shape[1], 3_000),
            "seed": self.seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1 if len(table) < 5_000 else _threads(),
            "verbosity": -1,
        }
        finer = {"max_delta_step": 0} if self.coarse else _FOR_A_NUMBER
        return options | {"objective": "l2"} | finer if number else options


def _label_columns(y: Array, target: Target) -> Array:
    return y[None] if target.exclusive else np.ascontiguousarray(target.dense(y).T)


def _lightgbm() -> ModuleType:
    """Imported on first use, so that models without trees need no OpenMP library."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "Boosted trees need LightGBM, which could not load a library. Install OpenMP, with "
            "`brew install libomp` on macOS or `apt install libgomp1` on Debian, or fit a model "
            f"without trees, such as --model scalenet. ({error})"
        ) from None
    return lightgbm


def _threads() -> int:
    # On macOS torch and LightGBM each bring an OpenMP runtime, and the two must not both run.
    return 1 if sys.platform == "darwin" else torch.get_num_threads()
