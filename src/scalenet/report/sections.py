"""Titled tables and lines of plain text, laid out for a terminal or as Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from scalenet.report.text import plain_console, print_line, printable

# An underscore inside a word and a bracket round numbers mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*<>|&~$#]|\[(?![-\d., ]+\](?![(\[:]))|(?<![^\W_])_|_(?![^\W_])")
_LONGEST_UNBROKEN = 32


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[dict[str, str]] = ()
    """A table, each row from column name to cell."""
    lines: Sequence[str] = ()


def to_markdown(sections: Iterable[Section]) -> str:
    """The first section's title heads the document."""
    blocks: list[str] = []
    for section in sections:
        blocks.append(f"{'##' if blocks else '#'} {_escaped(section.title)}")
        if section.rows:
            header = section.rows[0].keys()
            rows = [header, ["---"] * len(header), *(row.values() for row in section.rows)]
            blocks.append("\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in rows))
        blocks += map(_escaped, section.lines)
    return "\n\n".join(blocks) + "\n"


def print_sections(sections: Iterable[Section], console: Console | None = None) -> None:
    console = console or plain_console()
    for section in sections:
        console.print(printable(section.title), style="bold")
        if section.rows:
            for table in _tables(section.rows, console.width):
                console.print(table, crop=False)
        for line in section.lines:
            print_line(console, line)
        console.print()


def _tables(rows: Sequence[dict[str, str]], width: int) -> Iterable[Table]:
    """One table, or several that repeat the first column, so that no name or number is cut."""
    columns = {name: [printable(row[name]) for row in rows] for name in rows[0]}
    needs = {name: _width_needed(name, cells) for name, cells in columns.items()}
    first, *rest = columns
    parts = [[first]]
    for name in rest:
        if len(parts[-1]) > 1 and sum(needs[it] + 2 for it in [*parts[-1], name]) > width:
            parts.append([first])
        parts[-1].append(name)
    for names in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name in names:
            prose = max(map(cell_len, columns[name])) > needs[name]
            table.add_column(name, width=None if prose else needs[name], overflow="fold")
        for cells in zip(*(columns[name] for name in names), strict=True):
            table.add_row(*cells)
        yield table


def _width_needed(name: str, cells: Sequence[str]) -> int:
    words = [word for text in (name, *cells) for word in text.split()]
    longest = max(map(cell_len, cells))
    return max(*map(cell_len, words), longest if longest <= _LONGEST_UNBROKEN else 20)


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(text))
