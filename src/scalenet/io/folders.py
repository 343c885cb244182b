"""Which files of a folder hold the edges, the nodes, the labels and the tokens."""

import re
from pathlib import Path

from scalenet.errors import InputError
from scalenet.io.files import NETWORK_FORMATS, named_format, parts_of_table, visible_entries
from scalenet.io.sources import TABLE_FORMATS

_FORMATS = (
    *(*NETWORK_FORMATS, *TABLE_FORMATS, ".npz", ".mtx", ".zip"),
    *(".cites", ".content", ".edges", ".edgelist"),
)
_ROLES = {
    "edges": "edge|link|cites",
    "tokens": "token",
    "labels": "label|target|class(?!if)",
    "nodes": "node|vert|content",
    "features": "feat|attr",
}


def table_files(folder: Path) -> dict[str, Path]:
    """The tables of a folder, by their names without suffixes."""
    return {
        re.sub(r"(\.[A-Za-z]\w{1,6}){1,2}$", "", path.name): path
        for path in visible_entries(folder)
        if (parts_of_table(path) if path.is_dir() else named_format(path) in TABLE_FORMATS)
        and not path.name.lower().startswith(("readme", "licen"))
    }


def is_named_for_labels(name: str) -> bool:
    return bool(re.search("label|truth|^targets?$", name.lower()))


def is_database(folder: Path) -> bool:
    """Whether its tables are more than an edge table with the files that describe its nodes."""
    roles = [] if parts_of_table(folder) else [*map(_role, table_files(folder))]
    if "edges" in roles and {"nodes", "features"} & {*roles}:
        return roles.count("nodes") > 1
    return roles.count("other") > ("edges" not in roles) or roles.count("edges") > 1


def _role(name: str) -> str:
    return next((role for role, words in _ROLES.items() if re.search(words, name.lower())), "other")


def find_files(folder: Path) -> dict[str, Path]:
    """Files by role, told by their names. The edges may also be the one file that is left."""
    found: dict[str, list[Path]] = {}
    for path in visible_entries(folder):
        name = path.name.lower()
        known = parts_of_table(path) if path.is_dir() else named_format(path) in _FORMATS
        if not known or name.startswith(("readme", "licen")):
            continue
        role = _role(name)
        # JSON and zips beside the tables are mostly something else, or the same again.
        aside = named_format(path) == ".zip" or (named_format(path) == ".json" and role != "tokens")
        found.setdefault("spare" if aside else role, []).append(path)
    others, spare = found.pop("other", []), found.pop("spare", [])
    found.setdefault("edges", others or spare)
    features = found.pop("features", None)
    if "nodes" not in found and (table := features or found.pop("labels", None)):
        found["nodes"] = table
    for role, paths in found.items():
        if len(paths) != 1:
            choice = " or ".join(path.name for path in paths) or "no file"
            raise InputError(
                f"In the folder {folder.name or folder}, the {role} could be {choice}. "
                "Give the edge file itself, and the node table with --nodes; or say in a "
                "graph.toml how the tables refer to each other."
            )
    return {role: paths[0] for role, paths in found.items()}
