import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from scalenet import Graph, InputError
from scalenet.graph import as_text


@pytest.mark.parametrize(
    "values",
    [[7, None], ["7", None], [7.0, np.nan], pd.array([7, None]), pd.Categorical([7, None])],
)
def test_values_match_by_their_text(values):
    assert as_text(values).fillna("gap").tolist() == ["7", "gap"]


def test_text_is_left_as_typed():
    assert as_text(["007", "7.0", 2.5, True]).tolist() == ["007", "7.0", "2.5", "True"]


def test_summary_and_mismatched_sizes():
    parts = csr_array([[0, 1, 0], [0, 0, 0], [0, 0, 1]]), pd.Index(list("abc")), pd.DataFrame()
    assert Graph(*parts, labels=pd.Categorical(["x", "y", None])).summary() == [
        "3 nodes, 2 edges, 2 labelled in 2 classes.",
        "Nodes without neighbours: 1, such as 'c'.",
    ]
    with pytest.raises(InputError, match="2 feature rows for 3 nodes"):
        Graph(*parts, features=np.ones((2, 1), np.float32))
    with pytest.raises(InputError, match="--label"):
        Graph(*parts).check_labels()
