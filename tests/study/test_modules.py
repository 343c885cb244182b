import sys

import pytest

from scalenet import InputError
from scalenet.study.modules import UserModule

NET = """
import torch
from widths_of_net import WIDTH

def build(n_features, n_classes, bias=True):
    return torch.nn.Linear(n_features * WIDTH, n_classes, bias)
"""


def test_a_fingerprint_follows_the_arguments_and_the_imported_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "net.py").write_text(NET)
    (tmp_path / "widths_of_net.py").write_text("WIDTH = 2")
    factory = UserModule("net.py:build", {}, tmp_path)
    assert factory(3, 4).weight.shape == (4, 6)

    before = factory.fingerprint()
    (tmp_path / "plots.py").write_text("# Not imported, so it cannot matter.")
    assert factory.fingerprint() == before
    assert UserModule("net.py:build", {"bias": False}, tmp_path).fingerprint() != before

    # This process still runs the old neighbour, so its runs must match nothing.
    (tmp_path / "widths_of_net.py").write_text("WIDTH = 3")
    assert before != factory.fingerprint() != factory.fingerprint()


def test_a_file_that_is_edited_during_a_study_fails_the_later_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "net.py").write_text("from torch.nn import Linear as Net")
    factory = UserModule("net.py:Net", {}, tmp_path)
    factory.fingerprint()
    (tmp_path / "net.py").write_text("from torch.nn import Embedding as Net")
    with pytest.raises(InputError, match="when the study started"):
        factory(3, 4)


def test_a_python_object_never_matches(tmp_path):
    factory = UserModule(lambda *sizes: None, {}, tmp_path)
    assert factory.fingerprint() != factory.fingerprint()
