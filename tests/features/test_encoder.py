import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graph_cases import dense, graph_with, write
from scipy.sparse import csr_array

from scalenet import InputError, read_graph
from scalenet.features.checks import giveaway_notes, no_evidence
from scalenet.features.encoder import FeatureEncoder
from scalenet.features.structure import structural_features
from scalenet.state import State

N = 60
RANDOM = np.random.default_rng(0)
WORDS = ["graph", "node", "edge", "हिन्दी", "中国", "loop"]
COLUMNS = {
    "age": np.where(np.arange(N) % 10, RANDOM.integers(18, 80, N), np.nan),
    "income": np.exp(RANDOM.normal(8, 3, N)).round(2),
    "active": np.arange(N) % 3 == 0,
    "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, N), "D"),
    "region": ["NA", "None", "EU"] * (N // 3),
    "city_id": RANDOM.integers(100, 104, N),
    "area": ["02134", "10001", "00501", "94110"] * (N // 4),
    "bio": [f"{' '.join(RANDOM.choice(WORDS, 4))} x{k}" for k in range(N)],
    "position": RANDOM.permutation(N),
    "account_id": RANDOM.choice(10**9, N, replace=False),
    "hash": [RANDOM.bytes(8).hex() for _ in range(N)],
    "same": "x",
    "nothing": None,
}


def encode(graph):
    return dense(FeatureEncoder().fit(graph).transform(graph))


def test_each_column_is_encoded_by_its_kind_and_listed():
    assert FeatureEncoder().fit(graph_with(COLUMNS)).notes == [
        "'age': numbers, gaps flagged.",
        "'income': numbers, skewed, so on a log scale.",
        "'active': booleans.",
        "'joined': dates (ISO8601).",
        "'region': 3 categories.",
        "'city_id', 'area': 4 categories.",
        "'bio': TF-IDF of 7 words or tokens.",
        "'position': left out (a counter).",
        "'account_id', 'hash': left out (an opaque key).",
        "'same': left out (constant).",
        "'nothing': left out (empty).",
    ]


def test_known_values_and_their_positions():
    graph = graph_with({"b": ["x", "y", "x"], "a": [1, 3, None], "c": ["yes", "no", "no"]})
    assert encode(graph).tolist() == [[-1, 0, 1, 0, 1], [1, 0, 0, 1, 0], [0, 1, 1, 0, 0]]
    positions = FeatureEncoder().fit(graph).positions
    assert positions == {"a": slice(0, 2), "b": slice(2, 4), "c": slice(4, 5)}


def test_text_is_tf_idf_of_shared_words():
    graph = graph_with({"text": ["Red fox, red", "red hen now", "a fox too", "red one here"]})
    fox, red = 1 + np.log(5 / 3), (1 + np.log(2)) * (1 + np.log(5 / 4))
    expected = [np.array([fox, red]) / np.hypot(fox, red), [0, 1], [1, 0], [0, 1]]
    np.testing.assert_allclose(encode(graph), expected, rtol=1e-6)


def test_a_skewed_column_keeps_its_order_and_spread():
    values = encode(graph_with({"income": np.sort(COLUMNS["income"])})).ravel()
    assert (np.diff(values) > 0).all()
    assert values[3 * N // 4] - values[N // 4] > 1


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}])
def test_files_and_other_orders_give_the_same_features(tmp_path, style):
    graph = graph_with(COLUMNS)
    nodes = graph.columns.assign(id=graph.ids).iloc[::-1, ::-1]
    edges = write(tmp_path, "edges.csv", "n0,n1\n")
    other = read_graph(edges, nodes=write(tmp_path, "n.csv", nodes.to_csv(index=False, **style)))
    np.testing.assert_allclose(encode(other)[::-1], encode(graph), atol=1e-6)
    fitted_on_frames = dense(FeatureEncoder().fit(graph).transform(other))
    np.testing.assert_allclose(fitted_on_frames[::-1], encode(graph), atol=1e-6)


@pytest.mark.parametrize("columns", [COLUMNS, {"same": [1, 1, 1]}])
def test_the_state_is_plain_and_complete(columns):
    graph = graph_with(columns)
    state = FeatureEncoder().fit(graph).state()
    arrays, meta = state.arrays, state.meta
    assert all(array.dtype.kind == "f" for array in arrays.values())
    restored = FeatureEncoder.from_state(
        State(arrays, json.loads(json.dumps(meta, allow_nan=False)))
    )
    assert np.array_equal(dense(restored.transform(graph)), encode(graph))


def test_new_values_and_gaps_at_prediction():
    encoder = FeatureEncoder().fit(graph_with(COLUMNS))
    new = {**dict.fromkeys(COLUMNS, None), "age": [1e30, None], "region": ["Mars", "EU"]}
    features = dense(encoder.transform(graph_with(new)))
    assert np.isfinite(features).all()
    assert features[:, encoder.positions["age"]].tolist() == [[10, 0], [0, 1]]
    assert features[:, encoder.positions["region"]].tolist() == [[0, 0, 0], [1, 0, 0]]


def test_a_missing_or_changed_column_is_named():
    encoder = FeatureEncoder().fit(graph_with({"age": [1, 2, 5]}))
    with pytest.raises(InputError, match=r"missing: 'age'\. Is it 'ages'"):
        encoder.transform(graph_with({"ages": [1, 2]}))
    with pytest.raises(InputError, match=r"'age' held numbers .* 'old'"):
        encoder.transform(graph_with({"age": ["old", "young"]}))


@pytest.mark.parametrize("shift", [8, 1e12])
def test_a_few_outliers_stand_out_and_leave_the_rest_alone(shift):
    x = np.random.default_rng(0).normal(size=500) + shift * (np.arange(500) < 5)
    values = encode(graph_with({"x": x})).ravel()
    assert values[:5].min() > 6
    assert values[5:].std() == pytest.approx(1, abs=0.15)


def test_a_counter_is_kept_when_asked_for():
    graph = graph_with({"rank": np.arange(N)}, use=["rank"])
    assert np.corrcoef(encode(graph).ravel(), np.arange(N))[0, 1] == pytest.approx(1)


def test_lists_are_tokens_or_vectors():
    graph = graph_with({"tags": [["a", "b"], ["a"], []], "v": [[0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]})
    assert encode(graph).tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 1]]


def test_thousands_of_columns_of_mostly_zeros_stay_sparse(tmp_path):
    words = np.eye(50, dtype=int)[:, np.arange(2_000) % 50]
    nodes = pd.DataFrame(words).rename(columns="w{:04}".format).to_csv(index_label="id")
    graph = read_graph(pd.DataFrame([[0, 1], [1, 99]]), nodes=write(tmp_path, "n.csv", nodes))
    features = FeatureEncoder().fit(graph).transform(graph)
    assert isinstance(features, csr_array)
    assert np.array_equal(features[:50, :-1].toarray(), words)
    assert features[[50]].nonzero()[1].tolist() == [2_000]


def test_a_feature_matrix_passes_through():
    graph = replace(graph_with({"same": [1, 1]}), features=np.float32([[0.3], [70]]))
    encoder = FeatureEncoder().fit(graph)
    assert encoder.transform(graph) is graph.features
    with pytest.raises(InputError, match="fitted on 1 features, and this graph has 0"):
        encoder.transform(replace(graph, features=None))


def test_structural_features_tell_the_directions_apart():
    star = csr_array([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
    features, turned = structural_features(star), structural_features(star.T.tocsr())
    np.testing.assert_allclose(np.expm1(features[:, [0, 7]]), [[2, 0], [0, 1], [0, 1]])
    assert np.array_equal(features[:, :7], turned[:, [7, 8, 9, 11, 10, 13, 12]])
    assert features[:, 15].tolist() == [1, -1, -1]


def test_structural_features_hold_for_a_graph_that_has_grown():
    edges = [[0, 1], [0, 2], [2, 1]]
    graph, grown = (read_graph(pd.DataFrame(e)) for e in (edges, [*edges, [7, 8], [7, 9], [9, 8]]))
    rows = pd.DataFrame(dense(FeatureEncoder().fit(graph).transform(grown)), grown.ids)
    assert np.array_equal(rows.loc[graph.ids], encode(graph))
    assert np.array_equal(rows.loc[[7, 8, 9]], rows.loc[[0, 1, 2]])


def test_no_evidence_means_no_edges_and_no_used_values():
    graph = graph_with({"age": [None, 1, 5, None], "same": "x"})
    assert no_evidence(graph, FeatureEncoder().fit(graph)).tolist() == [0, 0, 0, 1]


def test_columns_that_give_the_label_away_on_the_rows_seen():
    random = np.random.default_rng(1)
    y = np.sort(random.integers(0, 3, 200))
    columns = {
        "y": np.array(["spam", "ham", "eggs"])[y],
        "copy": np.array(list("pqr"))[y],
        "score": y + random.random(200) / 2,
        "title": [f"this is {['spam', 'ham', 'eggs'][k]} number {i}" for i, k in enumerate(y)],
        "useful": y + random.normal(size=200) / 2,
        "counter": np.arange(200),
        "unseen": np.where(np.arange(200) % 2, y, random.integers(0, 3, 200)),
    }
    graph = graph_with(columns, label="y")
    notes = giveaway_notes(graph, np.arange(0, 200, 2), FeatureEncoder().fit(graph), ids=False)
    assert [note.split("'")[1] for note in notes] == ["copy", "score", "title"]


@pytest.mark.parametrize(
    "spell",
    [
        list,
        np.array,
        str,
        lambda it: str(np.array(it)),
        lambda it: repr(np.array(it, np.float32)),
        lambda it: str(list(np.array(it))),
        lambda it: ",".join(map(str, it)),
        lambda it: "; ".join(map(str, it)),
        lambda it: " ".join(map(str, it)),
    ],
)
@pytest.mark.parametrize("unit", [1, 0.25])
def test_a_vector_in_a_cell_is_a_number_for_each_place(spell, unit):
    vectors = np.random.default_rng(0).integers(-3, 4, (30, 3)) * unit
    columns = {f"v[{place}]": [*vectors[:, place], None] for place in range(3)}
    graph = graph_with({"v": [*map(spell, vectors.tolist()), None]})
    assert np.array_equal(encode(graph), encode(graph_with(columns)))


def test_what_only_looks_like_a_vector():
    cells = {
        "decimal": ["0,5", "1,5", "2,25"],
        "thousands": ["1,234,567", "2,345,678", "3,456,780"],
        "tags": ["3,17", "17,3,5", "5,3"],
    }
    codes = FeatureEncoder().fit(graph_with(cells)).codes
    assert set(codes) == set(cells)
    with pytest.raises(InputError, match="cut short"):
        FeatureEncoder().fit(graph_with({"v": [str(np.arange(2000.0))] * 3}))


def test_lists_that_were_tokens_at_the_fit_stay_tokens():
    encoder = FeatureEncoder().fit(graph_with({"v": [[1, 2], [2], [1, 3], [3]]}))
    features = dense(encoder.transform(graph_with({"v": [[1, 2], [2, 3]]})))
    assert (features > 0).tolist() == [[True, True, False], [False, True, True]]


@pytest.mark.parametrize("word", ["unknown", "keine Angabe"])
def test_a_word_among_numbers_is_a_gap_however_often(word):
    ages = [None if k % 3 == 0 else 20 + k // 2 for k in range(90)]
    kinds = ["a", "b"] * 45
    graph = graph_with({"age": [word if it is None else str(it) for it in ages], "kind": kinds})
    assert np.array_equal(encode(graph), encode(graph_with({"age": ages, "kind": kinds})))


def test_a_code_is_the_same_with_a_decimal_point():
    spellings = [{"city_id": [f"{k % 3 * 10}{end}" for k in range(9)]} for end in ("", ".0")]
    for fitted, later in (spellings, spellings[::-1]):
        encoder = FeatureEncoder().fit(graph_with(fitted))
        assert np.array_equal(dense(encoder.transform(graph_with(later))), np.eye(3)[[0, 1, 2] * 3])


def test_text_after_many_empty_cells_is_no_vector_cut_short():
    cells = [None] * 300 + [f"wait for it... part {k}" for k in range(40)]
    assert "note" in FeatureEncoder().fit(graph_with({"note": cells})).codes


@pytest.mark.parametrize("gap", ["None", "null", "NA"])
def test_a_vector_may_have_gaps(gap):
    cells = [f"[{k / 7}, {k % 5 or gap}]" for k in range(30)]
    assert set(FeatureEncoder().fit(graph_with({"v": cells})).codes) == {"v[0]", "v[1]"}
