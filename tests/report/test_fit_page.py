import pickle
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from toy_reports import HOSTILE, fitted, hostile_fit
from toy_tables import QUICK_FLAGS, fit, graph_of, tables, with_split

import scalenet
from scalenet.cli.main import main
from scalenet.fitting.baselines import baselines
from scalenet.fitting.predictor import Predictions
from scalenet.fitting.scoring import Scored
from scalenet.models.base import Fitted
from scalenet.report.fit_page import fit_report
from scalenet.run import Run
from scalenet.tasks.classes import Classes
from scalenet.train.loop import History, Validation


@pytest.fixture(scope="module")
def classifier():
    return hostile_fit()


@pytest.fixture(scope="module")
def report(classifier):
    return scalenet.make_report(classifier)


def test_it_leads_with_the_held_out_score_and_its_plots_agree(classifier, report):
    scores, plots = classifier.scores_, report.plots
    assert report.headline == f"Right on {scores['accuracy']:.1%} of 60 test nodes"
    assert plots["baselines"].data["value"][:2].tolist() == [
        scores["accuracy"],
        scores["majority_accuracy"],
    ]
    counts = plots["confusion"].data
    assert counts.groupby("label")["count"].sum().to_dict() == scores["support"]
    assert counts.query("label == prediction")["count"].sum() == round(60 * scores["accuracy"])
    bins = plots["calibration"].data
    assert np.average(bins["accuracy"], weights=bins["count"]) == pytest.approx(scores["accuracy"])
    assert plots["loss"].data["epoch"].tolist() == [*range(1, classifier.epochs_ + 1)]


def test_each_plot_saves_as_well_formed_svg_with_labels_as_text(report, tmp_path):
    for name, plot in report.plots.items():
        plot.save(tmp_path / f"{name}.svg")
        assert "nan" not in plot.svg
        assert ElementTree.parse(tmp_path / f"{name}.svg").getroot().tag.endswith("}svg")
    assert {*HOSTILE[:5]} <= {*ElementTree.parse(tmp_path / "confusion.svg").getroot().itertext()}
    with pytest.raises(scalenet.InputError, match="exists"):
        report.plots["loss"].save(tmp_path / "loss.svg")
    with pytest.raises(scalenet.InputError, match=r"must end in \.svg"):
        report.plots["loss"].save(tmp_path / "loss.png")


def test_the_least_certain_are_the_unlabelled_nodes_of_lowest_confidence(classifier, report):
    graph = classifier.predictor.scored.data
    confidences = classifier.predictions(graph).table["confidence"][graph.labels.isna()]
    table = report.tables["least_certain"]
    assert table.index.tolist() == confidences.sort_values(kind="stable").index.tolist()
    assert (table["runner-up"] != table["prediction"]).all()
    assert (table["its probability"] <= table["confidence"]).all()


def test_planted_wrong_labels_are_found_in_every_part_of_the_split():
    edges, nodes = tables(300, noise=0.1)
    planted = [0, 3, 4]
    wrong = nodes.loc[planted, "topic"].map({"art": "math", "law": "art", "math": "art"})
    nodes.loc[planted, "topic"] = wrong
    report = scalenet.make_report(fit(graph_of(edges, with_split(nodes))), removals=0)
    suspects = report.tables["suspect_labels"].head(3)
    assert suspects["trained on it"].to_dict() == {"n0": True, "n3": False, "n4": False}
    label, probability = suspects.loc["n3", ["label", "its probability"]]
    assert f"<td>n3</td><td>{label} ({probability:.0%})</td>" in report.html()
    assert "Not measured" in report.html()


def test_neighbours_vote_in_both_directions_and_only_with_known_labels():
    edges = pd.DataFrame(
        [("t", "b1"), ("b2", "t"), ("t", "a1"), ("u", "t")], columns=["src", "dst"]
    )
    nodes = pd.DataFrame({"id": ["a1", "a2", "b1", "b2", "t", "u"], "topic": [*"aabbbb"]})
    nodes["part"] = ["train"] * 4 + ["test"] * 2
    _, vote = baselines(fit(graph_of(edges, nodes), epochs=1).predictor.scored, "accuracy")
    assert vote.score == 0.5  # `t` is right, and `u` hears nothing from it.


def test_it_says_when_a_baseline_is_better_or_a_column_gives_the_label_away():
    edges, nodes = tables(300)
    blind = scalenet.make_report(fit(graph_of(edges, nodes.drop(columns="x")), model="mlp"))
    assert "In accuracy, it loses to a vote of the neighbours' labels." in blind.cautions
    assert "not shown to beat always answering" in blind.cautions[0]
    leaky = scalenet.make_report(fit(graph_of(edges, nodes.assign(copy=nodes["topic"]))))
    assert any("'copy' all but gives the label away" in line for line in leaky.cautions)


def test_uneven_classes_are_judged_by_balanced_accuracy():
    report = scalenet.make_report(fitted(["common"] * 8 + ["rare", "odd"], n=400))
    assert "The classes are uneven" in report.answer[1]
    assert "points of balanced accuracy" in report.plots["inputs"].svg


def test_a_rare_class_leads_with_average_precision_and_its_curve():
    model = fitted(["common"] * 10 + ["rare"], n=400)
    report, scores = scalenet.make_report(model), model.scores_
    assert report.headline.startswith(f"Average precision of {scores['average_precision']:.1%}")
    assert f"recall {scores['recall']['rare']:.0%}" in report.answer[1]
    curve = report.plots["precision_recall"].data
    assert curve["recall"].iloc[-1] == 1
    area = np.diff(curve["recall"], prepend=0) @ curve["precision"]
    assert area == pytest.approx(scores["average_precision"])
    assert "points of average precision" in report.plots["inputs"].svg


def test_the_metric_that_was_asked_for_leads():
    model = fit(graph_of(*tables()), metric="macro_f1", test_share=0.2)
    low, high = model.scores_["macro_f1_interval"]
    assert low < model.scores_["macro_f1"] <= high
    assert scalenet.make_report(model, removals=0).headline.startswith("Macro F1 of")


def test_without_test_labels_nothing_is_scored_and_the_rest_is_shown():
    edges, nodes = tables()
    nodes = with_split(nodes)
    nodes["topic"] = nodes["topic"].mask(nodes["part"] == "test")
    report = scalenet.make_report(fit(graph_of(edges, nodes), epochs=1))
    assert report.headline == "No scores: no test nodes have a label"
    assert [*report.plots] == ["loss", "validation"]
    assert len(report.tables["least_certain"]) == 30


def test_a_class_that_only_test_nodes_have_and_a_graph_with_no_edges():
    edges, nodes = tables()
    nodes = with_split(nodes)
    nodes.loc[4, "topic"] = "new"
    graph = replace(graph_of(edges, nodes), adjacency=csr_array((150, 150), dtype=np.float32))
    plots = scalenet.make_report(fit(graph)).plots
    assert plots["confusion"].data.query("label == 'new'")["count"].tolist() == [1]
    assert "scales" not in plots


def test_a_saved_or_pickled_classifier_keeps_its_display_and_not_the_graph(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    assert scalenet.NodeClassifier()._repr_html_() is None
    assert pickle.loads(pickle.dumps(classifier)).predictor.scored is None
    assert b"<b>$17" not in pickle.dumps(classifier)
    loaded = scalenet.load(tmp_path / "model")
    assert f"Right on {classifier.scores_['accuracy']:.1%}" in loaded._repr_html_()
    with pytest.raises(scalenet.InputError, match="not an unfitted or a loaded one"):
        scalenet.make_report(loaded)


def test_the_command_writes_the_report_that_python_makes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("edges.csv", "nodes.csv"), tables(), strict=True):
        table.to_csv(name, index=False)
    files = ["edges.csv", "--nodes=nodes.csv", "--label=topic", "--output=out", "--removals=3"]
    assert main(["fit", *files, *QUICK_FLAGS]) == 0
    classifier = fit(scalenet.read_graph("edges.csv", nodes="nodes.csv", label="topic"))
    written = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert written == scalenet.make_report(classifier, removals=3).html()
    assert "This stopped after 3." in written


def made_up_fit(n, n_classes, like):
    """The results of a fit on `n` nodes, with random probabilities in place of a model."""
    random = np.random.default_rng(0)
    names = [f"class {k} of {n_classes}" for k in range(n_classes)]
    labels = pd.Categorical.from_codes(random.integers(n_classes, size=n), names)
    ends = np.repeat(np.arange(n), 3), random.integers(n, size=3 * n)
    adjacency = csr_array((np.ones(3 * n, np.float32), ends))
    graph = scalenet.Graph(adjacency, pd.RangeIndex(n), pd.DataFrame(), labels=labels)
    raw = random.random((n, n_classes), np.float32) ** 64 + np.float32(1e-6)
    raw /= raw.sum(axis=1, keepdims=True)
    classes, logits = Classes.of(labels), np.log(raw)
    examples = classes.examples(labels)
    known, test = examples[: n - n // 5], examples[n - n // 5 :]
    noise = random.random(10_000).tolist()
    history = History(noise, noise, [Validation(it, it) for it in noise], 5_000)
    predictor, fit = like.predictor, like.predictor.scored.last
    fit = replace(
        fit,
        fitted=Fitted(known[:0], logits[:0]),
        target=classes,
        problem=replace(fit.problem, data=graph),
        view=replace(fit.view, adjacency=adjacency, known=known),
        test=test.rows,
    )
    scored = Scored([fit], classes, test, classes.answers(logits[test.rows]), "accuracy")
    facts = replace(predictor.facts, scores=scored.scores)
    table = pd.DataFrame(classes.table(classes.answers(logits)), graph.ids)
    return replace(predictor, scored=scored, facts=facts, history=history), Predictions(table, [])


@pytest.mark.parametrize(("n", "n_classes"), [(1_000_000, 10), (100_000, 200)])
def test_a_million_nodes_or_hundreds_of_classes_stay_under_two_megabytes(classifier, n, n_classes):
    results, predictions = made_up_fit(n, n_classes, like=classifier)
    report = fit_report(results, Run(), 0, predictions)
    assert f"of {n // 5:,} test nodes" in report.headline
    assert len(report.html().encode()) < 2_000_000


def test_members_of_a_rare_class_that_the_model_misses_are_not_called_wrong():
    random, n = np.random.default_rng(0), 4000
    fraud = np.arange(n) < 120
    # A third of the frauds look like any other node. Five plain ones have the wrong label.
    x = 6 * (fraud & (np.arange(n) >= 40)) + random.standard_normal(n)
    fraud[115:120], x[115:120] = False, 9
    nodes = pd.DataFrame({"id": range(n), "x": x, "topic": np.where(fraud, "fraud", "fair")})
    graph = graph_of(pd.DataFrame({"source": [0], "target": [1]}), nodes)
    model = scalenet.NodeClassifier(model="linear").fit(graph)
    suspects = scalenet.make_report(model, removals=0).tables["suspect_labels"]
    assert sorted(suspects.index[:5]) == [*range(115, 120)]
    assert len(suspects) < 10
