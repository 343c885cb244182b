"""For a rare class, the nodes to look at first, with the reasons for each."""

import numpy as np
import pandas as pd

from scalenet.as_of import AsOf
from scalenet.estimators.scorer import explanations
from scalenet.explaining.reasons import table_of
from scalenet.fitting.predictor import Predictor
from scalenet.graph_set import Data
from scalenet.tasks.classes import Classes

_LENGTH, _REASONS = 20, 3


def top_of_the_list(
    predictor: Predictor, data: Data, predictions: pd.DataFrame
) -> pd.DataFrame | None:
    """Among the nodes that the model has not learnt from, or all if there are none."""
    target = predictor.target
    if not isinstance(target, Classes) or target.telling_metric == "accuracy":
        return None
    if isinstance(data, AsOf):  # A node is explained as of its last cutoff.
        order = np.argsort(data.times, kind="stable")
        predictions = predictions.iloc[order].loc[lambda it: ~it.index.duplicated(keep="last")]
    unseen = predictions[~predictions["split"].isin(["train", "val"])]
    rows = unseen if len(unseen) else predictions
    rare = np.flatnonzero(target.prior < target.prior.max())
    chances = rows["p_" + target.names[rare]].to_numpy()
    top = np.argsort(-chances.max(axis=1), kind="stable")[:_LENGTH]
    ids, about = rows.index[top], rare[chances[top].argmax(axis=1)]
    found, _ = explanations(predictor, data, ids, force=True, most=_REASONS, about=about)
    ranks = {"rank": np.arange(len(top)) + 1, "class": target.names[about]}
    listed = pd.DataFrame(ranks | {"probability": chances[top].max(axis=1)}, index=ids)
    counts = [len(it.reasons) for it in found]
    reasons = table_of(found).drop(columns="id").set_axis(ids.repeat(counts))
    return pd.concat([listed.iloc[np.repeat(np.arange(len(top)), counts)], reasons], axis=1)
