"""An explanation, and the words for an effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from scalenet.errors import InputError
from scalenet.tasks.metrics import Array
from scalenet.tasks.target import Raw, Target

# Of the largest effect. And of the quantity itself, below which an effect is rounding.
_SLIGHT, _ROUNDING = 0.01, 1e-6
_LONGEST_TEXT = 60


class Reason(NamedTuple):
    sentence: str
    effect: float
    """The probability or the number that is predicted, less what it would be without this."""
    column: str | None = None
    neighbour: Any = None


class Spot(NamedTuple):
    """A node of the picture."""

    id: Any
    steps: int
    """From the node that is explained."""
    label: str = ""
    effect: float = 0


@dataclass(frozen=True)
class Explanation:
    id: Any
    outcome: str
    """What is predicted, in a sentence."""
    reasons: Sequence[Reason]
    spots: Sequence[Spot] = ()
    edges: Sequence[tuple[int, int]] = ()
    """Between `spots`, from source to target."""


class Outcome:
    """What is explained: the class or the labels that are predicted, or the number."""

    def __init__(self, target: Target, raw: Raw, about: int | None = None) -> None:
        """`raw` has one row. `about` is a class to explain in place of the predicted."""
        self.raw, self._target = raw, target
        self.quantities, self._names = target.quantities(raw)[0], target.quantity_names
        chosen = target.answers(raw).prediction[0]
        if target.task == "multilabel":
            chosen = np.flatnonzero(chosen) if chosen.any() else self.quantities.argmax()
        self._about = np.atleast_1d(0 if target.task == "regression" else chosen)
        self._about = self._about if about is None else np.array([about])

    def effect(self, without: Array) -> float:
        k = self._most_moved(without)
        return float(self.quantities[k] - without[k])

    def sentence(self, when: str = "") -> str:
        each = (f"{self._names[k]} is {shown(self.quantities[k], 3)}" for k in self._about)
        text = ", and ".join(each)
        return f"{text[0].upper()}{text[1:]}{when}."

    def reason(self, fact: str, without: Array, **where: Any) -> Reason:
        k = self._most_moved(without)
        now, then = _told_apart(self.quantities[k], without[k])
        verb = "raises" if self.quantities[k] > without[k] else "lowers"
        sentence = f"{fact}, which {verb} {self._names[k]} from {then} to {now}."
        return Reason(sentence, self.effect(without), **where)

    def ranked(self, reasons: Sequence[Reason], most: int) -> list[Reason]:
        if most < 1:
            raise InputError(f"most={most}: ask for at least one reason.")
        reasons = sorted(reasons, key=lambda it: -abs(it.effect))[:most]
        least = _ROUNDING * float(abs(self.quantities[self._about]).max())
        least = max(least, _SLIGHT * abs(reasons[0].effect)) if reasons else least
        nothing = Reason("No single value, neighbour or label moves this prediction.", 0.0)
        return [it for it in reasons if abs(it.effect) > least] or [nothing]

    def _most_moved(self, without: Array) -> int:
        return int(self._about[abs(self.quantities - without)[self._about].argmax()])


def table_of(explanations: Sequence[Explanation]) -> pd.DataFrame:
    rows = [(it.id, *reason) for it in explanations for reason in it.reasons]
    columns = ["id", "reason", "effect", "column", "neighbour"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    # With gaps among them, ids that are integers would turn into floats.
    neighbours = table.pop("neighbour")
    neighbours = neighbours.astype("Int64" if infer_dtype(neighbours) == "integer" else object)
    return table.astype({"column": "str"}).assign(neighbour=neighbours).infer_objects()


def shown(value: Any, digits: int = 4) -> str:
    """A number or a user's text, to stand in a sentence."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
        text = str(value)
        return repr(text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…")
    return (
        f"{value:,.0f}" if 10**digits / 10 <= abs(float(value)) < 1e15 else f"{value:,.{digits}g}"
    )


def _told_apart(first: float, second: float) -> tuple[str, str]:
    """With as many digits as that takes, and no probability rounded up to certainty."""
    for digits in range(2 if max(abs(first), abs(second)) <= 1 else 3, 9):
        texts = shown(first, digits), shown(second, digits)
        if texts[0] != texts[1] and ("1" not in texts or digits > 3):
            break
    return texts
