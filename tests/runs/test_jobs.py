import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import partial
from time import sleep

import psutil
import pytest
import torch

import scalenet.run
from scalenet.run import Run
from scalenet.runs import store as store_module
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store


def squares(numbers, calls):
    def square(number, run):
        calls.append(number)
        return number * number

    return [Job({"number": number}, partial(square, number)) for number in numbers]


def test_only_work_that_is_not_stored_runs(tmp_path):
    calls = []
    run_jobs(squares([2, 3], calls), Store(tmp_path), Run(), workers=1)
    outcomes = run_jobs(squares([4, 3, 2], calls), Store(tmp_path), Run(), workers=1)
    assert calls == [2, 3, 4]
    assert [(it.result, it.reused) for it in outcomes] == [(16, False), (9, True), (4, True)]


def test_an_interrupted_batch_keeps_what_had_finished(tmp_path):
    def interrupt(run):
        raise KeyboardInterrupt

    calls = []
    first, last = squares([2, 3], calls)
    with pytest.raises(KeyboardInterrupt):
        run_jobs([first, Job({}, interrupt), last], Store(tmp_path), Run(), workers=1)
    assert [it.reused for it in run_jobs([first, last], Store(tmp_path), Run(), workers=1)] == [
        True,
        False,
    ]


def test_another_version_reuses_nothing(tmp_path, monkeypatch):
    calls = []
    run_jobs(squares([2], calls), Store(tmp_path), Run(), workers=1)
    newer = store_module.versions() | {"torch": "99"}
    monkeypatch.setattr(store_module, "versions", lambda: newer)
    run_jobs(squares([2], calls), Store(tmp_path), Run(), workers=1)
    assert calls == [2, 2]


def test_a_damaged_file_is_run_again(tmp_path):
    run_jobs(squares([5], []), Store(tmp_path), Run(), workers=1)
    [file] = tmp_path.iterdir()
    file.write_text(file.read_text()[:40])
    [outcome] = run_jobs(squares([5], []), Store(tmp_path), Run(), workers=1)
    assert (outcome.result, outcome.reused) == (25, False)


def test_a_failure_is_recorded_stops_nothing_and_is_tried_again(tmp_path):
    failing = Job({"number": 0}, lambda _: 1 / 0)
    failed, fine = run_jobs([failing, *squares([3], [])], Store(tmp_path), Run(), workers=1)
    assert (failed.error, fine.result) == ("ZeroDivisionError: division by zero", 9)
    stored = {json.loads(file.read_text())["outcome"]["error"] for file in tmp_path.iterdir()}
    assert stored == {failed.error, None}
    [again] = run_jobs(squares([0], []), Store(tmp_path), Run(), workers=1)
    assert (again.result, again.error) == (0, None)


def test_a_job_has_one_thread_and_the_caller_keeps_its_own(tmp_path):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        [outcome] = run_jobs(
            [Job({}, lambda _: torch.get_num_threads())], Store(tmp_path), Run(), workers=1
        )
        assert (outcome.result, torch.get_num_threads()) == (1, 2)
    finally:
        torch.set_num_threads(before)


def test_a_job_that_kills_its_worker_fails_alone(tmp_path):
    tasks = [Job({"n": n}, lambda _, n=n: n * n) for n in range(4)]
    tasks.insert(0, Job({}, lambda _: os._exit(1)))
    outcomes = run_jobs(tasks, Store(tmp_path), Run(), workers=2)
    assert "died" in outcomes[0].error
    assert [it.result for it in outcomes[1:]] == [0, 1, 4, 9]


def test_workers_are_numbered_in_a_row(tmp_path):
    def number(run):
        (tmp_path / f"{os.getpid()}.here").touch()
        while len(list(tmp_path.glob("*.here"))) < 2:
            sleep(0.01)
        return scalenet.run.WORKER_NUMBER.get()

    outcomes = run_jobs([Job({"k": k}, number) for k in range(2)], Store(tmp_path), Run(), 2)
    assert abs(outcomes[0].result - outcomes[1].result) == 1


ENDLESS_JOBS = """
import os, pathlib, sys, time
from scalenet.run import Run
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store

def endless(run):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

os.write(1, b"%d\\n" % os.getpid())
run_jobs([Job({"k": k}, endless) for k in range(2)], Store(pathlib.Path(sys.argv[1])), Run(), 2)
"""


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_workers_end_with_a_killed_caller(tmp_path, stop):
    command = [sys.executable, "-c", ENDLESS_JOBS, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        caller, *workers = (psutil.Process(int(process.stdout.readline())) for _ in range(3))
        getattr(caller, stop)()
        try:
            process.communicate(timeout=60)  # The pipe ends with the last process that holds it.
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
