"""Which two columns of an edge table hold the ends: names decide, then values, never a guess."""

import re
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from scalenet.errors import InputError, listed
from scalenet.graph import as_key
from scalenet.io.end_names import are_swapped, is_measure, named_pairs
from scalenet.io.header import are_dates, name_words
from scalenet.io.table import UNNAMED, Table
from scalenet.io.values import among, parse_numbers
from scalenet.settings.reading import ReadSettings

Pair = tuple[str, str]

WIDEST_EDGE_LIST = 6
"""A table of numbers with more columns may be a matrix."""
_ROW_KEY = re.compile(
    r"#|(s?u?u?id|key|index|idx|no|nr)|(row|line|record|edge|link|rel|relationship|event|message"
    r"|msg|txn?|trans|transaction|transfer|payment|call) ?(id|key|no|nr|number|hash)?"
)
_MOST_COLUMNS = 24
_CELLS_TASTED = 200
_ROWS_COMPARED = 50_000
_MANY_IDS = 20
_OPENS_A_RANGE = re.compile(r"(?i)start|from")


def end_columns(table: Table, settings: ReadSettings, node_ids: pd.Index | None) -> Pair:
    """`node_ids` are the keys of the node table's ids."""
    names = list(table.frame.columns)
    if len(names) < 2:
        raise InputError(
            f"Edges need a source and a target, and {table.name} has fewer than two columns."
        )
    source, target = (name and table.column(name) for name in (settings.source, settings.target))
    if source and source == target:
        raise InputError(f"The source and the target are both the column {source!r}.")
    if source and target:
        return source, target
    weight = settings.weight and table.find(settings.weight)
    others = [name for name in names if len(names) == 2 or name not in (weight, *table.taken)]
    evidence = _Evidence(table, others, source or target, node_ids)
    pair = evidence.by_names()
    if pair is None and evidence.may_be_a_matrix():
        raise InputError(
            f"{table.name} may be a matrix, or have a column for each edge. Save it with a row for "
            "each edge, or as a square with the same ids above it and at its left. If each row "
            "is an edge already, name its ends with --source and --target."
        )
    pair = pair or evidence.by_values()
    if pair is None:
        raise InputError(
            f"Neither names nor values tell which columns of {table.name} are the two ends of an "
            f"edge. Name them with --source and --target: it has {listed(names, 12)}."
        )
    return pair[::-1] if source == pair[1] or target == pair[0] else pair


class _Evidence:
    def __init__(
        self, table: Table, names: list[str], given: str | None, node_ids: pd.Index | None
    ) -> None:
        self.table, self.names, self.given, self.node_ids = table, names, given, node_ids
        # Without names the values only have to confirm the first two columns, so a sample does.
        step = 1 if table.has_names else len(table.frame) // _ROWS_COMPARED + 1
        self.rows = table.frame.iloc[::step]
        self.distinct = cache(lambda name: _distinct(self.rows[name]))
        self.kind = cache(lambda name: _kind(self.rows[name]))

    def by_names(self) -> Pair | None:
        ranks: dict[Pair, tuple[int, bool]] = {}
        for found in named_pairs(self.names) if self.table.has_names else ():
            pair = self.names[found.source], self.names[found.target]
            kinds = {"dates"} if found.is_plain else {"dates", "fractions"}
            if len(self.names) == 2 or (
                self._allowed(pair)
                and kinds.isdisjoint(map(self.kind, pair))
                and not self._is_range(pair)
            ):
                ranks.setdefault(pair, (found.rank, found.is_plain))
        if len(ranks) == 1 and (len(self.names) == 2 or next(iter(ranks.values()))[1]):
            return next(iter(ranks))
        if self.node_ids is not None:
            # One end may be of a kind that the node table does not list.
            ranks = {pair: rank for pair, rank in ranks.items() if any(map(self._listed, pair))}
        best = [pair for pair, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) != 1:
            return None
        return best[0] if ranks[best[0]][1] or not self._outnumbered(best[0]) else None

    def may_be_a_matrix(self) -> bool:
        """Whether each row is a value of its own and then many numbers, without names."""
        if self.table.has_names or self.given or len(self.names) <= WIDEST_EDGE_LIST:
            return False
        first, *rest = self.names[:_MOST_COLUMNS]
        if self.kind(first) == "dates" or self.rows[first].duplicated().any():
            return False
        return {"text", "dates"}.isdisjoint(map(self.kind, rest))

    def by_values(self) -> Pair | None:
        names = self.names
        if len(names) > 2:
            names = [name for name in names if not self._is_row_key(name)]
        if len(names) < 2:
            return None
        pair = self._leading(names)
        if len(names) > 2:
            held = self._holding_ids(names)
            if pair is None or (held and held != pair and self._overrules(held, pair)):
                pair = held if pair is None or self._is_foreign(pair[0]) else None
        return pair[::-1] if pair and are_swapped(*pair) else pair

    def _allowed(self, pair: Pair) -> bool:
        return self.given in (None, *pair)

    def _is_row_key(self, name: str) -> bool:
        keyed = name.startswith(UNNAMED) or _ROW_KEY.fullmatch(name_words(name) or name)
        return bool(keyed and name != self.given and self._is_unique(name))

    def _is_unique(self, name: str) -> bool:
        return len(self.distinct(name)) >= 0.9 * len(self.rows)

    def _may_be_ids(self, name: str) -> bool:
        if name == self.given or not is_measure(name):
            return name == self.given or self.kind(name) in ("whole", "text")
        # Ports and currencies are the nodes of some graphs.
        return self.node_ids is not None and self.kind(name) == "text" and self._listed(name)

    def _is_range(self, pair: Pair) -> bool:
        """As from and to are when they hold years or positions, after the columns of the nodes."""
        earlier = self.names[: min(*map(self.names.index, pair), _MOST_COLUMNS)]
        if self.given or len(earlier) < 2 or not _OPENS_A_RANGE.search(pair[0]):
            return False
        low, high = (parse_numbers(self.rows[name]).values for name in pair)
        if not (low < high).any() or (low > high).any() or all(map(self._listed, pair)):
            return False
        return any(map(self._shared, combinations(filter(self._may_be_ids, earlier), 2)))

    def _leading(self, names: list[str]) -> Pair | None:
        """The first two columns, if there are no others or those are only weights and times."""
        pair, rest = (names[0], names[1]), names[2:]
        if len(self.names) == 2:
            return pair
        if self.table.has_names:
            # A column of its own ids, beside one that repeats, may be the number of a payment.
            keyed = self._is_unique(pair[0]) and not self._is_unique(pair[1])
            linked = {*map(self.kind, pair)} == {"text"} and self._shared(pair)
            fits = bool(linked) or all(map(self._may_be_ids, pair))
            fits = fits and not any(map(self._may_be_ids, rest))
            fits = fits and not (keyed and self._is_foreign(pair[0], unless_shared=pair[1]))
        else:
            kinds = {*map(self.kind, pair)}
            fits = kinds <= {"whole", "text"} or kinds == {"fractions"}
            fits = fits and "text" not in map(self.kind, rest[:_MOST_COLUMNS])
        return pair if fits and self._allowed(pair) and not self._are_flags(pair) else None

    def _are_flags(self, pair: Pair) -> bool:
        """As two columns of a matrix are."""
        return len(self.rows) > 4 and all(self.distinct(n).isin(["0", "1"]).all() for n in pair)

    def _holding_ids(self, names: list[str]) -> Pair | None:
        """The two columns that clearly share the most with the node table, or with each other."""
        if len(names) > _MOST_COLUMNS and self.node_ids is None:
            return None
        pool = [name for name in names[: 10 * _MOST_COLUMNS] if self._may_be_ids(name)]
        likeness = cache(lambda name: _jaccard(self.distinct(name), self.node_ids))
        scores = {
            pair: self._sharing(pair) if self.node_ids is None else min(map(likeness, pair))
            for pair in combinations(pool, 2)
            if self._allowed(pair) and not self._are_flags(pair)
        }
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        best, second = [*map(scores.__getitem__, ranked[:2]), 0, 0][:2]
        if best <= 2 * second:
            return None
        # Small numbers meet by chance, and two columns of countries meet without being the nodes.
        numbers = "whole" in map(self.kind, ranked[0])
        if self.node_ids is not None and (best >= 0.5 or not numbers):
            return ranked[0]
        size = len(self.distinct(ranked[0][0]).union(self.distinct(ranked[0][1]), sort=False))
        finer = any(len(self.distinct(n)) > size and not self._is_unique(n) for n in pool)
        return None if finer or (numbers and best < 0.1) else ranked[0]

    def _sharing(self, pair: Pair) -> float:
        return _jaccard(*map(self.distinct, pair))

    def _shared(self, pair: Pair) -> int:
        return int(among(*map(self.distinct, pair)).sum())

    def _listed(self, name: str) -> bool:
        """Whether the node table has most of the column's values, or it most of the table's."""
        values, ids = self.distinct(name), self.node_ids
        return ids is not None and 2 * among(values, ids).sum() >= min(len(values), len(ids))

    def _is_foreign(self, name: str, unless_shared: str | None = None) -> bool:
        """Whether nothing says that the column holds nodes, though something could have."""
        if unless_shared and self._shared((name, unless_shared)):
            return False
        return bool(unless_shared) if self.node_ids is None else not self._listed(name)

    def _overrules(self, held: Pair, leading: Pair) -> bool:
        return self._is_foreign(leading[0]) or self._shared(held) > _MANY_IDS

    def _outnumbered(self, pair: Pair) -> bool:
        """Whether two other columns share more ids than these have, as accounts do beside banks."""
        if self.node_ids is not None:
            return False
        pool = [n for n in self.names[:_MOST_COLUMNS] if n not in pair and self._may_be_ids(n)]
        size = sum(len(self.distinct(name)) for name in pair) - self._shared(pair)
        return any(self._shared(other) > size for other in combinations(pool, 2))


def _distinct(cells: pd.Series) -> pd.Index:
    return as_key(cells.dropna().unique()).unique()


def _jaccard(some: pd.Index, others: pd.Index) -> float:
    shared = among(some, others).sum()
    return float(shared / max(1, len(some) + len(others) - shared))


def _kind(cells: pd.Series) -> str:
    """One of whole, fractions, dates, text and other, by the first cells."""
    first = cells.iloc[:_CELLS_TASTED]
    cells = first.dropna()
    if cells.dtype.kind in "Mm":
        return "dates"
    if 2 * len(cells) <= len(first) or any(map(pd.api.types.is_list_like, cells)):
        return "other"
    if cells.astype("str").str.startswith("{").all():
        return "other"
    numbers = parse_numbers(cells)
    if numbers.spelling == "boolean" or numbers.unreadable.any() or np.isnan(numbers.values).all():
        return "dates" if are_dates(cells.astype("str").tolist()) else "text"
    return "fractions" if numbers.has_fractions else "whole"
