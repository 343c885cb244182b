import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from generated_data import fit, node_data, probabilities_of

from scalenet import checkpoints, generate_graph
from scalenet.settings.evaluation import OutputSettings
from scalenet.workflows.fit import fit_into

OPTIONS = {"epochs": 12, "plateau": 0, "learning_rate": 0.2, "batch_norm": True}


class Stop(Exception):
    pass


def cut_short(folder, data, last_epoch, **options):
    def progress(_, epoch, __):
        if epoch > last_epoch:
            raise Stop

    with pytest.raises(Stop), checkpoints(folder, seconds=0):
        fit(data, progress, **options)


def resume(folder, data, **options):
    """The model, its notes, and the epochs that were run."""
    epochs = []
    with checkpoints(folder):
        model, fitted = fit(data, lambda _, epoch, __: epochs.append(epoch), **options)
    return model, fitted.notes, epochs


@pytest.mark.parametrize("batch_size", [0, 64])
def test_a_resumed_fit_is_the_uninterrupted_one(tmp_path, batch_size):
    data, options = node_data(), {**OPTIONS, "batch_size": batch_size}
    straight, _ = fit(data, **options)
    cut_short(tmp_path / "saved", data, 9, **options)
    resumed, notes, epochs = resume(tmp_path / "saved", data, **options)
    assert epochs == [10, 11, 12]
    assert notes == ("Training resumed from a checkpoint.",)
    assert resumed.history == straight.history
    assert np.array_equal(probabilities_of(resumed, data), probabilities_of(straight, data))
    assert not (tmp_path / "saved").exists()


def test_a_training_that_had_ended_is_not_repeated(tmp_path):
    def fit_then_stop():
        with checkpoints(tmp_path, seconds=0):
            fit(data, patience=1, **OPTIONS)
            raise Stop

    data = node_data()
    with pytest.raises(Stop):
        fit_then_stop()
    resumed, _, epochs = resume(tmp_path, data, patience=1, **OPTIONS)
    straight, _ = fit(data, patience=1, **OPTIONS)
    assert epochs == []
    assert np.array_equal(probabilities_of(resumed, data), probabilities_of(straight, data))


@pytest.mark.parametrize("change", ["option", "label", "feature", "damage"])
def test_a_checkpoint_serves_only_its_own_fit(tmp_path, change):
    data = node_data()
    cut_short(tmp_path, data, 2)
    [file] = tmp_path.iterdir()
    (tmp_path / "notes.txt").write_text("mine")
    if change == "label":
        data.known.y[1] = (data.known.y[1] + 1) % 3
    elif change == "feature":
        data.features[0, 0] += 1
    elif change == "damage":
        file.write_bytes(file.read_bytes()[:-9])
    _, _, epochs = resume(tmp_path, data, seed=int(change == "option"))
    assert epochs == [1, 2, 3, 4]
    assert file.exists() == (change != "damage")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_short_fit_writes_nothing(tmp_path):
    with checkpoints(tmp_path / "saved"):
        fit(node_data())
        assert not (tmp_path / "saved").exists()


KILLED_FIT = """
import os, signal, sys
from generated_data import fit, node_data, probabilities_of
from scalenet import checkpoints

with checkpoints(sys.argv[1], seconds=0):
    fit(node_data(), lambda _, epoch, __: epoch == 3 and os.kill(os.getpid(), signal.SIGKILL))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_process_is_resumed(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    killed = subprocess.run([sys.executable, "-c", KILLED_FIT, tmp_path], env=environment)
    assert killed.returncode == -signal.SIGKILL
    resumed, _, epochs = resume(tmp_path, node_data())
    assert epochs == [3, 4]
    assert resumed.history.losses == pytest.approx(fit(node_data())[0].history.losses)


def test_fit_keeps_its_checkpoints_until_the_model_is_saved(tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("scalenet.workflows.fit.checkpoints", partial(checkpoints, seconds=0))
    monkeypatch.setattr("scalenet.workflows.fit.write_folder", killed)
    with pytest.raises(KeyboardInterrupt):
        fit_into(
            generate_graph(100), {"model": "gcn", "epochs": 2}, OutputSettings(output=tmp_path)
        )
    assert any(tmp_path.glob("checkpoints/*.checkpoint"))
