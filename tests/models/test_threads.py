import threading
import warnings

import pytest
import torch
from toy_tasks import problem_of

from scalenet.models.threads import side_by_side
from scalenet.run import Run


@pytest.fixture
def view():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield problem_of("classification").view
    torch.set_num_threads(threads)


def test_tasks_run_at_once_with_a_thread_each_and_leave_the_process_as_it_was(view):
    both, reporters, filters = threading.Barrier(2), set(), list(warnings.filters)

    def task(item, run):
        both.wait(timeout=30)
        run.progress("Training", 0, 1)
        warnings.simplefilter("ignore")
        return item, torch.get_num_threads()

    run = Run(lambda *_: reporters.add(threading.current_thread()))
    assert side_by_side(task, "abcd", view, run, "Trying") == [(it, 1) for it in "abcd"]
    assert reporters == {threading.current_thread()}
    assert (torch.get_num_threads(), warnings.filters) == (2, filters)


def test_an_error_in_one_task_stops_the_others(view):
    started = threading.Event()

    def task(fails, run):
        if fails and started.wait(timeout=30):
            raise ValueError("the first")
        started.set()
        while True:
            run.progress("Training", 0, 1)

    with pytest.raises(ValueError, match="the first"):
        side_by_side(task, [False, True], view, Run(), "Trying")


def test_a_table_that_two_tasks_need_is_computed_once(view):
    both, calls = threading.Barrier(2), []

    def compute():
        calls.append(threading.Event().wait(0.05))
        return len(calls)

    def task(*_):
        both.wait(timeout=30)
        return view.once("table", compute)

    assert side_by_side(task, "ab", view, Run(), "Trying") == [1, 1]
