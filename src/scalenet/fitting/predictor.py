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
from scalenet.fitting.expectations import TO_GO_ON, Expectations, check_reading, with_names_of
from scalenet.fitting.extracts import Degrees
from scalenet.fitting.holding_out import Conditions, given_split
from scalenet.fitting.procedure import Learnt
from scalenet.fitting.recognition import Memory
from scalenet.fitting.rows import ROWS_SAMPLED, every_row, id_index, rows_named, sampled_rows
from scalenet.fitting.scoring import Scored
from scalenet.fitting.shift import Distributions
from scalenet.graph import Graph, Indices, Split, as_text, some_of, united, without
from scalenet.graph_set import Data, GraphSet, nodes_of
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
from scalenet.tasks.metrics import Array
from scalenet.tasks.splits import TARGETS, stratified_folds
from scalenet.tasks.target import Examples, Raw, Target, concatenate
from scalenet.train.loop import History, with_gradients
from scalenet.view import View

_FAR_FEWER_LABELS = 0.4
_FOLDS_TO_SCORE = 10
_SHIFTS_MEASURED = 3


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


class Seen(NamedTuple):
    """Data in the order of its ids, as a model sees it."""

    data: Data
    positions: Any
    view: View
    """With the labels that may be inputs."""
    given: Examples
    roles: Split
    recalled: int

    @property
    def parts(self) -> Array:
        """For the column `split`."""
        parts = np.full(len(self.data.ids), None)
        parts[self.roles.train], parts[self.roles.val] = "train", "val"
        parts[self.roles.test] = "test"
        return parts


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
    distributions: Distributions
    degrees: Degrees | None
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
        predicted = target.quantities(learnt.model.predict(view, sampled_rows(data)))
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
            Distributions.of(data, encoder, predicted),
            None if isinstance(data, GraphSet) else Degrees.of(nodes_of(data)),
        )
        return cls(options, fit.settings, *kept, facts, scored, cautions, fit.fitted.history)

    @property
    def items(self) -> str:
        return "graphs" if isinstance(self.settings, GraphSettings) else "nodes"

    def predictions(
        self, given: Data, as_of: Any = None, ids: Any = None, *, force: bool = False
    ) -> Predictions:
        """For every row, or those of some `ids`."""
        given, gaps = self.admitted(given, force=force)
        timed, timing = self.as_of(given, as_of)
        new = self.seen(timed, force=force)
        rows = every_row(timed) if ids is None else rows_named(timed, ids)
        positions = new.positions[rows]
        distinct, order = np.unique(positions, return_inverse=True)
        raw = self.model.predict(new.view, distinct)[order]
        blind = no_evidence(timed, self.encoder)[rows] if isinstance(timed, Graph) else None
        cutoffs = timed.cutoffs[rows] if isinstance(timed, AsOf) else None
        table = self.table(raw, id_index(timed, rows), new.parts[positions], cutoffs, blind)
        notes = [*timing, *gaps, *self.doubts(new, force=force)]
        if ids is None:
            notes += self.target.notes(self.target.answers(raw), self.items)
        if ids is None and isinstance(timed, AsOf) == isinstance(given, AsOf) and as_of is None:
            some = self.target.quantities(raw[some_of(len(raw), 5 * ROWS_SAMPLED)])
            notes += self.distributions.spread_note(timed, some, self.target.quantity_names)
        if blind is not None and blind.any():
            notes.append(
                f"Nodes with no edges and no features: {blind.sum():,}. Their predictions are "
                "guesses, marked in the column no_evidence."
            )
        return Predictions(table, notes)

    def table(self, raw: Raw, ids: pd.Index, parts: Any, cutoffs: Any, blind: Any) -> pd.DataFrame:
        """Rows of predictions.csv. The last two are None where there is no such column."""
        columns = self.target.table(self.target.answers(finite(raw)), pd.array(parts, dtype="str"))
        columns = columns if cutoffs is None else {"cutoff": cutoffs.array} | columns
        return pd.DataFrame(columns | ({} if blind is None else {"no_evidence": blind}), index=ids)

    def embeddings(
        self, given: Data, as_of: Any = None, ids: Any = None, *, force: bool = False
    ) -> pd.DataFrame:
        given, _ = self.as_of(self.admitted(given, force=force)[0], as_of)
        new = self.seen(given, force=force)
        rows = every_row(given) if ids is None else rows_named(given, ids)
        vectors = self.model.embeddings(new.view)[new.positions[rows]]
        return pd.DataFrame(vectors, index=id_index(given, rows)).add_prefix("e_")

    def score(self, given: Data) -> tuple[float, list[str]]:
        """By the task's default metric, with reasons for doubt."""
        new, metric = self.seen(self._reconciled(given)), self.target.default_metric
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
            "distributions": State(meta=self.distributions.to_json()),
            "degrees": State.of(self.degrees, vars(self.degrees)) if self.degrees else State(),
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
        expected = Expectations(**parts["expectations"].meta)
        distributions = Distributions.from_json(parts["distributions"].meta)
        degrees = Degrees(**saved) if (saved := parts["degrees"].arrays) else None
        checks = expected, distributions, degrees
        return cls(about["options"], settings, encoder, target, model, memory, *checks, facts)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a model file does: neither the user's data nor a GPU's tensors."""
        return self.from_parts, (self.parts(),), {"cautions": self.cautions}

    def admitted(self, given: Data, *, force: bool) -> tuple[Data, list[str]]:
        """Unless it was read otherwise than the data of the fit, or is an extract of that. With
        notes on edges that it seems to lack."""
        given, encoder = self._reconciled(given), self.encoder
        reads_edges = self.settings.model != "mlp" or encoder.aggregates or encoder.structure
        degrees = self.degrees if reads_edges and not force else None
        return given, degrees.check(nodes_of(given)) if degrees else []

    def doubts(self, new: Seen, *, force: bool) -> list[str]:
        """What has shifted since the fit. An input that is plainly broken is refused."""
        shifts = self.distributions.shifts(new.data, self.encoder)
        notes, rows = [*self._unread_labels(new), *self._caveats(new)], sampled_rows(new.data)

        def predicted(view: View) -> Array:
            return self.target.quantities(self.model.predict(view, rows))

        now = predicted(new.view) if shifts else np.empty(0)
        for it in shifts[:_SHIFTS_MEASURED]:
            redrawn = view_of(self.with_earlier_labels(it.redrawn()), self.encoder, self.target)
            then = predicted(redrawn.with_labels(new.view.known))
            reliance = self.distributions.reliance(now, then, it.how)
            if it.fault and not force:
                advice = f"Restore its values, or fit again. {TO_GO_ON}"
                raise InputError(f"{it.subject} {it.fault}. {reliance} {advice}")
            notes.append(f"{it.subject} has shifted: {it.contrast}. {reliance}")
        if rest := [it.subject.removeprefix("The ") for it in shifts[_SHIFTS_MEASURED:]]:
            notes.append(f"{len(rest):,} more have shifted: {'; '.join(rest[:10])}.")
        return notes

    def with_earlier_labels(self, data: Data) -> Data:
        return knowing(data, self._shown_rows(data))

    def _reconciled(self, given: Data) -> Data:
        check_reading(given, self.facts.reading)
        return with_names_of(self.encoder, given)

    def as_of(self, given: Data, when: Any) -> tuple[Data, list[str]]:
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
        known = self.with_earlier_labels(given)
        note = f"Predicted as of the last event, {shown}. --as-of sets another time."
        return every_node_at(known, time, shown), [note] * (when is None)  # type: ignore[arg-type]

    def _shown_rows(self, data: Data) -> Indices:
        if not (split := self._own_split(data)):
            return data.labelled()
        learnt = self.memory.trained_on(data.keys) if isinstance(data, AsOf) else split.train
        return data.labelled(
            united(split.train, split.val, learnt if self.facts.refitted else split.train)
        )

    def seen(self, unordered: Data, *, force: bool = False) -> Seen:
        """Test labels are never inputs. A label that is given wins over a remembered one."""
        data, positions = in_id_order(unordered)
        view = view_of(self.with_earlier_labels(data), self.encoder, self.target)
        if not force:
            self.expectations.check(data, self.encoder)
        given = examples_of(data, self.target)
        roles, remembered = self.memory.recall(view, given)
        split = self._own_split(data)
        shown = given.among(united(split.train, split.val)) if split else given.without(roles.test)
        if not self.settings.learn_from_val:
            shown, remembered = shown.without(roles.val), remembered.without(roles.val)
        recalled = remembered.without(shown.rows)
        view = view.with_labels(shown + recalled)
        return Seen(data, positions, view, given, roles, len(recalled))

    def _own_split(self, data: Data) -> Split | None:
        return given_split(data, self.options.get("split_index", 0) if len(data.splits) > 1 else 0)

    def _unread_labels(self, new: Seen) -> Iterator[str]:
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

    def _caveats(self, new: Seen) -> Iterator[str]:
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


def finite(raw: Raw) -> Raw:
    if not np.isfinite(raw).all():
        raise InputError(
            "The model's outputs overflow. Look for weights or features that are far larger "
            "than those it was fitted on."
        )
    return raw
