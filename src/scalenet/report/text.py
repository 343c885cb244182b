"""Keeping users' text as text in a terminal."""

import re

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(value: object) -> str:
    """The value as typed, with the characters that a terminal would obey spelt out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads nothing into a string: `[red]` and `:smile:` stay as they are."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_line(console: Console, line: object) -> None:
    """Left for the terminal to wrap, so that a path or a command can be copied whole."""
    console.print(printable(line), soft_wrap=True)
