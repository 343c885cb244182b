import os
import subprocess
import sys

import pytest

from scalenet.cli.main import main
from scalenet.cli.progress import progress_bar
from scalenet.io.datasets import DATASETS


def test_help_and_usage_errors_import_nothing_slow():
    script = """
import sys
from scalenet.cli.main import main
lines = ["--help", "fit --help", "predict --help", "fot", "fit", "fit x --model nope"]
print([main(line.split()) for line in lines], sys.modules.keys() & {"torch", "pandas", "numpy"})
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines()[-1] == "[0, 0, 0, 2, 2, 2] set()"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit x --lable y", "Did you mean --label?"),
        ("fit x --model scalnet", "Did you mean 'scalenet'?"),
        ("fit x --learning-rate 0", "--learning-rate 0: Input should be greater than 0."),
        ("fit x --model scalenet --alpha 5", "--alpha 5: should be from 0 to 1"),
        ("fit x --label a --id a", "cannot also be the id"),
        ("fit edges.csv --preset paper", "only for the datasets"),
        ("predict model x", "--output"),
    ],
)
def test_a_usage_error_is_one_line_and_status_2(capsys, line, message):
    assert main(line.split()) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error


def test_datasets_lists_every_name_and_the_cache(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("SCALENET_DATA", str(tmp_path))
    assert main(["datasets"]) == 0
    assert {*DATASETS, f"{tmp_path}."} <= set(capsys.readouterr().out.split())


def test_a_piped_log_gets_a_line_of_progress_now_and_then(monkeypatch, capsys):
    monkeypatch.setattr("scalenet.cli.progress.monotonic", iter([0, 1, 6, 7, 12]).__next__)
    with progress_bar() as progress:
        for done in range(4):
            progress("Trying models", done, 4)
    lines = ["6 s: Trying models, 1 of 4", "12 s: Trying models, 3 of 4"]
    assert capsys.readouterr().err.splitlines() == lines


def test_predict_imports_slow_libraries_only_when_it_comes_to_use_them():
    script = """
import sys, scalenet.workflows.predict
print(sys.modules.keys() & {"scipy.stats", "scipy.optimize", "sklearn", "networkx", "polars"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(("line", "status", "says"), [("datasets", 0, "telegram"), ("fot", 2, "")])
def test_the_program_leaves_with_its_status_after_its_output_and_exit_handlers(line, status, says):
    script = """
import atexit
from scalenet.cli import main as cli
main = cli.main
cli.main = lambda: (atexit.register(print, "cleaned up"), main())[1]
cli.program()
"""
    words, buffered = [sys.executable, "-c", script, line], os.environ | {"PYTHONUNBUFFERED": ""}
    run = subprocess.run(words, capture_output=True, text=True, env=buffered, check=False)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (status, "cleaned up")
    assert says in run.stdout
