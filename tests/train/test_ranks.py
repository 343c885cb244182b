"""Run as a script, this file is one rank."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from generated_data import fit, node_data, probabilities_of
from torch import distributed

from scalenet import InputError, checkpoints, data_parallel

# Three pieces a step, so that the ranks' shares are unequal.
OPTIONS = {"batch_size": 1100, "fanout": 3, "beta": 1, "class_weight": 0.5, "epochs": 3}
NODES = 3400


def stop_after_two(_, epoch, __):
    if epoch > 2:
        raise KeyboardInterrupt


def be_rank(rank, folder):
    store, timeout = distributed.FileStore(str(folder / "rendezvous"), 2), timedelta(minutes=3)
    distributed.init_process_group("gloo", timeout=timeout, world_size=2, rank=rank, store=store)
    data, found = node_data(NODES), {}
    with data_parallel():
        with suppress(KeyboardInterrupt), checkpoints(folder / f"saved-{rank}", seconds=0):
            fit(data, stop_after_two, **OPTIONS)
        with checkpoints(folder / f"saved-{rank}"):
            model, fitted = fit(data, **OPTIONS)
        found |= {"losses": model.history.losses, "notes": fitted.notes}
        found["probabilities"] = probabilities_of(model, data).tolist()
        found["normed"] = fit(data, batch_norm=True, **OPTIONS)[1].raw.tolist()
        try:
            fit(data, seed=rank, **OPTIONS)
        except InputError as error:
            found["refusal"] = str(error)
    distributed.destroy_process_group()
    (folder / f"{rank}.json").write_text(json.dumps(found))


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    if not sys.platform.startswith("linux"):
        pytest.skip("names Linux's loopback interface")
    folder = tmp_path_factory.mktemp("ranks")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    processes = [
        subprocess.Popen([sys.executable, __file__, str(rank), folder], env=environment)
        for rank in range(2)
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


def test_two_ranks_match_one_process_with_sampling_and_dropout(ranks):
    data = node_data(NODES)
    alone, _ = fit(data, **OPTIONS)
    assert ranks[0]["losses"] == pytest.approx(alone.history.losses, rel=1e-5)
    np.testing.assert_allclose(ranks[0]["probabilities"], probabilities_of(alone, data), atol=1e-4)


def test_the_ranks_end_with_one_model_also_with_batch_norm(ranks):
    assert ranks[0] == ranks[1]


def test_every_rank_resumes_from_the_first_ones_checkpoint(ranks):
    assert ranks[1]["notes"] == ["Training resumed from a checkpoint."]


def test_ranks_that_fit_different_things_are_refused(ranks):
    assert "different data or options" in ranks[0]["refusal"]


def test_a_process_group_must_come_first():
    with pytest.raises(InputError, match="init_process_group"), data_parallel():
        pass


if __name__ == "__main__":
    be_rank(int(sys.argv[1]), Path(sys.argv[2]))
