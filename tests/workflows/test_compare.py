import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import GCN
from toy_tables import graph_of, tables

import scalenet
from scalenet import InputError
from scalenet.cli.main import main
from scalenet.graph import Split

NET = """
import torch

class Net(torch.nn.Module):
    def __init__(self, n_features, n_classes, width=4):
        super().__init__()
        self.first = torch.nn.Linear(n_features, width)
        self.last = torch.nn.Linear(width, n_classes)

    def forward(self, x, edge_index):
        source, target = edge_index
        return self.last(self.first(torch.zeros_like(x).index_add(0, source, x[target])))
"""
STUDY = """
seeds = 8
training = { epochs = 25, learning_rate = 0.1, hidden = 4 }
datasets.mine = { data = "edges.csv", nodes = "nodes.csv", label = "topic" }
arms.net = { module = "net.py:Net", arguments = { width = 3 } }
arms.mlp = {}
hypotheses.H1 = { a = "net", b = "mlp", confirm = 0.01 }
decisions = [{ when = { H1 = "confirmed" }, then = "Use the graph." }]
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each node points to one other, whose colour is its topic."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    colour, target = random.choice(["red", "blue"], 120), random.permutation(120)
    Path("project").mkdir()
    pd.DataFrame({"source": range(120), "target": target}).to_csv("project/edges.csv", index=False)
    nodes = pd.DataFrame({"id": range(120), "colour": colour, "topic": colour[target]})
    nodes.to_csv("project/nodes.csv", index=False)
    Path("project/net.py").write_text(NET)
    Path("project/study.toml").write_text(STUDY)


@pytest.fixture
def graph(project):
    return scalenet.read_graph("project/edges.csv", nodes="project/nodes.csv", label="topic")


def compare(graph, models=("gcn",), seeds=(0, 1), **options):
    options = {"epochs": 3, "workers": 1} | options
    return scalenet.compare(datasets={"g": graph}, models=models, seeds=seeds, **options)


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text("utf-8").replace(old, new), "utf-8")


def test_a_study_file_with_a_users_data_and_module(capsys):
    command = "compare project/study.toml --workers 1 --output out.json --markdown out.md"
    assert main(command.split()) == 0
    found = json.loads(Path("out.json").read_text())
    net = [run for run in found["runs"] if run["model"] == "net"]
    assert [(run["seed"], run["accuracy"]) for run in net] == [(seed, 1) for seed in range(8)]
    assert found["registration"]["registered"] < min(run["finished"] for run in found["runs"])
    assert [(it["a"], it["b"], it["p_bh"]) for it in found["comparisons"]] == [
        ("net", "mlp", 2**-7)
    ]
    assert "| H1 confirmed | yes | Use the graph. |" in Path("out.md").read_text("utf-8")
    assert "16 runs: 0 reused" in capsys.readouterr().out

    assert main(command.split()) == 0
    assert "16 runs: 16 reused" in capsys.readouterr().out

    edit("project/net.py", "width=4", "width=5")
    edit("project/study.toml", "confirm = 0.01", "confirm = 0.05")
    assert main(command.split()) == 2
    assert main([*command.split(), "--overwrite"]) == 0
    printed = capsys.readouterr().out
    assert "16 runs: 8 reused" in printed
    assert "in: hypotheses.H1.confirm." in printed


def test_an_edited_result_is_not_replaced(graph):
    compare(graph, markdown="out.md")
    edit("out.md", "Comparison", "My notes")
    with pytest.raises(InputError, match="exists"):
        compare(graph, markdown="out.md")
    assert "My notes" in Path("out.md").read_text("utf-8")


def test_arms_train_as_fit_does(graph):
    runs = compare(graph, seeds=[3, 4], metric="macro_f1").runs
    for run in runs:
        model = scalenet.NodeClassifier(model="gcn", epochs=3, seed=run.seed, metric="macro_f1")
        assert (
            run.scores["macro_f1"]
            == model.set_params(test_share=0.2).fit(graph).scores_["macro_f1"]
        )
    assert runs[0].scores != runs[1].scores


def test_a_run_that_read_the_ids_is_not_reused_without_them():
    edges, nodes = tables()
    named = dict(zip(nodes["id"], nodes["topic"] + nodes["id"], strict=True))
    edges, nodes = edges.replace(named), nodes.assign(id=nodes["id"].map(named))
    leaky, clean = (
        compare(graph_of(edges, nodes, id_text=it), models=["auto"], effort="quick", seeds=[0])
        for it in (True, False)
    )
    assert not clean.runs[0].reused
    assert (
        leaky.runs[0].data_hash
        != clean.runs[0].data_hash
        == clean.to_dict()["runs"][0]["data_hash"]
    )
    assert ["text of the ids all but gives" in " ".join(it.cautions) for it in (leaky, clean)] == [
        True,
        False,
    ]


def test_a_copy_of_the_label_is_pointed_out_by_compare_and_inspect():
    edges, nodes = tables()
    graph = graph_of(edges, nodes.assign(copy=nodes["topic"]))
    found = scalenet.inspect(graph)
    for lines in (compare(graph).cautions, found.cautions, scalenet.make_report(found).cautions):
        assert sum("'copy' all but gives the label away" in line for line in lines) == 1


def test_only_runs_with_the_same_settings_and_data_are_reused(graph):
    def reused(*args, **options):
        return [run.reused for run in compare(*args, **options).runs]

    assert reused(graph) == [False, False]
    assert reused(graph, models={"renamed": "gcn"}, seeds=[1, 2]) == [True, False]
    assert reused(graph, hidden=5) == [False, False]
    assert reused(replace(graph, labels=graph.labels[::-1])) == [False, False]
    assert reused(replace(graph, adjacency=graph.adjacency.T.tocsr())) == [False, False]


def test_stored_splits_give_one_pair_each(graph):
    parts = np.arange(120).reshape(3, 40)
    stored = replace(graph, splits=(Split(*parts), Split(*parts[::-1])))
    result = compare(stored, ["gcn", "mlp"], seeds=range(5))
    assert [run.split for run in result.runs] == [0, 1, 0, 1, 0] * 2
    assert result.comparisons[0].n == 2


def test_a_failing_arm_is_recorded_and_the_rest_go_on(graph):
    state = torch.get_rng_state()
    result = compare(graph, {"broken": torch.nn.Linear, "gcn": {}, "mlp": {}})
    assert [run["status"] for run in result.to_dict()["runs"]] == ["failed"] * 2 + ["finished"] * 4
    assert [(it.a, it.b) for it in result.comparisons] == [("gcn", "mlp")]
    assert torch.equal(torch.get_rng_state(), state)


def test_results_do_not_depend_on_the_number_of_workers(graph):
    models = ["scalenet", "project/net.py:Net"]
    one, two = (compare(graph, models, workers=n, store=f"store{n}").runs for n in (1, 2))
    assert [run.scores for run in one] == [run.scores for run in two]
    assert not any(run.error for run in two)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["gcn", "gnc"]}, "Unknown model 'gnc'"),
        ({"models": {"x": {"model": "mlp", "alpha": 1}}}, "The arm 'x' on 'g'.*no option 'alpha'"),
        ({"models": {"x": {"model": "mlp", "test_share": 0.3}}}, "share their splits"),
        ({"models": ["project/net.py:Nett"]}, "Did you mean 'Net'"),
        ({"models": ["missing.py:Net"]}, "Cannot import missing.py"),
        ({"models": {"x": torch.nn.Linear(2, 2)}}, "not an instance"),
        ({"alpha": 1}, "None of the arms has the option 'alpha'"),
        ({"hiden": 1}, "Did you mean 'hidden'"),
        ({"protocol": "h008b"}, "classifies whole graphs"),
        ({"output": "project/nodes.csv"}, "exists"),
        ({"workers": 0}, "1 or more"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_run_or_registered(graph, options, message):
    with pytest.raises(InputError, match=message):
        compare(graph, **options)
    assert not Path("scalenet-runs").exists()


def write_rings_and_paths(folder):
    """A TU set of 20 graphs, in which the rings' nodes have another label."""
    edges, owners, labels = [], [], []
    for number in range(20):
        first, size, ring = len(owners) + 1, 3 + number % 3, number % 2
        edges += [(first + i, first + (i + 1) % size) for i in range(size - 1 + ring)]
        owners += [number + 1] * size
        labels += [ring] * size
    files = {"A": edges + [edge[::-1] for edge in edges], "graph_indicator": owners}
    files |= {"node_labels": labels, "graph_labels": [0, 1] * 10}
    folder.mkdir()
    for name, rows in files.items():
        np.savetxt(folder / f"RINGS_{name}.txt", rows, fmt="%d", delimiter=", ")


def test_the_command_of_h008b():
    write_rings_and_paths(Path("rings"))
    command = (
        "compare --protocol h008b --datasets rings --workers 1 --models hodge-mp-residual "
        "gin-normalised mlp-baseline --seeds 0 1 2 --n-epochs 2 --output results/out.json"
    )
    assert main(command.split()) == 0
    found = json.loads(Path("results/out.json").read_text())
    assert [run["parameters"] for run in found["runs"][::3]] == [1218, 1219, 1218]
    facts = {(it["accuracy"], it["epochs"], it["n_test"], it["prior"]) for it in found["runs"]}
    assert facts == {(1, 2, 4, 0.5)}
    assert any("Too few seeds" in line for line in found["cautions"])


def test_a_users_module_classifies_whole_graphs():
    class Counts(torch.nn.Linear):
        def forward(self, x, edge_index, batch):
            sums = x.new_zeros(int(batch.max()) + 1, x.shape[1]).index_add(0, batch, x)
            return super().forward(sums)

    write_rings_and_paths(Path("rings"))
    result = compare("rings", {"counts": Counts, "gin": {}}, epochs=15, learning_rate=0.1)
    assert [(run.scores["accuracy"], run.parameters) for run in result.runs[:2]] == [(1, 6)] * 2
    assert not any(run.error for run in result.runs)


def test_objects_in_a_list_bring_their_own_names(graph):
    def linear(n_features, n_classes):
        return GCN(n_features, n_classes, 1)

    result = scalenet.compare(datasets=graph, models=[linear, "mlp"], seeds=1, epochs=2, workers=1)
    assert [(it.dataset, it.model, it.n) for it in result.summaries] == [
        ("Graph", "linear", 1),
        ("Graph", "mlp", 1),
    ]


def test_flags_show_as_changes_and_drop_the_hypotheses_of_arms_left_out():
    result = scalenet.compare("project/study.toml", models=["mlp"], seeds=[0], epochs=1, workers=1)
    assert result.verdicts == result.decisions == []
    changed = {"arms.net", "seeds", "training.epochs", "hypotheses.H1", "decisions"}
    assert set(result.registration.changed) == changed


def test_flags_may_leave_out_every_arm_that_takes_an_option_of_the_study():
    study = {"arms": ["mlp", "magnet"], "training": {"q": 0.1, "epochs": 1}, "seeds": 1}
    graphs = [scalenet.generate_graph(50)]
    assert len(scalenet.compare(study, datasets=graphs, models=["mlp"]).runs) == 1
    with pytest.raises(InputError, match="None of the arms has the option 'q'"):
        scalenet.compare(study, datasets=graphs, models=["mlp"], q=0.2)
