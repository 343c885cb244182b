"""A study's runs on one set of graphs that are each to be classified."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from scalenet.estimators.graph_runs import run_seeds, stacks
from scalenet.graph_set import GraphSet
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import (
    OWN_MODULE,
    GraphSettings,
    ProtocolName,
    graph_entry,
    resolve_graph_settings,
)
from scalenet.settings.study import SPLIT_SHARES
from scalenet.study.jobs import Job, key_of, part_shares, stored_split
from scalenet.study.modules import UserModule

# Fixed, rather than shared out among the workers, since a stack's size affects the last bits.
_STACKED = 32


class GraphJobs:
    """One job a seed, or one for many seeds where the protocol lets them be stacked."""

    def __init__(self, graphs: GraphSet, protocol: ProtocolName | None) -> None:
        graphs.check_labels()
        self.data = graphs
        self.digest = graphs.digest()
        self._protocol = protocol

    def options_of(self, model: str | None) -> set[str]:
        """What a model takes; None stands for a user's module."""
        shares = () if self._protocol else SPLIT_SHARES
        return {*graph_entry(model or OWN_MODULE).options, *shares}

    def of_arm(
        self, options: Mapping[str, Any], module: UserModule | None, seeds: Sequence[int]
    ) -> Iterator[Job]:
        given, evaluation = part_shares({**options, "model": OWN_MODULE} if module else options)
        settings = resolve_graph_settings(given, self._protocol)
        size = _STACKED if stacks(settings) else 1
        for start in range(0, len(seeds), size):
            group = tuple(seeds[start : start + size])
            call = partial(_run, self.data, settings, evaluation, group, module)
            yield Job(group, key_of(settings, evaluation), call)


def _run(
    graphs: GraphSet,
    settings: GraphSettings,
    evaluation: EvaluationSettings,
    seeds: Sequence[int],
    module: UserModule | None,
) -> list[dict[str, Any]]:
    splits = [graphs.splits[i] for seed in seeds if (i := stored_split(graphs, seed)) is not None]
    return [
        {
            "scores": run.scores,
            "prior": run.prior,
            "n_train": run.n_train + run.n_val,
            "n_test": run.n_test,
            "parameters": run.parameters,
            "loss": run.loss,
            "epochs": run.epochs,
        }
        for run in run_seeds(
            graphs, settings, seeds, splits=splits or None, module=module, evaluation=evaluation
        )
    ]
