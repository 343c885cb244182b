"""Public node datasets by name: directed, unaltered, and with the ScaleNet paper's splits."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from scalenet.errors import unknown_name
from scalenet.graph import Graph, Split
from scalenet.graph_set import GraphSet
from scalenet.io.arrays import graph_from_arrays, read_npz
from scalenet.io.download import Remote, fetched
from scalenet.io.graph_sets import GRAPH_SETS, read_graph_set, tu_name
from scalenet.settings.reading import ReadSettings

_SPLITS = 10


@dataclass(frozen=True)
class Dataset:
    description: str
    credit: str
    read: Callable[..., Graph]
    """Takes the cached copies of `files`, in order."""
    files: tuple[Remote, ...]


def load_dataset(name: str) -> Graph | GraphSet:
    """A public node dataset with its ten splits, or a TU set of graphs, downloaded on first use.

    The environment variable `SCALENET_DATA` names the download cache.
    """
    if tu_name(name):
        return read_graph_set(name)
    if name not in DATASETS:
        raise unknown_name("dataset", name, [*DATASETS, *GRAPH_SETS])
    dataset = DATASETS[name]
    with fetched(name, *dataset.files) as paths:
        return replace(dataset.read(*paths), name=name)


def _directed(path: Path) -> Graph:
    return read_npz(path, ReadSettings())


def _undirected(path: Path) -> Graph:
    return read_npz(path, ReadSettings(undirected=True))


def _citations(path: Path) -> Graph:
    graph = _directed(path)
    classes = np.asarray(graph.labels)
    return replace(graph, splits=tuple(_twenty_a_class(classes, seed) for seed in range(_SPLITS)))


def _twenty_a_class(classes: np.ndarray, seed: int) -> Split:
    # The legacy generator, in this order of calls, reproduces the paper's splits.
    random = np.random.RandomState(seed)
    members = (np.flatnonzero(classes == label) for label in np.unique(classes))
    train = np.concatenate([random.choice(nodes, 20, replace=False) for nodes in members])
    rest = np.setdiff1d(np.arange(len(classes)), train)
    val = random.choice(rest, 500, replace=False)
    return Split(np.sort(train), np.sort(val), np.setdiff1d(rest, val))


def _telegram(adjacency: Path, labels: Path) -> Graph:
    classes = np.load(labels, allow_pickle=False)
    noise = np.random.RandomState(0).standard_normal((len(classes), 1))
    return replace(
        _directed(adjacency),
        features=noise.astype(np.float32),
        labels=pd.Categorical(classes),
        splits=tuple(_fifths_of_each_class(classes, seed) for seed in range(_SPLITS)),
    )


def _fifths_of_each_class(classes: np.ndarray, seed: int) -> Split:
    random = np.random.RandomState(seed)
    fifth = np.empty(len(classes), dtype=np.int64)
    for label in np.unique(classes):
        nodes = random.permutation(np.flatnonzero(classes == label))
        fifth[nodes] = np.arange(len(nodes)) // -(-len(nodes) // 5)
    return Split.from_masks(train=fifth > 1, val=fifth == 1, test=fifth == 0)


def _wikics(path: Path) -> Graph:
    data = json.loads(path.read_bytes())
    links = data["links"]
    sources = np.repeat(np.arange(len(links)), [len(targets) for targets in links])
    targets = np.array([target for targets in links for target in targets])
    return graph_from_arrays(
        len(links),
        (sources, targets),
        ReadSettings(),
        features=data["features"],
        labels=data["labels"],
        masks=(data["train_masks"][:_SPLITS], data["val_masks"][:_SPLITS], data["test_mask"]),
    )


_READERS = {it.__name__[1:]: it for it in (_directed, _undirected, _citations, _telegram, _wikics)}
_CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
DATASETS = {
    name: Dataset(it["description"], it["credit"], _READERS[it["reader"]], files)
    for name, it in _CATALOGUE.items()
    if (files := tuple(Remote(**file) for file in it["files"]))
}
