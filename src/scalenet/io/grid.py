"""Text cells whose header, if there is one, has not been found yet."""

import re
from dataclasses import dataclass

import pyarrow as pa

from scalenet.errors import InputError

COMMENT = re.compile(r"(#+|%+|//)( |$)|```")
"""The start of a comment. `#tag` is an id."""
PREAMBLE_ROWS = 200
"""Titles and comments are looked for in this many rows."""


@dataclass(frozen=True)
class Grid:
    cells: pa.Table
    name: str
    notes: tuple[str, ...] = ()
    may_name_rows: bool = False
    """Whether the dialect is one of R's `write.table`, whose header skips the rows' names."""


def too_many_cells(where: str) -> InputError:
    return InputError(
        f"{where} has more cells than the table has columns. "
        "Put a value that holds the separator in double quotes."
    )
