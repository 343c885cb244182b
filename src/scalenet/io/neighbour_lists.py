"""Text with a row for each node and its neighbours, which must never pass for an edge list."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from scalenet.errors import InputError
from scalenet.io.grid import COMMENT

_LINE = re.compile(r"[^\r\n]+")
_COMMENT_LINE = re.compile(r"#(\s|$|[/\\-])")
_ID = re.compile(r"""[^\s,;:|"'\[\]{}()]+""")
_SEPARATORS = (r":?[\s,;]+|:$", r":?[\t,;]|: |:$", "\t")  # The later ones let ids hold more.
_COUNTED_NEIGHBOURS = re.compile(r"(?m)^[^\s,;]+[\s,;]\d+\r?\n[^\s,;]+[ \t,;]\{('.*)?\}\r?$")
_ROWS_SEEN = 10_000
_FEWEST_ROWS = 4
_FEWEST_OF_ONE_WIDTH = 12


def parse_adjacency_list(text: str, *, relations: bool) -> Any:
    """A node, then its targets. SIF has a relation between them, and with tabs, spaces in ids."""
    import networkx as nx  # slow to import

    # NetworkX starts its own files with # and any command line, and then the time.
    text = re.sub(r"\A#.*\n(?=# GMT )", "", text)
    lines = [line for line in _LINE.findall(text) if not _COMMENT_LINE.match(line)]
    if relations:
        separator = "\t" if "\t" in text else r"\s+"
    else:
        separator = min(_SEPARATORS, key=lambda it: _share_unlisted(_rows(lines[:_ROWS_SEEN], it)))
    network = nx.MultiDiGraph()
    for cells in _rows(lines, separator):
        if cells[-1].endswith("}") or (relations and len(cells) == 2):
            raise ValueError(f"the row {' '.join(cells)!r} is not a node and its targets")
        network.add_node(cells[0])
        network.add_edges_from((cells[0], target) for target in cells[1 + relations :])
    return network


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    rows = ([cell.strip() for cell in re.split(separator, line) if cell.strip()] for line in lines)
    return filter(None, rows)


def _share_unlisted(rows: Iterator[list[str]]) -> float:
    """The share of targets without a row of their own, which a wrong separator makes large."""
    nodes, targets = set(), set()
    for node, *others in rows:
        nodes.add(node)
        targets.update(others)
    return len(targets - nodes) / len(targets) if targets else 1


def check_not_neighbour_lists(text: str, name: str) -> None:
    """Refuse an adjacency list, METIS, and a first row of counts, under another file's name."""
    if _COUNTED_NEIGHBOURS.search(text, 0, _ROWS_SEEN):
        raise InputError(f"{name} is a multiline adjacency list. Save it as an edge list.")
    lines = (line[0] for line in _LINE.finditer(text) if not COMMENT.match(line[0]))
    first, n_lines = _ID.findall(next(lines, "")), text.count("\n") + 1
    if 2 <= len(first) <= 4 and all(cell.isdecimal() and len(cell) < 12 for cell in first):
        _check_counts(text, int(first[0]), int(first[1]), n_lines, name)
    rows = dict.fromkeys(first[:1], first[1:])
    for cells in filter(None, map(_ID.findall, islice(lines, _ROWS_SEEN))):
        if cells[0] in rows or len(set(cells[1:])) < len(cells) - 1:
            return
        rows[cells[0]] = cells[1:]
    if _are_neighbours(rows, n_lines if len(rows) > _ROWS_SEEN else -1):
        raise InputError(
            f"{name} looks like an adjacency list: a node, then its targets. If so, save it "
            "without a header as an .adjlist file. If each row is one edge, name its ends with "
            "--source and --target."
        )


def _are_neighbours(rows: dict[str, list[str]], largest_unseen: int) -> bool:
    """Whether what follows the first two cells of each row is ids, rather than weights or times."""
    seconds = {cells[0] for cells in rows.values() if cells}
    later = [cell for cells in rows.values() for cell in cells[1:]]

    def is_id(cell: str) -> bool:
        numbered = cell.isdecimal() and len(cell) < 12 and int(cell) <= largest_unseen
        return numbered or cell in rows or (cell.isdecimal() and cell in seconds)

    if len(rows) < _FEWEST_ROWS or 2 * len(set(later)) < len(seconds) or not later:
        return False
    if len({len(cells) for cells in rows.values()}) > 2:
        return sum(map(is_id, later)) > 0.7 * len(later)
    # A few edges with small weights look the same.
    if len(later) < _FEWEST_OF_ONE_WIDTH or len(next(iter(rows.values()))) < 2:
        return False
    return all(map(is_id, later)) and not any(node in cells[1:] for node, cells in rows.items())


def _check_counts(text: str, n_nodes: int, n_edges: int, n_lines: int, name: str) -> None:
    if not any(0 < n_lines - count < 200 for count in (n_nodes, n_edges) if count >= _FEWEST_ROWS):
        return
    rows = [line.split() for line in text.strip().splitlines() if not line.startswith(("%", "#"))]
    cells = [cell for row in rows[1:] for cell in row]
    # METIS lists each edge from both ends, perhaps with weights for edges and nodes.
    sizes = {ends * n_edges + weights * n_nodes for ends in (2, 4) for weights in (0, 1)}
    like_edges = n_edges == len(rows) - 1 or len({*map(len, rows)}) == 1
    if len(rows) - 1 <= n_nodes < n_lines and len(cells) in sizes and not like_edges:
        raise InputError(f"{name} is in the METIS format. Save it as an edge list or as GraphML.")
    ids = {cell for row in rows[1:] for cell in row[:2]}
    numbered = all(cell.isdecimal() and int(cell) <= n_nodes for cell in ids)
    if n_edges == len(rows) - 1 and numbered and len(ids) <= n_nodes <= n_edges:
        raise InputError(
            f"The first row of {name} may count its nodes and edges, as in METIS and contest "
            "files. Delete it if so; if it is an edge, give --no-edge-header."
        )
