"""The work that a base model takes, estimated from sizes alone so that a seed repeats.

The unit is about a second of one core. The prices below are in nanoseconds.
"""

from itertools import pairwise

from scipy.sparse import issparse

from scalenet.models.base import Model
from scalenet.models.design import PROJECTIONS, gathered_source
from scalenet.models.ensemble.network import BaseNetwork
from scalenet.models.kernel import NeighbourKernel
from scalenet.models.label_propagation import SPREAD, SPREAD_STEPS, LabelPropagation, path_of
from scalenet.models.linear import Linear
from scalenet.models.perceptron import HIDDEN, Perceptron
from scalenet.models.residuals import base_of
from scalenet.models.ridge import Ridge
from scalenet.models.svm import SVM
from scalenet.models.tabular import TabularModel
from scalenet.models.trees import MANY_ROWS, Trees
from scalenet.scales.expression import parse
from scalenet.tasks.splits import Fold
from scalenet.train.mini_batch import MOST_STEPS_AN_EPOCH
from scalenet.view import BOTH_WAYS, Path, View

# For one column of an operand: a dense multiply-add, a sparse entry, and a pass over a cell.
_DENSE, _SPARSE, _PASS = 0.06, 0.35, 1.0
# A sparse product with fewer columns is no quicker.
_NARROWEST = 16
_CALL = 20_000
_CACHE_MISS, _NODES_PAST_THE_CACHE = 2, 1_000_000
# In boosting: a cell put in a histogram, or at first in a bin; a row's gradient; a column's splits.
_HISTOGRAM, _BINNING, _GRADIENT, _SPLITS = 3.0, 100, 60, 12_000
_DESCENT = 25  # Of a row through a tree.
# How many steps L-BFGS and conjugate gradients usually take, over all the penalties that they try.
_LINEAR_STEPS, _RIDGE_STEPS = 60, 70


def cost(model: Model, view: View, folds: list[Fold]) -> float:
    """Of fitting it to every fold and predicting. Once it is fitted, by the steps that it took."""
    learnt, every = len(folds[0].train), sum(map(len, folds[0]))
    width = view.target.width
    match model := base_of(model):
        case Ridge():
            rows = len(view.ids) if model.self_trained else every
            steps = model.quick_steps or _RIDGE_STEPS
            work = _solving(view, model.source, model.path, rows, steps, width * len(folds))
        case SVM():
            work = len(folds) * sum(
                _solving(view, source, Path(scale, steps), every, model.steps, width)
                for source, scale, steps in model.blocks
            )
        case NeighbourKernel():
            work = every**2 * (30 * _PASS + 50 * max(width * len(folds), _NARROWEST) * _DENSE)
            work += 9 * len(view.ids) * every * _PASS
        case LabelPropagation():
            work = len(folds) * _propagating(view, model.scale, width)
        case TabularModel():
            work = len(folds) * _tabular(view, model, min(learnt, model.most_rows), every - learnt)
        case BaseNetwork():
            work = len(folds) * model.epochs * _epoch(view, model, learnt)
    return 1e-9 * work


def _reach(view: View, path: Path, rows: float) -> tuple[float, float]:
    """The entries that a path passes from so many rows, and the rows at which it ends.

    An entry counts for more where its row is likely to lie outside the processor's cache.
    """
    edges = view.adjacency.nnz * (1 + (path.scale == BOTH_WAYS and "At" in view.distinct_scales))
    nodes, entries = len(view.ids), 0.0
    for _ in range(len(parse(path.scale).first) * path.steps):
        passed = (edges + nodes) * rows / nodes
        entries, rows = entries + passed, min(nodes, passed)
    return entries * (1 + _CACHE_MISS * min(1, nodes / _NODES_PAST_THE_CACHE)), rows


def _solving(view: View, source: str, path: Path, rows: int, steps: int, width: int) -> float:
    table, (entries, read) = gathered_source(view, source, path), _reach(view, path, rows)
    step = 12 * (_PASS * rows * width + _CALL)
    if not issparse(table):  # The product is made once.
        columns = table.shape[1]
        once = (entries * _SPARSE + read * _PASS) * (columns + 50)
        return float(once + steps * (step + 2 * rows * columns * max(width, _NARROWEST) * _DENSE))
    entries += float(table.size * read / table.shape[0])
    once = entries * _SPARSE * (PROJECTIONS + 100)
    return once + steps * (step + 2 * (entries + read) * max(width, _NARROWEST) * _SPARSE)


def _propagating(view: View, scale: str, width: int) -> float:
    path = Path(path_of(scale), SPREAD_STEPS if scale == SPREAD else 1)
    entries, nodes = _reach(view, path, len(view.ids))
    return entries * max(width, _NARROWEST) * _SPARSE + (4 + path.steps) * nodes * width * _PASS


def _tabular(view: View, model: TabularModel, rows: int, held: int) -> float:
    width, columns = view.target.width, model.n_columns(view)
    outputs = 1 if view.target.exclusive and width == 2 else width
    nodes = len(view.ids)
    table = 7 * sum(_propagating(view, scale, width) for scale in model.label_scales)
    table += 4 * (rows + held + nodes) * columns * _PASS
    if isinstance(model, Linear):
        products = 2 * rows * columns * max(outputs, _NARROWEST) * _DENSE
        return table + _LINEAR_STEPS * (products + 10 * (rows * width * _PASS + _CALL))
    if isinstance(model, Perceptron):
        weights = sum(a * b for a, b in pairwise((columns, *HIDDEN, width)))
        return table + weights * (3 * model.passes * rows + nodes) * _DENSE
    assert isinstance(model, Trees)
    read = columns * model.column_share(columns)
    depth = 1 if rows < MANY_ROWS else 2
    tree = rows * (depth * read * _HISTOGRAM + _GRADIENT) + depth * read * _SPLITS
    tree += depth * (2 * held + nodes) * _DESCENT
    # Early stopping usually comes a little past halfway.
    rounds = max(model.rounds, default=0.6 * model.most_rounds)
    return table + rows * columns * _BINNING + rounds * outputs * tree


def _epoch(view: View, model: BaseNetwork, labels: int) -> float:
    settings, nodes = model.network.settings, len(view.ids)
    scales, hidden = settings.scales or (), settings.hidden
    terms, tables = len(scales) + settings.self_term, [*map(view.source, model.sources)]
    entries = sum(_reach(view, Path(scale), nodes)[0] for scale in scales)
    features = sum(it.size * (_SPARSE if issparse(it) else _DENSE) for it in tables)
    # Dropout and batch norm add passes of their own, and another through the layers to validate.
    twice = 1.4 if settings.dropout or settings.batch_norm else 1
    layer = nodes * hidden * (3 * terms * hidden * _DENSE + 12 * _PASS) + 12 * terms * _CALL
    work = twice * settings.layers * (layer + 2 * entries * hidden * _SPARSE)
    work += hidden * (2 * terms * features + 10 * terms * sum(it.shape[1] for it in tables))
    work += 10 * labels * view.target.width * _PASS
    if not settings.batch_size:
        return work
    sampled = min(labels, MOST_STEPS_AN_EPOCH * settings.batch_size)
    fanout = 1 + len(scales) * min(settings.fanout, view.adjacency.nnz / nodes)
    return float(work * 2 * sampled * fanout ** (settings.layers - 1) / nodes / settings.layers)
