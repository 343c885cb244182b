"""A progress bar for the `Progress` callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from scalenet.report.text import plain_console


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """One line on standard error, if that is a terminal, cleared when the work is done."""
    console = plain_console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda what, done, of: bar.update(task, description=what, completed=done, total=of)
