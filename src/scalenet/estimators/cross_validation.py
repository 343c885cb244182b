"""`scalenet.cross_validate`."""

from dataclasses import replace

import pandas as pd

from scalenet.errors import InputError
from scalenet.estimators.base import Estimator
from scalenet.fitting.encoding import in_id_order
from scalenet.fitting.holding_out import Conditions
from scalenet.graph import Split
from scalenet.graph_set import Data
from scalenet.settings.evaluation import EvaluationSettings
from scalenet.settings.task import METRICS
from scalenet.tasks.splits import TARGETS


def cross_validate(estimator: Estimator, graph: Data, *, folds: int = 5) -> pd.DataFrame:
    """A row of test scores for each stratified fold of all the labels; a stored split is ignored.

    Folds are held out as in `fit`: each may be some groups, or a period after its training rows.
    A copy of `estimator` is fitted for each fold, and makes its choices on the others alone.
    """
    data, _ = in_id_order(estimator.with_task(graph))
    target = TARGETS[data.task].of(labels := data.check_labels())
    examples, scores = target.examples(labels), []
    if not 2 <= folds <= len(examples):
        raise InputError(f"folds={folds}: should be from 2 to the {len(examples):,} labels.")
    evaluation, seed = EvaluationSettings.parse(split_by=estimator.split_by), estimator.seed or 0
    conditions = Conditions.of(replace(data, splits=()), evaluation, seed)
    if not (drawn := conditions.folds(folds)):
        raise InputError("The labels are too few to hold any out and still learn from the rest.")
    for train, held in drawn:
        split = Split(train.rows, held.rows[:0], held.rows)
        fresh = type(estimator)(**estimator.get_params() | {"split_index": None, "refit": None})
        scores.append(fresh.fit(replace(data, splits=(split,))).scores_)
    return pd.DataFrame(scores).filter(METRICS[data.task]).rename_axis("fold")
