"""Sending jobs to a Dask cluster, which schedules them and repeats those of a worker that dies."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from threading import Lock
from typing import Any

from scalenet.errors import InputError
from scalenet.run import WORKER_NUMBER, by_default
from scalenet.runs.store import Outcome, now, versions

type Attempt = Callable[[], tuple[int, Outcome]]

_SECONDS_TO_CONNECT = 10
# Each job carries its data, so the scheduler is handed only a few at a time.
_JOBS_A_WORKER = 2

# Torch's thread count and global generator belong to a process, which may have several threads.
_ONE_AT_A_TIME = Lock()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within this block studies and grid searches run on the Dask scheduler at `address`.

    None changes nothing.
    """
    if address is None:
        yield
        return
    with _connect(address) as client, by_default(cluster=client):
        yield


def complete_on_cluster(
    client: Any, attempts: Mapping[int, Attempt]
) -> Iterator[tuple[int, Outcome]]:
    """Each attempt's number and outcome, as it ends."""
    from distributed import KilledWorker, as_completed

    waiting = iter(attempts)
    numbers: dict[str, int] = {}
    running = as_completed(loop=client.loop)

    def top_up() -> None:
        workers = sorted(client.nthreads())
        room = _JOBS_A_WORKER * max(1, len(workers)) - len(numbers)
        for number in islice(waiting, max(0, room)):
            future = client.submit(_on_worker, attempts[number], versions(), workers, pure=False)
            numbers[future.key] = number
            running.add(future)

    try:
        top_up()
        for future in running:
            try:
                _, outcome = future.result()
            except KilledWorker:
                error = "Every worker that ran it died, perhaps for lack of memory."
                outcome = Outcome(None, error, 0.0, now())
            yield numbers.pop(future.key), outcome
            top_up()
    except (CancelledError, ConnectionError, TimeoutError) as error:
        raise InputError(
            f"The cluster went away ({error}). Finished runs are stored: run the same again."
        ) from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask: pip install 'scalenet-gnn[cluster]'.") from None
    if not address.strip():
        raise InputError("The cluster's address is empty. Write it as tcp://HOST:8786.")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None


def _on_worker(
    attempt: Attempt, expected: Mapping[str, str], workers: Sequence[str]
) -> tuple[int, Outcome]:
    """Results are stored under the caller's versions, so a worker must have the same."""
    from distributed import get_worker

    if differing := [name for name, found in versions().items() if found != expected.get(name)]:
        name = differing[0]
        raise InputError(
            f"A worker has {name} {versions()[name]}, and this machine {expected.get(name)}. "
            "Install the same versions on both."
        )
    # Sorted by address, the workers of one machine have consecutive numbers.
    WORKER_NUMBER.set(bisect_left(workers, get_worker().address))
    with _ONE_AT_A_TIME:
        return attempt()
