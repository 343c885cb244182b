"""The rows to predict, and labelled rows made like them: with their gaps, and as few edges."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy
from scipy.sparse import coo_array, csr_array

from scalenet.as_of import AsOf
from scalenet.errors import listed
from scalenet.features.codes import holds_tokens
from scalenet.features.neighbourhoods import links_of
from scalenet.graph import Graph, Indices, Split, as_text, positions_in, united, without
from scalenet.graph_set import Data, GraphSet, nodes_of, spans, with_nodes
from scalenet.hashing import fingerprint
from scalenet.io.times import holds_dates
from scalenet.io.values import are_filled, parse_numbers
from scalenet.tasks.metrics import Array

# Fewer unlabelled rows, as a share of the labelled and in all, are only gaps.
_MERE_GAPS, _MOST_GAPS = 0.05, 1_000
_SURELY = 1e-4
_MORE_GAPS, _ALL_BUT_EMPTY, _SHORT_LIST = 0.1, 0.05, 20
_LEAST_LEAD, _MOST_SAMPLED = 0.04, 10_000


def rows_to_predict(data: Data, split: Split | None) -> Indices:
    """Those without a label, unless they are mere gaps. With a split, its test rows, unless more
    are in no part."""
    labelled = united(*split) if split else data.labelled()
    every = data.predicted if isinstance(data, Graph) else np.arange(len(data.ids))
    rows, gaps = without(every, labelled), min(_MERE_GAPS * len(labelled), _MOST_GAPS)
    if isinstance(data, Graph) and data.columns.shape[1] and data.listed is not None:
        # Nodes that the tables lack are the others' context, unless they are most of a still graph.
        listed_rows, is_log = rows[data.listed[rows]], any(it.times is not None for it in data.logs)
        if is_log or len(listed_rows) > gaps or len(rows) < len(labelled):
            rows = listed_rows
    if len(rows) > max(gaps, len(split.test) if split else 0):
        return rows
    return split.test if split else rows[:0]


def lead(first: Array, second: Array, level: float = _SURELY) -> float:
    """By how much the chance that a `first` value exceeds a `second` is over a half.

    It is 0 where that is slight, or could be luck.
    """
    first, second = (it[sample(np.arange(len(it)))] for it in (first, second))
    test = scipy.stats.mannwhitneyu(first, second, alternative="greater", method="asymptotic")
    excess = float(test.statistic / len(first) / len(second) - 0.5)
    return excess if test.pvalue < level and excess > _LEAST_LEAD else 0


def with_their_gaps(
    data: Data, held: Indices, wanted: Indices, seed: int
) -> tuple[Data, list[str]]:
    """Without the columns that the `wanted` rows lack, and with their gaps in the `held` rows."""
    graph = nodes_of(data)
    if not (len(wanted) and graph.columns.shape[1]):
        return data, []
    held, wanted = nodes_behind(data, without(held, wanted)), nodes_behind(data, wanted)
    some, others = (graph.columns.iloc[sample(it)] for it in (held, wanted))
    ours = np.array([are_filled(cells).sum() for _, cells in some.items()])
    filled = np.column_stack([_tell(cells, some[name]) for name, cells in others.items()])
    theirs = filled.sum(axis=0)
    chance = scipy.stats.hypergeom.cdf(theirs, len(some) + len(others), ours + theirs, len(others))
    ours, theirs = ours / len(some), theirs / len(others)
    lacking = (chance < _SURELY) & ((theirs < ours - _MORE_GAPS) | (theirs < _ALL_BUT_EMPTY * ours))
    if not lacking.any():
        return data, []
    dropped, names = lacking & (theirs < _ALL_BUT_EMPTY * ours), graph.columns.columns
    random, columns = np.random.default_rng(seed), graph.columns.drop(columns=names[dropped])
    # Gaps are copied from one row at a time, as they tend to come together.
    donors, luck = random.integers(len(others), size=len(held)), random.random(len(held))
    for k in np.flatnonzero(lacking & ~dropped):
        emptied = np.zeros(graph.n_nodes, bool)
        emptied[held] = ~filled[donors, k] & (luck < (1 - theirs[k] / ours[k]) / (1 - theirs[k]))
        columns[names[k]] = _emptied(columns[names[k]], emptied)
    clauses = {
        f"was left out, as the {data.items} to predict lack it": names[dropped],
        f"was emptied as often as it is for the {data.items} to predict": names[lacking & ~dropped],
    }
    changes = [
        f"{'each of ' * (len(it) > 1)}{listed(list(it))} {said}"
        for said, it in clauses.items()
        if len(it)
    ]
    return with_nodes(data, replace(graph, columns=columns)), changes


def sample(rows: Indices) -> Indices:
    if len(rows) <= _MOST_SAMPLED:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _MOST_SAMPLED, replace=False))


def _tell(cells: pd.Series, labelled: pd.Series) -> Array:
    """Which cells are filled with something that the labelled rows could teach about.

    Not so is a word outside their short list, such as `pending`; or one number for all, if they
    all but lack it.
    """
    filled = are_filled(cells)
    if holds_tokens(cells) or not filled.any():
        return filled
    if cells.dtype.kind not in "iufb" and labelled.iloc[:200].nunique() <= _SHORT_LIST:
        words = as_text(labelled).dropna().value_counts()
        if len(words) <= _SHORT_LIST and words.median() >= 5 and not _are_ordered(labelled):
            return filled & (positions_in(words.index, cells, any_case=True) >= 0)
    if filled.all() and len(first := as_text(cells.iloc[:20]).unique()) == 1:
        shared = [np.mean(as_text(it) == first[0]) for it in (cells, labelled)]
        return filled if shared[0] < 1 or shared[1] > _ALL_BUT_EMPTY else ~filled
    return filled


def _are_ordered(cells: pd.Series) -> bool:
    return holds_dates(cells) or not parse_numbers(cells).unreadable.any()


def _emptied(cells: pd.Series, emptied: Array) -> pd.Series:
    return cells[~emptied].reindex(cells.index)


def nodes_behind(data: Data, rows: Indices) -> Indices:
    """Those whose columns these rows read as their own."""
    if isinstance(data, GraphSet):
        return spans(data.offsets, rows)[0]
    return np.unique(data.nodes[rows]) if isinstance(data, AsOf) else rows


def better_connected(adjacency: csr_array, known: Indices, wanted: Indices) -> bool:
    in_degrees = np.bincount(adjacency.indices, minlength=adjacency.shape[0])
    degrees = np.diff(adjacency.indptr) + in_degrees
    return lead(degrees[known], degrees[wanted]) > 0


def thinned(graph: Graph, split: Split, wanted: Indices, seed: int) -> Graph:
    """Each test node keeps at most as many neighbours as the node to predict that ranks as high by
    degree; if it can, as many of them with a known label."""
    links, n = links_of(graph.adjacency), graph.n_nodes
    degrees, known = np.diff(links.indptr), np.isin(np.arange(n), united(split.train, split.val))
    random = np.random.default_rng(seed)
    test, wanted = (
        it[np.lexsort((random.random(len(it)), degrees[it]))] for it in (split.test, wanted)
    )
    twins = wanted[((np.arange(len(test)) + 0.5) * len(wanted) / len(test)).astype(int)]
    own, theirs = (
        links[it] @ np.column_stack([~known, known]).astype(np.float32) for it in (test, twins)
    )
    quotas = theirs + np.maximum(theirs - own, 0)[:, ::-1]
    place, neighbour = links[test].tocoo().coords
    node, kind = test[place], known[neighbour].astype(int)
    # Two test nodes rank the edge between them alike, so that they seldom disagree.
    luck = pd.Series(fingerprint(np.minimum(node, neighbour), np.maximum(node, neighbour), seed))
    cut = luck.groupby(2 * place + kind).rank().to_numpy() > quotas[place, kind]
    pairs = csr_array(coo_array((np.ones(cut.sum(), bool), (node[cut], neighbour[cut])), (n, n)))
    return graph.without_edges(csr_array(pairs + pairs.T))
