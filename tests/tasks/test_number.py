import numpy as np
import pandas as pd
import pytest

from scalenet.tasks.number import Number

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.standard_normal((2, 12_000))
LABELS = {
    "plain": 5 + X + 0.5 * NOISE,
    "noisier as it grows": X + 0.3 * np.exp(X / 2) * NOISE,
    "skewed": np.exp(3 + 1.2 * X + 0.8 * NOISE),
    "tiny": 1e-9 * (X + 0.5 * NOISE),
    "far from zero": 1e9 + X + 0.5 * NOISE,
}


def calibrated(y, held, metric="r2"):
    """With the outputs of a straight line in x, and the rows that calibration has not seen."""
    target = Number.of(pd.Categorical(y[:held]))
    raw = np.float32(np.polyval(np.polyfit(X, target.dense(y)[:, 0], 1), X))[:, None]
    return pd.DataFrame(target.calibrated(raw[:held], y[:held], metric).table(raw[held:])), y[held:]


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
    assert skewed.table(np.float32([[1e6]]))["prediction"] == LABELS["skewed"].max()
