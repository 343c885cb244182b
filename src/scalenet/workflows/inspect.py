"""Does direction matter in this graph? An answer from counts and linear probes, in seconds."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from scalenet.auto.context import Context
from scalenet.auto.diagnosis import has_twin, is_acyclic, reciprocity, scale_facts
from scalenet.auto.direction import Direction
from scalenet.auto.explain import NOT_SCALES, verdict
from scalenet.auto.folds import plan_folds
from scalenet.auto.search import survey_graph
from scalenet.auto.sources import Sources
from scalenet.errors import InputError
from scalenet.estimators.classes import Classes
from scalenet.estimators.node_data import EncodedGraph
from scalenet.estimators.node_fit import choose_split, labelled
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph
from scalenet.report.inspection import Inspection
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.inspection import InspectSettings
from scalenet.train.model import Progress


def inspect(graph: Graph, *, progress: Progress | None = None, **options: object) -> Inspection:
    """Describe each first- and second-scale matrix. The options are those of `InspectSettings`.

    The test labels of the split that `fit` would use are left unread, since what is found here
    guides choices.
    """
    if not isinstance(graph, Graph):
        raise InputError("inspect takes one Graph, as read_graph or load_dataset returns it.")
    settings, labels = InspectSettings.parse(**options), graph.check_labels()
    split = choose_split(
        graph, settings.seed, EvaluationSettings.parse(split_index=settings.split_index)
    )
    train, val = labelled(graph, split.train), labelled(graph, split.val)
    usable = np.concatenate([train, val])
    counted = labelled(graph, np.arange(graph.n_nodes)) if settings.all_labels else usable
    classes = Classes.of(labels[counted])
    codes = classes.codes(labels)
    encoded = EncodedGraph.of(graph, FeatureEncoder().fit(graph), len(classes))

    data, described = encoded.showing(codes, usable), encoded.showing(codes, counted)
    context = Context(data, Sources.fit(data), progress)
    at = encoded.positions
    folds = plan_folds(data.labels, at[train], at[val], learn_from_val=False, seed=settings.seed)
    survey = survey_graph(context, folds, settings.seed)
    rows = [
        {**asdict(scale_facts(described, word)), "accuracy": survey.accuracy(word)}
        for word in context.words
    ]
    directed = "At" in context.words
    direction = Direction.measure(context, survey, folds, settings.seed) if directed else None
    return Inspection(
        summary=tuple(graph.summary()),
        verdict=verdict(survey, direction),
        scales=pd.DataFrame(rows, index=list(context.words)).drop(columns="scale", errors="ignore"),
        baselines={
            "the commonest class": survey.commonest,
            **{name: survey.accuracy(key) for key, name in NOT_SCALES.items() if survey.along(key)},
        },
        held_out=len(survey.trials[0].labels),
        reciprocity=reciprocity(graph.adjacency),
        acyclic=is_acyclic(graph.adjacency),
        classes=pd.Series(np.bincount(codes[counted], minlength=len(classes)), classes.names),
        twin_share=has_twin(graph.adjacency, train, split.test).sum() / max(len(split.test), 1),
    )
