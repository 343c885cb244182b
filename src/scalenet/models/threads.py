"""Base models side by side. One that is small gains next to nothing from a second core."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import replace
from functools import cache
from threading import Event

import torch
from threadpoolctl import ThreadpoolController

from scalenet.run import Run
from scalenet.view import View

thread_pools = cache(ThreadpoolController)

# Nodes and edges, counted once for each model that runs: more would fill the memory.
_MOST_AT_ONCE = 25_000_000
_SECONDS_BETWEEN_REPORTS = 0.25


def lanes(view: View, run: Run) -> int:
    """How many models run at once. Ranks have to take their steps in the same order."""
    room = _MOST_AT_ONCE // (len(view.ids) + view.adjacency.nnz)
    return 1 if run.process_group is not None else max(1, min(room, torch.get_num_threads()))


def side_by_side[T, R](
    task: Callable[[T, Run], R], items: Sequence[T], view: View, run: Run, what: str
) -> list[R]:
    """`task` for each item, started in their order. `what` names the work in reports of progress,
    which come from the caller's thread."""
    if (count := min(lanes(view, run), len(items))) < 2:
        found: list[R] = []
        for item in items:
            run.progress(what, len(found), len(items))
            found.append(task(item, run))
        return found
    threads, over = torch.get_num_threads(), Event()
    gpu = torch.cuda.current_device() if torch.cuda.is_initialized() else -1

    def stop_if_over(*_: object) -> None:
        if over.is_set():
            raise CancelledError

    def start() -> None:
        torch.get_num_threads()  # A thread's first call to torch would undo the next line.
        torch.set_num_threads(threads // count)
        if gpu >= 0:
            torch.cuda.set_device(gpu)

    pool, inner = ThreadPoolExecutor(count, initializer=start), replace(run, progress=stop_if_over)
    # Libraries save and restore the filters of warnings, which two threads can leave mixed up.
    with warnings.catch_warnings(), thread_pools().limit(limits=1, user_api="blas"):
        try:
            futures = [pool.submit(copy_context().run, task, item, inner) for item in items]
            waiting = set(futures)
            while waiting:
                run.progress(what, len(items) - len(waiting), len(items))
                done, waiting = wait(waiting, _SECONDS_BETWEEN_REPORTS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            over.set()
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)
