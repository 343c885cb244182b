"""Run a study and write its results: `scalenet compare` and `scalenet.compare`."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scalenet.errors import InputError
from scalenet.io.atomic import check_writable, staged, user_path
from scalenet.report.sections import to_markdown
from scalenet.report.study_page import study_report
from scalenet.report.study_tables import sections
from scalenet.run import Progress, default_run
from scalenet.runs.cluster import on_cluster
from scalenet.runs.store import files_digest, json_digest
from scalenet.settings.study import DEFAULT_STORE, Study
from scalenet.study.definition import BUNDLED, at_hand, find_study, override, read_study
from scalenet.study.external_scores import read_scores
from scalenet.study.registration import Registration, as_json, register
from scalenet.workflows.study_result import StudyResult

type File = str | os.PathLike[str]


def compare(
    study: File | Mapping[str, Any] | None = None,
    *,
    datasets: Sequence[Any] | Mapping[str, Any] | None = None,
    models: Sequence[Any] | Mapping[str, Any] | None = None,
    seeds: Iterable[int] | None = None,
    protocol: str | None = None,
    metric: str | None = None,
    control: str | None = None,
    scores: Any = None,
    output: File | None = None,
    markdown: File | None = None,
    report: File | None = None,
    overwrite: bool = False,
    store: File = DEFAULT_STORE,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> StudyResult:
    """Train each arm on each dataset and seed, test the differences and judge the hypotheses.

    `study` is a TOML file, a bundled study's name, or a dict with a file's keys; the other
    arguments override it. `datasets` and `models` list names, or map names of your choice to graphs
    and to options or torch module classes. `options` are those of `fit`, for all. With
    `scores`, a table with the columns model, seed and the metric, nothing is trained.
    """
    targets = _targets(json=output, md=markdown, html=report)
    if workers is not None and workers < 1:
        raise InputError(f"workers={workers}: should be 1 or more.")
    if workers is not None and cluster is not None:
        raise InputError("A cluster has its own workers: give --workers or --cluster, not both.")
    store = user_path(store)
    written, folder, identity = _find(study, store)
    if datasets is None:
        written = at_hand(written)
    flags = {"datasets": datasets, "arms": models, "seeds": seeds, "protocol": protocol}
    flags |= {"metric": metric, "control": control}
    given = {name: value for name, value in flags.items() if value is not None}
    stated = override(written, folder, given, options)

    def record() -> Registration:
        # The study as written comes first, so that a flag shows as a change to it.
        if identity:
            register(written, store / "studies", identity)
        return register(stated, store / "studies", identity)

    if scores is None:
        # Imported here, so that scores made elsewhere do not wait for torch.
        from scalenet.study.plan import Plan

        # A file's options were written for its own arms, of which `models` may leave a few.
        tables = [written.training, *(entry.training for entry in written.datasets.values())]
        spare = set().union(*tables) - options.keys() if models else set()
        plan = Plan(stated, folder, spare)
        if "metric" not in stated.model_fields_set:  # The data has settled it.
            written, stated = written.changed(metric=plan.study.metric), plan.study
        results = _Results(targets, overwrite, store, [as_json(stated), plan.digest()])
        with on_cluster(cluster):
            registration = record()
            runs = plan.run(store / "runs", workers, default_run(progress))
    else:
        if unused := [*options, *(name for name in ("seeds", "protocol") if name in given)]:
            raise InputError(f"With scores nothing is trained, so {unused[0]!r} does not apply.")
        filled, runs = read_scores(scores, stated)
        results = _Results(targets, overwrite, store, [as_json(stated), *map(asdict, runs)])
        registration, stated = record(), filled
    result = StudyResult.of(stated, registration, runs)
    results.write(result)
    return result


def _find(study: File | Mapping[str, Any] | None, store: Path) -> tuple[Study, Path, str | None]:
    """The study, the folder that its paths start from, and the name that its history is under."""
    if study is None or isinstance(study, Mapping):
        return Study.parse(**(study or {})), Path.cwd(), (study or {}).get("title")
    if study in BUNDLED:
        return read_study(find_study(study)), Path.cwd(), str(study)
    file = find_study(user_path(study)).resolve()
    try:
        # Relative to the store, so that the history survives moving the two together.
        identity = os.path.relpath(file, store.resolve())
    except ValueError:  # On Windows, no relative path leads to another drive.
        identity = str(file)
    return read_study(file), file.parent, identity


def _targets(**files: File | None) -> dict[str, Path]:
    targets = {kind: user_path(it) for kind, it in files.items() if it}
    if len({path.resolve() for path in targets.values()}) < len(targets):
        raise InputError("The JSON, the Markdown and the report need a file each.")
    check_writable(*targets.values(), overwrite=True)
    return targets


class _Results:
    """The output files. The same command again may replace its own, unless they were edited."""

    def __init__(self, targets: dict[str, Path], overwrite: bool, store: Path, inputs: Any) -> None:
        self._targets, self._overwrite = targets, overwrite
        self._receipts = store / "written" / json_digest(inputs)[:16]
        self._check()

    def write(self, result: StudyResult) -> None:
        texts = {
            "json": json.dumps(result.to_dict(), indent=1, allow_nan=False) + "\n",
            "md": to_markdown(sections(result)),
        }
        if "html" in self._targets:
            texts["html"] = study_report(result).html()
        self._check()
        with staged(*self._targets.values(), overwrite=True) as drafts:
            for kind, draft in zip(self._targets, drafts, strict=True):
                draft.write_text(texts[kind], encoding="utf-8")
                self._receipts.mkdir(parents=True, exist_ok=True)
                self._receipt(draft).touch()

    def _check(self) -> None:
        for path in self._targets.values():
            own = path.is_file() and self._receipt(path).exists()
            check_writable(path, overwrite=self._overwrite or own)

    def _receipt(self, file: Path) -> Path:
        return self._receipts / files_digest([file])
