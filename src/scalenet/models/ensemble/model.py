"""The ensemble of base models, and its saved state."""

from copy import copy
from typing import final

import numpy as np
from numpy.typing import NDArray

from scalenet.features.neighbourhoods import nearness
from scalenet.features.sources import Sources
from scalenet.graph import Indices
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.ensemble.families import base_model_state, restored
from scalenet.models.ensemble.network import BaseNetwork, network_of
from scalenet.models.ensemble.notes import explain
from scalenet.models.ensemble.screening import stack
from scalenet.models.ensemble.search import search
from scalenet.models.ensemble.stacking import Stacking
from scalenet.models.residuals import base_of
from scalenet.run import Run
from scalenet.settings.models import Settings
from scalenet.state import State
from scalenet.tasks.splits import Fold, plan_folds
from scalenet.tasks.target import Examples, Raw
from scalenet.view import View

LEAST_REACH, _MOST_REACH = 3, 8


@final
class Ensemble(Model):
    """`auto` draws on every family of base models, and a simple model's name on that one alone."""

    sources: Sources
    models: list[Model]
    stacking: Stacking
    fallback: Stacking
    """For nodes with no known label nearby: it gives no weight to models that read labels."""
    reach: int
    """How many steps away a label is nearby: as many as for nine in ten held-out nodes."""
    least_nearness: float
    """Labels within reach count only if they are nearer than this."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        settings, pooled = self.settings, self.settings.learn_from_val
        # Among classes, the default leaves words to its ridge models and networks.
        topics = settings.model in ("linear", "trees") or not view.target.exclusive
        view = view.with_sources(topics=topics)
        assert view.sources is not None
        folds = plan_folds(
            view.target,
            view.known,
            val,
            learn_from_val=pooled,
            seed=settings.seed,
            hold_out=view.hold_out,
        )
        screening, candidates = search(view, folds, settings, run)
        stacking = stack(candidates, settings.class_weight)
        fallback = stack(candidates, settings.class_weight, lambda it: _is_inductive(it, view))
        used = np.flatnonzero(np.add(stacking.weights, fallback.weights)).tolist()
        self.sources, self.models = view.sources, [candidates[k].model for k in used]
        self.stacking, self.fallback = stacking.only(used), fallback.only(used)
        self.reach, self.least_nearness = _reach(view, folds[0]), view.hold_out.least_nearness
        far = [self._are_far(view.with_labels(train), held.rows) for train, held in folds]
        near_raw, far_raw = (
            it.outputs([it.raw for it in candidates]) for it in (stacking, fallback)
        )
        self._refit(view.with_labels(view.known + val) if pooled else view, run)
        notes = explain(screening, candidates, stacking)
        if pooled and len(val):
            notes.append("Once selected, it was refitted with the validation labels too.")
        networks = [net for it in candidates if (net := network_of(it.model))]
        notes += dict.fromkeys(note for it in networks for note in it.notes)
        leading = self._leading_network() or next(iter(networks), None)
        return Fitted(
            candidates[0].held,
            np.where(np.concatenate(far)[:, None], far_raw, near_raw),
            tuple(notes),
            sum(len(it.network.history.losses) for it in networks),
            history=leading.network.history if leading else None,
        )

    def refit(self, view: View, run: Run) -> None:
        self._refit(view.with_sources(self.sources), run)

    def predict(self, view: View, rows: Indices) -> Raw:
        view, stackings = view.with_sources(self.sources), (self.stacking, self.fallback)
        choice = self._are_far(view, rows).astype(np.intp)
        weights = np.array([it.weights for it in stackings], np.float32)
        raw = np.array([it.bias for it in stackings], np.float32)[choice]
        for k, model in enumerate(self.models):
            if (weight := weights[choice, k]).any():
                raw += weight[:, None] * model.predict(view, rows)
        return np.asarray(raw)

    def embeddings(self, view: View) -> Raw:
        """The outputs, then the states of the network that has the largest share."""
        network = self._leading_network()
        states = [network.embeddings(view.with_sources(self.sources))] if network else []
        return np.hstack([self.predict(view, view.rows), *states])

    def inputs(self) -> Inputs:
        each = [model.inputs() for model in self.models]
        labels = float(np.dot(self.stacking.shares, [it.labels for it in each]))
        return Inputs([k for it in each for k in it.scales], labels, any(it.id_text for it in each))

    def state(self) -> State:
        parts = {str(k): base_model_state(model) for k, model in enumerate(self.models)}
        plain = {"sources": self.sources, "stacking": self.stacking, "fallback": self.fallback}
        parts |= {name: State.of(it, vars(it)) for name, it in plain.items()}
        return State.nest(parts).adding(reach=self.reach, least_nearness=self.least_nearness)

    def restore(self, state: State) -> None:
        self.sources = Sources(**state["sources"].values())
        self.stacking, self.fallback = (Stacking(**state.meta[k]) for k in ("stacking", "fallback"))
        self.reach, self.least_nearness = state.meta["reach"], state.meta.get("least_nearness", 0)
        self.models = [restored(state[str(k)]) for k in range(len(self.stacking.weights))]

    def _are_far(self, view: View, rows: Indices) -> NDArray[np.bool_]:
        near = _nearness(view, view.known.rows, self.reach)[rows] > self.least_nearness
        return ~near | view.hold_out.is_far(rows)

    def _refit(self, view: View, run: Run) -> None:
        self.models = [copy(model) for model in self.models]
        for done, model in enumerate(self.models):
            run.progress("Refitting the ensemble", done, len(self.models))
            if model.gains_from(len(view.known)):
                model.refit(view, run)

    def _leading_network(self) -> BaseNetwork | None:
        shares = zip(self.models, self.fallback.shares, strict=True)
        networks = {net: share for model, share in shares if (net := network_of(model))}
        return max(networks, key=networks.__getitem__, default=None)


def _is_inductive(model: Model, view: View) -> bool:
    """Whether what it learns holds where no label is near. A network that has only degrees to go
    on learns to tell this graph's communities by them."""
    return not base_of(model).inputs().labels and (view.has_features or not network_of(model))


def _reach(view: View, fold: Fold) -> int:
    def reached(steps: int) -> int:
        return int(np.sum(_nearness(view, fold.train.rows, steps)[fold.held.rows] > 0))

    if reached(LEAST_REACH) >= 0.9 * len(fold.held):
        return LEAST_REACH
    enough = 0.9 * reached(_MOST_REACH)
    return next(it for it in range(LEAST_REACH, _MOST_REACH + 1) if reached(it) >= enough)


def _nearness(view: View, rows: Indices, steps: int) -> NDArray[np.float32]:
    return nearness(view.adjacency, np.isin(view.rows, rows), steps)
