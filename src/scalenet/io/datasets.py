"""Public node datasets by name: directed, unaltered, and with the ScaleNet paper's splits."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from scalenet.errors import unknown_name
from scalenet.graph import Graph, Split
from scalenet.graph_set import GraphSet
from scalenet.io.arrays import graph_from_arrays, read_npz
from scalenet.io.download import Remote, fetch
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
    return replace(dataset.read(*(fetch(name, file) for file in dataset.files)), name=name)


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


_GITHUB = "https://raw.githubusercontent.com"
_PLATONOV = (
    f"{_GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data"
)
_SIGNED_DIRECTED = (
    f"{_GITHUB}/SherylHYX/pytorch_geometric_signed_directed"
    "/ecdf3fcf94b148ae9350c848e7774915495170d9/datasets"
)
_ZUEGNER = f"{_GITHUB}/danielzuegner/gnn-meta-attack/982d900d05f19f0bd061b8d4988310bd7baa5f91/data"

DATASETS = {
    "telegram": Dataset(
        "245 Telegram channels, 8,912 links, 4 classes, one random feature",
        "Bovet and Grindrod 2020; Zhang et al. 2021",
        _telegram,
        (
            Remote(
                f"{_SIGNED_DIRECTED}/telegram/telegram_adj.npz",
                "6a2f43521a946c0ef9b89fd1ebfd9f597b1b89e3d5a6c7a14a688160123f2de3",
            ),
            Remote(
                f"{_SIGNED_DIRECTED}/telegram/telegram_labels.npy",
                "07d0ae8374c886f2eb6d295a73ed8c2a04e8bdea8979d8a2dc99ec606b0df7f1",
            ),
        ),
    ),
    "cora-ml": Dataset(
        "2,995 papers, 8,416 citations, 7 classes",
        "McCallum et al. 2000; Bojchevski and Günnemann 2018",
        _citations,
        (
            Remote(
                f"{_ZUEGNER}/cora_ml.npz",
                "ffbe4e64857dc6bf38f1877e4312559a064df84b59d0f32f938717de5d5af0fd",
            ),
        ),
    ),
    "citeseer": Dataset(
        "3,312 papers, 4,715 citations, 6 classes",
        "Giles et al. 1998; Sen et al. 2008",
        _citations,
        (
            Remote(
                f"{_SIGNED_DIRECTED}/citeseer.npz",
                "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
            ),
        ),
    ),
    "wikics": Dataset(
        "11,701 Wikipedia articles on computing, 10 classes",
        "Mernyei and Cangea 2020",
        _wikics,
        (Remote(f"{_GITHUB}/pmernyei/wiki-cs-dataset/master/dataset/data.json"),),
    ),
    "chameleon": Dataset(
        "2,277 Wikipedia pages, 36,101 links, 5 classes",
        "Rozemberczki et al. 2021; Pei et al. 2020",
        _directed,
        (
            Remote(
                f"{_PLATONOV}/chameleon_directed.npz",
                "34aea6b6888063544232100d53d4aa7e87e37953ec8dd3a7092afb25bb2f0328",
            ),
        ),
    ),
    "squirrel": Dataset(
        "5,201 Wikipedia pages, 217,073 links, 5 classes",
        "Rozemberczki et al. 2021; Pei et al. 2020",
        _directed,
        (
            Remote(
                f"{_PLATONOV}/squirrel_directed.npz",
                "3f0436486716cf77b651c372e54f6b4c2cc52262e7faeeab584a34b41bae2616",
            ),
        ),
    ),
    "chameleon-filtered": Dataset(
        "Chameleon without duplicate nodes: 890 pages, 13,584 links",
        "Platonov et al. 2023",
        _directed,
        (
            Remote(
                f"{_PLATONOV}/chameleon_filtered_directed.npz",
                "5a2d40701407188f1661d37a326484b49cc15251e0dedaa7bd380873dac80f21",
            ),
        ),
    ),
    "squirrel-filtered": Dataset(
        "Squirrel without duplicate nodes: 2,223 pages, 65,718 links",
        "Platonov et al. 2023",
        _directed,
        (
            Remote(
                f"{_PLATONOV}/squirrel_filtered_directed.npz",
                "0526e53252f0b052124f7390829c32e923d432acaf64206191a1144a07b39620",
            ),
        ),
    ),
    "minesweeper": Dataset(
        "A made-up grid of 10,000 cells, 39,402 undirected edges, 2 classes",
        "Platonov et al. 2023",
        _undirected,
        (
            Remote(
                f"{_PLATONOV}/minesweeper.npz",
                "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
            ),
        ),
    ),
}
