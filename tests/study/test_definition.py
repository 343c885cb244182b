import re
from pathlib import Path

import pytest

from scalenet import InputError
from scalenet.settings.study import Study
from scalenet.study.definition import BUNDLED, find_study, override, read_study

ARMS = 'arms = ["gcn", "mlp"]\n'
HYPOTHESIS = ARMS + '[hypotheses.H1]\na = "gcn"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = [", "is not a TOML file"),
        ("seed = 3", "Unknown key 'seed'. Did you mean 'seeds'?"),
        ("seeds = [1, 1]", "seeds: 1 is given 2 times"),
        ("seeds = 1_000_000_000_000", "at most 10000"),
        ('arms = ["gcn", "gcn"]', "'gcn' is given 2 times"),
        (HYPOTHESIS + 'b = "mpl"', "Unknown arm 'mpl'. Did you mean 'mlp'?"),
        (HYPOTHESIS, "hypotheses.H1.b: Field required"),
        (HYPOTHESIS + 'b = "mlp"\nconfrim = 0.01', "Did you mean 'hypotheses.H1.confirm'?"),
        (HYPOTHESIS + 'b = "mlp"\nconfirm = 0.1', "would both confirm and refute it"),
        (ARMS + '[[decisions]]\nwhen = {H1 = "refuted"}\nthen = ""', "Unknown hypothesis 'H1'"),
        ('[arms.x]\nmodel = "gcn"\nmodule = "x.py:Net"', "arms.x: an arm has a model or a module"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_study(tmp_path / "study.toml")


def test_a_misspelt_study_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'h008b'"):
        find_study("h008")


def test_flags_win_and_keep_the_definitions_that_they_select():
    arms = {"wide": {"model": "gcn", "hidden": 256, "epochs": 9}, "mlp": {}}
    study = Study.parse(arms=arms, datasets={"d": {"label": "x", "training": {"epochs": 8}}})
    found = override(study, Path.cwd(), {"arms": ["wide", "dir-gnn"]}, {"epochs": 2, "label": "y"})
    assert [(it.model, it.options) for it in found.arms.values()] == [
        ("gcn", {"hidden": 256}),
        ("dir-gnn", {}),
    ]
    dataset = found.datasets["d"]
    assert (found.training, dataset.training, dataset.reading) == (
        {"epochs": 2},
        {},
        {"label": "y"},
    )


def test_a_path_in_a_flag_does_not_start_from_the_studys_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edges.csv").touch()
    found = override(Study(), tmp_path / "studies", {"datasets": ["edges.csv", "telegram"]}, {})
    assert [it.data for it in found.datasets.values()] == [str(tmp_path / "edges.csv"), "telegram"]


def test_each_group_of_the_factorial_study_is_one_level_of_a_factor():
    study = read_study(BUNDLED["h008b-factors"])
    levels = {"operator": set(), "weights": set(), "residual": set()}
    for arms in study.groups.values():
        options = [set(study.arms[arm].options.items()) for arm in arms]
        [(factor, level)] = set.intersection(*options)
        assert len(arms) == sum(arm.options.get(factor) == level for arm in study.arms.values())
        levels[factor].add(level)
    assert [len(found) for found in levels.values()] == [2, 2, 3]
