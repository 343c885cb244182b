"""The paper's way to choose scales: train a ScaleNet for each alpha, beta and gamma."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from scalenet.auto.explain import as_flags
from scalenet.errors import InputError
from scalenet.graph import Indices
from scalenet.runs.runner import Task, one_thread, run_tasks
from scalenet.runs.store import Store
from scalenet.settings.models import MODELS, Settings
from scalenet.train.model import Fitted, NodeData, Progress, State
from scalenet.train.network import NetworkModel

_MIXES = ("alpha", "beta", "gamma")
_VALUES = (-1, 0, 0.5, 1, 2, 3)


class GridModel(NetworkModel):
    """The ScaleNet of best validation score. A mix that the user gave is not searched."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.model_copy(update={"model": "scalenet"}))

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        if not len(val):
            raise InputError("A grid search chooses on validation labels, and there are none.")
        base, digest = self.settings, joblib.hash((data, train, val))
        candidates = [base.model_copy(update=mixes) for mixes in _grid(base)]
        tasks = [
            Task(
                {"data": digest, "settings": settings.model_dump(mode="json", exclude={"store"})},
                partial(_validate, settings, data, train, val),
            )
            for settings in candidates
        ]
        outcomes = run_tasks(tasks, Store(Path(base.store)), progress=progress)
        finished = [k for k, outcome in enumerate(outcomes) if outcome.error is None]
        if not finished:
            raise InputError(f"Every run of the grid failed. The first: {outcomes[0].error}")
        self.settings = candidates[max(finished, key=lambda k: outcomes[k].result)]
        with one_thread():  # As in the search, so that this is the very run that won.
            fitted = super().fit(data, train, val, progress)
        chosen = self.settings.model_dump(include={*MODELS["scalenet"].options})
        notes = [f"The best of {len(finished)} runs on validation labels: {as_flags(chosen)}"]
        if failed := [outcome.error for outcome in outcomes if outcome.error]:
            notes.append(f"{len(failed)} more failed. The first: {failed[0]}")
        return Fitted(**{**vars(fitted), "notes": (*fitted.notes, *notes)})

    def state(self) -> State:
        state = super().state()
        mixes = self.settings.model_dump(include={*_MIXES})
        return State(state.arrays, {**state.meta, "mixes": mixes})

    def restore(self, state: State) -> None:
        self.settings = self.settings.model_copy(update=state.meta["mixes"])
        super().restore(state)


def _grid(settings: Settings) -> list[dict[str, Any]]:
    searched = [name for name in _MIXES if name not in settings.model_fields_set]
    fixed = settings.model_dump(include={*_MIXES})
    points = (dict(zip(searched, v, strict=True)) for v in product(_VALUES, repeat=len(searched)))
    return [p for p in points if settings.self_term or set((fixed | p).values()) != {-1}]


def _validate(settings: Settings, data: NodeData, train: Indices, val: Indices) -> list[float]:
    """The score, then minus the loss, which settles ties."""
    model = NetworkModel(settings)
    model.fit(data, train, val)
    loss, score = model.history.validations[model.history.best_epoch - 1]
    return [float(np.nan_to_num(score)), -loss]
