"""What surrounds a call: torch's modes, pipes, the home folder, and other systems' libraries."""

import errno
import io
import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from toy_graph_sets import molecules
from toy_tables import QUICK_FLAGS, fit, graph_of, tables
from toy_tasks import graph_for

import scalenet
from scalenet.cli.main import main
from scalenet.report.text import plain_console

DATA = ["edges.csv", "--nodes", "nodes.csv", "--label", "topic"]
STUDY = """
seeds = [0]
[training]
epochs = 1
[datasets.toy]
data = "~/edges.csv"
reading = { nodes = "~/nodes.csv", label = "topic" }
[arms.mine]
module = "~/net.py:Net"
"""
NET = """
import torch

class Net(torch.nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """It has the data, as does the working folder beside it."""
    for folder in (home := tmp_path / "home", tmp_path / "work"):
        folder.mkdir()
        for name, table in zip(("edges", "nodes"), tables(), strict=True):
            table.to_csv(folder / f"{name}.csv", index=False)
    (home / "study.toml").write_text(STUDY)
    (home / "net.py").write_text(NET)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.chdir(tmp_path / "work")
    return home


def study(store):
    graphs = {"toy": graph_of(*tables())}
    found = scalenet.compare(datasets=graphs, models=["gcn"], seeds=[0], epochs=2, store=store)
    return found.runs[0].loss


CALLS = {
    "default": lambda _: (
        fit(graph_of(*tables()), model="auto", hidden=None, epochs=2, test_share=0.2).scores_
    ),
    "number": lambda _: (
        scalenet.NodeRegressor(model="mlp", epochs=2).fit(graph_for("regression")).scores_
    ),
    "graphs": lambda _: scalenet.GraphClassifier(model="gin", epochs=2).fit(molecules()).scores_,
    "inspect": lambda _: scalenet.inspect(graph_of(*tables())).verdict,
    "study": study,
}


@pytest.mark.parametrize("call", CALLS)
def test_a_fit_is_the_same_in_any_mode_of_torch(call, tmp_path):
    found = []
    modes = nullcontext(), torch.no_grad(), torch.inference_mode(), torch.autocast("cpu")
    for k, mode in enumerate(modes):
        with mode:
            gradients = torch.is_grad_enabled()
            found.append(CALLS[call](tmp_path / str(k)))
            assert torch.is_grad_enabled() == gradients
    assert found == found[:1] * 4


def test_a_closed_pipe_loses_no_result(home):
    reader, writer = os.pipe()
    os.close(reader)
    lines = [
        ["fit", *DATA, *QUICK_FLAGS, "--output", "out"],
        ["predict", "out", *DATA[:3], "--output", "new.csv"],
        ["inspect", *DATA, "--report", "inspect.html"],
    ]
    script = f"from scalenet.cli.main import main; raise SystemExit(max(map(main, {lines})))"
    run = subprocess.run([sys.executable, "-c", script], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr.strip()) == (0, b"")
    assert all(Path(it).is_file() for it in ("out/predictions.csv", "new.csv", "inspect.html"))


def test_a_closed_pipe_is_known_by_the_error_that_windows_gives(tmp_path):
    class Pipe(io.FileIO):
        def write(self, text):
            raise OSError(self.error, "")

    with Pipe(tmp_path / "pipe", "w") as pipe:
        console = plain_console()
        console.file, pipe.error = pipe, errno.EINVAL
        console.print("unseen")
        pipe.error = errno.ENOSPC
        with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            console.print("lost")


def test_a_tilde_is_the_home_folder_in_python(home):
    graph = graph_of(*tables())
    with scalenet.checkpoints("~/checkpoints", seconds=0):
        model = fit(graph, epochs=2)
        assert any((home / "checkpoints").iterdir())
    model.save("~/model")
    assert scalenet.load("~/model").scores_ == model.scores_
    report = scalenet.make_report(model, removals=0)
    report.save("~/report.html")
    next(iter(report.plots.values())).save("~/plot.svg")
    fit(graph, model="grid", alpha=1, beta=-1, gamma=-1, epochs=1, store="~/grid")
    assert {"model", "report.html", "plot.svg", "grid"} <= {it.name for it in home.iterdir()}
    model.save("~no-such-user")
    assert {it.name for it in Path().iterdir()} == {"edges.csv", "nodes.csv", "~no-such-user"}


def test_a_tilde_is_the_home_folder_in_commands_and_study_files(home):
    compare = ["compare", "~/study.toml", "--store=~/store", "--output=~/study.json"]
    for line in [
        ["fit", *DATA, *QUICK_FLAGS, "--output=~/fit"],
        ["predict", "~/fit", *DATA[:3], "--output=~/new.csv"],
        ["inspect", *DATA, "--report=~/inspect.html"],
        compare,
        compare,  # It knows its own output.
    ]:
        assert main(line) == 0
    written = {"fit", "new.csv", "inspect.html", "store", "study.json"}
    assert written <= {it.name for it in home.iterdir()}
    assert {it.name for it in Path().iterdir()} == {"edges.csv", "nodes.csv"}


def test_a_rerun_clears_the_drafts_in_an_earlier_numbered_folder(home):
    draft = Path("scalenet-output", "fit-1", f".{'0' * 32}.part")
    draft.parent.mkdir(parents=True)
    draft.touch()
    assert main(["fit", *DATA, *QUICK_FLAGS]) == 0
    assert not draft.exists()


def test_a_study_on_another_drive_than_its_store_keeps_its_history(home, monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", across_drives)
        scalenet.compare(home / "study.toml")
        (home / "study.toml").write_text(STUDY.replace("epochs = 1", "epochs = 2"))
        assert scalenet.compare(home / "study.toml").registration.changed == ("training.epochs",)


def test_on_macos_saved_trees_predict_without_starting_threads(tmp_path):
    scalenet.NodeClassifier(model="trees").fit(graph_of(*tables())).save(tmp_path / "trees")
    script = """
import sys, types, numpy, psutil, lightgbm, scalenet.models.trees
predictor = scalenet.load(sys.argv[1]).predictor
trees = predictor.model.models[0]
width = int(trees.boosters[0].partition("max_feature_idx=")[2].split()[0]) + 1
before = psutil.Process().num_threads()
scalenet.models.trees.sys = types.SimpleNamespace(platform="darwin")
trees._outputs(numpy.zeros((9, width), "float32"), predictor.target)
print(psutil.Process().num_threads() - before)
"""
    command = [sys.executable, "-c", script, tmp_path / "trees"]
    assert int(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "3"})) <= 0


def test_without_openmp_trees_say_what_to_install_and_networks_still_fit(tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    script = """
import scalenet
graph = scalenet.generate_graph(100)
scalenet.NodeClassifier(model="mlp", epochs=1).fit(graph)
try:
    scalenet.NodeClassifier().fit(graph)
except scalenet.InputError as error:
    print(error)
"""
    assert b"brew install libomp" in subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path
    )
