"""What has shifted between the data of a fit and the data to predict."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from scalenet.features.codes import Category, Code, Number, Words
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.vectors import with_places
from scalenet.fitting.expectations import NODES, Sampled, names_periods, sampled_columns
from scalenet.fitting.histograms import Histogram, Values, size_of
from scalenet.fitting.likeness import sample
from scalenet.graph import Graph, as_text
from scalenet.graph_set import Data, nodes_of, with_nodes
from scalenet.io.values import parse_numbers
from scalenet.tasks.metrics import Array

# The chance of any false alarm, were rows independent.
_LEVEL = 0.002
_FEWEST_ROWS = 10
_ANOTHER_UNIT = 20
_STANDARD_ERRORS, _MOVED, _COLLAPSED = 7, 0.5, 6
_RARE, _MULTIPLIED = 0.1, 3


class Shift(NamedTuple):
    subject: str
    contrast: str
    size: float
    fault: str
    """Why the input is plainly broken, if it is."""
    redrawn: Callable[[], Data]
    """The data with this drawn afresh, to tell how much the model relies on it."""
    how: str


class _Measure(NamedTuple):
    subject: str
    values: Values
    redrawn: Callable[[Histogram], Data]
    has_unit: bool = False
    is_part: bool = False
    """Whether these are only the rows to predict."""
    how: str = "drawn afresh from values like the fit's"
    is_degree: bool = False

    def independent(self, data: Data) -> float:
        """A graph's events, or the nodes of a set's graphs, are worth no more than its rows."""
        return _independent(data, len(data.ids)) if self.is_degree else len(data.ids)


@dataclass(frozen=True)
class Distributions:
    histograms: Mapping[str, list[Histogram]] = field(default_factory=dict)
    """Of all rows; and for a column of nodes also of those that were to be predicted."""
    means: list[float] = field(default_factory=list)
    """Of the probabilities or numbers that the model gave."""
    deviations: list[float] = field(default_factory=list)
    count: float = 0
    """How many independent rows those are worth."""

    @classmethod
    def of(cls, data: Data, encoder: FeatureEncoder, predicted: Array) -> Self:
        histograms = defaultdict(list)
        for it in _measures(data, encoder):
            histograms[it.subject].append(Histogram.of(it.values, it.independent(data)))
        moments = predicted.mean(axis=0).tolist(), _deviations(predicted).tolist()
        return cls(dict(histograms), *moments, _independent(data, len(predicted)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        each = saved.get("histograms", {}).items()
        return cls(**{**saved, "histograms": {k: [Histogram(**it) for it in v] for k, v in each}})

    def shifts(self, data: Data, encoder: FeatureEncoder) -> list[Shift]:
        """The broken first, then the largest. Rows that resemble any of the fit's are in order."""
        found: dict[str, Shift] = {}
        for it in _measures(data, encoder) if self.histograms else ():
            if not (then := self.histograms.get(it.subject)) or len(it.values) < _FEWEST_ROWS:
                continue
            level = _LEVEL / 2 / len(self.histograms)
            size = min(one.shift(it.values, it.independent(data), level) for one in then)
            if size and (
                it.subject not in found or (_fault(then[0], it) and not found[it.subject].fault)
            ):
                subject = it.subject + f" of the {data.items} to predict" * it.is_part
                about = then[0].contrast(it.values), size, _fault(then[0], it)
                found[it.subject] = Shift(subject, *about, partial(it.redrawn, then[0]), it.how)
        return sorted(found.values(), key=lambda it: (not it.fault, -it.size))

    def spread_note(self, data: Data, predicted: Array, names: list[str]) -> list[str]:
        if not self.count or len(predicted) < _FEWEST_ROWS:
            return []
        now, then = _deviations(predicted), np.array(self.deviations)
        means = np.array([predicted.mean(axis=0), self.means])
        variance = 1 / _independent(data, len(predicted)) + 1 / self.count
        # A rare class can multiply, and still move its mean by little.
        is_rare = (means[1] < _RARE) & (len(names) > 1)
        least = np.where(is_rare, (_MULTIPLIED - 1) * means.min(axis=0), _MOVED * then)
        least = np.maximum(least, _STANDARD_ERRORS * np.maximum(now, then) * variance**0.5)
        excess = abs(means[0] - means[1]) / least.clip(1e-30)
        if len(names) == 1 and len(predicted) >= 10 * _FEWEST_ROWS:
            # A few rare highs set the deviation of a skewed number, so only a collapse counts.
            excess[now * _COLLAPSED < then] = np.inf
        if excess[k := int(excess.argmax())] <= 1:
            return []
        return [
            f"The predictions have shifted: {names[k]} has a mean of {predicted[:, k].mean():.3g} "
            f"and a standard deviation of {now[k]:.3g}, against {self.means[k]:.3g} and "
            f"{then[k]:.3g} in the fit."
        ]

    def reliance(self, predicted: Array, redrawn: Array, done: str) -> str:
        moved = np.linalg.norm(predicted - redrawn) / np.sqrt(len(predicted))
        share = moved / max(float(np.linalg.norm(self.deviations)), 1e-30)
        how = "hardly relies" if share < 0.1 else "relies" if share < 0.4 else "relies heavily"
        return (
            f"The model {how} on it: {done}, it moves the "
            f"predictions by {share:.0%} of their standard deviation."
        )


def _independent(data: Data, count: int) -> float:
    """The nodes round a hub rise and fall together: Kish's effective sample size, by degree."""
    if not isinstance(data, Graph) or not data.n_edges:
        return count
    edges = data.adjacency
    degrees = np.diff(edges.indptr) + np.bincount(edges.indices, minlength=data.n_nodes)
    return min(count, float(degrees.sum() ** 2 / np.square(degrees, dtype=float).sum()))


def _deviations(predicted: Array) -> Array:
    unit = abs(predicted).max(axis=0).astype(float).clip(1)  # Squares might overflow.
    return np.asarray((predicted / unit).std(axis=0) * unit)


def _fault(then: Histogram, measure: _Measure) -> str:
    values = measure.values
    if isinstance(values, pd.Index) or not measure.has_unit or not then.size:
        return ""
    finite, varied = values[np.isfinite(values)], len({*then.marks}) > len(then.marks) / 2
    # A count of days runs on past its largest value, and may be one number for a whole file.
    if varied and not measure.is_part and len({*finite}) == 1 and finite[0] < then.largest:
        return f"is {finite[0]:g} in every row"
    if not (size := size_of(values)):
        return ""
    power = np.log10(size) - np.log10(then.size)
    if abs(power) < np.log10(_ANOTHER_UNIT):
        return ""
    # The rows to predict may well be far smaller than the rest, as new accounts are.
    if measure.is_part and then.shift(values / 10 ** np.round(power), len(values), _LEVEL):
        return ""
    return f"seems to be in another unit: a typical size is {size:.3g}, and was {then.size:.3g}"


def _measures(data: Data, encoder: FeatureEncoder) -> Iterator[_Measure]:
    for it in sampled_columns(data, encoder):
        if (values := _values(it.cells, it.code)) is not None:
            subject = f"The column {it.cells.name!r}" + f" of {it.table}" * bool(it.table)
            redrawn = partial(_with_column_redrawn, data, encoder, it)
            yield _Measure(subject, values, redrawn, isinstance(it.code, Number), it.is_part)
    graph = nodes_of(data)
    rows, edges = sample(graph.predicted), graph.adjacency
    if encoder.matrix_width and graph.features is not None:
        sizes = np.asarray(abs(graph.features[rows]).sum(axis=1, dtype=float))
        redrawn = partial(_with_matrix_redrawn, data, size_of(sizes))
        yield _Measure("The size of the feature matrix's rows", sizes, redrawn, has_unit=True)
    if not encoder.has_cutoffs:  # There, degrees grow from one cutoff to the next.
        outward, inward = np.diff(edges.indptr), np.bincount(edges.indices, None, graph.n_nodes)
        for name, counts in (("out-edges", outward), ("in-edges", inward)):
            subject, redrawn = f"The number of {name}", partial(_without_edges, data)
            yield _Measure(
                subject, counts[rows].astype(float), redrawn, how="taken away", is_degree=True
            )


def _values(cells: pd.Series, code: Code) -> Values | None:
    """Dates, and categories such as months, are bound to move on."""
    if isinstance(code, Number):
        return parse_numbers(cells, code.spelling).values
    if isinstance(code, Words):
        return np.diff(code.encode(cells[:2_000]).indptr).astype(float)
    return as_text(cells) if isinstance(code, Category) and not names_periods(code.values) else None


def _with_column_redrawn(
    data: Data, encoder: FeatureEncoder, column: Sampled, then: Histogram
) -> Data:
    def redrawn(table: pd.DataFrame) -> pd.DataFrame:
        name = str(column.cells.name)
        if isinstance(column.code, Words) or not then.marks:
            return table.assign(**{name: table[name].sample(frac=1, random_state=0).array})
        return table.assign(**{name: then.draws(len(table))})

    graph = nodes_of(data)
    if column.table == NODES:
        columns = redrawn(with_places(graph.columns, encoder.codes))
        return with_nodes(data, replace(graph, columns=columns))
    logs = (
        replace(it, columns=redrawn(it.columns)) if it.name == column.table else it
        for it in graph.logs
    )
    return with_nodes(data, replace(graph, logs=tuple(logs)))


def _with_matrix_redrawn(data: Data, size: float, then: Histogram) -> Data:
    graph = nodes_of(data)
    assert graph.features is not None
    shuffled = graph.features[np.random.default_rng(0).permutation(graph.n_nodes)]
    return with_nodes(data, replace(graph, features=shuffled * np.float32(then.size / (size or 1))))


def _without_edges(data: Data, _: Histogram) -> Data:
    graph = nodes_of(data)
    edgeless = csr_array(graph.adjacency.shape, dtype=np.float32)
    logs = tuple(it.take(np.arange(0)) for it in graph.logs)
    return with_nodes(data, replace(graph, adjacency=edgeless, logs=logs))
