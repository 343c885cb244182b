"""Quoted cells of delimited text: other ways to write them, and quotes that open none."""

import csv
import re
from collections.abc import Iterator
from io import StringIO

from scalenet.errors import InputError

_CELL = r'(?<![^,;\t| \r\n])"({})"(?![^,;\t| \r\n])'
QUOTED = re.compile(_CELL.format('(?:[^"]++|"")*+'))
_BACKSLASHED = re.compile(_CELL.format(r'(?:[^"\\]++|\\.)*+'), re.DOTALL)
ATTRIBUTES = re.compile(r"\{(?:'[^\r\n]*)?\}(?=\r?$)", re.MULTILINE)
"""The Python dictionary that ends each line of NetworkX's edge lists."""
_FEWEST_SWALLOWED_ROWS = 3


def with_standard_quotes(text: str) -> str:
    r"""Spark and R write a quote inside a cell as \", where the standard has ""."""
    if '\\"' not in text or _stray_quotes(_BACKSLASHED, text) >= _stray_quotes(QUOTED, text):
        return text

    def doubled(cell: re.Match[str]) -> str:
        return _quoted(re.sub(r'\\(["\\])', r"\1", cell[1]))

    return _BACKSLASHED.sub(doubled, text)


def _stray_quotes(cell: re.Pattern[str], text: str) -> int:
    return cell.sub("", text).count('"')


def with_quoted_attributes(text: str) -> str:
    return ATTRIBUTES.sub(lambda found: _quoted(found[0]), text) if "{'" in text else text


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def split_rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, strict=strict)


def check_quotes(text: str, delimiter: str, width: int, name: str) -> None:
    """A cell may span lines, but a stray quote must not swallow the rows after it."""
    row = 1
    try:
        for cells in split_rows(text, delimiter, strict=True):
            if any(_holds_rows(cell, delimiter, width) for cell in cells if "\n" in cell):
                break
            row += 1
        else:
            return
    except csv.Error:
        pass
    raise InputError(
        f"Row {row:,} of {name} has a quote that is not closed on its line. "
        "Remove it, or put the whole cell in double quotes and double those inside."
    )


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    lines = cell.split("\n")
    counts = [line.count(delimiter) for line in lines]
    # Both quotes in one column leave the separators of one row to the first and last lines.
    rows = [*counts[1:-1], *[counts[0] + counts[-1]] * (width > 3)]
    if delimiter == " " or width < 2 or len(rows) * (width - 1) < _FEWEST_SWALLOWED_ROWS:
        return False
    return all(count == width - 1 for count in counts[1:-1] or rows)
