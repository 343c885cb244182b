"""Finding and reading a study file."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from scalenet.errors import InputError, unknown_name
from scalenet.io.datasets import DATASETS
from scalenet.io.download import cache_folder
from scalenet.runs.store import PACKAGE
from scalenet.settings.base import Options
from scalenet.settings.reading import TABLES, GroupSettings, ReadSettings
from scalenet.settings.study import Dataset, Study

READING_OPTIONS = (*ReadSettings.model_fields, *GroupSettings.model_fields)
FILE_OPTIONS = (*TABLES, "graphs")
BUNDLED = {file.stem: file for file in sorted((PACKAGE / "paper" / "bundled").glob("*.toml"))}


def find_study(source: str | PathLike[str]) -> Path:
    """The file of a bundled study's name, or of a path."""
    path = Path(source)
    if source in BUNDLED:
        if path.is_file():
            raise InputError(f"{source!r} is both a bundled study and a file: write ./{source}.")
        return BUNDLED[str(source)]
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no study file {path}.")
    raise unknown_name("study", str(source), BUNDLED)


def read_study(path: Path) -> Study:
    try:
        return Study.parse(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file: {error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def override(
    study: Study, folder: Path, given: Mapping[str, Any], options: Mapping[str, Any]
) -> Study:
    """Lay flags over a study whose paths start from `folder`. Theirs start from the working folder.

    A listed arm or dataset that the study defines keeps its definition. `options`, for reading
    and for training, win over those of every arm and dataset.
    """

    def anchored(value: Any) -> Any:
        if folder == Path.cwd() or not isinstance(value, str | PathLike):
            return value
        file = Path(str(value).rpartition(".py:")[0] + ".py" if ".py:" in str(value) else value)
        return str(Path(value).absolute()) if file.exists() else value

    fields = dict(given)
    for table, path in (("arms", "module"), ("datasets", "data")):
        if table in given:
            listed = getattr(Study.parse(**{table: given[table]}), table)
            defined = {} if isinstance(given[table], Mapping) else getattr(study, table)
            fields[table] = {
                name: defined.get(name) or _with(entry, path, anchored(getattr(entry, path)))
                for name, entry in listed.items()
            }
    reading = {name: value for name, value in options.items() if name in READING_OPTIONS}
    reading |= {name: anchored(reading[name]) for name in FILE_OPTIONS if name in reading}
    training = {name: value for name, value in options.items() if name not in reading}

    def yielding(own: Mapping[str, Any]) -> dict[str, Any]:
        return {name: own[name] for name in own if name not in training}

    def overridden(entry: Dataset) -> Dataset:
        changes = {
            "training": yielding(entry.training),
            "search": {name: yielding(it) for name, it in entry.search.items()},
            "reading": entry.reading | reading,
            "seeds": None if "seeds" in given else entry.seeds,
        }
        return entry.model_copy(update=changes)

    study = study.changed(**_still_meaningful(study, fields) | fields)
    return study.changed(
        training=study.training | training,
        search={name: yielding(it) for name, it in study.search.items()},
        arms={name: _with(it, "options", yielding(it.options)) for name, it in study.arms.items()},
        datasets={name: overridden(entry) for name, entry in study.datasets.items()},
    )


def at_hand(study: Study) -> Study:
    """The study without its optional datasets that would have to be downloaded."""

    def is_missing(name: Any) -> bool:
        files = DATASETS[name].files if isinstance(name, str) and name in DATASETS else ()
        return not all((cache_folder(name) / file.file_name).exists() for file in files)

    datasets = {
        name: entry
        for name, entry in study.datasets.items()
        if not (entry.optional and is_missing(name if entry.data is None else entry.data))
    }
    return study.changed(**_still_meaningful(study, {"datasets": datasets}), datasets=datasets)


def _still_meaningful(study: Study, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a study that name no arm or dataset that the flags have left out."""
    gone = study.arms.keys() - fields.get("arms", study.arms)
    gone |= {name for name, arms in study.groups.items() if gone.intersection(arms)}
    unused = study.datasets.keys() - fields.get("datasets", study.datasets)
    hypotheses = {
        name: it
        for name, it in study.hypotheses.items()
        if not gone & {it.a, it.b} and it.dataset not in unused
    }
    return {
        "control": None if study.control in gone else study.control,
        "groups": {name: arms for name, arms in study.groups.items() if name not in gone},
        "hypotheses": hypotheses,
        "family": "dataset" if study.family == "hypotheses" and not hypotheses else study.family,
        "decisions": [row for row in study.decisions if row.when.keys() <= hypotheses.keys()],
    }


def _with(entry: Options, field: str, value: Any) -> Options:
    return entry.model_copy(update={field: value})
