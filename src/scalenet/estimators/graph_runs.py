"""The seeds of one arm of a study, trained as `fit` would or under the protocol of H008-b."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.estimators.classes import Classes
from scalenet.estimators.decision import DecisionRule
from scalenet.estimators.graph_fit import fit_graph_split, for_learning, settle_auto
from scalenet.estimators.node_fit import choose_split, labelled
from scalenet.estimators.scores import score_predictions
from scalenet.features.graph_nodes import NodeEncoder
from scalenet.graph import Indices, Split
from scalenet.graph_set import GraphSet
from scalenet.nn.graph_network import GraphNetwork
from scalenet.nn.pooled import ModuleFactory
from scalenet.ops.graph_stack import PaddedGraphs
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.graph_models import GraphSettings, graph_entry
from scalenet.settings.training import Metric
from scalenet.train.graph_batches import batches, blocks_for, logits_of
from scalenet.train.graph_model import GraphData
from scalenet.train.graph_network import GraphNetworkModel, build_network
from scalenet.train.model import Probabilities
from scalenet.train.stacked import train_stacked

_H008B_TEST_SHARE = 0.2
_NO_ROWS: Indices = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class GraphRun:
    seed: int
    scores: dict[str, float]
    """Every metric that the test labels give."""
    prior: float
    """The share of the commonest class among the test graphs."""
    n_train: int
    n_val: int
    n_test: int
    epochs: int
    loss: float | None
    """The mean training loss of the last epoch. None, as is `parameters`, if it is no network."""
    parameters: int | None

    @property
    def accuracy(self) -> float:
        return self.scores["accuracy"]


def stacks(settings: GraphSettings) -> bool:
    """Whether many seeds in one call take much less time than one after another."""
    return settings.protocol is not None and graph_entry(settings.model).load().stacks


def run_seeds(
    graphs: GraphSet,
    settings: GraphSettings,
    seeds: Sequence[int],
    *,
    splits: Sequence[Split] | None = None,
    module: ModuleFactory | None = None,
    evaluation: EvaluationSettings | None = None,
) -> list[GraphRun]:
    """A seed decides the first weights, the order of the graphs and, unless given, the split."""
    labels, evaluation = graphs.check_labels(), evaluation or EvaluationSettings.parse()
    if splits is None and settings.protocol:
        splits = [h008b_split(labels.codes, seed) for seed in seeds]
    elif splits is None:
        splits = [choose_split(graphs.roll, seed, evaluation) for seed in seeds]
    splits = [Split(*(labelled(graphs.roll, p) for p in (s.train, s.val, s.test))) for s in splits]
    if not all(len(split.test) for split in splits):
        raise InputError("No test graph has a label, so there is nothing to score.")
    if settings.protocol:
        each = [settings.model_copy(update={"seed": seed}) for seed in seeds]
        return list(_under_protocol(graphs, each, splits, module))
    settings = settle_auto(settings, labels)
    runs = []
    for seed, split in zip(seeds, splits, strict=True):
        seeded = settings.model_copy(update={"seed": seed})
        fit = fit_graph_split(graphs, split, seeded, evaluation.val_share, module=module)
        model, network, loss = fit.tuned.model, None, None
        if isinstance(model, GraphNetworkModel):
            network, loss = model.network, model.history.losses[-1]
        runs.append(_run(seed, split, fit.scores or {}, fit.tuned.fitted.epochs, network, loss))
    return runs


def h008b_split(labels: Indices, seed: int) -> Split:
    """One generator shuffles each class, in order of appearance. The first fifth is the test."""
    generator = np.random.default_rng(seed)
    train, test = [], []
    for label in pd.unique(labels[labels >= 0]):
        members = generator.permutation(np.flatnonzero(labels == label))
        cut = round(_H008B_TEST_SHARE * len(members))
        test.append(members[:cut])
        train.append(members[cut:])
    return Split(np.concatenate(train), _NO_ROWS, np.concatenate(test))


def _under_protocol(
    graphs: GraphSet,
    each: Sequence[GraphSettings],
    splits: Sequence[Split],
    module: ModuleFactory | None,
) -> Iterator[GraphRun]:
    labels = graphs.check_labels()
    classes = Classes.of(labels)
    data = for_learning(graphs, NodeEncoder.fit(graphs, types_alone=True), classes)
    trained = _side_by_side(data, each, splits) or _one_by_one(data, each, splits, module)
    for settings, split, (network, loss, raw) in zip(each, splits, trained, strict=True):
        rule = DecisionRule.plain(data.labels[split.train], len(classes))
        scores = score_predictions(labels[split.test], raw, classes, rule)
        used = Split(split.train, _NO_ROWS, split.test)
        yield _run(settings.seed, used, scores, settings.epochs, network, loss)


_Trained = tuple[GraphNetwork, float, Probabilities]


def _side_by_side(
    data: GraphData, each: Sequence[GraphSettings], splits: Sequence[Split]
) -> list[_Trained] | None:
    """None if the runs cannot be stacked."""
    if not stacks(each[0]) or len({len(split.train) for split in splits}) > 1:
        return None
    networks = [build_network(one, data.features.shape[1], data.n_classes) for one in each]
    blocks = blocks_for(networks[0], data)
    if not PaddedGraphs.can_hold(blocks):
        return None
    losses = train_stacked(networks, PaddedGraphs(blocks), data.labels, [s.train for s in splits])
    return [
        (network, loss, logits_of(network, batches(network, blocks, split.test)).softmax(1).numpy())
        for network, loss, split in zip(networks, losses.tolist(), splits, strict=True)
    ]


def _one_by_one(
    data: GraphData,
    each: Sequence[GraphSettings],
    splits: Sequence[Split],
    module: ModuleFactory | None,
) -> Iterator[_Trained]:
    for settings, split in zip(each, splits, strict=True):
        model = GraphNetworkModel(settings, module)
        model.fit(data, split.train, _NO_ROWS)
        yield model.network, model.history.losses[-1], model.probabilities(data.take(split.test))


def _run(
    seed: int,
    split: Split,
    scores: dict[str, Any],
    epochs: int,
    network: GraphNetwork | None,
    loss: float | None,
) -> GraphRun:
    return GraphRun(
        seed=seed,
        scores={metric: scores[metric] for metric in get_args(Metric) if metric in scores},
        prior=max(scores["support"].values()) / scores["n"],
        n_train=len(split.train),
        n_val=len(split.val),
        n_test=len(split.test),
        epochs=epochs,
        loss=loss,
        parameters=None if network is None else sum(p.numel() for p in network.parameters()),
    )
