"""The names of scales: words in A and At, joined by set operations."""

import re
from dataclasses import dataclass
from typing import TypeAlias

from scalenet.errors import InputError

Word: TypeAlias = tuple[str, ...]
"""Letters `A` and `At`, left to right. The empty word is `I`."""

DIRECTIONS = {"out": "A", "in": "At", "both": "A|At"}

_WORD = re.compile(r"I|(?:At?)+")


@dataclass(frozen=True)
class Expression:
    """`first`, then each (operator, word) of `rest` applied from left to right."""

    first: Word
    rest: tuple[tuple[str, Word], ...]

    @property
    def words(self) -> list[Word]:
        return [self.first, *(word for _, word in self.rest)]

    @property
    def has_product(self) -> bool:
        return any(len(word) > 1 for word in self.words)


def parse(scale: str) -> Expression:
    """
    >>> parse("AAt - A")
    Expression(first=('A', 'At'), rest=(('-', ('A',)),))
    """
    parts = [part.strip() for part in re.split(r"([|&-])", scale)]
    if not all(_WORD.fullmatch(part) for part in parts[::2]):
        raise InputError(
            f"{scale!r} is not a scale. Write I or a word in A and At, such as AAt, and join "
            "words with | (union), & (intersection) or - (difference)."
        )
    first, *others = (tuple(re.findall(r"At?", part)) for part in parts[::2])
    return Expression(first, tuple(zip(parts[1::2], others, strict=True)))
