"""The default model: survey the scales, train what suits them, and blend."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from scalenet.auto.blend import Blend
from scalenet.auto.context import Context, Table
from scalenet.auto.explain import explain
from scalenet.auto.folds import held_rows, plan_folds
from scalenet.auto.member import Member
from scalenet.auto.memory import Memory
from scalenet.auto.net import Net
from scalenet.auto.probe import Probe
from scalenet.auto.search import blend_of, search
from scalenet.auto.sources import ID_TEXT, Sources
from scalenet.auto.storage import member_state, nest, restore_member, unnest
from scalenet.graph import Indices, united
from scalenet.settings.models import Settings
from scalenet.train.model import UNKNOWN, Fitted, NodeData, Probabilities, Progress, State

_STEPS_OF_REACH = 3
_FAR_FEWER_LABELS = 0.4


class AutoModel:
    sources: Sources
    memory: Memory
    members: list[Member]
    blend: Blend
    fallback: Blend
    """For nodes with no known label nearby: it gives no weight to members that read labels."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def fit(
        self, data: NodeData, train: Indices, val: Indices, progress: Progress | None = None
    ) -> Fitted:
        settings, pooled = self.settings, self.settings.learn_from_val
        self.sources = Sources.fit(data)
        context = Context(data, self.sources, progress)
        folds = plan_folds(data.labels, train, val, learn_from_val=pooled, seed=settings.seed)
        survey, trials = search(context, folds, settings)
        blend = blend_of(trials, settings)
        fallback = blend_of(trials, settings, lambda member: _travels(member, data))
        used = [k for k in range(len(trials)) if blend.weights[k] or fallback.weights[k]]
        self.members = [trials[k].member for k in used]
        self.blend, self.fallback = blend.only(used), fallback.only(used)
        self._learn(context, united(train, val) if pooled else train)

        notes = explain(survey, trials, blend)
        if pooled and len(val):
            notes.append("Once the choices were made, it learnt from the validation labels too.")
        held = softmax(blend.logits([trial.scores for trial in trials]), axis=1)
        val_at, train_at = map(pd.Index(held_rows(folds)).get_indexer, (val, train))
        nets = [trial.member for trial in trials if isinstance(trial.member, Net)]
        return Fitted(
            held[val_at],
            sum(len(net.history.losses) for net in nets),
            tuple(notes),
            history=(self._leading_net() or nets[0]).history,
            train_probabilities=held[train_at] if (train_at >= 0).all() else None,
        )

    def refit(self, data: NodeData, progress: Progress | None = None) -> None:
        self._learn(Context(data, self.sources, progress), _known(data))

    def probabilities(self, data: NodeData) -> Probabilities:
        return np.asarray(softmax(self._logits(self._context(data)), axis=1))

    def embeddings(self, data: NodeData) -> NDArray[np.float32]:
        """The blend's logits, then the states of the network that has the largest share."""
        context, net = self._context(data), self._leading_net()
        return np.hstack([self._logits(context), *([net.embeddings(context)] if net else [])])

    def caveats(self, data: NodeData) -> tuple[str, ...]:
        shares = zip(self.members, self.blend.shares, strict=True)
        if not (share := sum(share for member, share in shares if member.reads_labels)):
            return ()
        data, recalled = self.memory.recall(data)
        leaning, known = f"{share:.0%} of the model leans on known labels", len(_known(data))
        doubt = "Accuracy may be far below what was measured, and the confidence is not calibrated."
        if not known:
            return (f"{leaning}, and this graph has none. The rest of it carries on. {doubt}",)
        if known < _FAR_FEWER_LABELS * self.memory.labelled_share * len(data.labels):
            return (f"{leaning}, and this graph has far fewer than the fit: {known:,}. {doubt}",)
        if recalled:
            return (f"{leaning}. Of those that it was fitted on, {recalled:,} fill in gaps.",)
        return ()

    @property
    def reads_id_text(self) -> bool:
        return any(isinstance(it, Probe) and it.source == ID_TEXT for it in self.members)

    def state(self) -> State:
        parts = {str(k): member_state(member) for k, member in enumerate(self.members)}
        parts["sources"], parts["memory"] = State(vars(self.sources)), self.memory.state()
        parts["blend"] = State(meta=asdict(self.blend))
        parts["fallback"] = State(meta=asdict(self.fallback))
        return nest(parts)

    def restore(self, state: State) -> None:
        self.sources = Sources(**unnest(state, "sources").arrays)
        self.memory = Memory.from_state(unnest(state, "memory"))
        self.blend, self.fallback = Blend(**state.meta["blend"]), Blend(**state.meta["fallback"])
        count = len(self.blend.weights)
        self.members = [restore_member(unnest(state, str(k))) for k in range(count)]

    def _learn(self, context: Context, rows: Indices) -> None:
        self.memory = Memory.of(context.data, rows)
        for done, member in enumerate(self.members):
            context.progress("Fitting the blend", done, len(self.members))
            member.fit(context, rows)

    def _leading_net(self) -> Net | None:
        shares = zip(self.members, self.fallback.shares, strict=True)
        nets = {member: share for member, share in shares if isinstance(member, Net)}
        return max(nets, key=nets.__getitem__, default=None)

    def _context(self, data: NodeData) -> Context:
        return Context(self.memory.recall(data)[0], self.sources)

    def _logits(self, context: Context) -> Table:
        blends, choice = (self.blend, self.fallback), _far_from_labels(context).astype(np.intp)
        weights = np.array([blend.weights for blend in blends], np.float32)
        logits = np.array([blend.bias for blend in blends], np.float32)[choice]
        for k, member in enumerate(self.members):
            if (weight := weights[choice, k]).any():
                logits += weight[:, None] * member.scores(context, _known(context.data))
        return np.asarray(logits)


def _travels(member: Member, data: NodeData) -> bool:
    """Whether what it learns holds where no label is near. A network that has only degrees to go
    on learns to tell this graph's communities by them."""
    return not member.reads_labels and (data.has_features or not isinstance(member, Net))


def _known(data: NodeData) -> Indices:
    return np.flatnonzero(data.labels != UNKNOWN)


def _far_from_labels(context: Context) -> NDArray[np.bool_]:
    edges, near = context.data.adjacency, context.data.labels != UNKNOWN
    for _ in range(_STEPS_OF_REACH):
        reached = near.astype(np.float32)
        near = near | (edges @ reached + reached @ edges > 0)
    return np.asarray(~near)
