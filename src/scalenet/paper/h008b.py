"""The protocol of H008-b: its split, one Adam step a graph in float64, and the final weights."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.features.encoder import FeatureEncoder
from scalenet.fitting.encoding import view_of
from scalenet.graph import Indices, Split
from scalenet.graph_set import GraphSet
from scalenet.models.base import Fitted
from scalenet.models.graph_set_network import GraphSetNetwork
from scalenet.models.neural import ModuleFactory, as_raw, count_parameters
from scalenet.nn.graph_network import GraphNetwork
from scalenet.paper.graph_stack import PaddedGraphs
from scalenet.paper.stacked import train_stacked
from scalenet.run import Run
from scalenet.settings.graph_models import GraphSettings
from scalenet.tasks.classes import Classes
from scalenet.tasks.target import Examples, Raw
from scalenet.train.graph_batches import GraphBatches
from scalenet.train.loop import History
from scalenet.view import View

_TEST_SHARE = 0.2

_Trained = tuple[Fitted, Raw]
_Part = tuple[GraphSetNetwork, Examples, Examples]


def h008b_split(labels: Indices, seed: int) -> Split:
    """One generator shuffles each class, in order of appearance. The first fifth is the test."""
    generator = np.random.default_rng(seed)
    train, test = [], []
    for label in pd.unique(labels[labels >= 0]):
        members = generator.permutation(np.flatnonzero(labels == label))
        cut = round(_TEST_SHARE * len(members))
        test.append(members[:cut])
        train.append(members[cut:])
    return Split(np.concatenate(train), np.empty(0, np.int64), np.concatenate(test))


def run_seeds(
    graphs: GraphSet,
    settings: GraphSettings,
    seeds: Sequence[int],
    module: ModuleFactory | None = None,
) -> Iterator[tuple[dict[str, Any], int, Fitted]]:
    """For each seed: the test scores, the number of training graphs and what the training found.

    A seed decides the first weights, the order of the graphs and the split.
    """
    classes = Classes.of(labels := graphs.check_labels())
    if graphs.node_types is not None:  # They are then the only features.
        graphs = replace(graphs, nodes=replace(graphs.nodes, columns=pd.DataFrame()))
    view = view_of(graphs, FeatureEncoder().fit(graphs), classes)
    examples, stored, parts = classes.examples(labels), graphs.splits, []
    for seed in seeds:
        split = stored[seed % len(stored)] if stored else h008b_split(labels.codes, seed)
        # In the split's own order, which the shuffles start from.
        rows = graphs.labelled(split.train), graphs.labelled(split.test)
        train, test = (examples[np.searchsorted(examples.rows, it)] for it in rows)
        if not len(test):
            raise InputError("No test graph has a label, so there is nothing to score.")
        model = GraphSetNetwork(settings.model_copy(update={"seed": seed}), module)
        parts.append((model, train, test))
    trained = _side_by_side(view, parts) or _one_by_one(view, parts)
    for (_, train, test), (fitted, raw) in zip(parts, trained, strict=True):
        yield classes.counted_on(train.y).scores(classes.answers(raw), test.y), len(train), fitted


def _side_by_side(view: View, parts: Sequence[_Part]) -> Iterator[_Trained] | None:
    """None if the runs cannot be stacked."""
    models, trains, tests = zip(*parts, strict=True)
    if not models[0].settings.entry.load().stacks or len({*map(len, trains)}) > 1:
        return None
    networks = [model.build(view.features.shape[1], view.target.width) for model in models]
    batches = GraphBatches(networks[0], view)
    if not PaddedGraphs.can_hold(batches.blocks):
        return None
    losses = train_stacked(networks, PaddedGraphs(batches.blocks), trains)

    def trained(network: GraphNetwork, loss: float, test: Examples) -> _Trained:
        batches.network = network
        raw = as_raw(batches.outputs(batches.for_scoring(test.rows)))
        size, history = count_parameters(network), History(losses=[loss])
        return Fitted(test[:0], raw[:0], (), network.settings.epochs, size, history), raw

    return map(trained, networks, losses.tolist(), tests, strict=True)


def _one_by_one(view: View, parts: Sequence[_Part]) -> Iterator[_Trained]:
    for model, train, test in parts:
        yield model.fit(view.with_labels(train), train[:0], Run()), model.predict(view, test.rows)
