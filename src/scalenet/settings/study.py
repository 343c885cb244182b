"""What a study states before it runs: data, arms, seeds, hypotheses and decisions."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from scalenet.errors import InputError, unknown_name
from scalenet.settings.base import Options, first_mistake
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GraphSettings, ProtocolName
from scalenet.settings.models import Settings
from scalenet.settings.task import Metric

DEFAULT_STORE = Path("scalenet-runs")
MOST_SEEDS = 10_000
SPLIT_OPTIONS = ("val_share", "test_share", "split_by")

Outcome = Literal["confirmed", "refuted", "inconclusive"]
Level = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Search = dict[str, dict[str, Any]]


def _count_or_list(given: Any) -> Any:
    return range(min(given, MOST_SEEDS + 1)) if type(given) is int else given


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    _refuse_repeats(seeds)
    return tuple(sorted(seeds))


Seeds = Annotated[
    tuple[Seed, ...],
    Field(min_length=1, max_length=MOST_SEEDS),
    BeforeValidator(_count_or_list),
    AfterValidator(_distinct),
]


class Handicaps(Options):
    """Ways in which a study can make a node task harder."""

    imbalance: float | None = Field(None, ge=1)
    """Drop training labels until the largest class has this many times those of the smallest."""
    zero_input: bool = False
    """Replace the nodes' features by zeros."""


class Arm(Options):
    """One model with its options. Keys that are not named here are options of `fit`."""

    model: str | None = None
    """A built-in model; by default, the one that the arm is named after."""
    module: str | Callable[..., Any] | None = None
    """Your own torch module, as `file.py:Class` or `package.module:Class`."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the module's constructor."""
    search: bool = True
    """Whether the arm takes part in the study's search."""
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"module" if ":" in given else "model": given}
        if callable(given):
            return {"module": given}
        return _gather(given, cls, into="options")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.module is not None and self.model is not None:
            raise ValueError("an arm has a model or a module, not both")
        if self.module is None and self.arguments:
            raise ValueError("only a module takes arguments")
        return self


class Dataset(Options):
    """One set of data. Keys that are not named here are options for reading it."""

    data: Any = None
    """A dataset's name, a path, or a graph; by default, what the entry is named."""
    protocol: ProtocolName | None = None
    """The protocol for this dataset, in place of the study's."""
    training: dict[str, Any] = Field(default_factory=dict)
    """Options of `fit` for every arm on this dataset."""
    seeds: Seeds | None = None
    """The seeds for this dataset, in place of the study's."""
    search: Search = Field(default_factory=dict)
    """Candidates for this dataset, besides the study's and in place of those of the same name."""
    optional: bool = False
    """Leave a named dataset out unless it is in the download cache, or asked for by a flag."""
    published: dict[str, float] = Field(default_factory=dict)
    """Each arm's score as published elsewhere, to print beside the measured one."""
    reading: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_reading(cls, given: Any) -> Any:
        return _gather(given if isinstance(given, dict | cls) else {"data": given}, cls, "reading")


class Hypothesis(Options):
    """A claim about arm `a` against arm `b`, and the adjusted p-values that settle it."""

    a: str
    claim: Literal["beats", "at least matches"] = "beats"
    b: str
    confirm: Level = 0.05
    """`beats` needs p below this; `at least matches` needs no deficit with p below this."""
    falsify: Level = 0.05
    """`beats` falls with p at or above this; `at least matches` to a deficit with p below it."""
    margin: Annotated[float, Field(gt=0)] | None = None
    """The largest deficit that still matches, in the metric's units.
    If given, confirmation needs it ruled out."""
    dataset: str | None = None
    """The one dataset that the claim is about; by default, each of them."""
    rationale: str = ""

    @model_validator(mode="after")
    def _thresholds_leave_no_overlap(self) -> Self:
        if self.a == self.b:
            raise ValueError(f"{self.a!r} is compared with itself")
        if self.claim == "beats" and self.margin is not None:
            raise ValueError("only 'at least matches' takes a margin")
        overlap = self.confirm - self.falsify
        if (overlap if self.claim == "beats" else -overlap) > 0:
            raise ValueError(
                f"a p-value between confirm={self.confirm} and falsify={self.falsify} "
                "would both confirm and refute it"
            )
        return self


def _refuted_by_either_name(word: Any) -> Any:
    return "refuted" if word == "falsified" else word


class Decision(Options):
    """A row of the decision table: what follows from a pattern of verdicts."""

    when: dict[str, Annotated[Outcome, BeforeValidator(_refuted_by_either_name)]]
    then: str


class Study(Options):
    title: str = "Comparison"
    description: str = ""
    datasets: dict[str, Dataset] = Field(default_factory=dict)
    arms: dict[str, Arm] = Field(default_factory=dict)
    groups: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(default_factory=dict)
    """Sets of arms that a hypothesis can name; a group scores the mean of its arms."""
    seeds: Seeds = tuple(range(10))
    protocol: ProtocolName | None = None
    """Train and split as this protocol does, rather than as `fit` does."""
    training: dict[str, Any] = Field(default_factory=dict)
    """Options of `fit` for every arm."""
    search: Search = Field(default_factory=dict)
    """Named sets of options. Each arm gets the one with its best validation score on one seed."""
    agreement: bool = False
    """For each pair of arms, also measure how often they predict the same class for a test node."""
    metric: Metric = "accuracy"
    """The test score that is compared, and the validation score that choices are made for. By
    default, that of the datasets' task."""
    family: Literal["dataset", "study", "hypotheses"] = "dataset"
    """What is corrected together: one dataset's pairs, all pairs, or the hypotheses' pairs."""
    alpha: Level = 0.05
    """The false discovery rate at which the tables call a difference significant."""
    control: str | None = None
    """The arm that the table of arms measures the others against."""
    hypotheses: dict[str, Hypothesis] = Field(default_factory=dict)
    decisions: tuple[Decision, ...] = ()

    @classmethod
    def parse(cls, **given: Any) -> Self:
        """As `Options.parse`, but a mistake is named by its whole path in the nested tables."""
        try:
            return cls(**given)
        except ValidationError as error:
            errors = error.errors()
            first = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
            where = ".".join(map(str, first["loc"]))
            if first["type"] == "extra_forbidden":
                tables: dict[Any, type[Options]] = {"hypotheses": Hypothesis, "decisions": Decision}
                known = (tables.get(first["loc"][0], cls)).model_fields
                prefix = where.removesuffix(str(first["loc"][-1]))
                raise unknown_name("key", where, [prefix + key for key in known]) from None
            _, _, reason = first_mistake(error)
            raise InputError(f"{where}: {reason}" if where else reason) from None

    @pydantic.field_validator("datasets", "arms", mode="before")
    @classmethod
    def _names_alone(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return given
        entries = given if isinstance(given, list | tuple) else [given]
        if any(isinstance(entry, dict) for entry in entries):
            raise ValueError("should be a list of names, or a table with an entry for each name")
        names = [_name_of(entry) for entry in entries]
        _refuse_repeats(names)
        return dict(zip(names, entries, strict=True))

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if clash := self.groups.keys() & self.arms.keys():
            raise ValueError(f"{min(clash)!r} names both an arm and a group")
        if self.family == "hypotheses" and not self.hypotheses:
            raise ValueError("The family 'hypotheses' needs at least one hypothesis")
        for decision in self.decisions:
            _require("hypothesis", list(decision.when), self.hypotheses)
        # Scores made elsewhere bring their own arms and datasets, which are checked once read.
        if self.arms:
            members = [arm for group in self.groups.values() for arm in group]
            _require("arm", [*members, self.control], self.arms)
            sides = [side for each in self.hypotheses.values() for side in (each.a, each.b)]
            _require("arm", sides, [*self.arms, *self.groups])
        if self.datasets:
            _require("dataset", [each.dataset for each in self.hypotheses.values()], self.datasets)
        return self

    def hypotheses_on(self, dataset: str) -> dict[str, Hypothesis]:
        return {name: it for name, it in self.hypotheses.items() if it.dataset in (None, dataset)}

    def changed(self, **fields: Any) -> Self:
        """A checked copy with other values for some fields."""
        stated = {name: getattr(self, name) for name in self.model_fields_set}
        return self.parse(**{**stated, **fields})


def shared_options() -> type[Options]:
    """The options of `fit`, for nodes or for graphs, that have no flag of a study's own."""
    shares = {name: EvaluationSettings.model_fields[name] for name in SPLIT_OPTIONS}
    every = GraphSettings.model_fields | Settings.model_fields | shares | Handicaps.model_fields
    own = ("model", "protocol", "seed", "metric", "epochs")
    fields: dict[str, Any] = {n: (it.annotation, it) for n, it in every.items() if n not in own}
    return pydantic.create_model("SharedOptions", __base__=Options, **fields)


def _gather(given: Any, cls: type[Options], into: str) -> Any:
    """Move the keys that are no field of `cls` into one of its tables."""
    if not isinstance(given, dict) or not isinstance(given.get(into, {}), dict):
        return given
    own = {key: value for key, value in given.items() if key in cls.model_fields}
    rest = {key: value for key, value in given.items() if key not in own}
    return {**own, into: {**own.get(into, {}), **rest}}


def _name_of(entry: Any) -> str:
    """Of a name or path, a class or function, or a graph."""
    if isinstance(entry, str | Path):
        return str(entry)
    return getattr(entry, "__name__", None) or getattr(entry, "name", None) or type(entry).__name__


def _refuse_repeats(values: Any) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{value!r} is given {count} times")


def _require(kind: str, names: Any, known: Any) -> None:
    for name in names:
        if name is not None and name not in known:
            raise unknown_name(kind, name, known)
