import pytest

from scalenet import NodeClassifier, generate_graph, load
from scalenet.models.grid import _grid
from scalenet.runs import jobs
from scalenet.settings.models import resolve_settings


def test_the_papers_grid_has_every_mix_but_the_empty_one():
    assert len(_grid(resolve_settings({"model": "grid", "preset": "paper"}, "telegram"))) == 215


def test_it_picks_a_mix_that_reads_the_signal_saves_it_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "effective_n_jobs", lambda _: 1)
    graph = generate_graph(300, 900, n_classes=2, n_features=2, signal=["At"], noise=0)
    options = {"model": "grid", "beta": -1, "gamma": -1, "epochs": 25, "store": str(tmp_path / "s")}
    model = NodeClassifier(**options).fit(graph)
    assert any("best of 6 runs" in line for line in model.notes_)
    assert model.scores_["accuracy"] > 0.8
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_proba(graph).equals(model.predict_proba(graph))

    monkeypatch.setattr("scalenet.models.grid._validate", lambda *_: pytest.fail("ran again"))
    assert NodeClassifier(**options).fit(graph).scores_ == model.scores_
