"""Where a fitted classifier goes wrong, as tables whose size does not grow with the graph."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.estimators.held_out import HeldOut
from scalenet.estimators.scores import confidence
from scalenet.graph import Indices, as_text
from scalenet.scales.chain import pattern
from scalenet.train.model import UNKNOWN

_MOST_BINS = 10
_FEWEST_IN_A_BIN = 25
CONTRADICTED = 0.5
"""How far another class's probability must exceed that of a label to put it in doubt."""


def neighbours_vote(held_out: HeldOut) -> Indices:
    """For each test node, the commonest known label next to it; the commoner class breaks ties."""
    known, test, adjacency = held_out.known, held_out.test.rows, held_out.graph.adjacency
    shape = (adjacency.shape[0], len(held_out.classes))
    labels = csr_array((np.ones(len(known), np.float32), (known, held_out.codes[known])), shape)
    votes = pattern(adjacency[test]) @ labels + pattern(adjacency[:, test]).T @ labels
    tie_breaks = np.array(held_out.rule.frequencies) / 2
    return np.asarray((votes.toarray() + tie_breaks).argmax(axis=1))


def confusion(held_out: HeldOut) -> pd.DataFrame:
    """A row for each pair of `label` and `prediction` among the test rows, with its `count`."""
    names = np.array(held_out.every_class.names, dtype=object)
    pairs = pd.DataFrame(
        {"label": held_out.truth, "prediction": held_out.rule.decide(held_out.test.raw)}
    )
    counts = pairs.groupby(["label", "prediction"]).size().reset_index(name="count")
    return counts.assign(label=names[counts["label"]], prediction=names[counts["prediction"]])


def calibration(held_out: HeldOut) -> pd.DataFrame:
    """The test rows in equal groups by confidence: each one's mean `confidence` and `accuracy`."""
    raw, rule = held_out.test.raw, held_out.rule
    stated = confidence(rule.probabilities(raw), rule.decide(raw)).astype(float)
    n_bins = int(np.clip(len(stated) // _FEWEST_IN_A_BIN, 1, _MOST_BINS))
    edges = np.quantile(stated, np.arange(1, n_bins) / n_bins)
    rows = pd.DataFrame({"confidence": stated, "accuracy": held_out.right()})
    groups = rows.groupby(np.searchsorted(edges, stated))
    return groups.mean().assign(count=groups.size()).reset_index(drop=True)


def least_certain(held_out: HeldOut, predictions: pd.DataFrame, most: int) -> pd.DataFrame:
    """Among the unlabelled rows, or among all if every row has a label."""
    names = held_out.classes.names
    rows = np.flatnonzero(held_out.codes == UNKNOWN)
    rows = rows if len(rows) else np.arange(len(predictions))
    rows = rows[np.argsort(predictions["confidence"].to_numpy()[rows], kind="stable")[:most]]
    chosen = predictions.iloc[rows]
    others = chosen[[f"p_{name}" for name in names]].to_numpy(copy=True)
    predicted = as_text(chosen["prediction"])
    others[np.arange(len(rows)), pd.Index(names).get_indexer(predicted)] = -1
    columns = {
        "prediction": predicted,
        "confidence": chosen["confidence"].to_numpy(),
        "runner-up": pd.Index(names)[others.argmax(axis=1)],
        "its probability": others.max(axis=1),
    }
    return pd.DataFrame(columns, index=chosen.index)


def suspect_labels(held_out: HeldOut, predictions: pd.DataFrame) -> pd.DataFrame:
    """Every labelled row whose label the model finds far less likely than another, worst first.

    A model tends to repeat a label that it has learnt, so a guess without it is used if one exists.
    """
    names = held_out.classes.names
    rows = np.flatnonzero((held_out.codes != UNKNOWN) & (held_out.codes < len(names)))
    probabilities = predictions[[f"p_{name}" for name in names]].to_numpy(copy=True)
    learnt = np.ones(len(predictions), bool)
    for guesses in (held_out.checked, held_out.test):
        probabilities[guesses.rows] = held_out.rule.probabilities(guesses.raw)
        learnt[guesses.rows] = False
    given = probabilities[np.arange(len(probabilities)), held_out.codes.clip(0, len(names) - 1)]
    gaps = (probabilities.max(axis=1) - given)[rows]
    rows = rows[np.argsort(-gaps, kind="stable")[: np.sum(gaps > CONTRADICTED)]]
    columns = {
        "label": pd.Index(names)[held_out.codes[rows]],
        "its probability": given[rows],
        "likeliest class": pd.Index(names)[probabilities[rows].argmax(axis=1)],
        "confidence": probabilities[rows].max(axis=1),
        "trained on it": learnt[rows],
    }
    return pd.DataFrame(columns, index=predictions.index[rows])
