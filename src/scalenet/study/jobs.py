"""What node and graph classification each hand to a study's plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from scalenet.graph import Graph
from scalenet.graph_set import GraphSet
from scalenet.settings.base import Options
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.study import SPLIT_SHARES


@dataclass(frozen=True, eq=False)
class Job:
    """Seeds of one arm that train together."""

    seeds: tuple[int, ...]
    settings: Any
    """JSON values that decide the result, together with the data and the seeds."""
    call: Callable[[], list[dict[str, Any]]]
    """Gives the fields of a `Run` for each seed."""


def part_shares(options: Mapping[str, Any]) -> tuple[dict[str, Any], EvaluationSettings]:
    """An arm's options, apart from those that say how to split."""
    shares = {name: options[name] for name in SPLIT_SHARES if name in options}
    rest = {name: value for name, value in options.items() if name not in shares}
    return rest, EvaluationSettings.parse(**shares)


def key_of(*groups: Options) -> list[Any]:
    """What was left unset counts too, since `fit` searches for class weights only then."""
    return [[group.model_dump(mode="json"), sorted(group.given())] for group in groups]


def stored_split(data: Graph | GraphSet, seed: int) -> int | None:
    """Seeds take the stored splits in turn. Without any, each seed draws its own."""
    return seed % len(data.splits) if data.splits else None
