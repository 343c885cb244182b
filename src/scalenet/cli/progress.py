"""A progress bar for the `Progress` callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from scalenet.report.text import plain_console, print_line

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """On standard error: a bar that is cleared at the end, or in a log a line now and then."""
    console = plain_console(stderr=True)
    if not console.is_terminal:
        yield _logger(console)
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda what, done, of: bar.update(task, description=what, completed=done, total=of)


def _logger(console: Console) -> Callable[[str, int, int], None]:
    start = last = monotonic()

    def log(what: str, done: int, of: int) -> None:
        nonlocal last
        if (now := monotonic()) - last >= _SECONDS_BETWEEN_LINES:
            last = now
            print_line(console, f"{now - start:,.0f} s: {what}, {done:,} of {of:,}")

    return log
