"""Finished work on disk, filed under a hash of everything that decided it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scalenet.io.atomic import check_writable, staged

PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("scalenet-gnn", "lightgbm", "numpy", "pandas", "scikit-learn", "scipy", "torch")
_ONLY_PRESENT_RESULTS = ("cli", "report", "workflows")


@dataclass(frozen=True)
class Outcome:
    """What came of one job: a result made of JSON values, or an error."""

    result: Any
    error: str | None
    seconds: float
    finished: str
    reused: bool = False


class Store:
    """A folder with one JSON file a job. Several processes may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        check_writable(folder / "run.json", overwrite=True)

    def get(self, key: Mapping[str, Any]) -> Outcome | None:
        """The stored success. A failure or a damaged file counts as work still to do."""
        try:
            outcome = Outcome(**json.loads(self._path(key).read_bytes())["outcome"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return None
        return replace(outcome, reused=True) if outcome.error is None else None

    def put(self, key: Mapping[str, Any], outcome: Outcome) -> None:
        record = {"key": key, "versions": versions(), "outcome": asdict(outcome)}
        with staged(self._path(key), overwrite=True) as [draft]:
            draft.write_text(json.dumps(record), encoding="utf-8")

    def _path(self, key: Mapping[str, Any]) -> Path:
        return self._folder / f"{json_digest([key, versions()])}.json"


@cache
def versions() -> dict[str, str]:
    """The software that results depend on. `source` tells apart two edits of one release."""
    left_out = {file for it in _ONLY_PRESENT_RESULTS for file in (PACKAGE / it).glob("*.py")}
    files = [*{*PACKAGE.rglob("*.py")} - left_out]
    libraries = {name: version(name) for name in _LIBRARIES}
    return {**libraries, "source": files_digest(files)}


def json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def files_digest(files: list[Path]) -> str:
    return json_digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files)])


def now() -> str:
    """UTC, in a form whose order as text is its order in time."""
    return datetime.now(UTC).isoformat(timespec="microseconds")
