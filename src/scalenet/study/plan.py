"""From a study to its runs: read the data and check every arm, and only then train."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from scalenet.errors import InputError, unknown_name
from scalenet.graph import Graph
from scalenet.graph_set import GraphSet
from scalenet.io.graph_sets import is_graph_set, read_graph_set
from scalenet.io.read import read_graph
from scalenet.runs.runner import Task, run_tasks
from scalenet.runs.store import Outcome, Store, json_digest
from scalenet.settings.graph_reading import GroupSettings
from scalenet.settings.study import SPLIT_SHARES, Arm, Dataset, Study, shared_options
from scalenet.study.definition import FILE_OPTIONS
from scalenet.study.graph_jobs import GraphJobs
from scalenet.study.jobs import stored_split
from scalenet.study.modules import UserModule
from scalenet.study.node_jobs import NodeJobs
from scalenet.study.records import Run
from scalenet.train.device import has_gpu
from scalenet.train.model import Progress

_SET_BY_THE_STUDY = {"seed": "seeds", "split_index": "seeds", "metric": "metric"}
_OF_THE_SPLIT = (*SPLIT_SHARES, "imbalance")


@dataclass(frozen=True, eq=False)
class _Entry:
    dataset: str
    arm: str
    splits: dict[int, int | None]
    """The stored split of each of the task's seeds."""
    task: Task
    candidate: str | None

    @property
    def digest(self) -> str:
        return json_digest(self.task.key)


_Candidates: TypeAlias = list[list[_Entry]]
"""One arm on one dataset: its entries under each set of options that a search may choose."""


class Plan:
    def __init__(self, study: Study, folder: Path, spare: Collection[str] = ()) -> None:
        """Paths in the study start from `folder`. No arm need take the options in `spare`."""
        if not study.datasets or not study.arms:
            raise InputError("Name a study, or give --datasets and --models, or give --scores.")
        self._study, self._folder = study, folder
        self._modules = {}
        for name, arm in study.arms.items():
            if arm.module is not None:
                with _about(f"The arm {name!r}"):
                    factory = UserModule(arm.module, arm.arguments, folder)
                    self._modules[name] = factory, factory.fingerprint()
        self._taken: set[str] = set()
        self._arms = [arm for name in study.datasets for arm in self._arms_on(name)]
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
        return json_digest([it.task.key for arm in self._arms for entries in arm for it in entries])

    def run(self, store: Path, workers: int | None, progress: Progress | None) -> list[Run]:
        outcomes: dict[str, Outcome] = {}

        def complete(entries: list[_Entry]) -> None:
            # Arms or candidates that come to the same settings share one run.
            tasks = {it.digest: it.task for it in entries if it.digest not in outcomes}
            if tasks:
                found = run_tasks(list(tasks.values()), Store(store), workers, progress)
                outcomes.update(zip(tasks, found, strict=True))

        def validation(entries: list[_Entry]) -> Any:
            result = outcomes[entries[0].digest].result
            return result[0]["validation"] if result else []

        complete([entries[0] for arm in self._arms if len(arm) > 1 for entries in arm])
        best = (max(arm, key=validation) if len(arm) > 1 else arm[0] for arm in self._arms)
        chosen = [entry for entries in best for entry in entries]
        complete(chosen)
        runs = [run for entry in chosen for run in self._runs_of(entry, outcomes[entry.digest])]
        if all(run.error for run in runs):
            raise InputError(f"Every run failed, the first ({runs[0].model}) with {runs[0].error}")
        return runs

    def _arms_on(self, dataset: str) -> Iterator[_Candidates]:
        entry = self._study.datasets[dataset]
        protocol = entry.protocol or self._study.protocol
        data = _read(dataset, entry, self._folder)
        with _about(f"The dataset {dataset!r}"):
            jobs = (
                GraphJobs(data, protocol)
                if isinstance(data, GraphSet)
                else NodeJobs(data, protocol, self._study.agreement)
            )
            search = self._study.search | entry.search
            if fixed := [it for it in _OF_THE_SPLIT if any(it in each for each in search.values())]:
                raise InputError(f"Arms share their splits, so {fixed[0]!r} cannot be searched.")
            if isinstance(data, GraphSet) and (search or self._study.agreement):
                raise InputError("'search' and 'agreement' are for node classification.")
        for name, arm in self._study.arms.items():
            module, code = self._modules.get(name, (None, None))
            with _about(f"The arm {name!r} on {dataset!r}"):
                candidates: _Candidates = []
                for candidate in search if search and arm.search else [None]:
                    shared = self._study.training | entry.training | search.get(candidate or "", {})
                    options, entries = self._options(name, arm, shared, jobs), []
                    for job in jobs.of_arm(options, module, entry.seeds or self._study.seeds):
                        key = {"data": jobs.digest, "module": code, "settings": job.settings}
                        task = Task({**key, "seeds": job.seeds, "gpu": has_gpu()}, job.call)
                        splits = {seed: stored_split(data, seed) for seed in job.seeds}
                        entries.append(_Entry(dataset, name, splits, task, candidate))
                    candidates.append(entries)
            yield candidates

    def _options(
        self, name: str, arm: Arm, shared: dict[str, Any], jobs: NodeJobs | GraphJobs
    ) -> dict[str, Any]:
        """The arm's own options, over the shared ones that it takes."""
        model = (arm.model or name) if arm.module is None else None
        takes = jobs.options_of(model)
        self._taken |= takes
        for option, key in _SET_BY_THE_STUDY.items():
            if option in shared | arm.options:
                raise InputError(f"{option!r} follows from the study's {key!r}: set that instead.")
        for option in _OF_THE_SPLIT:
            if option in arm.options:
                raise InputError(f"Arms share their splits, so {option!r} goes under 'training'.")
        options = {option: shared[option] for option in shared if option in takes} | arm.options
        return options | {"metric": self._study.metric} | ({"model": model} if model else {})

    def _runs_of(self, entry: _Entry, outcome: Outcome) -> Iterator[Run]:
        count, metric = len(entry.splits), self._study.metric
        results: list[dict[str, Any]] = outcome.result or [{"error": outcome.error}] * count
        for (seed, split), found in zip(entry.splits.items(), results, strict=True):
            if outcome.result and metric not in found["scores"]:
                found = {**found, "error": f"Its test labels give no {metric}."}
            run = Run(entry.dataset, entry.arm, seed, split, **found, candidate=entry.candidate)
            seconds = outcome.seconds / count
            yield replace(run, seconds=seconds, finished=outcome.finished, reused=outcome.reused)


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
    whole_graphs = is_graph_set(source) or reading.keys() & GroupSettings.model_fields
    return read_graph_set(source, **reading) if whole_graphs else read_graph(source, **reading)


def _located(source: Any, folder: Path) -> Any:
    """A path as seen from the study's folder. A dataset's name stays a name."""
    if not isinstance(source, str | PathLike) or folder == Path.cwd():
        return source
    path = folder / source
    return path if path.exists() or Path(source).suffix else source


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
