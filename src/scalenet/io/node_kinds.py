"""Whether an edge table joins nodes of several kinds, such as users and items."""

import re

import numpy as np
import pandas as pd

from scalenet.errors import InputError, unknown_name
from scalenet.events import Positions
from scalenet.graph import Graph, as_key, as_text
from scalenet.io.adjacency import Ends
from scalenet.io.end_names import named_pairs
from scalenet.io.header import name_key, name_words
from scalenet.io.values import among
from scalenet.settings.reading import ReadSettings

_ACTORS = {
    *("user", "customer", "client", "member", "student", "patient", "author", "person", "player"),
    *("visitor", "reviewer", "reader", "viewer", "listener", "voter", "actor", "employee", "card"),
}
_THINGS = {
    *("item", "product", "movie", "film", "book", "song", "track", "artist", "video", "article"),
    *("page", "post", "paper", "course", "game", "merchant", "store", "shop", "business", "hotel"),
    *("restaurant", "venue", "place", "device", "tag", "group", "project", "repo", "drug", "ad"),
}
# Words that say how one node stands to another of its own kind.
_RELATIVES = re.compile(
    r"counterpart|friend|manager|supervis|boss|parent|child|mentor|partner|peer|contact|neighbo"
    r"|other|related|similar|refer|follow|cit|repl|linked|next|prev|^(source|target|src|dst|from"
    r"|to|head|tail|left|right|node|.)$|(sender|receiver|recipient|payer|payee|beneficiary|owner)"
)
_FEWEST_OF_A_KIND = 20
_LOOPS_THAT_TELL = 5


def are_two_kinds(
    names: tuple[str, str], ids: pd.Index, ends: Ends, settings: ReadSettings
) -> bool:
    """Whether the user 7 at one end is another node than the item 7 at the other."""
    if settings.bipartite is not None:
        return settings.bipartite
    nouns = [
        re.sub(r"\W*(id|key|no|idx|index|name)?$", "", name_words(it), count=1) for it in names
    ]
    if {*nouns} & _ACTORS and {*nouns} & _THINGS:
        return True
    keyed = all(
        name_key(name).endswith("id") and noun for name, noun in zip(names, nouns, strict=True)
    )
    related = nouns[0] in nouns[1] or nouns[1] in nouns[0] or any(map(_RELATIVES.search, nouns))
    if not keyed or related or named_pairs(names) or re.search(r"\d", "".join(nouns)):
        return False
    degrees = [np.bincount(end, minlength=len(ids)).astype(float) for end in ends]
    if not (by_chance := degrees[0] @ degrees[1] / max(len(ends[0]), 1)):
        return True
    # Among nodes of one kind an id seldom meets itself; two numberings meet as chance has it.
    avoided = by_chance >= _LOOPS_THAT_TELL and np.sum(ends[0] == ends[1]) < by_chance / 5
    if avoided or not as_key(ids).str.isdecimal().all():
        return False
    raise InputError(
        f"The same numbers occur under {names[0]!r} and {names[1]!r}. Give --bipartite if those "
        "are two kinds of node, and --no-bipartite if a number is one node in both."
    )


def labelled_end(
    names: tuple[str, str], held: list[pd.Index], listed: pd.Index | None, kind: str | None
) -> int:
    """0 or 1. `listed` holds the keys of the node table, under the name of their column."""
    keys = [*map(name_key, names)]
    if kind and name_key(kind) not in keys:
        raise unknown_name("kind of node", kind, names)
    if (key := name_key(kind or str(getattr(listed, "name", "")))) in keys:
        return keys.index(key)
    if listed is None:
        return 0
    # A table may list only some nodes of its kind, but hardly any that are of no edge.
    shared = [among(listed, as_key(ids)).sum() for ids in held]
    if min(shared) < 0.98 * max(shared):
        return int(np.argmax(shared))
    return int(shared[1] >= 0.9 * len(held[1]) and shared[0] < 0.9 * len(held[0]))


def apart(
    names: tuple[str, str], ids: pd.Index, ends: Ends, listed: pd.Index | None, kind: str | None
) -> tuple[pd.Index, tuple[Positions, Positions], pd.Categorical]:
    """The ids, ends and kinds once each end has nodes of its own."""
    used = [np.bincount(end, minlength=len(ids)) > 0 for end in ends]
    own = labelled_end(names, [ids[it] for it in used], listed, kind)
    other, sizes = 1 - own, [int(it.sum()) for it in used]
    numbers = [np.cumsum(used[k], dtype=np.int32) - 1 + sizes[own] * (k == other) for k in (0, 1)]
    codes = np.repeat([0, 1], [sizes[own], sizes[other]])
    return (
        ids[used[own]].append(qualified(names[other], ids[used[other]])),
        (numbers[0][ends[0]], numbers[1][ends[1]]),
        pd.Categorical.from_codes(codes, [names[own], names[other]]),
    )


def check_one_kind(kinds: pd.Categorical, id_columns: list[str]) -> None:
    """Or the row of user 7 would describe item 7."""
    if name_key(kinds.categories[1]) in map(name_key, id_columns):
        raise InputError(
            f"The node table and the labels must both be of one kind, not {kinds.categories[0]!r} "
            f"and {kinds.categories[1]!r}. Give a folder with a table for each kind as DATA."
        )


def qualified(kind: str, ids: pd.Index) -> pd.Index:
    """The ids of nodes that do not carry the label, such as `item:7`."""
    return f"{kind}:" + as_key(as_text(ids))


def implied_kinds(graph: Graph, listed: np.ndarray, name: str) -> pd.Categorical | None:
    """Nodes that the tables lack are of another kind if no end of any kind of edge has both them
    and a listed node, as with the venues of papers whose authors are listed."""
    own = np.zeros(graph.n_nodes, bool)
    own[graph.predicted] = True
    if np.sum(own & ~listed) < _FEWEST_OF_A_KIND or not graph.n_edges:
        return graph.kinds
    places = [(end, np.zeros(len(end), int)) for end in graph.adjacency.tocoo().coords]
    if any(log.kind for log in graph.logs):
        places = [
            (nodes, log.columns[log.kind].factorize()[0] + 1 if log.kind else 0 * nodes)
            for log in graph.logs
            for nodes in log.ends.values()
        ]
    alike, count = np.append(listed, False), 0
    while count < (count := alike.sum()):
        for nodes, kinds in places:
            alike[nodes[(np.bincount(kinds, alike[nodes]) > 0)[kinds] & (nodes >= 0)]] = True
    if np.sum(others := own & ~alike[:-1]) < _FEWEST_OF_A_KIND:
        return graph.kinds
    one = pd.Categorical.from_codes(np.zeros(len(own), int), [name])
    kinds = (one if graph.kinds is None else graph.kinds).add_categories(f"not in {name}")
    kinds[others] = f"not in {name}"
    return kinds
