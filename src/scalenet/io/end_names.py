"""What the names of an edge table's columns say about where its edges start and end."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scalenet.io.header import name_key, name_words

# Each word for a source, with the words for a target that go with it.
_ROLES = {
    "source": "target destination dest sink",
    "src": "dst dest tgt trg target",
    "from": "to",
    "id1": "id2",
    "node1": "node2",
    "citing": "cited",
    "sender": "receiver recipient beneficiary",
    "origin": "destination dest",
    "orig": "dest resp",
    "originator": "beneficiary",
    "follower": "followee followed following",
    "payer": "payee beneficiary",
    "debtor": "creditor",
    "caller": "callee called receiver",
    "subject": "object",
    "start": "end",
}
_TARGETS = {word for words in _ROLES.values() for word in words.split()}
_PLAIN_STEMS = ("", "id", "node", "nodeid", "name")
_MEASURES = re.compile(
    r"\b(w|wt|weights?|values?|amount|amt|sum|total|count|cnt|score|rating|sign|strength|cost|price"
    r"|quantity|qty|distance|length|duration|capacity|freq|frequency|balance|bytes|lat|lon|lng"
    r"|latitude|longitude|port|t|ts|time|timestamp|date|datetime|day|week|month|year|step|valid"
    r"|stars|votes|plays|clicks|likes|views|type|kind|rel|relation|interaction|predicate|currency)$"
)


class NamedPair(NamedTuple):
    """The places of two columns whose names differ only by their role, as from_user and to_user."""

    rank: int
    """Lowest for the plainest names. Pairs such as src_ip and src_mac share the highest."""
    source: int
    target: int

    @property
    def is_plain(self) -> bool:
        return self.rank < len(_PLAIN_STEMS)


def named_pairs(names: Sequence[str]) -> list[NamedPair]:
    # Neo4j puts the kind of node in brackets, and a repeated name has its place there.
    keys = [name_key(re.sub(r"\(.*\)$", "", name)) for name in names]
    pairs = set()
    for source, key in enumerate(keys):
        for word, partners in _ROLES.items():
            if not (key.startswith(word) or key.endswith(word)):
                continue
            stem = key[len(word) :] if key.startswith(word) else key[: -len(word)]
            wanted = {
                key for partner in partners.split() for key in (partner + stem, stem + partner)
            }
            # A bare start and end are as often times.
            if is_measure(stem) or is_measure(names[source]) or key == "start":
                continue
            rank = (*_PLAIN_STEMS, stem).index(stem)
            pairs |= {NamedPair(rank, source, p) for p, other in enumerate(keys) if other in wanted}
    return sorted(pairs)


def is_measure(name: str) -> bool:
    """Whether the name is that of a weight, a time or a kind, rather than of nodes."""
    return bool(_MEASURES.search(name_words(name)))


def are_swapped(first: str, second: str) -> bool:
    """Whether the first name speaks of a target and the second of a source."""
    before, after = ({*name_words(name).split()} for name in (first, second))
    return bool(before & _TARGETS and after & _ROLES.keys() and not before & _ROLES.keys())
