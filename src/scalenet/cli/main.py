"""The `scalenet` command. A command's module is imported only when it is named."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Parameter

from scalenet import __version__
from scalenet.errors import InputError
from scalenet.report.text import plain_console, print_line

_MISTAKE = 2
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

app = App(
    name="scalenet",
    help="Label the nodes of a directed graph, and compare graph neural networks soundly.",
    version=__version__,
    # Markdown would double the time that `--help` takes.
    help_format="plaintext",
    default_parameter=Parameter(
        consume_multiple=True, json_list=False, negative_iterable=(), negative_none=()
    ),
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
    verbose=False,
)
app.command("scalenet.cli.fit:fit", help="Train a model and label every node, or every graph.")
app.command("scalenet.cli.predict:predict", help="Label a graph with a saved model.")
app.command("scalenet.cli.explain:explain", help="Say why a saved model predicts what it does.")
app.command("scalenet.cli.inspect:inspect", help="Say which directions and scales carry a label.")
app.command("scalenet.cli.compare:compare", help="Compare models on paired seeds, with verdicts.")
app.command("scalenet.cli.datasets:datasets", help="List the datasets that DATA can name.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A mistake in its input is one line on standard error, and status 2."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every stream can hold every label.
    try:
        app(sys.argv[1:] if arguments is None else arguments)
    except (CycloptsError, InputError, OSError) as error:
        print_line(plain_console(stderr=True), f"Error: {_explain(error)}")
        return _MISTAKE
    return 0


def program() -> None:
    """`main` in a process of its own.

    Imports make a million objects that stay. To look for garbage among them as they are made, and
    to take them apart at the end, would be a quarter of a short command's time.
    """

    def leave() -> None:
        if status == 0:
            sys.stdout.flush()
            os._exit(0)

    status = None
    atexit.register(leave)  # The first, and so the last to run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.exit(status := main())


def _explain(error: Exception) -> str:
    if isinstance(error, CycloptsError):
        from pydantic import ValidationError

        from scalenet.settings.base import first_mistake

        if isinstance(error.__cause__, ValidationError):
            where, value, reason = first_mistake(error.__cause__)
            return f"--{where.replace('_', '-')} {value}: {reason}" if where else reason
    return str(error)
