"""A study's runs on one graph whose nodes are to be classified."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import torch

from scalenet.errors import InputError
from scalenet.estimators.classes import Classes
from scalenet.estimators.node_data import EncodedGraph, id_order
from scalenet.estimators.node_fit import choose_split, fit_split, labelled, labels_of
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph, Split
from scalenet.runs.store import json_digest
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.models import TRAINING, Settings, model_entry, resolve_settings
from scalenet.settings.study import METRICS, SPLIT_SHARES, Handicaps
from scalenet.settings.training import TrainSettings
from scalenet.study.jobs import Job, key_of, part_shares, stored_split
from scalenet.study.modules import UserModule
from scalenet.study.node_module import ModuleModel
from scalenet.train.imbalance import imbalanced
from scalenet.train.model import Model
from scalenet.train.network import make_model


class NodeJobs:
    """One job a seed, trained as `fit` would train it."""

    def __init__(self, graph: Graph, protocol: str | None, agreement: bool = False) -> None:
        if protocol:
            raise InputError(f"The protocol {protocol!r} classifies whole graphs, not nodes.")
        graph.check_labels()
        self.data, self._agreement = graph, agreement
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
        own = {"preset", *TRAINING, *model_entry(model).options} if model else set()
        return {*own, *TrainSettings.model_fields, *SPLIT_SHARES, *Handicaps.model_fields}

    def of_arm(
        self, options: Mapping[str, Any], module: UserModule | None, seeds: Sequence[int]
    ) -> Iterator[Job]:
        given, shares = part_shares(options)
        handicaps = Handicaps.parse(
            **{k: given.pop(k) for k in Handicaps.model_fields if k in given}
        )
        graph = _zeroed(self.data) if handicaps.zero_input else self.data
        for seed in seeds:
            if module:
                settings = Settings(**TrainSettings.parse(**given, seed=seed).given())
            else:
                settings = resolve_settings({**given, "seed": seed}, self.data.name)
            index = stored_split(self.data, seed) or 0
            evaluation = shares.model_copy(update={"split_index": index})
            inputs = graph, settings, evaluation, module, handicaps.imbalance, self._agreement
            key = [*key_of(settings, evaluation, handicaps), self._agreement]
            yield Job((seed,), key, partial(_run, *inputs))


def _zeroed(graph: Graph) -> Graph:
    zeros = np.zeros((graph.n_nodes, 1), np.float32)
    return replace(graph, features=zeros, columns=graph.columns.iloc[:, :0])


def _with_long_tail(graph: Graph, split: Split, ratio: float) -> tuple[Split, float]:
    """The split with fewer training labels, and the ratio that they really have."""
    rows = labelled(graph, split.train)
    rows, codes = rows[id_order(graph.ids[rows])], labels_of(graph).codes
    kept = imbalanced(graph.adjacency, rows, codes[rows], ratio)
    _, counts = np.unique(codes[kept], return_counts=True)
    return replace(split, train=kept), float(counts.max() / counts.min())


def _run(
    graph: Graph,
    settings: Settings,
    evaluation: EvaluationSettings,
    module: UserModule | None,
    imbalance: float | None,
    agreement: bool,
) -> list[dict[str, Any]]:
    split = choose_split(graph, settings.seed, evaluation)
    if imbalance:
        split, imbalance = _with_long_tail(graph, split, imbalance)

    def make(settings: Settings) -> Model:
        return cast(Model, ModuleModel(settings, module)) if module else make_model(settings)

    # A user's module draws from torch's global generator.
    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        fit = fit_split(graph, split, settings, evaluation.val_share, None, make=make)
    if fit.scores is None:
        raise InputError("The classes are too small to leave any node for the test.")
    rule, (rows, raw) = fit.held_out.rule, fit.held_out.checked
    merit = rule.merit(raw, fit.held_out.codes[rows], settings.metric) if len(rows) else ()
    found = {
        "scores": {metric: fit.scores[metric] for metric in METRICS if metric in fit.scores},
        "prior": max(fit.scores["support"].values()) / fit.scores["n"],
        "n_train": len(labelled(graph, np.concatenate([split.train, split.val]))),
        "n_test": fit.scores["n"],
        "parameters": fit.tuned.fitted.parameters,
        "epochs": fit.tuned.fitted.epochs,
        "validation": np.nan_to_num(merit).tolist(),
        "imbalance": imbalance,
        "predictions": rule.decide(fit.held_out.test.raw).tolist() if agreement else None,
    }
    return [found]
