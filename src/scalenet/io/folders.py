"""Which files of a folder hold the edges, the nodes and the tokens."""

import re
from pathlib import Path

from scalenet.errors import InputError
from scalenet.io.files import file_format
from scalenet.io.table import TABLE_FORMATS

GRAPH_FORMATS = (".npz", ".graphml", ".gml")
_FORMATS = (*GRAPH_FORMATS, *TABLE_FORMATS, ".json", ".cites", ".content", ".edges", ".edgelist")
_ROLES = {
    "edges": "edge|link|cites",
    "tokens": "token",
    "nodes": "node|vert|label|target|content",
}


def find_files(folder: Path) -> dict[str, Path]:
    """Files by role, told by their names. The edges may also be the one file that is left."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if file_format(path) not in _FORMATS or name.startswith((".", "~", "readme", "licen")):
            continue
        role = next((role for role, words in _ROLES.items() if re.search(words, name)), "other")
        if file_format(path) != ".json" or role == "tokens":
            found.setdefault(role, []).append(path)
    found.setdefault("edges", found.pop("other", []))
    for role, paths in found.items():
        if len(paths) != 1:
            choice = " or ".join(path.name for path in paths) or "no file"
            raise InputError(
                f"In the folder {folder}, the {role} could be {choice}. "
                "Give the edge file itself, and the node table with --nodes."
            )
    return {role: paths[0] for role, paths in found.items()}
