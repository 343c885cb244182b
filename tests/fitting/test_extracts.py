"""An extract of the fit's graph is refused. New graphs and later periods are not."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import day, payments
from toy_tables import fit, graph_of, tables

import scalenet
from scalenet import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
REFUSAL = r"an extract of the graph of the fit.*model\.prepare.*--force"


@pytest.fixture(scope="module", params=["n", None], ids=["named", "numbered"])
def fitted(request):
    edges, nodes = tables(600, prefix=request.param)
    return fit(graph_of(edges, nodes)), edges, nodes, request.param


@pytest.fixture(scope="module")
def of_a_log():
    log, nodes = payments(n_rows=4000), pd.DataFrame({"id": range(200), "y": np.arange(200) % 2})
    return fit(scalenet.read_graph(log, nodes=nodes, label="y"), epochs=2), log


@pytest.mark.parametrize("form", ["star", "induced", "no edges"])
def test_a_neighbourhood_is_refused(fitted, form):
    model, edges, nodes, _ = fitted
    star = edges[edges.isin(nodes["id"][100:105].tolist()).any(axis=1)]
    ids = np.unique(star)
    some = {"star": star, "induced": edges[edges.isin(ids).all(axis=1)], "no edges": edges[:0]}[
        form
    ]
    extract = graph_of(some, nodes[nodes["id"].isin(ids)])
    for call in (model.predict, model.prepare, lambda it: model.explain(it, ids[:1])):
        with pytest.raises(InputError, match=REFUSAL):
            call(extract)
    assert len(model.predict(extract, force=True)) == len(ids)


@pytest.mark.parametrize("n", [6, 12, 40, 600, 900])
@pytest.mark.parametrize("seed", range(1, 5))
def test_a_sparser_graph_with_the_same_ids_runs(fitted, n, seed):
    model, _, _, prefix = fitted
    edges, nodes = tables(n, seed=seed, prefix=prefix)
    assert len(model.predict(graph_of(edges[: n // 2 + 1], nodes))) == n


def test_a_graph_that_lost_a_few_nodes_or_edges_runs(fitted):
    model, edges, nodes, _ = fitted
    kept = nodes[:450]
    assert (
        len(model.predict(graph_of(edges[edges.isin(kept["id"].tolist()).all(axis=1)], kept)))
        == 450
    )
    assert len(model.predict(graph_of(edges.sample(frac=0.7, random_state=0), nodes))) == 600


@pytest.mark.parametrize("days", [(0, 10), (40, 43), (95, 130), (101, 103)], ids=str)
def test_any_whole_period_of_a_log_runs(of_a_log, days):
    model, log = of_a_log
    log = pd.concat([log, payments(n_rows=1200, seed=1, days=(100, 130))])
    assert len(model.predict(scalenet.read_graph(log[log["ts"].between(*map(day, days))]))) > 50


def test_some_nodes_events_of_the_fits_period_are_refused(of_a_log):
    model, log = of_a_log
    with pytest.raises(InputError, match="in the same period"):
        model.predict(scalenet.read_graph(log[log[["src", "dst"]].isin([3, 4]).any(axis=1)]))


def test_the_file_does_not_grow_with_the_edges(tmp_path):
    edges, nodes = tables(600)
    more = pd.DataFrame(
        np.random.default_rng(0).choice(nodes["id"], (50_000, 2)), columns=edges.columns
    )
    for name, table in {"few": edges, "many": more}.items():
        fit(graph_of(table, nodes), epochs=2).save(tmp_path / name)
    assert (tmp_path / "many").stat().st_size < (tmp_path / "few").stat().st_size + 2_000


def test_new_nodes_later_events_alone_run_with_a_note(of_a_log):
    model, _ = of_a_log
    later = payments(n_rows=20, seed=1, days=(101, 102))
    said = " ".join(model.predictions(scalenet.read_graph(later.assign(src=900))).notes)
    assert "without their earlier events" in said
    assert "model.prepare" in said
    assert "earlier events" not in " ".join(model.predictions(scalenet.read_graph(later)).notes)
