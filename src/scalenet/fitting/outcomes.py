"""Edge columns that record the outcome, such as a chargeback flag, and would inflate the scores."""

import re

import numpy as np

from scalenet.as_of import EARLIER_LABELS, history_of
from scalenet.features.checks import no_evidence
from scalenet.features.encoder import FeatureEncoder
from scalenet.graph import Graph, Indices, without
from scalenet.graph_set import Data
from scalenet.tasks.target import Examples
from scalenet.view import Table, View

_MOST_ROWS, _MOST_LABELS = 20_000, 20
_GIVES_AWAY = 0.6
"""The correlation between a label and one side of a threshold."""
_HARDLY_SHOWN, _ENOUGH_EXPECTED = 0.25, 5
_NAMES_AN_OUTCOME = re.compile(r"(?i)charge.?back|fraud|disput|launder|outcome|label|verdict")


def outcome_columns(
    data: Data, encoder: FeatureEncoder, view: View, known: Examples, test: Indices
) -> list[tuple[str, str]]:
    """Each log and column that all but gives the label away, and that the nodes to predict, or
    else the test nodes, hardly show. With too few of those to tell, the column's name does.
    """
    if not (isinstance(data, Graph) and (statistics := encoder.statistics)):
        return []
    rows = np.intersect1d(data.predicted, view.until(known.rows).rows)  # Later ones stay unseen.
    rows = without(rows[~no_evidence(data, FeatureEncoder())[rows]], known.rows)
    # Drawn test nodes are like the others, so they say nothing of those to predict.
    to_predict = without(rows, test)
    to_predict = rows if data.splits and not len(to_predict) else to_predict
    known = known[:: len(known) // _MOST_ROWS + 1]
    truth = view.target.dense(known.y)
    truth = truth[:, np.argsort(-truth.var(axis=0), kind="stable")[:_MOST_LABELS]]
    truth = (truth - truth.mean(axis=0)) / np.maximum(truth.std(axis=0), 1e-9)
    labelled, unlabelled = (
        _aggregates(view, it)
        for it in (known.rows, to_predict[:: len(to_predict) // _MOST_ROWS + 1])
    )
    found: list[tuple[str, str]] = []
    logs = history_of(data).logs
    for k, it in enumerate(statistics):
        kept = it.log == EARLIER_LABELS or it.column in data.reading.get("use", ())
        # Amounts of the kind `chargeback` tell only because of that kind, which has gone already.
        excused = it.kind and any(
            log.name == it.log and (it.log, log.kind) in found for log in logs
        )
        if kept or excused or it.via or not (it.column and it.log):
            continue
        correlation, bound = _best_threshold(labelled[:, k], truth)
        if correlation < _GIVES_AWAY:
            continue
        # Either side may be the one that only a known outcome brings about.
        sides = np.array(
            [
                [np.sum((table[:, k] > bound) == up) for up in (True, False)]
                for table in (labelled, unlabelled)
            ]
        )
        expected = sides[0] / len(labelled) * len(unlabelled)
        lacking = ((sides[1] < _HARDLY_SHOWN * expected) & (expected >= _ENOUGH_EXPECTED)).any()
        if lacking or (expected.min() < _ENOUGH_EXPECTED and _NAMES_AN_OUTCOME.search(it.column)):
            found.append((it.log, it.column))
    return [*dict.fromkeys(found)]


def _aggregates(view: View, rows: Indices) -> Table:
    table = view.features[rows][:, -len(view.aggregates) :]
    return np.asarray(table if isinstance(table, np.ndarray) else table.toarray())


def _best_threshold(values: Table, truth: Table) -> tuple[float, float]:
    """The largest correlation of a label with being above a threshold, and that threshold."""
    order, n = np.argsort(values), len(values)
    cuts = np.flatnonzero(np.diff(values[order])) + 1
    if not len(cuts):
        return 0, 0
    correlations = abs(truth[order].cumsum(axis=0)[cuts - 1]).max(axis=1) / np.sqrt(
        cuts * (n - cuts)
    )
    cut = cuts[correlations.argmax()]
    return float(correlations.max()), float(values[order[cut - 1]])
