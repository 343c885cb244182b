"""Keeping users' text as text in a terminal."""

import errno
import os
import re
from typing import Any

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(value: object) -> str:
    """The value as typed, with the characters that a terminal would obey spelt out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


class _Console(Console):
    """When its reader leaves, as `head` does, the work goes on unseen. Rich's own would exit."""

    def print(self, *objects: Any, **options: Any) -> None:
        try:
            super().print(*objects, **options)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Windows' word for a broken pipe.
                raise
            self.on_broken_pipe()

    def on_broken_pipe(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads nothing into a string: `[red]` and `:smile:` stay as they are."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_line(console: Console, line: object) -> None:
    """Left for the terminal to wrap, so that a path or a command can be copied whole."""
    console.print(printable(line), soft_wrap=True)
