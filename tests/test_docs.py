"""Runs the commands and code of the docs, on made-up data and with training cut short."""

import re
import runpy
import shlex
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_graph_sets import as_tables, molecules

import scalenet
from scalenet.cli.main import main
from scalenet.graph import Split
from scalenet.io import graph_sets
from scalenet.io.datasets import DATASETS
from scalenet.settings.models import MODELS, _network
from scalenet.settings.task import METRICS
from scalenet.study.plan import Plan
from scalenet.train import loop

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULE = """
import torch

class Net(torch.nn.Linear):
    def __init__(self, n_features, n_outputs, width=None):
        super().__init__(n_features, n_outputs)

    def forward(self, x, edge_index):
        return super().forward(x)
"""


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Every file that a page names."""
    folder = tmp_path_factory.mktemp("files")
    example = runpy.run_path(ROOT / "examples" / "made_up_papers.py")["main"]
    example.__globals__["PAPERS"] = 150
    example(folder)
    example = runpy.run_path(ROOT / "examples" / "made_up_payments.py")["main"]
    example.__globals__["ACCOUNTS"] = 200
    example(folder)
    edges, nodes = (pd.read_csv(folder / f"{name}.csv") for name in ("edges", "nodes"))
    nodes["fraud"] = np.arange(len(nodes)) % 3 == 0
    nodes["price"] = np.exp(nodes["pages"] / 4 + np.sin(nodes.index)).round(2)
    nodes["stars"] = nodes["pages"] % 5 + 1
    nodes["tags"] = [";".join(sorted({it[0] for it in cell.split()})) for cell in nodes["keywords"]]
    bonds, atoms = (table.rename(columns={"mol": "molecule"}) for table in as_tables(molecules()))
    scores = {"model": ["a", "b"] * 6, "seed": np.arange(12) // 2, "accuracy": np.arange(12) / 12}
    tables = {"edges": edges, "nodes": nodes, "bonds": bonds, "scores": pd.DataFrame(scores)}
    tables["atoms"] = atoms.rename(columns={"kind": "toxic"})
    tables["molecules"] = atoms.groupby("molecule").size().reset_index(name="solubility")
    tables["molecules"]["solubility"] += np.sin(tables["molecules"].index)
    for name, table in tables.items():
        for prefix in ("", "new-"):
            table.to_csv(folder / f"{prefix}{name}.csv", index=False)
    np.save(folder / "features.npy", np.ones((len(nodes), 3), np.float32))
    (folder / "net.py").write_text(MODULE)
    (folder / "study.toml").write_text(*blocks(ROOT / "docs" / "studies.md", "toml"))
    return folder


@pytest.fixture
def quickly(files, tmp_path, monkeypatch):
    """Two epochs, two folds, one seed and one worker. Named datasets are made up."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "my data"))
    split = Split(*np.split(np.arange(60), [30, 45]))
    graph = replace(scalenet.generate_graph(60, 200, n_classes=2, n_features=4), splits=(split,))
    for name, dataset in DATASETS.items():
        monkeypatch.setitem(DATASETS, name, replace(dataset, read=lambda: graph, files=()))
    monkeypatch.setattr(graph_sets, "_read_tu_set", lambda *_: molecules(188))
    monkeypatch.setattr("scalenet.runs.jobs.effective_n_jobs", lambda _: 1)
    train, plan, generate = loop.train, Plan.__init__, scalenet.generate_graph

    def two_epochs(module, task, settings, *rest, **options):
        return train(module, task, settings.model_copy(update={"epochs": 2}), *rest, **options)

    def one_seed(self, study, *rest):
        datasets = {k: it.model_copy(update={"seeds": (0,)}) for k, it in study.datasets.items()}
        plan(self, study.changed(datasets=datasets), *rest)

    monkeypatch.setattr(loop, "train", two_epochs)
    monkeypatch.setattr(Plan, "__init__", one_seed)
    monkeypatch.setattr("scalenet.fitting.holding_out.FOLDS", 2)
    monkeypatch.setattr("scalenet.models.grid._VALUES", (0, 1))
    monkeypatch.setitem(vars(scalenet), "generate_graph", lambda _, *a, **k: generate(300, *a, **k))
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "1")
    if loopback := {"linux": "lo", "darwin": "lo0"}.get(sys.platform):
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", loopback)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("quickly")
@pytest.mark.filterwarnings(
    "ignore:The model predicts one class", "ignore:.*relies on known labels"
)
def test_a_page_runs(page, capsys):
    for program, *arguments in commands(page):
        # Clusters and the published tables have tests of their own.
        elsewhere = "--cluster" in arguments or re.search("email|cites|facebook", str(arguments))
        if program == "scalenet" and not elsewhere:
            assert main(arguments) == 0, (arguments, capsys.readouterr().err)
    graph = scalenet.read_graph("edges.csv", nodes="nodes.csv", label="topic")
    names = {"scalenet": scalenet, "pandas": pd, "graph": graph}
    names["MyNet"] = runpy.run_path("net.py")["Net"]
    for code in blocks(page, "python"):
        exec(code, names)


@pytest.mark.parametrize(
    ("label", "task"),
    [("price", "regression"), ("tags", "multilabel"), ("stars", "classification")],
)
def test_the_examples_of_targets_have_the_task_that_the_page_says(files, label, task):
    graph = scalenet.read_graph(files / "edges.csv", nodes=files / "nodes.csv", label=label)
    assert graph.task == task


@pytest.mark.parametrize(("label", "task"), [("price", "regression"), ("tags", "multilabel")])
def test_the_page_of_targets_names_every_metric_and_score(files, label, task):
    graph = scalenet.read_graph(files / "edges.csv", nodes=files / "nodes.csv", label=label)
    kind = scalenet.NodeRegressor if task == "regression" else scalenet.NodeClassifier
    scores = kind(model="mlp", epochs=2).fit(graph).scores_
    text = (ROOT / "docs" / "targets.md").read_text(encoding="utf-8")
    assert ", ".join(f"`{metric}`" for metric in METRICS[task]) in text
    assert [key for key in scores if f"`{key}`" not in text] == ["n"]


def test_the_layout_is_the_one_that_lint_holds():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (`.*?) \|", text.split("## Contracts")[0])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    assert re.findall(r"`(\w+)(?:\.py)?`", " ".join(rows)) == re.findall(r"\w+", " ".join(layers))
    for path in re.findall(r"`((?!tests/|src/)\w+/[\w/]+\.py)`", text):
        assert (ROOT / "src" / "scalenet" / path).is_file(), path


@pytest.mark.usefixtures("quickly")
def test_a_model_is_added_as_the_docs_say(tmp_path, monkeypatch):
    page = ROOT / "docs" / "architecture.md"
    (tmp_path / "two_hops.py").write_text(*blocks(page, "python"))
    monkeypatch.setattr(scalenet.nn, "__path__", [*scalenet.nn.__path__, str(tmp_path)])
    line = re.search(r'(?m)^"two-hops".*', page.read_text(encoding="utf-8"))[0]
    monkeypatch.setitem(MODELS, *eval(f"{{{line}}}", {"_network": _network}).popitem())
    assert main(["fit", "telegram", "--model", "two-hops", "--batch-size", "8"]) == 0


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    for script in re.findall(r"(?:benchmarks|tests|examples)/[\w/]+\.py", text):
        assert (ROOT / script).is_file()
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert heading in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in titles]
