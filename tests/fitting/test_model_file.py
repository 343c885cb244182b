import json
import pickle
import runpy
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import save_file

import scalenet
from scalenet import InputError
from scalenet.fitting import model_file
from scalenet.fitting.model_file import FORMAT_VERSION, read_model, write_model
from scalenet.state import State

SAVED = Path(__file__).parent / "saved"
SAMPLES = runpy.run_path(SAVED / "samples.py")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model"
    write_model(path, "Toy", {"a": State({"w": np.arange(100.0)})}, overwrite=False)
    return path


def test_parts_come_back_as_they_were(tmp_path):
    arrays = {"x/y": np.arange(6).reshape(2, 3).T, "scalar": np.array(2.5), "none": np.empty(0)}
    parts = {"a": State(arrays, {"é": [1, None]}), "b": State()}
    write_model(tmp_path / "model", "Toy", parts, overwrite=False)
    kind, read = read_model(tmp_path / "model")
    assert (kind, read["a"].meta, read["b"].arrays) == ("Toy", {"é": [1, None]}, {})
    for name, array in arrays.items():
        np.testing.assert_array_equal(read["a"].arrays[name], array, strict=True)


@pytest.mark.parametrize("kept", [0, 4, 50, -1])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="truncated"):
        scalenet.load(path)


def test_a_changed_byte_is_noticed(path):
    content = bytearray(path.read_bytes())
    content[-200] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        scalenet.load(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", FORMAT_VERSION + 1)
        write_model(path, "NodeClassifier", {}, overwrite=True)
    with pytest.raises(InputError, match=r"newer format.*Upgrade"):
        scalenet.load(path)


def test_an_unknown_kind_of_model_is_refused(path):
    with pytest.raises(InputError, match="'Toy', which needs a newer"):
        scalenet.load(path)


def test_other_files_are_not_models(path):
    save_file({"w": np.zeros(1)}, path)
    with pytest.raises(InputError, match="not a ScaleNet model"):
        scalenet.load(path)
    path.write_bytes(pickle.dumps(scalenet.NodeClassifier()))
    with pytest.raises(InputError, match="not a ScaleNet model"):
        scalenet.load(path)
    with pytest.raises(InputError, match="no model file at"):
        scalenet.load(path.parent)


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.safetensors")), ids=lambda file: file.stem)
def test_a_file_of_each_format_version_predicts_what_it_did_when_written(file):
    _, data = SAMPLES["MODELS"][file.stem.split("-", 2)[2]]
    table = SAMPLES["answers"](scalenet.load(file), data())
    found = pd.read_csv(StringIO(table.to_csv()))
    expected, tolerance = pd.read_csv(file.with_suffix(".csv")), 1e-4
    if "auto" in file.stem:  # Its conjugate gradients magnify the rounding of another torch.
        tolerance = 5e-4 * max(1, expected.select_dtypes("float").std().max())
    pd.testing.assert_frame_equal(found, expected, atol=tolerance)


@pytest.mark.parametrize("name", ["format-1-auto", "format-2-auto"])
def test_an_earlier_file_whose_networks_name_the_gpu_predicts_without_one(name, monkeypatch):
    def on_gpu(meta):
        if "scales" in meta and "epochs" in meta:
            networks.append(meta := meta | {"device": "cuda"})
        return meta

    networks, loads = [], json.loads
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with monkeypatch.context() as patch:
        patch.setattr(json, "loads", lambda text: loads(text, object_hook=on_gpu))
        model = scalenet.load(SAVED / f"{name}.safetensors")
    assert len(networks) > 1  # The first are the settings of the whole.
    table = SAMPLES["answers"](model, SAMPLES["MODELS"]["auto"][1]())
    found = pd.read_csv(StringIO(table.to_csv()))
    pd.testing.assert_frame_equal(found, pd.read_csv(SAVED / f"{name}.csv"), atol=1e-4)


def test_a_model_of_format_1_reads_no_edge_column():
    edges, nodes = (pd.read_csv(SAVED / f"{name}.csv") for name in ("edges", "nodes"))
    log = edges.assign(amount=edges.index % 7, type=np.resize(["a", "b"], len(edges)))
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(edges.index, unit="h")
    model = scalenet.load(SAVED / "format-1-auto.safetensors")
    graphs = (scalenet.read_graph(it, nodes=nodes, label="topic") for it in (edges, log))
    pd.testing.assert_frame_equal(*(model.predictions(it).table for it in graphs))
