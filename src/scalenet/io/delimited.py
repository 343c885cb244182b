"""CSV and its kin, to a grid of text cells. Which row is the header is decided elsewhere."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from scalenet.errors import InputError
from scalenet.io.grid import COMMENT, PREAMBLE_ROWS, Grid, too_many_cells
from scalenet.io.limits import LIMITS, check_limit, check_memory
from scalenet.io.neighbour_lists import check_not_neighbour_lists
from scalenet.io.quotes import (
    ATTRIBUTES,
    QUOTED,
    check_quotes,
    split_rows,
    with_quoted_attributes,
    with_standard_quotes,
)
from scalenet.io.text import read_text

_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 20_000
_BLOCK_BYTES = 1 << 25
_BYTES_A_CELL = 16  # Its offset, and at least one number made of it.


def read_delimited(path: Path, encoding: str | None, *, may_list_neighbours: bool) -> Grid:
    """Row k of the result is row k + 1 of the file. Cells are trimmed, and empty ones are null."""
    text, notes = read_text(path, encoding)
    text = with_standard_quotes(text)
    lines = _sample(text, path.name)
    if all(map(ATTRIBUTES.search, lines)) and '"x"' not in lines[0].split("{")[0]:
        lines = _sample(text := with_quoted_attributes(text), path.name)
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=_separators(lines))
    delimiter = (dialect and dialect.delimiter) or ","
    if may_list_neighbours:
        check_not_neighbour_lists(text, path.name)
    if delimiter == " ":
        if any(mark in text for mark in "#%/"):
            text = re.sub(rf"(?m)^({COMMENT.pattern})[^\r\n]*", "", text)
        text, lines = _single_spaces(text), [_single_spaces(line) for line in lines]
    elif any(f'{delimiter} "x"{delimiter}' in line + delimiter for line in lines):
        text = text.replace(f'{delimiter} "', f'{delimiter}"')
    widths = Counter(len(_split(line, delimiter)) for line in reversed(lines))
    width = widths.most_common(1)[0][0]
    check_limit("columns", width, path.name)
    data = text.encode()
    del text
    grid = _parse_with_quotes_checked(data, delimiter, width, path.name)
    columns = grid.columns
    # Trimming costs as much as parsing, and most large files have nothing to trim.
    if not data.isascii() or any(blank.encode() in data for blank in {" ", "\t"} - {delimiter}):
        columns = map(pc.utf8_trim_whitespace, columns)
    cells = pa.table([_with_gaps(column, path.name) for column in columns], grid.column_names)
    return Grid(cells, path.name, notes, delimiter in "\t " or lines[0].startswith('"'))


def _sample(text: str, name: str) -> list[str]:
    """The first lines that are not comments, with a stand-in for each quoted value."""
    start = text[: 4 * LIMITS["bytes in one field"]]
    most = PREAMBLE_ROWS + _SAMPLE_LINES
    unquoted = QUOTED.sub('"x"', start) if '"' in start else start
    lines = re.split(r"\r\n?|\n", unquoted, maxsplit=most)
    if len(lines) > 1 and (len(start) < len(text) or len(lines) > most):
        lines.pop()
    lines = [line.strip(" ") for line in lines if line.strip() and not COMMENT.match(line)]
    if not lines:
        raise InputError(f"{name} is empty.")
    lines = lines[:_SAMPLE_LINES]
    if any("\0" in line for line in lines):
        raise InputError(f"{name} is not a text table: it holds NUL bytes.")
    if (longest := max(map(len, lines))) > _SAMPLE_CHARACTERS:
        field = max(len(cell) for line in lines for cell in re.split("[,;\t| ]", line))
        check_limit("bytes in one field", field, name)
    return [_collapse(line) for line in lines[: max(3, _SAMPLE_CHARACTERS // longest)]]


def _separators(lines: list[str]) -> str:
    """Spaces are within values where most lines have another separator, decimal commas aside."""
    marked = [bool(re.search(r"[;\t]|,\D|\D,", line)) for line in lines]
    if np.mean(marked) > 0.5:
        return ",;\t|"
    fields = {len(line.split()) for line in lines}
    return ";\t| " if len(fields) == 1 and fields.pop() > 2 else ",;\t| "


def _collapse(line: str) -> str:
    return re.sub(" {2,}", " ", line)


def _single_spaces(text: str) -> str:
    """Runs of spaces and tabs become one separator, except inside quotes."""
    if not any(run in text for run in ("  ", "\t", "\n ", " \n", " \r")) and text[0] != " ":
        return text
    pieces = re.split(r'("[^"\n]*")', text)
    pieces[::2] = [_collapse(piece.replace("\t", " ")) for piece in pieces[::2]]
    return "".join(pieces).replace("\n ", "\n").replace(" \n", "\n").replace(" \r", "\r").strip(" ")


def _split(line: str, delimiter: str) -> list[str]:
    return next(split_rows(line, delimiter), [])


def _parse_with_quotes_checked(data: bytes, delimiter: str, width: int, name: str) -> pa.Table:
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    check_memory(len(data) + _BYTES_A_CELL * lines * width, name)
    grid, ragged = _parse(data, delimiter, width, name, quote='"')
    if grid.num_rows + len(ragged) < lines and b'"' in data:
        # Most writers of tabs quote nothing. If every line is a whole row, this one did not.
        unquoted = _parse(data, delimiter, width, name, quote=False) if delimiter == "\t" else None
        if unquoted and width > 1 and not unquoted[1]:
            return unquoted[0]
        check_quotes(data.decode(), delimiter, width, name)
    return _with_ragged_rows(grid, ragged, delimiter, name) if ragged else grid


def _parse(
    data: bytes, delimiter: str, width: int, name: str, quote: str | bool
) -> tuple[pa.Table, dict[int, str]]:
    """The rows of that width, and the others by their position."""
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(place) for place in range(width)]
    reading = arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES)
    parsing = arrow_csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    parsing.delimiter, parsing.quote_char = delimiter, quote
    types = dict.fromkeys(names, pa.large_string())
    as_text = arrow_csv.ConvertOptions(column_types=types, check_utf8=False)
    if len(data) > _BLOCK_BYTES:
        with suppress(pa.ArrowInvalid):
            return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, as_text), ragged
    # Only on one thread does Arrow know the numbers of the rows that it sets aside.
    reading.use_threads, parsing.invalid_row_handler = False, set_aside
    try:
        return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, as_text), ragged
    except pa.ArrowInvalid:
        raise InputError(
            f"{name} has a row of over {_BLOCK_BYTES:,} bytes, or a quote that is never closed."
        ) from None


def _with_ragged_rows(grid: pa.Table, rows: dict[int, str], delimiter: str, name: str) -> pa.Table:
    """Short rows end in gaps. A long one is a title or a header, or else a mistake."""
    records, padded = [], {}
    for earlier, (position, line) in enumerate(rows.items()):
        cells = [] if COMMENT.match(line) else _split(line, delimiter)
        is_long = len(cells) > grid.num_columns
        while cells and not cells[-1].strip():
            cells.pop()
        if position >= PREAMBLE_ROWS and len(cells) > grid.num_columns:
            raise too_many_cells(f"Row {position + 1:,} of {name}")
        if is_long and 1 < len(cells) <= grid.num_columns and position - earlier > 0:
            padded[position] = cells[-1]
        records.append(cells)
    if shifted := _shifted_rows(grid, padded):
        raise too_many_cells(f"Row {shifted[0] + 1:,} of {name}")
    width = max(map(len, records))
    check_limit("columns", width, name)
    columns = {
        str(place): pa.array([r[place] if place < len(r) else None for r in records], "large_utf8")
        for place in range(max(width, 1))
    }
    is_ragged = np.zeros(grid.num_rows + len(rows), dtype=bool)
    is_ragged[list(rows)] = True
    order = np.where(is_ragged, grid.num_rows + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    return pa.concat_tables([grid, pa.table(columns)], promote_options="default").take(order)


def _shifted_rows(grid: pa.Table, last_values: dict[int, str]) -> list[int]:
    """Of long rows that end in a gap, those where it may be a last cell that a comma pushed out.

    The others just have a trailing separator: their last column is never empty, and knows them.
    """
    if not last_values:
        return []
    filled = grid.filter(pc.not_equal(grid[0], ""))
    known = set(pc.unique(pc.utf8_trim_whitespace(filled.columns[-1])).to_pylist())
    repeats = grid.num_columns > 2 and len(known) <= filled.num_rows / 2
    return [k for k, cell in last_values.items() if "" in known or (repeats and cell not in known)]


def _with_gaps(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    lengths = pc.binary_length(column)
    shortest, longest = (length.as_py() or 0 for length in pc.min_max(lengths).values())
    if longest > LIMITS["bytes in one field"]:
        row = pc.index(lengths, longest).as_py() + 1
        check_limit("bytes in one field", longest, f"Row {row:,} of {name}")
    return column if shortest else pc.if_else(pc.equal(lengths, 0), None, column)
