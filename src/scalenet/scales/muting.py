"""Taking scales away from a fitted model, to see how much it leans on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from scalenet.scales.expression import Word

_rule: ContextVar[Callable[[Word], bool] | None] = ContextVar("muted", default=None)


@contextmanager
def muting(rule: Callable[[Word], bool] | None) -> Iterator[None]:
    """In here, `Scales` makes each word that `rule` picks as if the graph had no edges.

    Every model names its matrices through `Scales`, so none needs an option for this. One that
    walks a word letter by letter asks `is_muted`, and makes its letters under `muting(None)`.
    """
    token = _rule.set(rule)
    try:
        yield
    finally:
        _rule.reset(token)


def is_muted(word: Word) -> bool:
    rule = _rule.get()
    return bool(word and rule and rule(word))
