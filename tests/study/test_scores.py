import re

import pytest

from scalenet import InputError
from scalenet.settings.study import Study
from scalenet.study.external_scores import read_scores
from scalenet.study.records import RunRecord

HEADER = "model,seed,accuracy\n"


def read(tmp_path, text, **stated):
    (tmp_path / "scores.csv").write_text(text)
    return read_scores(tmp_path / "scores.csv", Study.parse(**stated))


def test_the_table_names_the_arms_and_datasets(tmp_path):
    text = "dataset,model,seed,split,accuracy,n_test\nx,b,7,0,0.5,20\ny,007,8,1,,\n"
    study, runs = read(tmp_path, text)
    assert (list(study.datasets), list(study.arms)) == (["x", "y"], ["b", "007"])
    assert runs[0] == RunRecord("x", "b", 7, 0, {"accuracy": 0.5}, n_test=20)
    assert runs[1].error == "The table has no score."


@pytest.mark.parametrize(
    ("text", "stated", "message"),
    [
        ("model,seed,acuracy\na,0,0.5\n", {}, "acuracy"),
        (HEADER + "a,0,0.5\na,0,0.6\n", {}, "'a' has seed 0 twice"),
        (HEADER + "a,0,0.5\nb,0,61.2\n", {}, "from 0 to 1"),
        (HEADER + "a,0.5,0.5\n", {}, "seed should be a whole number"),
        (HEADER + "a,0,0.5\n,1,0.5\n", {}, "Row 3 of scores.csv has no model"),
        (HEADER + "a,0,high\n", {}, "high"),
        (HEADER + "gcn,0,0.5\n", {"arms": ["GCN"]}, "Did you mean 'gcn'?"),
        (HEADER + "a,0,0.5\n", {"datasets": ["x", "y"]}, "need a 'dataset' column"),
        (HEADER + "a,0,0.5\n", {"hypotheses": {"H": {"a": "a", "b": "z"}}}, "Unknown arm 'z'"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, text, stated, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, text, **stated)
