import pytest

from scalenet.settings.study import Study
from scalenet.study.records import RunRecord
from scalenet.study.registration import register
from scalenet.workflows.study_result import StudyResult


def cautions(folder, seeds=10, b=None, **stated):
    sound = {"prior": 0.5, "n_train": 80, "n_test": 20, "parameters": 100, "finished": "9999"}
    runs = [
        RunRecord("d", arm, seed, **{"scores": {"accuracy": 0.7 + gain * seed}, **sound, **changes})
        for arm, gain, changes in (("a", 0.01, {}), ("b", 0.0, b or {}))
        for seed in range(seeds)
    ]
    study = Study.parse(datasets=["d"], arms=["a", "b"], **stated)
    return StudyResult.of(study, register(study, folder, "study"), runs).cautions


def test_a_sound_study_is_told_only_that_its_splits_overlap(tmp_path):
    [line] = cautions(tmp_path, b={"parameters": 105})
    assert "Nadeau-Bengio" in line


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"seeds": 5}, "p_BH cannot fall below 0.0625. Reaching 0.05 takes at least 6 seeds"),
        ({"b": {"parameters": 106}}, "from 100 (a) to 106 (b)"),
        ({"b": {"scores": {"accuracy": 0.5}}}, "b sits at the class prior"),
        ({"b": {"scores": {"accuracy": 0.3}}}, "b sits below the class prior"),
        ({"b": {"error": "No memory."}}, "b failed on 10 of its runs"),
        (
            {"b": {"finished": "2000"}, "hypotheses": {"H": {"a": "a", "b": "b"}}},
            "10 of the 20 runs had finished before",
        ),
    ],
)
def test_cautions(tmp_path, case, said):
    assert sum(said in line for line in cautions(tmp_path, **case)) == 1


def test_an_edit_shows_for_as_long_as_it_stands(tmp_path):
    def edits(confirm):
        stated = {"H": {"a": "a", "b": "b", "confirm": confirm}}
        return [
            it.split("in: ")[1] for it in cautions(tmp_path, hypotheses=stated) if "changed" in it
        ]

    assert edits(0.01) == []
    assert edits(0.05) == edits(0.05) == ["hypotheses.H.confirm."]
    assert edits(0.01) == []
