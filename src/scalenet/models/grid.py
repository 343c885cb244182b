"""The paper's way to choose scales: train a ScaleNet for each alpha, beta and gamma."""

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from scalenet.errors import InputError
from scalenet.io.atomic import user_path
from scalenet.models.base import Fitted
from scalenet.models.node_network import NodeNetwork
from scalenet.run import Run
from scalenet.runs.jobs import Job, one_thread, run_jobs
from scalenet.runs.store import Store
from scalenet.settings.models import MODELS, Settings, as_flags
from scalenet.state import State
from scalenet.tasks.target import Examples
from scalenet.view import View

_MIXES = ("alpha", "beta", "gamma")
_VALUES = (-1, 0, 0.5, 1, 2, 3)


class GridSearch(NodeNetwork):
    """The ScaleNet of best validation score. A mix that the user gave is not searched."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.model_copy(update={"model": "scalenet"}))

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        if not len(val):
            raise InputError("A grid search chooses on validation labels, and there are none.")
        base, digest = self.settings, view.digest(val)
        candidates = [base.model_copy(update=mixes) for mixes in _grid(base)]
        jobs = [
            Job(
                {"data": digest, "settings": settings.model_dump(mode="json", exclude={"store"})},
                partial(_validate, settings, view, val),
            )
            for settings in candidates
        ]
        outcomes = run_jobs(jobs, Store(user_path(base.store)), run)
        finished = [k for k, outcome in enumerate(outcomes) if outcome.error is None]
        if not finished:
            raise InputError(f"Every run of the grid failed. The first: {outcomes[0].error}")
        self.settings = candidates[max(finished, key=lambda k: outcomes[k].result)]
        with one_thread():  # As in the search, so that this is the very run that won.
            fitted = super().fit(view, val, run)
        chosen = self.settings.model_dump(include={*MODELS["scalenet"].options})
        notes = [f"The best of {len(finished)} runs on validation labels: {as_flags(chosen)}"]
        if failed := [outcome.error for outcome in outcomes if outcome.error]:
            notes.append(f"{len(failed)} more failed. The first: {failed[0]}")
        return replace(fitted, notes=(*fitted.notes, *notes))

    def state(self) -> State:
        return super().state().adding(mixes=self.settings.model_dump(include={*_MIXES}))

    def restore(self, state: State) -> None:
        self.settings = self.settings.model_copy(update=state.meta["mixes"])
        super().restore(state)


def _grid(settings: Settings) -> list[dict[str, Any]]:
    searched = [name for name in _MIXES if name not in settings.model_fields_set]
    fixed = settings.model_dump(include={*_MIXES})
    points = (dict(zip(searched, v, strict=True)) for v in product(_VALUES, repeat=len(searched)))
    return [p for p in points if settings.self_term or set((fixed | p).values()) != {-1}]


def _validate(settings: Settings, view: View, val: Examples, run: Run) -> list[float]:
    """The score, then minus the loss, which settles ties."""
    model = NodeNetwork(settings)
    model.fit(view, val, run)
    loss, score = model.history.validations[model.history.best_epoch - 1]
    return [float(np.nan_to_num(score)), -loss]
