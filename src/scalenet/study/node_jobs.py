"""A study's runs on one graph whose nodes are to be classified."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import torch

from scalenet.errors import InputError
from scalenet.estimators.classes import Classes
from scalenet.estimators.node_data import EncodedGraph
from scalenet.estimators.node_fit import choose_split, fit_split, labelled, labels_of
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph
from scalenet.runs.store import json_digest
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import MODELS, Settings, resolve_settings
from scalenet.settings.study import METRICS, SPLIT_SHARES
from scalenet.settings.training import TrainSettings
from scalenet.study.jobs import Job, key_of, part_shares, stored_split
from scalenet.study.modules import UserModule
from scalenet.study.node_module import ModuleModel
from scalenet.train.model import Model
from scalenet.train.network import make_model


class NodeJobs:
    """One job a seed, trained as `fit` would train it."""

    def __init__(self, graph: Graph, protocol: str | None) -> None:
        if protocol:
            raise InputError(f"The protocol {protocol!r} classifies whole graphs, not nodes.")
        graph.check_labels()
        self.data = graph
        labels = labels_of(graph)
        encoded = EncodedGraph.of(graph, FeatureEncoder().fit(graph), len(Classes.of(labels)))
        parts = [
            np.sort(encoded.positions[rows]).tolist()
            for split in graph.splits
            for rows in (split.train, split.val, split.test)
        ]
        self.digest = json_digest([encoded.digest(labels), parts])
        for split in graph.splits:
            if not len(labelled(graph, split.test)):
                raise InputError("No test node has a label, so there is nothing to compare.")

    def options_of(self, model: str | None) -> set[str]:
        """What a model takes; None stands for a user's module."""
        own = {"preset", *MODELS[model].options} if model in MODELS else set()
        return {*own, *TrainSettings.model_fields, *SPLIT_SHARES}

    def of_arm(
        self, options: Mapping[str, Any], module: UserModule | None, seeds: Sequence[int]
    ) -> Iterator[Job]:
        given, shares = part_shares(options)
        for seed in seeds:
            if module:
                settings = Settings(**TrainSettings.parse(**given, seed=seed).given())
            else:
                settings = resolve_settings({**given, "seed": seed}, self.data.name)
            index = stored_split(self.data, seed) or 0
            evaluation = shares.model_copy(update={"split_index": index})
            call = partial(_run, self.data, settings, evaluation, module)
            yield Job((seed,), key_of(settings, evaluation), call)


def _run(
    graph: Graph, settings: Settings, evaluation: EvaluationSettings, module: UserModule | None
) -> list[dict[str, Any]]:
    split = choose_split(graph, settings.seed, evaluation)

    def make(settings: Settings) -> Model:
        return cast(Model, ModuleModel(settings, module)) if module else make_model(settings)

    # A user's module draws from torch's global generator.
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        fit = fit_split(graph, split, settings, evaluation.val_share, None, make=make)
    if fit.scores is None:
        raise InputError("The classes are too small to leave any node for the test.")
    found = {
        "scores": {metric: fit.scores[metric] for metric in METRICS if metric in fit.scores},
        "prior": max(fit.scores["support"].values()) / fit.scores["n"],
        "n_train": len(labelled(graph, np.concatenate([split.train, split.val]))),
        "n_test": fit.scores["n"],
        "parameters": fit.tuned.fitted.parameters,
        "epochs": fit.tuned.fitted.epochs,
    }
    return [found]
