import io
import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated_data import view_from
from toy_tables import QUICK_FLAGS, fit, graph_of, tables, with_split

import scalenet
from scalenet.cli.main import main
from scalenet.models.making import make_model
from scalenet.run import Run
from scalenet.settings.models import resolve_settings

FILES = ["edges.csv", "--nodes", "nodes.csv"]
FIT = ["fit", *FILES, "--label", "topic", *QUICK_FLAGS]
PREDICT = ["predict", "out", *FILES, "--output"]
# Absolute, since these tests change folder.
DATA = os.environ.get("SCALENET_DATA") and str(Path(os.environ["SCALENET_DATA"]).resolve())
needs_data = pytest.mark.skipif(not DATA, reason="needs SCALENET_DATA")


@pytest.fixture(autouse=True)
def _in_a_folder_with_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(*tables())


def write(edges, nodes):
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def metrics():
    return json.loads(Path("out/metrics.json").read_bytes())


def test_fit_writes_a_row_a_node_and_the_scores_of_its_test_rows(capsys):
    edges, nodes = tables()
    write(edges, with_split(nodes))
    assert main([*FIT, "--split-column", "part", "--embeddings", "--output", "out"]) == 0

    table = pd.read_csv("out/predictions.csv")
    assert list(table)[:7] == [
        "id",
        "prediction",
        "confidence",
        "split",
        "p_art",
        "p_law",
        "p_math",
    ]
    assert table["split"].tolist() == with_split(nodes)["part"].tolist()
    parquet = pd.read_parquet("out/predictions.parquet")
    pd.testing.assert_frame_equal(table, parquet, check_dtype=False, atol=1e-6)
    assert pd.read_parquet("out/embeddings.parquet")["id"].tolist() == nodes["id"].tolist()

    accuracy = (table["prediction"] == nodes["topic"])[table["split"] == "test"].mean()
    assert metrics()["test"]["accuracy"] == accuracy > 0.8
    assert (metrics()["epochs"], metrics()["settings"]["hidden"]) == (25, 8)
    assert metrics()["versions"]["scalenet"] == scalenet.__version__
    assert f"Test accuracy      {accuracy:.2%}" in capsys.readouterr().out


def test_a_new_process_fits_and_predicts_the_same():
    assert main([*FIT, "--output", "out"]) == 0
    commands = [[*PREDICT, "again.csv"], [*FIT, "--output", "second"]]
    script = f"from scalenet.cli.main import main; exit(sum(map(main, {commands})))"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    first = Path("out/predictions.csv").read_text()
    assert Path("again.csv").read_text() == Path("second/predictions.csv").read_text() == first


def test_predict_reads_as_fit_did_and_needs_no_label_or_split_column():
    edges, nodes = tables()
    write(edges, with_split(nodes))
    assert main([*FIT, "--split-column", "part", "--reverse", "--output", "out"]) == 0
    write(edges, nodes.drop(columns="topic"))
    assert main([*PREDICT, "again.parquet", "--embeddings", "vectors.csv"]) == 0
    expected = pd.read_parquet("out/predictions.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("again.parquet"), expected)
    assert pd.read_csv("vectors.csv").shape == (150, 9)


def test_integer_ids_from_python_are_recognised_in_a_csv():
    edges, nodes = tables(prefix=None, classes=(1, 2, 10))
    graph = graph_of(edges, nodes)
    model = fit(graph)
    model.save("out")
    write(edges, nodes[::-1])
    assert main([*PREDICT, "again.csv"]) == 0
    table = pd.read_csv("again.csv", index_col="id").sort_index()
    pd.testing.assert_frame_equal(table, model.predict_table(graph), check_dtype=False, atol=1e-6)
    assert set(table["split"]) == {"train"}


def test_earlier_results_are_replaced_only_on_request(capsys):
    assert main([*FIT, "--output", "out", "--embeddings"]) == 0
    before = contents("out")
    assert main([*FIT, "--output", "out", "--seed", "1"]) == 2
    assert main([*PREDICT, "out/predictions.csv"]) == 2
    assert capsys.readouterr().err.count("--overwrite") == 2
    assert contents("out") == before

    assert main([*FIT, "--output", "out", "--seed", "1", "--overwrite"]) == 0
    assert metrics()["settings"]["seed"] == 1
    assert contents("out").keys() == before.keys() - {"embeddings.parquet"}


def test_each_run_without_an_output_gets_a_folder_of_its_own():
    assert main(FIT) == main(FIT) == 0
    assert sorted(path.parent.name for path in Path().glob("*/*/metrics.json")) == [
        "fit-1",
        "fit-2",
    ]


def test_a_run_stopped_while_writing_leaves_the_earlier_results_whole(monkeypatch):
    def interrupt(table, path, **options):
        path.write_text("half")
        raise KeyboardInterrupt

    assert main([*FIT, "--output", "out"]) == 0
    before = contents("out")
    monkeypatch.setattr(pd.DataFrame, "to_parquet", interrupt)
    with pytest.raises(SystemExit, match="130"):
        main([*FIT, "--output", "out", "--seed", "1", "--overwrite"])
    assert contents("out") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --nodes nodes.csv --label topic", "absent.csv"),
        ("empty.csv --nodes nodes.csv --label topic", "empty"),
        ("squirel", "Did you mean 'squirrel'?"),
        ("edges.csv --nodes nodes.csv --label topik", "Did you mean 'topic'?"),
        ("edges.csv --nodes nodes.csv", "label"),
        ("edges.csv --nodes nodes.csv --label same", "one class"),
        ("edges.csv --nodes nodes.csv --label topic --output nodes.csv", "not a folder"),
    ],
)
def test_a_mistake_is_one_message_and_status_2_and_writes_nothing(capsys, arguments, message):
    edges, nodes = tables()
    write(edges, nodes.assign(same="a"))
    Path("empty.csv").touch()
    before = contents(".")
    assert main(["fit", *arguments.split()]) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert contents(".") == before


def test_mistakes_at_prediction_time(capsys):
    edges, nodes = tables()
    fit(graph_of(edges, nodes), epochs=1).save("out")
    write(edges, nodes.drop(columns="z"))
    assert main([*PREDICT, "p.xlsx"]) == main([*PREDICT, "p.csv"]) == 2
    Path("out").write_bytes(Path("out").read_bytes()[:-10])
    assert main([*PREDICT, "p.csv"]) == 2
    errors = capsys.readouterr().err.splitlines()
    for error, message in zip(errors, [".csv or .parquet", "'z'", "truncated"], strict=True):
        assert message in error
    assert not list(Path().glob("p.*"))


def test_users_text_stays_text(capsys):
    classes = ("<script>", "[red]", "$x^2$", "a|b", "=1+1", ":smile:", "\x1b[2J")
    edges, nodes = tables(classes=classes, prefix="@", noise=0.01)
    write(edges, nodes.rename(columns={"topic": "[/bold]", "z": "[blue]"}))
    assert main(["fit", *FILES, "--label", "[/bold]", *QUICK_FLAGS, "--output", "out"]) == 0

    printed = capsys.readouterr().out
    assert all(text in printed for text in (*classes[:-1], r"\x1b[2J", "[blue]", "apostrophe"))
    assert "\x1b" not in printed
    assert pd.read_csv("out/predictions.csv")["id"][0] == "'@0"
    assert pd.read_parquet("out/predictions.parquet")["id"][0] == "@0"
    assert metrics()["test"]["recall"].keys() == set(classes)


def test_a_label_that_the_output_cannot_encode_is_escaped(monkeypatch):
    write(*tables(classes=("art", "法")))
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    assert main([*FIT, "--output", "out"]) == 0
    assert rb"\u6cd5" in stream.buffer.getvalue()


@needs_data
def test_the_paper_preset_reports_the_plain_accuracy_of_one_fit_on_the_stored_split(monkeypatch):
    monkeypatch.setenv("SCALENET_DATA", DATA)
    options = {"model": "scalenet", "preset": "paper", "epochs": 15}
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert main(["fit", "telegram", *flags, "--split-index", "3", "--output", "out"]) == 0

    graph = scalenet.load_dataset("telegram")
    split, truth = graph.splits[3], graph.labels.codes.astype(np.int64)
    view = view_from(graph.adjacency, graph.features, graph.labels)
    network = make_model(resolve_settings(options, "telegram"))
    network.fit(view.with_labels(view.known[split.train]), view.known[split.val], Run())
    predicted = network.predict(view, view.rows).argmax(axis=1)
    assert pd.read_csv("out/predictions.csv")["prediction"].tolist() == predicted.tolist()
    assert metrics()["test"]["accuracy"] == np.mean((predicted == truth)[split.test])


@needs_data
@pytest.mark.parametrize(
    ("folder", "arguments", "n_nodes"),
    [
        (
            "email",
            "email-Eu-core.txt --nodes email-Eu-core-department-labels.txt --label last "
            "--epochs 80",
            1005,
        ),
        ("cora", "cora.cites --nodes cora.content --label last --reverse --epochs 10", 2708),
        (
            "facebook",
            "facebook_edges.csv --nodes facebook_target.csv --tokens facebook.json "
            "--label page_type --undirected --epochs 5",
            22470,
        ),
    ],
)
def test_published_files_train_unedited(folder, arguments, n_nodes, tmp_path):
    with chdir(Path(DATA) / "as-published" / folder):
        options = ["--model", "scalenet", "--output", str(tmp_path / "out")]
        assert main(["fit", *arguments.split(), *options]) == 0
    assert len(pd.read_csv("out/predictions.csv")) == n_nodes
    assert metrics()["test"]["accuracy_interval"][0] > metrics()["test"]["majority_accuracy"]


def test_predict_reads_no_test_label_of_a_new_table():
    edges, nodes = tables(noise=3)
    write(edges, with_split(nodes))
    assert main([*FIT[:6], "--model=label-propagation", "--split-column=part", "--output=out"]) == 0
    edges, nodes = tables(seed=1, prefix="m", noise=3)
    write(edges, nodes := with_split(nodes))
    assert main([*PREDICT, "shown.csv"]) == 0
    hidden = nodes.assign(topic=nodes["topic"].mask(nodes["part"] == "test"))
    write(edges, hidden.assign(part=hidden["part"].replace("test", "new")))
    assert main([*PREDICT, "hidden.csv"]) == 0
    assert Path("shown.csv").read_bytes() == Path("hidden.csv").read_bytes()


def test_predict_takes_a_file_that_lists_its_edges_the_other_way():
    assert main([*FIT, "--reverse", "--output=out"]) == 0
    edges, nodes = tables()
    write(edges.rename(columns={"source": "target", "target": "source"}), nodes)
    assert main([*PREDICT, "again.csv", "--no-reverse"]) == 0
    assert Path("again.csv").read_bytes() == Path("out/predictions.csv").read_bytes()


def test_the_run_and_the_report_say_once_how_labels_were_held_out(capsys):
    edges, nodes = tables()
    write(edges, nodes.assign(site=np.arange(150) % 10))
    assert main([*FIT, "--split-by=site", "--output=out"]) == 0
    said = json.loads(Path("out/metrics.json").read_text())["held_out"]
    assert said.startswith("Labels were held out a whole 'site' at a time, as --split-by asks")
    assert capsys.readouterr().out.count(said) == 1
    assert "in 5 folds, since one test would say too little" in Path("out/report.html").read_text()
