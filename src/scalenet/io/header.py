"""Where a grid of text cells starts, and whether its first row holds names."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scalenet.io.grid import COMMENT, PREAMBLE_ROWS
from scalenet.io.values import GAP_WORDS, parse_dates, parse_numbers

type Row = list[str]
"""Trimmed cells, with "" for an empty one."""
_TITLE_ROWS = 12
_TELLING_COLUMNS = 40


def name_key(name: str) -> str:
    """`Node ID`, `node_id` and `#nodeId` are one name."""
    return re.sub(r"[\W_]", "", name).lower() or name


def name_words(name: str) -> str:
    """`fromUser`, `from_user` and `FROM USER` are all `from user`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


class Opening:
    """The first rows of a grid, and the evidence that they give."""

    def __init__(self, grid: pa.Table) -> None:
        self.grid = grid
        rows = min(PREAMBLE_ROWS + _TITLE_ROWS, max(_TITLE_ROWS, 100_000 // grid.num_columns))
        columns = [column.to_pylist() for column in grid.slice(0, rows).columns]
        self.rows: list[Row] = [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
        filled = [k for k, row in enumerate(self.rows) if any(row) and not _is_comment(row)]
        self.candidates = filled[:_TITLE_ROWS]
        self.first = self._first_of_the_table(filled)

    def _first_of_the_table(self, filled: list[int]) -> int:
        """A title has only its first cell, or starts with # and is not as wide as the table."""
        widths = {k: max(p for p, cell in enumerate(self.rows[k]) if cell) + 1 for k in filled}
        usual = Counter(reversed(widths.values())).most_common(1)
        tags = any(self.rows[k][0][:1] == "#" for k in filled[len(filled) // 2 :])
        for k in filled[:_TITLE_ROWS]:
            if widths[k] > 1 and (widths[k] == usual[0][0] or tags or self.rows[k][0][:1] != "#"):
                return k
        return filled[0] if filled else len(self.rows)

    def find_names(self, are_names: Callable[[Row], bool]) -> int | None:
        """The first row of recognised names. It may be the last of the comments."""
        above = [self.candidates[0] - 1] if self.candidates[0] else []
        for k in (*self.candidates, *above):
            if are_names(self.names(k)):
                return k
        return None

    def names(self, k: int) -> Row:
        first, *rest = self.rows[k]
        mark = COMMENT.match(first) if first[1:] else None
        return [first[mark.end() if mark else 0 :].strip(), *rest]

    def recurs(self, values: Collection[str], places: Sequence[int], below: int) -> bool:
        """Whether any of the values is found again in these columns, below the given row."""
        wanted = pa.array(list(values), pa.large_string())
        body = self.grid.slice(below + 1)
        return any(pc.any(pc.is_in(body.column(p), wanted)).as_py() for p in places)

    def below_first(self, place: int) -> Row:
        return [row[place] for row in self.rows[self.first + 1 :] if row[place]]

    def words_head_numbers(self) -> bool:
        """Whether some column is all numbers, or all dates, but for a word in the first row."""
        for place, cell in enumerate(self.rows[self.first][:_TELLING_COLUMNS]):
            body = [value for value in self.below_first(place) if value.lower() not in GAP_WORDS]
            for are_values in (are_numbers, are_dates) if cell.lower() not in GAP_WORDS else ():
                if are_values(body) and not are_values([cell]):
                    return True
        return False

    def repeats_first(self) -> bool:
        """Whether a cell of the first row is found again in its column, as a name would not be."""
        first = self.rows[self.first][:_TELLING_COLUMNS]
        return any(cell in self.below_first(place) for place, cell in enumerate(first))

    def first_is_patterned(self, place: int) -> bool:
        """Whether the first cell is like others but for its digits, as n1 is like n20."""
        cell = self.rows[self.first][place]
        shapes = {re.sub(r"\d+", "0", value) for value in self.below_first(place)}
        return bool(re.search(r"\d", cell)) and re.sub(r"\d+", "0", cell) in shapes


def _is_comment(row: Row) -> bool:
    # A lone # before other cells is the name of a column of row numbers.
    return bool(COMMENT.match(row[0])) and not (len(row[0]) == 1 and any(row[1:]))


def are_numbers(cells: Row) -> bool:
    parsed = parse_numbers(pd.Series(cells, dtype="str"))
    return bool(cells) and parsed.spelling != "boolean" and not pd.isna(parsed.values).any()


def are_dates(cells: Row) -> bool:
    """Or times of day."""
    if all(re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cell) for cell in cells):
        return bool(cells)
    # Most columns are dismissed without the cost of parsing.
    dated = all(re.search(r"\d[-/., ]+\w", cell) for cell in cells)
    return dated and not pd.isna(parse_dates(pd.Series(cells, dtype="str")).values).any()


type HeaderRule = Callable[[Opening], tuple[int, bool]]
"""Gives the row where the table starts, and whether that row holds names."""
