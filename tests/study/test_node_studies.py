"""What the tables of the ScaleNet paper ask of a study."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import scalenet
from scalenet import Graph, InputError
from scalenet.graph import Split
from scalenet.report.study_tables import sections
from scalenet.study.definition import BUNDLED, at_hand, read_study
from scalenet.study.plan import Plan

TABLES = ["table2", "table4", "table5", "table7", "table9", "ablations"]
SEARCH = {"inward": {"direction": "in"}, "outward": {"direction": "out"}}
TRAINING = {"epochs": 15, "learning_rate": 0.1, "layers": 1, "dropout": 0, "loops": "keep"}


@pytest.fixture(scope="module")
def graph():
    """Each node points to one other, whose feature gives its label."""
    n, random = 120, np.random.default_rng(0)
    targets, labels = random.permutation(n), np.arange(n) % 2
    features = np.empty((n, 2), np.float32)
    features[targets] = np.eye(2)[labels]
    adjacency = csr_array((np.ones(n, np.float32), (np.arange(n), targets)))
    split = Split(*np.split(np.arange(n), [40, 80]))
    return Graph(
        adjacency, pd.RangeIndex(n), pd.DataFrame(), features, pd.Categorical(labels), (split,)
    )


@pytest.fixture
def compare(graph, tmp_path):
    def run(study, data=graph, dataset=(), **flags):
        datasets = {"mine": {"data": data, **dict(dataset)}}
        base = {"datasets": datasets, "arms": ["gcn"], "seeds": 2, "training": TRAINING}
        return scalenet.compare(base | study, store=tmp_path, workers=1, **flags)

    return run


def test_a_search_gives_each_arm_its_best_candidate(compare):
    arms = {"gcn": {}, "left out": {"model": "gcn", "search": False}}
    result = compare({"search": SEARCH, "arms": arms})
    assert [run.candidate for run in result.runs] == ["outward", "outward", None, None]
    assert result.summaries[0].mean == 1
    assert not any(run.reused for run in result.runs)


def test_a_search_does_not_see_test_labels(compare, graph):
    labels = np.asarray(graph.labels).copy()
    labels[80:] = 1 - labels[80:]
    (summary,) = compare(
        {"search": SEARCH}, replace(graph, labels=pd.Categorical(labels))
    ).summaries
    assert (summary.candidate, summary.mean) == ("outward", 0)


def test_flags_win_over_a_search_and_over_a_datasets_seeds(compare):
    assert [run.seed for run in compare({}, dataset={"seeds": [5]}).runs] == [5]
    (run,) = compare({"search": SEARCH}, dataset={"seeds": [5]}, seeds=[1], direction="in").runs
    assert run.seed == 1
    assert run.scores["accuracy"] < 0.8


@pytest.mark.parametrize(("asked", "reached", "labels"), [(4, 4, 25), (100, 20, 21)])
def test_the_imbalance_that_was_reached_is_reported(compare, asked, reached, labels):
    result = compare({}, imbalance=asked, seeds=[0])
    assert result.runs[0].n_train == labels + 40
    assert list(sections(result))[1].rows[0]["Imbalance reached"] == str(reached)


def test_zero_input_and_agreement(compare):
    out = {"direction": "out"}
    arms = {"gcn": out, "sage": out, "blind": {"model": "gcn", "zero_input": True, **out}}
    result = compare({"arms": arms, "agreement": True})
    assert [summary.mean for summary in result.summaries] == [1, 1, 0.5]
    assert [pair.agreement for pair in result.comparisons] == [1, 0.5, 0.5]
    assert "predictions" not in result.to_dict()["runs"][0]


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"search": {"a": {"hiden": 3}}}, "Did you mean 'hidden'"),
        ({"search": {"a": {"imbalance": 3}}}, "cannot be searched"),
        ({"arms": {"gcn": {"imbalance": 3}}}, "Arms share their splits"),
        ({"training": {"imbalance": 0.5}}, "imbalance=0.5"),
    ],
)
def test_mistakes_are_named(compare, study, message):
    with pytest.raises(InputError, match=message):
        compare(study)


def test_wikics_joins_in_when_its_file_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("SCALENET_DATA", str(tmp_path))
    study = read_study(BUNDLED["ablations"])
    assert study.datasets.keys() - at_hand(study).datasets.keys() == {"wikics"}
    (tmp_path / "wikics").mkdir()
    (tmp_path / "wikics" / "data.json").touch()
    assert at_hand(study) == study


@pytest.mark.parametrize("name", TABLES)
def test_every_arm_and_candidate_of_a_table_is_valid(name, graph, tmp_path):
    study = read_study(BUNDLED[name])
    for entry in study.datasets.values():
        assert entry.published.keys() <= study.arms.keys()
    stand_ins = {
        dataset: entry.model_copy(update={"data": replace(graph, name=dataset), "seeds": (0,)})
        for dataset, entry in study.datasets.items()
    }
    assert len(Plan(study.changed(datasets=stand_ins), tmp_path).digest()) == 64


@pytest.mark.skipif("SCALENET_DATA" not in os.environ, reason="needs the datasets")
def test_a_table_prints_the_published_figures_beside_its_own(tmp_path):
    flags = {"models": ["1ig"], "seeds": [0], "epochs": 1, "store": tmp_path, "workers": 1}
    result = scalenet.compare("table5", datasets=["cora-ml", "citeseer"], **flags)
    (overview,) = (section for section in sections(result) if section.title == "All datasets")
    assert overview.rows[0]["citeseer"] == f"{100 * result.summaries[1].mean:.1f} (42.3)"
    assert [summary.imbalance for summary in result.summaries] == [20, 20]
