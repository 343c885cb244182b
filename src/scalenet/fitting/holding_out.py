"""How labels are held out, so that those rows resemble the rows that the model is for."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.errors import InputError, unknown_name
from scalenet.fitting.arrivals import clock_by, clock_of
from scalenet.fitting.likeness import (
    better_connected,
    rows_to_predict,
    thinned,
    with_their_gaps,
)
from scalenet.fitting.remoteness import remoteness
from scalenet.graph import Graph, Indices, Split, as_key, united
from scalenet.graph_set import Data, GraphSet, nodes_of, with_nodes
from scalenet.io.times import dates_a_row, holds_dates
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.tasks.splits import (
    AT_RANDOM,
    TARGETS,
    Clock,
    Fold,
    HoldOut,
    cross_validation_folds,
    split_examples,
    varies,
)
from scalenet.tasks.target import Examples, Target, concatenate

FOLDS = 5
# Fewer labels, or groups of them, are cross-validated, unless five fits would take long.
_FEW, _MOST_CROSS_VALIDATED = 300, 20_000
_PERIODS = 50
_AS_ASKED = "as --split-by asks"


@dataclass(frozen=True, eq=False)
class Conditions:
    """Those under which a model is chosen, calibrated and scored."""

    data: Data
    """With only the columns and values that a model may learn from."""
    evaluation: EvaluationSettings
    seed: int
    wanted: Indices
    """The rows that the model is for, if they are there."""
    way: str = "random"
    """Or `time`, `community` or `group`."""
    how: str = "at random"
    why: str = ""
    hold_out: HoldOut = AT_RANDOM
    for_tests: HoldOut | None = None
    """If test rows are held out more strictly than those that make choices."""
    clusters: Indices | None = None
    """Each row's, if the rows of one fare alike."""
    thins: bool = False
    """Whether test nodes lose edges."""
    changes: list[str] = field(default_factory=list)
    """What else was done to make the rows alike, as clauses."""

    @classmethod
    def of(cls, data: Data, evaluation: EvaluationSettings | None = None, seed: int = 0) -> Self:
        """No test label of a given split is read."""
        evaluation = evaluation or EvaluationSettings.parse()
        target, known = _known(data, split := given_split(data, evaluation.split_index))
        wanted = rows_to_predict(data, split)
        found = cls(data, evaluation, seed, wanted)
        if (asked := evaluation.split_by) == "random":
            return replace(found, why=_AS_ASKED)
        held = known.rows if split is None else united(*split)
        data, changes = with_their_gaps(data, held, wanted, seed)
        found = replace(found, changes=changes)
        if asked not in (None, "time", data.reading.get("cutoff")):
            return found._by_column(data, str(asked), target, known)
        found = replace(found, data=data)
        if timed := clock_of(data, known.rows, wanted, insist=asked is not None):
            return found._by_time(*timed, target, known)
        if not len(wanted):
            return replace(found, why=f"as nothing shows how other {data.items} will differ")
        found = replace(found, why=f"as the labelled {data.items} are like those to predict")
        if not isinstance(data, Graph) or not data.n_edges:
            return found
        if split is None and better_connected(data.adjacency, known.rows, wanted):
            change = "test nodes kept only as many edges as the nodes to predict have"
            found = replace(found, thins=True, changes=[*changes, change])
        if remote := remoteness(data, known, wanted, target, seed):
            hold_out, for_tests, clusters = remote
            how = "by community" + ", some with every label hidden" * (hold_out.far is not None)
            why = "as the nodes to predict lie further from known labels than the labelled do"
            found = replace(found, way="community", how=how, why=why, clusters=clusters)
            found = replace(found, hold_out=hold_out, for_tests=for_tests)
        return found

    def split(self) -> Split:
        """One of the data's own splits; if it has none, a draw from its labels."""
        if split := given_split(self.data, self.evaluation.split_index):
            return split
        target, known = _known(self.data, None)
        shares = self.evaluation.val_share, self.evaluation.test_share
        split = split_examples(known, target, self.seed, *shares, self.for_tests or self.hold_out)
        if self.for_tests is None:
            return split
        return self._testing(Fold(known.without(split.test), known.among(split.test)), target)

    def splits(self) -> list[Split]:
        """That one; or if its test would say little, one for each fold of a cross-validation."""
        if self.data.splits or "test_share" in self.evaluation.given():
            return [self.split()]
        known, groups = self.data.labelled(), (self.for_tests or self.hold_out).groups
        sizes = np.ones(len(known)) if groups is None else np.bincount(groups[known])
        # Kish's effective number: a few large groups count for little more than themselves.
        if len(known) ** 2 >= _FEW * (sizes @ sizes) or len(known) > _MOST_CROSS_VALIDATED:
            return [self.split()]
        # The earlier half of the periods is only learnt from.
        folds = self.folds(2 * FOLDS - 1)[-FOLDS:] if self.way == "time" else self.folds(FOLDS)
        target, _ = _known(self.data, None)
        return [self._testing(fold, target) for fold in folds] or [self.split()]

    def untested(self) -> Split:
        """Of every label, into training and validation."""
        target, known = _known(self.data, None)
        return self._testing(Fold(known, known[:0]), target)

    def folds(self, count: int) -> list[Fold]:
        target, known = _known(self.data, None)
        return cross_validation_folds(
            known, target, count, self.seed, self.for_tests or self.hold_out
        )

    def _testing(self, fold: Fold, target: Target) -> Split:
        share = self.evaluation.val_share / (1 - self.evaluation.test_share * bool(len(fold.held)))
        train, val, _ = split_examples(fold.train, target, self.seed, share, 0, self.hold_out)
        if not varies(fold.train.among(train)):  # The few labels that differ were all drawn.
            train, val = fold.train.rows, val[:0]
        return Split(train, val, fold.held.rows)

    def at_test(self, data: Data, split: Split) -> Data:
        """The data in which a split's test rows are predicted."""
        if not (self.thins and isinstance(data, Graph) and len(split.test)):
            return data
        return thinned(data, split, self.wanted, self.seed)

    @property
    def is_shifted(self) -> bool:
        """Whether the rows to predict are known to be harder than a model's own folds show."""
        return self.thins or self.way == "community"

    def sentence(self, folds: int = 1) -> str:
        """How rows were held out, and why."""
        why = "" if self.way == "random" and self.changes else f", {self.why}"
        said = f"Labels were held out {self.how}{why}"
        if self.data.splits:
            said = "The split was used as given"
            said += f", and within it labels were held out {self.how}{why}" * (self.way != "random")
        if folds > 1:
            said += f", in {folds} folds, since one test would say too little"
        return "; ".join([said, *self.changes]) + "."

    def _by_time(self, clock: Clock, what: str, target: Target, known: Examples) -> Self:
        hold_out, asked = HoldOut(clock), self.evaluation.split_by
        train, val, _ = split_examples(known, target, self.seed, 0.2, 0.2, hold_out)
        if not self.data.splits and not clock.is_forward(*map(known.among, (train, val))):
            why = f"the {what} do not part the labels into periods that each have several values"
            if asked:
                raise InputError(f"--split-by {asked} is not possible: {why}.")
            return replace(self, why=f"as {why}")
        why = _AS_ASKED if asked else "as the model is for later ones"
        periods = np.full(len(clock.times), -1)
        ranks = pd.Series(clock.times[known.rows]).rank().to_numpy() - 0.5
        periods[known.rows] = ranks / len(known) * (2 * FOLDS if len(known) < _FEW else _PERIODS)
        how = f"by time, those with the latest {what}"
        return replace(self, way="time", how=how, why=why, hold_out=hold_out, clusters=periods)

    def _by_column(self, data: Data, asked: str, target: Target, known: Examples) -> Self:
        cells, name = _column(self.data, asked)
        if any(map(pd.api.types.is_list_like, cells.dropna())):
            raise InputError(f"--split-by needs one value in each cell, and {name!r} has several.")
        if holds_dates(cells) or dates_a_row(cells):
            return replace(self, data=data)._by_time(*clock_by(cells), target, known)
        codes, distinct = as_key(cells).factorize()
        labelled = codes[data.labelled()]
        if len(np.unique(labelled[labelled >= 0])) < 2:
            raise InputError(f"--split-by needs labels in two or more groups of {name!r}.")
        if len(np.unique(labelled)) == len(labelled):
            raise InputError(f"--split-by needs groups, and no two rows have the same {name!r}.")
        groups = np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)
        # New groups will have other values, so there is nothing to learn from these.
        columns = nodes_of(data).columns.drop(columns=name, errors="ignore")
        found = replace(self, data=with_nodes(data, replace(nodes_of(data), columns=columns)))
        if len(np.unique(groups[known.rows])) < 2:  # A given split has the others in its test.
            return found
        found = replace(found, way="group", how=f"a whole {name!r} at a time", why=_AS_ASKED)
        found = replace(found, hold_out=HoldOut(groups=groups), clusters=groups)
        if not data.splits:
            scorable = concatenate([known[:0], *(fold.held for fold in found.folds(FOLDS))])
            if not varies(scorable):
                raise InputError(
                    f"--split-by {asked} is not possible: outside one group of {name!r}, the "
                    "labels all have one value."
                )
        return found


def given_split(data: Data, index: int) -> Split | None:
    if index >= max(count := len(data.splits), 1):
        has = f"its splits are 0 to {count - 1}" if count else "it has no stored splits"
        raise InputError(f"The graph has no split {index}: {has}.")
    return data.splits[index] if count else None


def _known(data: Data, split: Split | None) -> tuple[Target, Examples]:
    rows = data.labelled(united(split.train, split.val) if split else None)
    target = TARGETS[data.task].of((labels := data.check_labels())[rows])
    return target, target.examples(labels).among(rows)


def _column(data: Data, asked: str) -> tuple[pd.Series, str]:
    """A value for each row. A graph of a set has that of its first node."""
    nodes = nodes_of(data)
    rows = data.nodes if isinstance(data, AsOf) else slice(None)
    rows = data.offsets[:-1] if isinstance(data, GraphSet) else rows
    tables = [(data.aside, slice(None)), (nodes.columns, rows), (nodes.aside, rows)]
    for table, rows in tables:
        for name in table.columns:
            if asked in (name, name.lower()):
                return table[name].iloc[rows].reset_index(drop=True), name
    names = dict.fromkeys(name for table, _ in tables for name in table)
    raise unknown_name("column to split by", asked, ["random", "time", *names])
