import hashlib
import json
import os
import re
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from graph_cases import edges_of, write

from scalenet import InputError, load_dataset
from scalenet.io.datasets import DATASETS
from scalenet.io.download import Remote, cache_folder, fetch


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that is served on loopback, and its address."""
    monkeypatch.setenv("SCALENET_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(site):
    folder, address = site
    served = write(folder, "data.bin", b"payload")
    remote = Remote(f"{address}/data.bin", hashlib.sha256(b"payload").hexdigest())
    fetch("toy", remote).write_bytes(b"damaged")
    assert fetch("toy", remote).read_bytes() == b"payload"
    served.unlink()
    assert fetch("toy", remote) == cache_folder("toy") / "data.bin"


@pytest.mark.parametrize(
    ("content", "sha256", "message"),
    [
        ("\n<!DOCTYPE html><p>Please log in", None, "HTML"),
        ("other bytes", "0" * 64, "does not match"),
        (None, None, "404"),
    ],
)
def test_a_bad_download_leaves_the_cache_clean(site, tmp_path, content, sha256, message):
    folder, address = site
    if content:
        write(folder, "data.bin", content)
    with pytest.raises(InputError, match=message):
        fetch("toy", Remote(f"{address}/data.bin", sha256))
    assert not list((tmp_path / "cache").rglob("*"))


def test_a_damaged_download_with_no_checksum_is_not_kept(site, monkeypatch):
    folder, address = site
    served, cached = write(folder, "data.json", '{"links": [[1'), cache_folder("wikics")
    files = (Remote(f"{address}/data.json"),)
    monkeypatch.setitem(DATASETS, "wikics", replace(DATASETS["wikics"], files=files))
    with pytest.raises(InputError, match="not kept"):
        load_dataset("wikics")
    assert not list(cached.iterdir())
    by_hand = served.rename(cached / "data.json")
    with pytest.raises(InputError, match="Delete it"):
        load_dataset("wikics")
    assert by_hand.exists()


def test_every_address_names_a_commit():
    urls = [file.url for dataset in DATASETS.values() for file in dataset.files]
    assert [url for url in urls if not re.search("/[0-9a-f]{40}/", url)] == []


def test_wikics_is_directed_and_has_its_first_ten_splits(tmp_path):
    data = {
        "features": [[0.5], [1.5], [2.5]],
        "labels": [0, 1, 0],
        "links": [[1, 2], [], [2]],
        "train_masks": [[True, False, False]] * 10 + [[False, True, False]] * 10,
        "val_masks": [[False, True, False]] * 10 + [[True, False, False]] * 10,
        "test_mask": [False, False, True],
    }
    graph = DATASETS["wikics"].read(write(tmp_path, "data.json", json.dumps(data)))
    assert set(edges_of(graph)) == {(0, 1), (0, 2), (2, 2)}
    assert [(*s.train, *s.val, *s.test) for s in graph.splits] == [(0, 1, 2)] * 10


def test_an_unknown_dataset_offers_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'cora-ml'"):
        load_dataset("cora_ml")


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "parts"),
    [
        ("telegram", 245, 8_912, 1, (145, 50, 50)),
        ("cora-ml", 2_995, 8_416, 2_879, (140, 500, 2_355)),
        ("citeseer", 3_312, 4_715, 3_703, (120, 500, 2_692)),
        ("chameleon", 2_277, 36_101, 2_325, (1_092, 729, 456)),
        ("squirrel", 5_201, 217_073, 2_089, (2_496, 1_664, 1_041)),
        ("chameleon-filtered", 890, 13_584, 2_325, (409, 287, 194)),
        ("squirrel-filtered", 2_223, 65_718, 2_089, (1_053, 718, 452)),
        ("minesweeper", 10_000, 2 * 39_402, 7, (5_000, 2_500, 2_500)),
    ],
)
def test_published_counts(name, nodes, edges, features, parts):
    if not os.environ.get("SCALENET_DATA") or not cache_folder(name).exists():
        pytest.skip("needs the dataset under SCALENET_DATA")
    graph = load_dataset(name)
    assert (graph.name, graph.n_edges, graph.features.shape) == (name, edges, (nodes, features))
    assert graph.features.dtype == graph.adjacency.dtype == np.float32
    assert (graph.adjacency.data == 1).all()
    assert len({split.train.tobytes() for split in graph.splits}) == 10
    assert tuple(map(len, vars(graph.splits[0]).values())) == parts
    for split in graph.splits:
        assert np.bincount(np.concatenate([split.train, split.val, split.test])).max() == 1
