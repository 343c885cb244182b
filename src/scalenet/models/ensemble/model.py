"""The ensemble of base models, and its saved state."""

from collections.abc import Callable
from copy import copy
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from scalenet.errors import InputError
from scalenet.features.neighbourhoods import nearness
from scalenet.features.sources import Sources
from scalenet.graph import Indices
from scalenet.memory import MANY_NODES
from scalenet.models.base import Fitted, Inputs, Model
from scalenet.models.ensemble.families import base_model_state, restored
from scalenet.models.ensemble.findings import has_few_labels, tables_read_topics
from scalenet.models.ensemble.network import BaseNetwork, network_of
from scalenet.models.ensemble.notes import explain
from scalenet.models.ensemble.screening import Candidate, stack
from scalenet.models.ensemble.search import search
from scalenet.models.ensemble.stacking import Stacking
from scalenet.models.residuals import base_of
from scalenet.models.threads import side_by_side
from scalenet.ops.trace import Replay
from scalenet.run import Run
from scalenet.scales.expression import parse
from scalenet.settings.models import Settings
from scalenet.state import State
from scalenet.tasks.splits import Fold, plan_folds
from scalenet.tasks.target import Examples, Raw
from scalenet.view import View

LEAST_REACH, _MOST_REACH = 3, 8
# With this many, further labels are only read as inputs: to learn from them would gain too little.
_ENOUGH_LABELS = 50_000
# Of a time limit. The rest is for learning from every label, and for predicting.
_TIME_TO_SEARCH = 0.6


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

    _learnt_from = 0

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def fit(self, view: View, val: Examples, run: Run) -> Fitted:
        settings, pooled = self.settings, self.settings.learn_from_val
        if settings.time_limit and run.process_group is not None:
            raise InputError(
                "Ranks must take the same steps, so a time limit, which each would keep by its own "
                "clock, is not for data_parallel. Use effort instead."
            )
        view = view.with_sources(topics=tables_read_topics(view, settings) or has_few_labels(view))
        assert view.sources is not None
        folds = plan_folds(
            view.target,
            view.known,
            val,
            learn_from_val=pooled,
            seed=settings.seed,
            hold_out=view.hold_out,
        )
        run = run.within(settings.time_limit)
        screening, candidates = search(view, folds, settings, run.within(share=_TIME_TO_SEARCH))
        self.sources = view.sources
        self.reach, self.least_nearness = _reach(view, folds[0]), view.hold_out.least_nearness
        far = np.concatenate(
            [self._are_far(view.with_labels(it.train), it.held.rows) for it in folds]
        )
        learning = view.with_labels(view.known + val) if pooled else view
        networks = [net for it in candidates if (net := network_of(it.model))]
        updated: dict[Candidate, Model] = {}

        def weighted(model: Ensemble, power: float) -> tuple[Model, Fitted]:
            near = stack(candidates, power)
            fallback = stack(candidates, power, lambda it: _is_inductive(it, view))
            used = np.flatnonzero(np.add(near.weights, fallback.weights)).tolist()
            new = [candidates[k] for k in used if candidates[k] not in updated]
            model._learnt_from = len(folds[0].train)
            fresh = model._updated([it.model for it in new], learning, run)
            updated.update(zip(new, fresh, strict=True))
            model.models = [updated[candidates[k]] for k in used]
            model.stacking, model.fallback = near.only(used), fallback.only(used)
            raws = [it.raw for it in candidates]
            notes = explain(screening, candidates, near)
            if pooled and len(val):
                notes.append("Once selected, it was given the validation labels too.")
            notes += dict.fromkeys(note for it in networks for note in it.notes)
            leading = model._leading_network() or next(iter(networks), None)
            return model, Fitted(
                candidates[0].held,
                np.where(far[:, None], fallback.outputs(raws), near.outputs(raws)),
                tuple(notes),
                sum(it.epochs for it in networks),
                history=leading.network.history if leading else None,
                reweighted=lambda power: weighted(copy(self), power),
            )

        return weighted(self, settings.class_weight)[1]

    def refit(self, view: View, run: Run) -> None:
        self.models = self._updated(self.models, view.with_sources(self.sources), run)

    def predict(self, view: View, rows: Indices) -> Raw:
        view = view.with_sources(self.sources)
        return self._stacked(view, rows, lambda model, some: model.predict(view, some))

    def predict_without(self, view: View, rows: Indices, **removed: Any) -> Raw:
        """A base model that reads nothing of it predicts once for all such calls."""
        whole = view.with_sources(self.sources)
        rest, muted = whole.without(**removed), {*removed.get("paths", ())}

        def outputs(model: Model, some: Indices) -> Raw:
            inputs = model.inputs()
            reads = {"edges": True, "columns": inputs.features, "ids": inputs.id_text}
            reads["paths"] = any(muted.intersection(parse(it).words) for it in inputs.scales)
            if any(reads[name] for name in removed if removed[name]):
                return model.predict(rest, some)
            return whole.once(
                (model, view.known, some.tobytes()), lambda: model.predict(whole, some)
            )

        return self._stacked(rest, rows, outputs)

    def embeddings(self, view: View) -> Raw:
        """The outputs, then the states of the network that has the largest share."""
        network = self._leading_network()
        states = [network.embeddings(view.with_sources(self.sources))] if network else []
        return np.hstack([self.predict(view, view.rows), *states])

    def inputs(self) -> Inputs:
        each = [model.inputs() for model in self.models]
        labels = float(np.dot(self.stacking.shares, [it.labels for it in each]))
        scales, id_text = [k for it in each for k in it.scales], any(it.id_text for it in each)
        solves, network = any(it.solves for it in each), any(it.network for it in each)
        return Inputs(scales, labels, id_text, solves=solves, network=network)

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

    def _updated(self, models: list[Model], view: View, run: Run) -> list[Model]:
        def update(model: Model, run: Run) -> Model:
            (model := copy(model)).update(view, run)
            return model

        if self._learnt_from >= min(len(view.known), _ENOUGH_LABELS):
            return models
        self._learnt_from = len(view.known)
        return side_by_side(update, models, view, run, "Learning from more labels")

    def _stacked(self, view: View, rows: Indices, outputs: Callable[[Model, Indices], Raw]) -> Raw:
        stackings, choice = (self.stacking, self.fallback), self._are_far(view, rows).astype(int)
        weights = np.array([it.weights for it in stackings], np.float32)
        raw = np.array([it.bias for it in stackings], np.float32)[choice]
        # A record serves any row later, whichever stacking that needs.
        records = view.trace is not None and not isinstance(view.trace, Replay)
        needs = (weights[choice] > 0) | records
        used = np.flatnonzero(needs.any(axis=0)).tolist()

        def part(k: int, _: Run) -> Raw:
            needed, own = needs[:, k], np.zeros_like(raw)
            own[needed] = outputs(self.models[k], rows[needed])
            return np.asarray(weights[choice, k, None] * own)

        if len(rows) < MANY_NODES and not view.trace:
            return np.asarray(sum(side_by_side(part, used, view, Run(), "Predicting"), raw))
        return np.asarray(sum((part(k, Run()) for k in used), raw))

    def _are_far(self, view: View, rows: Indices) -> NDArray[np.bool_]:
        near = _nearness(view, view.known.rows, self.reach)[rows] > self.least_nearness
        return ~near | view.hold_out.is_far(rows)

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
    return nearness(view.adjacency, np.isin(view.rows, rows), steps, view.multiplier("nearness"))
