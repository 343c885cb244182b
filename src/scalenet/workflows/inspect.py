"""Does direction matter in this graph? An answer from counts and scale screening, in seconds."""

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.fitting.encoding import examples_of, in_id_order
from scalenet.fitting.split_fit import Problem, choose_split
from scalenet.graph import Graph
from scalenet.models.ensemble.direction import Direction
from scalenet.models.ensemble.notes import CONSTANTS, NOT_SCALES, verdict
from scalenet.models.ensemble.screening import Screening
from scalenet.report.inspection import Inspection
from scalenet.run import Progress, default_run
from scalenet.settings.evaluation import EvaluationSettings, InspectSettings
from scalenet.tasks.splits import TARGETS, plan_folds
from scalenet.train.loop import with_gradients
from scalenet.workflows.graph_facts import has_duplicate, is_acyclic, reciprocity, scale_facts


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
    split = choose_split(data, seed, EvaluationSettings.parse(split_index=settings.split_index))
    problem = Problem.of(data, split)
    view, train = problem.view.with_sources(), problem.view.known
    counted = view.with_labels(train + problem.val)
    if settings.all_labels:
        target = TARGETS[data.task].of(data.check_labels())
        counted = view.with_labels(examples_of(data, target), target)

    folds = plan_folds(view.target, train, problem.val, learn_from_val=False, seed=seed)
    screening = Screening.of(view, folds, seed, run)
    metric, scales = view.target.default_metric, list(screening.scales)
    rows = [scale_facts(counted, scale) | {metric: screening.score(scale)} for scale in scales]
    direction = Direction.measure(view, screening, folds, seed, run) if "At" in scales else None
    others = {name: screening.score(it) for it, name in NOT_SCALES.items() if screening.along(it)}
    duplicates = has_duplicate(view.adjacency, train.rows, split.test)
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
    )
