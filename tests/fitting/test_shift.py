"""What has shifted since the fit is named, what is broken stops the run, and the rest is silent."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from toy_logs import payments
from toy_tables import fit, graph_of, tables

import scalenet
from scalenet import InputError


def sample(n=600, seed=0):
    edges, nodes = tables(n, seed=seed, prefix=f"s{seed}-")
    rng = np.random.default_rng(seed)
    nodes["spend"] = rng.lognormal(4 + nodes["x"], 0.5).round(2)
    nodes["land"] = rng.choice(["fr", "de", "it"], n, p=[0.7, 0.2, 0.1])
    nodes["rare"] = rng.random(n) < 0.01
    nodes["joined"] = pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(
        rng.integers(99, size=n), "D"
    )
    return edges, nodes.drop(columns="x")


@pytest.fixture(scope="module")
def model():
    return fit(graph_of(*sample()), model="linear", epochs=None, hidden=None, learning_rate=None)


def notes(model, edges, nodes, **options):
    return " ".join(model.predictions(graph_of(edges, nodes), **options).notes)


def test_fresh_samples_raise_no_alarm(model):
    alarms = [notes(model, *sample(n, seed)) for seed in range(1, 11) for n in (30, 200, 1500)]
    assert sum("shifted" in it for it in alarms) <= 1
    assert not notes(model, *sample())


@pytest.mark.parametrize("factor", [0.01, 1000])
def test_another_unit_stops_the_run(model, factor):
    edges, nodes = sample(seed=1)
    nodes["spend"] *= factor
    for call in (model.predict, model.prepare):
        with pytest.raises(
            InputError, match=r"'spend' seems to be in another unit.*The model relies.*--force"
        ):
            call(graph_of(edges, nodes))
    assert "The column 'spend' has shifted" in notes(model, edges, nodes, force=True)


def test_another_unit_in_the_new_rows_alone(model):
    edges, nodes = sample(seed=1)
    nodes.loc[:59, ["spend", "topic"]] = np.column_stack([nodes["spend"][:60] / 100, [None] * 60])
    nodes = nodes.astype({"spend": float})
    with pytest.raises(
        InputError, match="'spend' of the nodes to predict seems to be in another unit"
    ):
        notes(model, edges, nodes)


def test_one_value_throughout_stops_the_run(model):
    edges, nodes = sample(seed=1)
    with pytest.raises(InputError, match="'spend' is 0 in every row"):
        notes(model, edges, nodes.assign(spend=0))
    assert notes(model, edges, nodes.assign(spend=None), force=True)


def test_a_shift_is_named_with_how_much_it_matters(model):
    edges, nodes = sample(seed=1)
    said = notes(model, edges, nodes.assign(z=nodes["z"] + 2))
    assert said.startswith("The column 'z' has shifted: most values run from")
    assert "The model hardly relies on it" in said
    said = notes(model, edges, nodes.assign(spend=nodes["spend"] * 6))
    assert "'spend' has shifted" in said
    assert "The model relies" in said
    said = notes(model, edges, nodes.assign(land=nodes["land"].replace({"fr": "it", "it": "fr"})))
    assert "'land' has shifted" in said


def test_degrees_and_predictions(model):
    edges, nodes = sample(seed=1)
    assert "The number of out-edges has shifted" in notes(model, edges[::3], nodes)
    art = nodes[(nodes["topic"] == "art") | (nodes.index % 9 == 0)]
    said = notes(model, edges[edges.isin(art["id"].tolist()).all(axis=1)], art)
    assert "The predictions have shifted: the probability of 'art'" in said


def test_a_column_of_a_log():
    log, nodes = payments(), pd.DataFrame({"id": range(200), "topic": np.arange(200) % 2})
    model = fit(graph_of(log, nodes), epochs=2)
    later = payments(seed=1, days=(100, 200))
    assert "shifted" not in notes(model, later, nodes)
    with pytest.raises(InputError, match="'amount' of edges seems to be in another unit"):
        notes(model, later.assign(amount=later["amount"] * 100), nodes)


def test_a_matrix_of_features():
    model = fit(graph := scalenet.generate_graph(300, n_features=8))
    with pytest.raises(InputError, match=r"feature matrix.* another unit"):
        model.predict(replace(graph, features=graph.features * 255))


def test_months_move_on():
    edges, nodes = tables()
    model = fit(graph_of(edges, nodes.assign(month=np.resize(["March", "April"], 150))))
    assert not notes(model, edges, nodes.assign(month="May"))
