import numpy as np
import pandas as pd
import pytest
from toy_tasks import node_tables

from scalenet import NodeRegressor, read_graph
from scalenet.tasks.number import Number

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.standard_normal((2, 12_000))
LABELS = {
    "plain": 5 + X + 0.5 * NOISE,
    "noisier as it grows": X + 0.3 * np.exp(X / 2) * NOISE,
    "skewed": np.exp(3 + 1.2 * X + 0.8 * NOISE),
    "skewed above a floor": 500 + np.exp(1.2 * X + 0.8 * NOISE),
    "skewed downwards": 100 - np.exp(1.2 * X + 0.8 * NOISE),
    "two heavy tails": np.sinh(1.5 * X + 0.3 * NOISE),
    "tiny": 1e-9 * (X + 0.5 * NOISE),
    "far from zero": 1e9 + X + 0.5 * NOISE,
}


def table_of(target, raw):
    return target.table(target.answers(raw))


def calibrated(y, held, metric="r2"):
    """With the outputs of a straight line in x, and the rows that calibration has not seen."""
    target = Number.of(pd.Categorical(y[:held]))
    raw = np.float32(np.polyval(np.polyfit(X, target.dense(y)[:, 0], 1), X))[:, None]
    return pd.DataFrame(table_of(target.calibrated(raw[:held], y[:held], metric), raw[held:])), y[
        held:
    ]


@pytest.mark.parametrize("name", LABELS)
def test_intervals_cover_nine_in_ten_for_low_and_for_high_predictions(name):
    table, y = calibrated(LABELS[name], held=3000)
    covered = (table["low"] <= y) & (y <= table["high"])
    assert covered.mean() == pytest.approx(0.9, abs=0.015)
    by_third = covered.groupby(pd.qcut(table["prediction"], 3)).mean()
    assert by_third.between(0.86, 0.94).all()


def test_so_do_those_from_a_dozen_labels():
    target, shares = Number(), []
    for errors in NOISE.reshape(-1, 12):
        [(_, low, _, high)] = target.calibrated(np.zeros((12, 1), np.float32), errors, "r2").offsets
        shares.append(np.mean((low <= X) & (high >= X)))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.015)


def test_a_skewed_number_is_predicted_by_its_mean_and_under_mae_by_its_median():
    table, y = calibrated(LABELS["skewed"], held=3000)
    assert table["prediction"].mean() == pytest.approx(y.mean(), rel=0.08)
    assert table["low"].min() >= 0
    table, y = calibrated(LABELS["skewed"], held=3000, metric="mae")
    assert np.mean(table["prediction"] > y) == pytest.approx(0.5, abs=0.04)


def test_only_a_skewed_number_is_compressed_and_it_never_overshoots():
    plain, skewed = (Number.of(pd.Categorical(LABELS[name])) for name in ("plain", "skewed"))
    assert plain.knee is None
    assert table_of(skewed, np.float32([[1e6]]))["prediction"] == LABELS["skewed"].max()


def test_adding_a_constant_to_the_labels_adds_it_to_the_predictions():
    plain, moved = (calibrated(LABELS["skewed"] + it, held=3000)[0] for it in (0, 5000))
    np.testing.assert_allclose(moved["prediction"] - 5000, plain["prediction"], rtol=1e-3)


def test_an_output_below_the_floor_keeps_the_interval_of_the_floor():
    table = table_of(Number.of(pd.Categorical(LABELS["skewed"])), np.float32([[-50]]))
    assert table["high"] > np.quantile(LABELS["skewed"], 0.2)


def test_ratings_are_predicted_within_their_scale():
    stars = Number.of(pd.Categorical(RANDOM.integers(1, 6, 100)))
    assert table_of(stars, np.float32([[-9], [9]]))["prediction"].tolist() == [1, 5]


@pytest.mark.parametrize("seed", range(4))
def test_one_stray_label_in_any_part_of_the_split_leaves_the_other_predictions_sound(seed):
    edges, nodes = node_tables("regression", 600)
    truth, hidden = nodes["y"].to_numpy(copy=True), np.arange(600) % 2 == 1
    nodes["y"] = nodes["y"].mask(hidden)
    nodes.loc[0, "y"] = 99_999_999
    graph = read_graph(edges, nodes=nodes, label="y")
    table = NodeRegressor(model="linear", seed=seed).fit(graph).predictions(graph).table[hidden]
    assert np.median(abs(table["prediction"] - truth[hidden])) < 0.2 * truth.std()
    assert ((table["low"] <= truth[hidden]) & (truth[hidden] <= table["high"])).mean() > 0.8
