import os
import socket

import psutil
import pytest

import scalenet
from scalenet import InputError, on_cluster
from scalenet.cli.main import main
from scalenet.run import default_run
from scalenet.runs import cluster as cluster_module
from scalenet.runs.jobs import Job, run_jobs
from scalenet.runs.store import Store

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes, which their nannies restart. A task may kill one worker, not two."""
    import dask

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **loopback
        ) as it,
    ):
        yield it


def test_the_tests_cluster_listens_on_loopback_only(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [
        it
        for process in processes
        if process.status() != psutil.STATUS_ZOMBIE
        for it in process.net_connections()
    ]
    assert {it.laddr.ip for it in sockets if it.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_each_worker_has_a_number_of_its_own(cluster):
    def number():
        return scalenet.run.WORKER_NUMBER.get()

    with distributed.Client(cluster) as client:
        workers = sorted(client.nthreads())
        call = cluster_module._on_worker, number, cluster_module.versions(), workers
        numbers = [client.submit(*call, workers=[it], pure=False).result() for it in workers]
    assert numbers == [0, 1]


def test_a_study_equals_the_local_one_though_a_worker_is_killed(cluster, tmp_path):
    def study(store, **where):
        graphs, models = {"made up": scalenet.generate_graph(200)}, ["scalenet", "gcn"]
        result = scalenet.compare(
            datasets=graphs, models=models, seeds=range(4), epochs=5, store=store, **where
        )
        return [
            (r["model"], r["seed"], r["accuracy"], r["error"]) for r in result.to_dict()["runs"]
        ]

    killed = []

    def kill_half_way(_, done, total):
        if done == total // 2:
            workers = cluster.scheduler.workers.values()
            victim = max(workers, key=lambda worker: len(worker.processing))
            killed.append(victim.address)
            psutil.Process(cluster.workers[victim.name].pid).kill()

    remote = study(tmp_path / "remote", cluster=cluster.scheduler_address, progress=kill_half_way)
    assert len(killed) == 1
    assert remote == study(tmp_path / "local", workers=1)
    assert not any(error for *_, error in remote)


def test_tasks_run_elsewhere_and_one_that_kills_its_workers_fails_alone(cluster, tmp_path):
    calls = [lambda _: os.getpid(), lambda _: 1 / 0]
    with on_cluster(cluster.scheduler_address):
        fine, failed = run_jobs(
            [Job({"k": k}, c) for k, c in enumerate(calls)], Store(tmp_path), default_run()
        )
        [deadly] = run_jobs([Job({}, lambda _: os._exit(1))], Store(tmp_path), default_run())
    assert fine.result not in (None, os.getpid())
    assert failed.error.startswith("ZeroDivisionError")
    assert "died" in deadly.error


def test_a_worker_with_other_versions_is_refused(monkeypatch):
    expected = cluster_module.versions() | {"numpy": "1.0"}
    with pytest.raises(InputError, match=r"A worker has numpy .*, and this machine 1\.0"):
        cluster_module._on_worker(os.getpid, expected, [])


def test_an_address_where_no_scheduler_listens_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach .*{address}"), on_cluster(address):
            pass


def test_a_cluster_is_refused_where_it_would_do_nothing(capsys):
    assert main(["fit", "edges.csv", "--cluster", "unused"]) == 2
    assert "--model grid" in capsys.readouterr().err
    with pytest.raises(InputError, match="not both"):
        scalenet.compare(workers=2, cluster="unused")
