"""The one error that users are meant to see."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import wraps
from inspect import signature


class InputError(ValueError):
    """A mistake in the data or the options. The command line prints it and exits with status 2."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt column, model, dataset or option, with the nearest name."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from {listed(names, 12)}.")


def listed(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def check_options(given: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            raise unknown_name("option", name, names)


def naming_misspelt_options[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A wrong keyword is a mistake in the input like any other, and gets the nearest name."""
    known = list(signature(function).parameters)

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        check_options(options, known)
        return function(*arguments, **options)

    return checked
