"""Does direction matter in this graph? An answer from counts and scale screening, in seconds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.features.checks import giveaway_notes
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.sources import AGGREGATES, ID_TEXT
from scalenet.fitting.encoding import examples_of, in_id_order
from scalenet.fitting.holding_out import Conditions
from scalenet.fitting.importance import edge_groups, relevance_of_features
from scalenet.fitting.split_fit import Problem
from scalenet.graph import Graph
from scalenet.models.ensemble.direction import Direction
from scalenet.models.ensemble.notes import CONSTANTS, NOT_SCALES, verdict
from scalenet.models.ensemble.screening import Screening, try_models
from scalenet.models.ridge import Ridge
from scalenet.report.inspection import Inspection
from scalenet.run import Progress, Run, default_run
from scalenet.settings.evaluation import EvaluationSettings, InspectSettings
from scalenet.tasks.splits import TARGETS, plan_folds
from scalenet.train.loop import with_gradients
from scalenet.view import View
from scalenet.workflows.graph_facts import has_duplicate, is_acyclic, reciprocity, scale_facts

_MOST_OF_A_SORT = 8


@with_gradients()
def inspect(graph: Graph, *, progress: Progress | None = None, **options: object) -> Inspection:
    """Describe each first- and second-scale matrix. The options are those of `InspectSettings`.

    The test labels of the split that `fit` would use are left unread, since what is found here
    guides choices.
    """
    if not isinstance(graph, Graph):
        raise InputError("inspect takes one Graph, as read_graph or load_dataset returns it.")
    settings, run = InspectSettings.parse(**options), default_run(progress)
    data, seed = in_id_order(graph)[0], settings.seed
    evaluation = EvaluationSettings.parse(**EvaluationSettings.among(settings.given()))
    problem = Problem.of(conditions := Conditions.of(data, evaluation, seed))
    train = problem.view.known
    view = problem.view.until((train + problem.val).rows).with_sources()
    counted = view.with_labels(train + problem.val)
    if settings.all_labels:
        target = TARGETS[data.task].of(data.check_labels())
        counted = problem.view.with_labels(examples_of(data, target), target)

    folds = plan_folds(
        view.target, train, problem.val, learn_from_val=False, seed=seed, hold_out=view.hold_out
    )
    screening = Screening.of(view, folds, seed, run)
    metric, scales = view.target.telling_metric, list(screening.scales)
    rows = [scale_facts(counted, scale) | {metric: screening.score(scale)} for scale in scales]
    direction = Direction.measure(view, screening, folds, seed, run) if "At" in scales else None
    others = {name: screening.score(it) for it, name in NOT_SCALES.items() if screening.along(it)}
    duplicates = has_duplicate(problem.view.adjacency, train.rows, problem.split.test)
    sizes = counted.target.dense(counted.known.y).sum(axis=0, dtype=np.int64)
    names = getattr(counted.target, "names", [])
    return Inspection(
        summary=tuple(graph.summary()),
        verdict=verdict(screening, direction),
        metric=metric,
        scales=pd.DataFrame(rows, index=scales),
        baselines={CONSTANTS[data.task]: screening.constant, **others},
        held_out=len(screening.candidates[0].held),
        reciprocity=reciprocity(view.adjacency),
        acyclic=is_acyclic(view.adjacency),
        classes=pd.Series(sizes[: len(names)], names),
        twin_share=duplicates.sum() / max(len(duplicates), 1),
        edges=_edge_findings(view, problem.encoder, screening, run),
        notes=tuple(problem.encoder.notes) if view.aggregates else (),
        how_held_out=conditions.sentence(),
        cautions=tuple(
            giveaway_notes(
                data, (train + problem.val).rows, problem.encoder, bool(screening.along(ID_TEXT))
            )
        ),
    )


def _edge_findings(
    view: View, encoder: FeatureEncoder, screening: Screening, run: Run
) -> pd.DataFrame:
    """What each path along kinds of edge, and each group of aggregates by itself, says."""
    rows = [("path", it, screening.signal(it), screening.score(it), "") for it in screening.paths]
    first = view.features.shape[1] - len(encoder.statistics)
    relevance = relevance_of_features(view) if encoder.statistics else np.zeros(0)
    for sort, named in edge_groups(encoder, view.features.shape[1]).items():
        for name in sorted(named, key=lambda it: -relevance[named[it]].max())[:_MOST_OF_A_SORT]:
            alone = replace(
                view,
                features=view.features[:, named[name]],
                aggregates=(False,) * len(named[name]),
                adjacency=view.without(edges=True).adjacency,
                ids_are_features=False,
            )
            (found,) = try_models(alone.with_sources(), [Ridge(AGGREGATES)], screening.folds, run)
            best = max(named[name], key=relevance.__getitem__) - first
            example = encoder.aggregates.describe(best) if encoder.aggregates and best >= 0 else ""
            rows.append((sort, name, found.signal, found.score, example))
    columns = ["sort", "name", "correlation", view.target.telling_metric, "strongest aggregate"]
    table = pd.DataFrame(rows, columns=columns).sort_values("correlation", ascending=False)
    return table.assign(beyond_chance=table["correlation"] > screening.noise).reset_index(drop=True)
