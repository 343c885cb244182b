"""From a study to its runs: read the data and check every arm, and only then train."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from torch import cuda

from scalenet.errors import InputError, unknown_name
from scalenet.graph import Graph
from scalenet.graph_set import GraphSet
from scalenet.io.atomic import user_path
from scalenet.io.graph_sets import names_graph_set, read_graph_set
from scalenet.io.read import read_graph
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Outcome, Store, json_digest
from scalenet.settings.study import SPLIT_OPTIONS, Arm, Dataset, Study, shared_options
from scalenet.settings.task import METRICS, check_metric
from scalenet.study.arm_runs import ArmRuns
from scalenet.study.definition import FILE_OPTIONS
from scalenet.study.modules import UserModule
from scalenet.study.records import RunRecord

_SET_BY_THE_STUDY = {"seed": "seeds", "split_index": "seeds", "metric": "metric"}
_OF_THE_SPLIT = (*SPLIT_OPTIONS, "imbalance")


@dataclass(frozen=True, eq=False)
class _Entry:
    dataset: str
    arm: str
    splits: dict[int, int | None]
    """The stored split of each of the job's seeds."""
    job: Job
    candidate: str | None

    @property
    def digest(self) -> str:
        return json_digest(self.job.key)


type _Candidates = list[list[_Entry]]
"""One arm on one dataset: its entries under each set of options that a search may choose."""


class Plan:
    def __init__(self, study: Study, folder: Path, spare: Collection[str] = ()) -> None:
        """Paths in the study start from `folder`. No arm need take the options in `spare`."""
        if not study.datasets or not study.arms:
            raise InputError("Name a study, or give --datasets and --models, or give --scores.")
        data = {name: _read(name, entry, folder) for name, entry in study.datasets.items()}
        if "metric" not in study.model_fields_set:
            study = study.changed(metric=METRICS[next(iter(data.values())).task][0])
        self.study = study
        self._modules = {}
        for name, arm in study.arms.items():
            if arm.module is not None:
                with _about(f"The arm {name!r}"):
                    factory = UserModule(arm.module, arm.arguments, folder)
                    self._modules[name] = factory, factory.fingerprint()
        self._taken: set[str] = set()
        self._arms = [arm for name in study.datasets for arm in self._arms_on(name, data[name])]
        holders: list[Study | Dataset] = [study, *study.datasets.values()]
        tables = [table for it in holders for table in (it.training, *it.search.values())]
        shared = {option for table in tables for option in table}
        for option in sorted(shared - self._taken):
            if option not in shared_options().model_fields and option != "epochs":
                raise unknown_name("option", option, sorted(self._taken))
            # A search is written for many arms, of which a flag may have left a few.
            if option not in spare and any(option in it.training for it in holders):
                raise InputError(f"None of the arms has the option {option!r}.")

    def digest(self) -> str:
        """Equal for two plans that train the same runs."""
        return json_digest([it.job.key for arm in self._arms for entries in arm for it in entries])

    def run(self, store: Path, workers: int | None, run: Run) -> list[RunRecord]:
        outcomes: dict[str, Outcome] = {}

        def complete(entries: list[_Entry]) -> None:
            # Arms or candidates that come to the same settings share one run.
            jobs = {it.digest: it.job for it in entries if it.digest not in outcomes}
            if jobs:
                found = run_jobs(list(jobs.values()), Store(store), run, workers)
                outcomes.update(zip(jobs, found, strict=True))

        def validation(entries: list[_Entry]) -> Any:
            result = outcomes[entries[0].digest].result
            return result[0]["validation"] if result else []

        complete([entries[0] for arm in self._arms if len(arm) > 1 for entries in arm])
        best = (max(arm, key=validation) if len(arm) > 1 else arm[0] for arm in self._arms)
        chosen = [entry for entries in best for entry in entries]
        complete(chosen)
        runs = [it for entry in chosen for it in self._runs_of(entry, outcomes[entry.digest])]
        if all(it.error for it in runs):
            raise InputError(f"Every run failed, the first ({runs[0].model}) with {runs[0].error}")
        return runs

    def _arms_on(self, dataset: str, data: Graph | GraphSet) -> Iterator[_Candidates]:
        entry = self.study.datasets[dataset]
        protocol, gpu = entry.protocol or self.study.protocol, cuda.is_available()
        with _about(f"The dataset {dataset!r}"):
            runs = ArmRuns(data, protocol, self.study.agreement)
            check_metric(self.study.metric, data.task)
            search = self.study.search | entry.search
            if fixed := [it for it in _OF_THE_SPLIT if any(it in each for each in search.values())]:
                raise InputError(f"Arms share their splits, so {fixed[0]!r} cannot be searched.")
            if protocol and search:
                raise InputError(
                    f"The protocol {protocol!r} has no validation labels to search by."
                )
        for name, arm in self.study.arms.items():
            module, code = self._modules.get(name, (None, None))
            with _about(f"The arm {name!r} on {dataset!r}"):
                candidates: _Candidates = []
                for candidate in search if search and arm.search else [None]:
                    shared = self.study.training | entry.training | search.get(candidate or "", {})
                    options, entries = self._options(name, arm, shared, runs), []
                    for job in runs.jobs(options, module, entry.seeds or self.study.seeds):
                        job = replace(job, key={**job.key, "module": code, "gpu": gpu})
                        splits = {seed: runs.stored_split(seed) for seed in job.key["seeds"]}
                        entries.append(_Entry(dataset, name, splits, job, candidate))
                    candidates.append(entries)
            yield candidates

    def _options(
        self, name: str, arm: Arm, shared: dict[str, Any], runs: ArmRuns
    ) -> dict[str, Any]:
        """The arm's own options, over the shared ones that it takes."""
        model = (arm.model or name) if arm.module is None else None
        takes = runs.options_of(model)
        self._taken |= takes
        for option, key in _SET_BY_THE_STUDY.items():
            if option in shared | arm.options:
                raise InputError(f"{option!r} follows from the study's {key!r}: set that instead.")
        for option in _OF_THE_SPLIT:
            if option in arm.options:
                raise InputError(f"Arms share their splits, so {option!r} goes under 'training'.")
        options = {option: shared[option] for option in shared if option in takes} | arm.options
        return options | {"metric": self.study.metric} | ({"model": model} if model else {})

    def _runs_of(self, entry: _Entry, outcome: Outcome) -> Iterator[RunRecord]:
        count, metric = len(entry.splits), self.study.metric
        results: list[dict[str, Any]] = outcome.result or [{"error": outcome.error}] * count
        for (seed, split), found in zip(entry.splits.items(), results, strict=True):
            if outcome.result and metric not in found["scores"]:
                found = {**found, "error": f"Its test labels give no {metric}."}
            run = RunRecord(entry.dataset, entry.arm, seed, split, **found)
            run = replace(run, candidate=entry.candidate, seconds=outcome.seconds / count)
            run = replace(run, data_hash=entry.job.key["data"])
            yield replace(run, finished=outcome.finished, reused=outcome.reused)


def _read(name: str, entry: Dataset, folder: Path) -> Graph | GraphSet:
    source = name if entry.data is None else entry.data
    if isinstance(source, Graph | GraphSet):
        if entry.reading:
            raise InputError(f"The graph {name!r} is already read: drop {min(entry.reading)!r}.")
        return source
    source = _located(source, folder)
    reading = {
        option: _located(value, folder) if option in FILE_OPTIONS else value
        for option, value in entry.reading.items()
    }
    return (read_graph_set if names_graph_set(source, reading) else read_graph)(source, **reading)


def _located(source: Any, folder: Path) -> Any:
    """A path as seen from the study's folder. A dataset's name stays a name."""
    if not isinstance(source, str | PathLike) or folder == Path.cwd():
        return source
    path = folder / user_path(source)
    return path if path.exists() or Path(source).suffix else source


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
