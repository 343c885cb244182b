"""Run jobs on local workers or a cluster, storing each as it ends and skipping those stored."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import current_process
from threading import Thread
from time import perf_counter, sleep
from typing import Any

import psutil
import torch
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from scalenet.run import WORKER_NUMBER, Run
from scalenet.runs.cluster import complete_on_cluster
from scalenet.runs.store import Outcome, Store, now
from scalenet.train.loop import with_gradients


@dataclass(frozen=True, eq=False)
class Job:
    key: Mapping[str, Any]
    """JSON values that say everything the result depends on, besides the software's versions."""
    call: Callable[[Run], Any]
    """Returns JSON values. It may be sent to another process."""


def run_jobs(
    jobs: Sequence[Job], store: Store, run: Run, workers: int | None = None
) -> list[Outcome]:
    """One outcome a job, in order. A job that fails or kills its worker stops no other.

    `workers` defaults to every core; a cluster's workers take their place.
    Only this process touches the store, so workers need share no disk with it.
    """
    outcomes = {i: found for i, job in enumerate(jobs) if (found := store.get(job.key))}
    pending = {i: job.call for i, job in enumerate(jobs) if i not in outcomes}
    run.progress("Running", len(outcomes), len(jobs))
    if run.cluster is not None:
        attempts = {i: partial(_attempt, i, call) for i, call in pending.items()}
        ends = complete_on_cluster(run.cluster, attempts)
    else:
        ends = _complete(pending, effective_n_jobs(workers or -1))
    for index, outcome in ends:
        store.put(jobs[index].key, outcome)
        outcomes[index] = outcome
        run.progress("Running", len(outcomes), len(jobs))
    return [outcomes[i] for i in range(len(jobs))]


def _complete(
    pending: dict[int, Callable[[Run], Any]], workers: int
) -> Iterator[tuple[int, Outcome]]:
    # A dead worker takes the whole pool down, and joblib cannot say whose job it had. So the jobs
    # that were under way then run one at a time, until one of them kills its worker again.
    workers = min(workers, len(pending))
    suspects: list[int] = []
    while pending:
        batch = [suspects.pop(0)] if suspects else list(pending)
        pool = Parallel(
            workers,
            return_as="generator_unordered",
            batch_size=1,
            mmap_mode="c",
            initializer=_start_worker,
            initargs=(os.getpid(),),
        )
        calls = [delayed(_attempt)(index, pending[index]) for index in batch]
        try:
            for index, outcome in pool(calls):
                del pending[index]
                yield index, outcome
        except BrokenExecutor:
            if len(batch) > 1:
                suspects = list(pending)[:workers]
                continue
            del pending[batch[0]]
            error = "The worker process died, perhaps for lack of memory."
            yield batch[0], Outcome(None, error, 0.0, now())


def _start_worker(caller: int) -> None:
    # The pool numbers its processes in their names, as in LokyProcess-3.
    WORKER_NUMBER.set(int(current_process().name.rpartition("-")[2]) - 1)
    Thread(target=_exit_after, args=(caller,), daemon=True).start()


def _exit_after(process_id: int) -> None:
    """A killed process cannot stop its workers, so they watch it."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        while process.status() != psutil.STATUS_ZOMBIE:
            sleep(0.5)
    os._exit(1)


def _attempt(index: int, call: Callable[[Run], Any]) -> tuple[int, Outcome]:
    start = perf_counter()
    result, error = None, None
    try:
        with one_thread(), with_gradients():
            result = call(Run(adapts_to_memory=False))
    except Exception as failure:
        error = f"{type(failure).__name__}: {failure}"
    return index, Outcome(result, error, perf_counter() - start, now())


@contextmanager
def one_thread() -> Iterator[None]:
    """A sum's last bits depend on how it is shared among threads, and training amplifies them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)
