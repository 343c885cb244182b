"""The names of scales: words in A and At, joined by set operations."""

import re
from dataclasses import dataclass
from functools import lru_cache

from scalenet.errors import InputError

type Word = tuple[str, ...]
"""Letters `A` and `At`, left to right. `A[cites]` is one kind of edge. The empty word is `I`."""

DIRECTIONS = {"out": "A", "in": "At", "both": "A|At"}

_LETTER = r"At?(?:\[[^\]]+\])?"
_WORD = rf"I|(?:{_LETTER} ?)+"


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


@lru_cache(maxsize=1024)
def parse(scale: str) -> Expression:
    """
    >>> parse("AAt - A")
    Expression(first=('A', 'At'), rest=(('-', ('A',)),))
    """
    if not re.fullmatch(rf"\s*({_WORD})(\s*[|&-]\s*({_WORD}))*\s*", scale):
        raise InputError(
            f"{scale!r} is not a scale. Write I or a word in A and At, such as AAt, and join "
            "words with | (union), & (intersection) or - (difference). A[name] is one kind of edge."
        )
    parts = re.findall(rf"{_WORD}|[|&-]", scale)
    first, *others = (tuple(re.findall(_LETTER, part)) for part in parts[::2])
    return Expression(first, tuple(zip(parts[1::2], others, strict=True)))


def kind_of(letter: str) -> str:
    """Empty for a letter that has every edge."""
    return letter.partition("[")[2][:-1]


def is_backward(letter: str) -> bool:
    return letter.startswith("At")


def letter(kind: str, *, backward: bool) -> str:
    return "A" + "t" * backward + f"[{kind}]" * bool(kind)


def turned(word: Word) -> Word:
    """The way back.

    >>> turned(parse("At[wrote]A[in]").first)
    ('At[in]', 'A[wrote]')
    """
    return tuple(letter(kind_of(it), backward=not is_backward(it)) for it in reversed(word))
