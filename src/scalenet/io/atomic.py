"""Writing results so that no file is replaced unasked or left half-written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from scalenet.errors import InputError


def check_writable(*paths: Path, overwrite: bool) -> None:
    """Refuse outputs that cannot or may not be written. Call it before the work, not after."""
    for path in paths:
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


@contextmanager
def staged(*paths: Path, overwrite: bool) -> Iterator[list[Path]]:
    """Give a draft to write for each path. They take their places once all are complete."""
    check_writable(*paths, overwrite=overwrite)
    drafts = [path.with_name(f".{uuid4().hex}.part") for path in paths]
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
