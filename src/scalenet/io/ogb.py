"""The raw layout of the Open Graph Benchmark's node tasks."""

from pathlib import Path

import numpy as np
import pandas as pd

from scalenet.errors import InputError
from scalenet.graph import Graph
from scalenet.io.arrays import graph_from_arrays
from scalenet.io.files import opened
from scalenet.settings.reading import ReadSettings


def raw_folder(folder: Path) -> Path | None:
    """Given a dataset's folder or its `raw`, the latter; None for any other folder."""
    return next((it for it in (folder, folder / "raw") if _file(it, "num-node-list")), None)


def read_ogb(raw: Path, settings: ReadSettings) -> Graph:
    """With the splits under `split`, which lies beside `raw`."""
    counts, edges = (_numbers(raw, name) for name in ("num-node-list", "edge"))
    if counts is None or counts.shape != (1, 1) or edges is None or edges.shape[1] != 2:
        raise InputError(
            f"{raw} is not OGB's layout of one graph with one kind of node: edge.csv.gz with two "
            "columns, and num-node-list.csv.gz with one number."
        )
    n_nodes = int(counts[0, 0])
    splits = sorted(it for it in raw.resolve().parent.glob("split/*") if _file(it, "train"))

    def masks(part: str) -> np.ndarray:
        rows = (_numbers(split, part) for split in splits)
        return np.array([np.isin(np.arange(n_nodes), () if it is None else it) for it in rows])

    return graph_from_arrays(
        n_nodes,
        (edges[:, 0], edges[:, 1]),
        settings,
        weights=None if settings.weight is None else _weights(raw),
        features=_numbers(raw, "node-feat"),
        labels=_numbers(raw, "node-label"),
        masks=tuple(map(masks, ("train", "valid", "test"))) if splits else (),
    )


def _weights(raw: Path) -> np.ndarray:
    if (weights := _numbers(raw, "edge-feat")) is None:
        raise InputError(f"--weight needs the file edge-feat.csv.gz in {raw}.")
    return weights


def _file(folder: Path, name: str) -> Path | None:
    return next(folder.glob(f"{name}.csv*"), None)


def _numbers(folder: Path, name: str) -> np.ndarray | None:
    if (path := _file(folder, name)) is None:
        return None
    try:
        with opened(path) as stream:
            table = pd.read_csv(stream, header=None, skip_blank_lines=False)
        return np.asarray(table.apply(pd.to_numeric))
    except ValueError as error:
        raise InputError(f"{path.name} is not a table of numbers: {error}") from None
