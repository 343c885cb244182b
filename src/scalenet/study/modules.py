"""Users' own torch modules as arms."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from torch import nn

from scalenet.errors import InputError, unknown_name
from scalenet.io.atomic import user_path
from scalenet.runs.store import PACKAGE, files_digest


@dataclass(frozen=True, eq=False)
class UserModule:
    """Builds a fresh module for each run. A named one is imported by whichever process runs it."""

    source: str | Callable[..., Any]
    arguments: Mapping[str, Any]
    folder: Path
    """What a relative file is relative to."""
    _pinned: dict[Path, str] = field(default_factory=dict)
    """The digests of its files when its fingerprint was taken."""

    def __call__(self, n_features: int, n_outputs: int) -> nn.Module:
        for file, digest in self._pinned.items():
            if file.is_file() and files_digest([file]) != digest:
                raise InputError(f"{file} differs from what it was when the study started.")
        module = self._constructor()(n_features, n_outputs, **self.arguments)
        if not isinstance(module, nn.Module):
            raise InputError(f"The arm gave a {type(module).__name__}, not a torch module.")
        return module

    def fingerprint(self) -> list[str]:
        """What must be unchanged for a stored run to count as this module's."""
        if isinstance(self.source, nn.Module):
            raise InputError(
                "Each run needs new weights, so give a module's class or a function "
                "(n_features, n_outputs) that builds it, not an instance."
            )
        unknowable = [uuid4().hex]
        if not isinstance(self.source, str):
            return unknowable  # A Python object may depend on anything in the process.
        self._constructor()
        file = Path(self._import().__file__ or "")
        imported = _imported_from(file.parent)
        if any(_digest_at_first_sight(it) != files_digest([it]) for it in imported):
            return unknowable  # Python keeps running the code that it imported before the edit.
        self._pinned.update({it: files_digest([it]) for it in (file, *imported)})
        return [self.source, repr(self.arguments), files_digest([file, *imported])]

    def _constructor(self) -> Callable[..., Any]:
        if not isinstance(self.source, str):
            return self.source
        name, code = self.source.rpartition(":")[2], self._import()
        if not callable(constructor := getattr(code, name, None)):
            raise unknown_name("class", name, (n for n in dir(code) if callable(getattr(code, n))))
        return constructor  # type: ignore[no-any-return]

    def _import(self) -> ModuleType:
        where = str(self.source).rpartition(":")[0]
        if not where:
            raise InputError(f"Name a module as file.py:Class, not as {self.source!r}.")
        try:
            is_file = where.endswith(".py")
            return _import_file(self.folder / user_path(where)) if is_file else import_module(where)
        except Exception as error:
            raise InputError(f"Cannot import {where}: {type(error).__name__}: {error}") from error


def _import_file(file: Path) -> ModuleType:
    """As if the file were run as a script, so that it can import its neighbours."""
    name = f"_scalenet_arm_{files_digest([file])[:16]}"
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    if name not in sys.modules or sys.modules[name].__file__ != str(file):
        code = sys.modules[name] = ModuleType(name)
        code.__file__ = str(file)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(code))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _imported_from(folder: Path) -> list[Path]:
    """The imported files in and under a folder, other than Python's, packages' and our own."""
    namespaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    files = {
        Path(space["__file__"])
        for space in namespaces
        if space.get("__spec__") and isinstance(space.get("__file__"), str)
    }
    foreign = [Path(it) for it in (sys.prefix, sys.base_prefix, PACKAGE)]
    foreign = [path for path in foreign if not folder.is_relative_to(path)]
    inside = (file for file in files if file.is_relative_to(folder) and file.is_file())
    return [file for file in inside if not any(map(file.is_relative_to, foreign))]


@cache
def _digest_at_first_sight(file: Path) -> str:
    return files_digest([file])
