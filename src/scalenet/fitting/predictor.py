"""A fitted model with all that it takes to apply it to a user's data, and to save it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf, history_of
from scalenet.errors import InputError
from scalenet.features.checks import giveaway_notes, no_evidence
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import data_hash, examples_of, in_id_order, knowing, view_of
from scalenet.fitting.expectations import Expectations, check_reading, with_names_of
from scalenet.fitting.holding_out import Conditions, given_split
from scalenet.fitting.procedure import Learnt
from scalenet.fitting.recognition import Memory
from scalenet.fitting.scoring import Scored
from scalenet.graph import Graph, Indices, Split, as_text, united, without
from scalenet.graph_set import Data, GraphSet
from scalenet.io.cutoffs import every_node_at, moment_of, until
from scalenet.memory import release_garbage
from scalenet.models.base import Model
from scalenet.models.making import make_model
from scalenet.run import Run
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GraphSettings
from scalenet.settings.models import Settings
from scalenet.state import State
from scalenet.tasks.classes import Classes
from scalenet.tasks.splits import TARGETS, stratified_folds
from scalenet.tasks.target import Examples, Target, concatenate
from scalenet.train.loop import History, with_gradients
from scalenet.view import View

_FAR_FEWER_LABELS = 0.4
_FOLDS_TO_SCORE = 10


class Predictions(NamedTuple):
    table: pd.DataFrame
    notes: list[str]
    """Reasons for doubt, in plain lines."""


@dataclass(frozen=True)
class Facts:
    """The estimators show each under its name with an underscore."""

    scores: dict[str, Any] | None
    epochs: int
    label_counts: dict[str, int]
    refitted: bool
    notes: list[str]
    reading: dict[str, Any]
    data_hash: str
    held_out: str = ""
    split_by: str = "random"
    folds: int = 1


class _Prepared(NamedTuple):
    """Data in the order of its ids, as a model sees it."""

    data: Data
    positions: Any
    view: View
    """With the labels that may be inputs."""
    given: Examples
    roles: Split
    recalled: int


@dataclass(frozen=True, eq=False)
class Predictor:
    options: dict[str, Any]
    """Those that the user gave."""
    settings: Settings
    encoder: FeatureEncoder
    target: Target
    model: Model
    memory: Memory
    expectations: Expectations
    facts: Facts
    scored: Scored | None = None
    """The fits before any refit. They refer to the user's data, so they are never saved."""
    cautions: Sequence[str] = ()
    """Reasons to doubt its scores."""
    history: History | None = None

    @classmethod
    @with_gradients()
    def fit(cls, given: Data, settings: Settings, options: dict[str, Any], run: Run) -> Self:
        """Learn on the data's split. If it has none: draw one, score, then use every label."""
        evaluation = EvaluationSettings.parse(**EvaluationSettings.among(options))
        data, _ = in_id_order(given)
        release_garbage(len(data.ids))
        conditions = Conditions.of(data, evaluation, settings.seed)
        learnt = Learnt.of(conditions, settings, run, make_model)
        scored, fit, view, target = learnt.scored, learnt.chosen, learnt.view, learnt.target
        view.forget()
        release_garbage(len(data.ids))
        encoder, train, val = fit.problem.encoder, fit.problem.view.known, fit.problem.val
        cautions = giveaway_notes(data, (train + val).rows, encoder, fit.model.inputs().id_text)
        roles = (
            (view.known, val[:0], val.rows[:0])
            if learnt.refitted
            else (train, val, fit.problem.split.test)
        )
        if conditions.changes:  # The data is to be recognised as it was given.
            view = replace(view, features=encoder.transform(knowing(data, view.known.rows)))
        held_out = conditions.sentence(len(scored.fits))
        rule = target.rule_notes(data.items[:-1]) if isinstance(target, Classes) else []
        facts = Facts(
            scores=scored.scores,
            epochs=fit.fitted.epochs,
            label_counts={"train": len(train), "val": len(val), "test": len(scored.test)},
            refitted=learnt.refitted,
            notes=[*encoder.notes, *cautions, *fit.notes, *rule, held_out, *scored.notes()],
            reading=dict(data.reading),
            data_hash=data_hash(given, data, view),
            held_out=held_out,
            split_by=conditions.way,
            folds=len(scored.fits),
        )
        kept = (
            encoder,
            target,
            learnt.model,
            Memory.of(view, *roles),
            Expectations.of(data, encoder),
        )
        return cls(options, fit.settings, *kept, facts, scored, cautions, fit.fitted.history)

    @property
    def items(self) -> str:
        return "graphs" if isinstance(self.settings, GraphSettings) else "nodes"

    def predictions(self, given: Data, as_of: Any = None) -> Predictions:
        given, timing = self._as_of(self._reconciled(given), as_of)
        new = self._prepare(given)
        rows = given.predicted if isinstance(given, Graph) else np.arange(len(given.ids))
        positions = new.positions[rows]
        raw = self.model.predict(new.view, np.sort(positions))[positions.argsort().argsort()]
        if not np.isfinite(raw).all():
            raise InputError(
                "The model's outputs overflow. Look for weights or features that are far larger "
                "than those it was fitted on."
            )
        parts = np.full(len(given.ids), None)
        parts[new.roles.train], parts[new.roles.val], parts[new.roles.test] = "train", "val", "test"
        answers = self.target.answers(raw)
        columns = self.target.table(answers, pd.array(parts[positions], dtype="str"))
        notes = [*timing, *self._unread_labels(new), *self._caveats(new)]
        notes += self.target.notes(answers, self.items)
        if isinstance(given, AsOf):
            columns = {"cutoff": given.cutoffs.array} | columns
        if isinstance(given, Graph):
            columns["no_evidence"] = blind = no_evidence(given, self.encoder)[rows]
            if blind.any():
                notes.append(
                    f"Nodes with no edges and no features: {blind.sum():,}. Their predictions are "
                    "guesses, marked in the column no_evidence."
                )
        return Predictions(pd.DataFrame(columns, index=_id_index(given, rows)), notes)

    def embeddings(self, given: Data, as_of: Any = None) -> pd.DataFrame:
        given, _ = self._as_of(self._reconciled(given), as_of)
        new, rows = self._prepare(given), getattr(given, "predicted", slice(None))
        vectors = self.model.embeddings(new.view)[new.positions[rows]]
        return pd.DataFrame(vectors, index=_id_index(given, rows)).add_prefix("e_")

    def score(self, given: Data) -> tuple[float, list[str]]:
        """By the task's default metric, with reasons for doubt."""
        new, metric = self._prepare(self._reconciled(given)), self.target.default_metric
        data, split = new.data, self._own_split(new.data)
        rows = without(data.labelled(split.test if split else None), new.roles.train, new.roles.val)
        target = self.target.extended(data.labels[rows]) if data.labels is not None else self.target
        if len(scored := examples_of(data, target).among(rows)):
            # Where `predict` would read the labels round a row, so does its score.
            reads = self.model.inputs().labels and not split and self.facts.split_by != "time"
            folds = stratified_folds(scored, target, _FOLDS_TO_SCORE if reads else 1, seed=0)
            pieces, raws = [*filter(len, folds)], []
            for piece in pieces:
                view = new.view.with_labels(new.view.known.without(piece.rows))
                raws.append(self.model.predict(view, piece.rows))
            score = target.score(metric, np.concatenate(raws), concatenate(pieces).y)
            return score, [*self._caveats(new._replace(view=view))]
        comparable = (
            self.facts.scores and (not split or self.options.get("refit")) and len(data.labelled())
        )
        if comparable and data_hash(given, data, new.view) == self.facts.data_hash:
            return float((self.facts.scores or {})[metric]), []
        raise InputError(
            f"The {self.items} have no test label that the model has not already learnt from. "
            "The scores that fit measured on held-out labels are in scores_."
        )

    def parts(self) -> dict[str, State]:
        settings = self.settings.model_dump(mode="json")
        about = {"items": self.items, "task": self.target.task, "options": self.options}
        return {
            "predictor": State(meta=about | {"settings": settings, "facts": asdict(self.facts)}),
            "target": State(meta=self.target.to_json()),
            "memory": State.of(self.memory, vars(self.memory)),
            "expectations": State(meta=vars(self.expectations)),
            "encoder": self.encoder.state(),
            "model": self.model.state(),
        }

    @classmethod
    def from_parts(cls, parts: Mapping[str, State]) -> Self:
        about, encoder = parts["predictor"].meta, FeatureEncoder.from_state(parts["encoder"])
        kind = GraphSettings if about["items"] == "graphs" else Settings
        settings = kind.parse(**about["settings"])
        target, model = TARGETS[about["task"]](**parts["target"].meta), make_model(settings)
        model.restore(parts["model"])
        memory, facts = Memory(**parts["memory"].values()), Facts(**about["facts"])
        expected = Expectations(**parts.get("expectations", State()).meta)
        return cls(about["options"], settings, encoder, target, model, memory, expected, facts)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a model file does: neither the user's data nor a GPU's tensors."""
        return self.from_parts, (self.parts(),), {"cautions": self.cautions}

    def _reconciled(self, given: Data) -> Data:
        check_reading(given, self.facts.reading)
        return with_names_of(self.encoder, given)

    def _as_of(self, given: Data, when: Any) -> tuple[Data, list[str]]:
        """The rows to predict, and a note if their time had to be assumed."""
        if isinstance(given, GraphSet):
            if when is not None:
                raise InputError("--as-of is for the nodes of one graph.")
            return given, []
        if not self.encoder.has_cutoffs:
            if isinstance(given, AsOf):
                raise InputError(
                    "The model was fitted without cutoffs. Give it one time, with --as-of."
                )
            return given if when is None else until(given, moment_of(given, when)[0]), []
        if isinstance(given, AsOf) and when is None:
            return given, []
        time, shown = moment_of(history_of(given), when)
        known = knowing(given, self._shown_rows(given))
        note = f"Predicted as of the last event, {shown}. --as-of sets another time."
        return every_node_at(known, time, shown), [note] * (when is None)  # type: ignore[arg-type]

    def _shown_rows(self, data: Data) -> Indices:
        if not (split := self._own_split(data)):
            return data.labelled()
        learnt = self.memory.trained_on(data.keys) if isinstance(data, AsOf) else split.train
        return data.labelled(
            united(split.train, split.val, learnt if self.facts.refitted else split.train)
        )

    def _prepare(self, unordered: Data) -> _Prepared:
        """Test labels are never inputs. A label that is given wins over a remembered one."""
        data, positions = in_id_order(unordered)
        view = view_of(knowing(data, self._shown_rows(data)), self.encoder, self.target)
        self.expectations.check(data, self.encoder)
        given = examples_of(data, self.target)
        roles, remembered = self.memory.recall(view, given)
        split = self._own_split(data)
        shown = given.among(united(split.train, split.val)) if split else given.without(roles.test)
        if not self.settings.learn_from_val:
            shown, remembered = shown.without(roles.val), remembered.without(roles.val)
        recalled = remembered.without(shown.rows)
        view = view.with_labels(shown + recalled)
        return _Prepared(data, positions, view, given, roles, len(recalled))

    def _own_split(self, data: Data) -> Split | None:
        return given_split(data, self.options.get("split_index", 0) if len(data.splits) > 1 else 0)

    def _unread_labels(self, new: _Prepared) -> Iterator[str]:
        if not self.model.inputs().labels and self.target.exclusive:
            return
        rows = new.data.labelled()
        if split := self._own_split(new.data):
            rows = without(rows, split.test)
            if count := len(without(rows, split.train, split.val)):
                yield f"Labels in no part of the split, which are not read: {count:,}."
        if len(strange := without(rows, new.given.rows)):
            what = "of classes that the model lacks" if self.target.exclusive else "out of range"
            example = as_text(new.data.labels)[strange[0]]
            yield f"Labels {what}, which are not read: {len(strange):,}, such as {example!r}."

    def _caveats(self, new: _Prepared) -> Iterator[str]:
        if not (share := self.model.inputs().labels):
            return
        relies, known = f"{share:.0%} of the model relies on known labels", len(new.view.known)
        doubt = "It may do far worse than was measured, and is no longer calibrated."
        if not known:
            yield f"{relies}, and this graph has none. The rest of it carries on. {doubt}"
        elif known < _FAR_FEWER_LABELS * self.memory.labelled_share * len(new.view.ids):
            yield f"{relies}, and this graph has far fewer than the fit: {known:,}. {doubt}"
        elif new.recalled:
            yield f"{relies}. Of those that it was fitted on, {new.recalled:,} fill in gaps."


def _id_index(data: Data, rows: Any) -> pd.Index:
    """Ids of one kind get back the type that they lost beside those of others."""
    return data.ids[rows].infer_objects().rename("id")
