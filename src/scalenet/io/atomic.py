"""Writing results so that no file is replaced unasked or left half-written."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import gethostname
from uuid import uuid4

import psutil

from scalenet.errors import InputError

# A draft names its writer, unless version 0.1 left it.
_DRAFT = re.compile(r"\.[0-9a-f]{32}(?:\.(?P<process>\d+)@(?P<host>.*))?\.part")


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` for the home folder. `Path.expanduser` would refuse a name such as `~old.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def remove_abandoned_drafts(folder: Path) -> None:
    """Those of killed processes. Another machine's writer may be alive, so its drafts stay."""
    for draft in folder.glob(".*.part"):
        name = _DRAFT.fullmatch(draft.name)
        if not name or name["host"] not in (None, gethostname()):
            continue
        if not (name["process"] and psutil.pid_exists(int(name["process"]))):
            with suppress(OSError):
                draft.unlink()


def check_writable(*paths: Path, overwrite: bool) -> None:
    """Refuse outputs that cannot or may not be written, and clear what a killed run left there.

    Call it before the work, not after.
    """
    for path in map(user_path, paths):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} exists. Name another output, or replace it with --overwrite "
                "(overwrite=True in Python)."
            )
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: {folder} is not a folder.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: {folder} is read-only.")
        try:
            path.rename(path)  # Windows refuses this for a file that is open, in Excel say.
        except FileNotFoundError:
            pass
        except PermissionError:
            raise InputError(f"Cannot replace {path}: another program has it open.") from None
        remove_abandoned_drafts(path.parent)


@contextmanager
def staged(*paths: Path, overwrite: bool) -> Iterator[list[Path]]:
    """Give a draft to write for each path. They take their places once all are complete."""
    check_writable(*paths, overwrite=overwrite)
    paths, writer = tuple(map(user_path, paths)), f"{os.getpid()}@{gethostname()}"
    drafts = [path.with_name(f".{uuid4().hex}.{writer}.part") for path in paths]
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for draft in drafts:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
