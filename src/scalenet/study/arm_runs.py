"""The runs of a study's arms on one dataset, trained as `fit` would or under a protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from scalenet.errors import InputError
from scalenet.features.checks import giveaway_notes
from scalenet.fitting.digest import digest
from scalenet.fitting.encoding import in_id_order
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.scoring import Scored
from scalenet.fitting.split_fit import Problem, fit_split
from scalenet.graph import Graph, united
from scalenet.graph_set import Data, GraphSet
from scalenet.models.base import Fitted
from scalenet.models.making import make_model
from scalenet.paper.h008b import run_seeds
from scalenet.paper.imbalance import imbalanced
from scalenet.run import Run
from scalenet.runs.jobs import Job
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import OWN_MODULE, graph_entry, resolve_graph_settings
from scalenet.settings.models import Settings, model_entry, resolve_settings
from scalenet.settings.study import SPLIT_OPTIONS, Handicaps
from scalenet.settings.task import METRICS
from scalenet.settings.training import TrainSettings
from scalenet.study.modules import UserModule
from scalenet.tasks.splits import TARGETS

# Fixed, rather than shared out among the workers, since a stack's size affects the last bits.
_STACKED = 32

Records = list[dict[str, Any]]
"""For each seed, fields of a `RunRecord`."""


class ArmRuns:
    def __init__(self, given: Data, protocol: Any, agreement: bool) -> None:
        target = TARGETS[given.task].of(given.check_labels())
        if protocol and (isinstance(given, Graph) or not target.exclusive):
            raise InputError(f"The protocol {protocol!r} classifies whole graphs.")
        if agreement and (protocol or not target.exclusive):
            raise InputError("'agreement' is for classes, and not under a protocol.")
        if not all(len(given.labelled(split.test)) for split in given.splits):
            raise InputError(f"No test {given.items} have a label, so there is nothing to compare.")
        self._protocol, self._agreement = protocol, agreement
        self._data = given if protocol else in_id_order(given)[0]
        self.data_hash = digest(self._data)

    def options_of(self, model: str | None) -> set[str]:
        """What a model takes; None stands for a user's module."""
        shares = () if self._protocol else SPLIT_OPTIONS
        if isinstance(self._data, GraphSet):
            return {*graph_entry(model or OWN_MODULE).accepted, *shares}
        own = model_entry(model).accepted if model else TrainSettings.model_fields
        return {*own, *["preset"] * ("fanout" in own), *shares, *Handicaps.model_fields}

    def stored_split(self, seed: int) -> int | None:
        """Seeds take the stored splits in turn. Without any, each seed draws its own."""
        return seed % len(self._data.splits) if self._data.splits else None

    def jobs(self, options: Mapping[str, Any], module: Any, seeds: Sequence[int]) -> Iterator[Job]:
        """A job a seed, or one for many where they can be stacked."""
        data = self._data
        shares = EvaluationSettings.parse(**EvaluationSettings.among(options))
        handicaps = Handicaps.parse(**(Handicaps.among(options) if data.items == "nodes" else {}))
        given = {k: it for k, it in options.items() if k not in shares.given() | handicaps.given()}
        settings: Settings
        if isinstance(data, GraphSet):
            named = {"model": OWN_MODULE} if module else {}
            settings = resolve_graph_settings(given | named, self._protocol)
        elif module:
            settings = Settings(**TrainSettings.parse(**given).given())
        else:
            settings = resolve_settings(given, data.name)
        if handicaps.imbalance and data.task != "classification":
            raise InputError(f"'imbalance' is for classes, and the task is {data.task}.")
        if handicaps.zero_input and isinstance(data, Graph):
            zeros = np.zeros((data.n_nodes, 1), np.float32)
            data = replace(data, features=zeros, columns=data.columns.iloc[:, :0], logs=())
        arm = _Arm(data, settings, shares, module, handicaps.imbalance, self._agreement)
        # Everything that the arm holds. The module's code is the caller's to add.
        key = {
            "data": self.data_hash,
            "arm": digest([handicaps, replace(arm, data=None, module=None)]),
        }
        size = _STACKED if self._protocol and settings.entry.load().stacks else 1
        for group in (tuple(seeds[k : k + size]) for k in range(0, len(seeds), size)):
            call = arm.under_protocol if self._protocol else arm.as_fit
            yield Job(key | {"seeds": group}, partial(call, group))


@dataclass(frozen=True, eq=False)
class _Arm:
    data: Any
    settings: Any
    shares: EvaluationSettings
    module: UserModule | None
    imbalance: float | None
    agreement: bool

    def under_protocol(self, seeds: Sequence[int], run: Run) -> Records:
        return [self._record(*it) for it in run_seeds(self.data, self.settings, seeds, self.module)]

    def as_fit(self, seeds: Sequence[int], run: Run) -> Records:
        data, settings = self.data, self.settings.model_copy(update={"seed": seeds[0]})
        index, more = seeds[0] % max(len(data.splits), 1), dict[str, Any]()
        conditions = Conditions.of(
            data, self.shares.model_copy(update={"split_index": index}), seeds[0]
        )
        split = conditions.split()
        if self.imbalance:
            rows, codes = data.labelled(split.train), data.labels.codes
            kept = imbalanced(data.adjacency, rows, codes[rows], self.imbalance)
            _, counts = np.unique(codes[kept], return_counts=True)
            split, more["imbalance"] = replace(split, train=kept), float(max(counts) / min(counts))
        problem, make = Problem.of(conditions, split), partial(make_model, module=self.module)
        scored = Scored.of([fit := fit_split(problem, settings, run, make)])
        if scored.scores is None:
            raise InputError("The labels are too few to leave any for the test.")
        known = united(problem.view.known.rows, problem.val.rows)
        record = self._record(scored.scores, len(known), fit.fitted)
        record["notes"] = giveaway_notes(data, known, problem.encoder, fit.model.inputs().id_text)
        if conditions.way != "random" or conditions.changes:
            record["notes"].append(conditions.sentence())
        if self.agreement:
            record["predictions"] = scored.answers.prediction.tolist()
        return [record | more | {"validation": np.nan_to_num(fit.merit()).tolist()}]

    def _record(self, scores: dict[str, Any], n_train: int, fitted: Fitted) -> dict[str, Any]:
        commonest = max(scores.get("support", {}).values(), default=0)
        return {
            "scores": {it: scores[it] for it in METRICS[self.data.task] if it in scores},
            "prior": commonest / scores["n"] if "accuracy" in scores else None,
            "n_train": n_train,
            "n_test": scores["n"],
            "parameters": fitted.parameters,
            "loss": fitted.history.losses[-1] if fitted.history and fitted.parameters else None,
            "epochs": fitted.epochs,
        }
