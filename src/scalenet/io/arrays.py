"""Graphs that come as arrays: npz, Matrix Market, SciPy and PyG. Node i has the id i."""

from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.sparse import coo_array, csr_array, issparse, load_npz

from scalenet.errors import InputError
from scalenet.graph import Features, Graph, Split, compact
from scalenet.io.adjacency import Ends, build_adjacency, check_weights
from scalenet.io.files import opened_archive, read_bytes
from scalenet.io.labels import LabelColumn, read_labels
from scalenet.io.limits import check_limit
from scalenet.settings.reading import ReadSettings

_PARTS = ("train", "val", "test")
_FLOAT32 = np.finfo(np.float32)


def read_npz(path: Path, settings: ReadSettings) -> Graph:
    """Read the layout of Platonov et al., that of Bojchevski and Günnemann, or SciPy's own."""
    try:
        with opened_archive(path), np.load(path, allow_pickle=False) as arrays:
            if "edges" in arrays:
                return _from_edge_layout(arrays, settings)
            if "adj_indptr" in arrays:
                matrix = _stored_matrix(arrays, "adj")
                features = _stored_matrix(arrays, "attr") if "attr_indptr" in arrays else None
                features = arrays.get("attr_matrix", features)
                return from_scipy(matrix, settings, features=features, labels=arrays.get("labels"))
            if "format" in arrays:
                return from_scipy(load_npz(path), settings)
            raise InputError(
                f"{path.name} holds no graph: it has neither 'edges' nor 'adj_indptr' "
                f"among its arrays {', '.join(map(repr, arrays))}."
            )
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(f"{path.name} is not a whole npz file of plain arrays: {error}") from None


def read_matrix_market(path: Path, settings: ReadSettings) -> Graph:
    """The file counts its nodes from 1, and SciPy from 0."""
    # SciPy's parser crashes the process if it meets a NUL, or the end, before a line's break.
    raw = read_bytes(path).removeprefix(b"\xef\xbb\xbf") + b"\n"
    if b"\0" in raw:
        raise InputError(f"{path.name} is not a valid Matrix Market file: it holds NUL bytes.")
    try:
        rows, _, entries, *_ = scipy.io.mminfo(BytesIO(raw))
        check_limit("nodes", rows, path.name)
        check_limit("edges", entries, path.name)
        matrix = scipy.io.mmread(BytesIO(raw), spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path.name} is not a valid Matrix Market file: {error}") from None
    graph = from_scipy(matrix, settings)
    return replace(graph, notes=(f"{path.name}: node 0 is the file's row 1.", *graph.notes))


def _stored_matrix(arrays: Mapping[str, np.ndarray], prefix: str) -> csr_array:
    parts = tuple(arrays[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = csr_array(parts, shape=tuple(arrays[f"{prefix}_shape"]))
    matrix.check_format()
    return matrix


def _from_edge_layout(arrays: Mapping[str, np.ndarray], settings: ReadSettings) -> Graph:
    edges = arrays["edges"]
    if edges.size and (edges.ndim != 2 or edges.shape[1] != 2):
        raise InputError(f"'edges' must have a row an edge and two columns, not {edges.shape}.")
    features, labels = arrays.get("node_features"), arrays.get("node_labels")
    sizes = [len(values) for values in (features, labels) if values is not None]
    return graph_from_arrays(
        sizes[0] if sizes else int(edges.max(initial=-1)) + 1,
        (edges.ravel()[::2], edges.ravel()[1::2]),
        settings,
        weights=None if settings.weight is None else arrays[settings.weight],
        features=features,
        labels=labels,
        masks=tuple(arrays.get(f"{part}_masks") for part in _PARTS),
    )


def from_scipy(matrix: Any, settings: ReadSettings, **nodes: Any) -> Graph:
    """Entry (i, j) is the edge i -> j. Its value counts only if `weight` is given, by any name."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, and this one is {matrix.shape}.")
    entries = coo_array(matrix, copy=True)
    entries.eliminate_zeros()
    weights = None if settings.weight is None else entries.data
    return graph_from_arrays(matrix.shape[0], entries.coords, settings, weights=weights, **nodes)


def from_pyg(data: Any, settings: ReadSettings, label: str | None, lenient: bool) -> Graph:
    """`label` and the weight name attributes of the object. The label is `y` by default."""

    def array(name: str) -> Any:
        tensor = getattr(data, name, None)
        if tensor is None:
            return None
        tensor = tensor.detach().cpu().to_dense()
        # NumPy has no bfloat16.
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()

    def named(name: str) -> Any:
        if (values := array(name)) is None:
            raise InputError(f"The PyG object has no attribute {name!r}.")
        return values

    labels = (array if lenient else named)(label) if label else array("y")
    whole = labels is not None and settings.task != "regression" and not (labels % 1 > 0).any()
    if whole and (labels == 0).any() and (labels < 0).any():
        # Where classes count from 0, PyG marks an unlabelled node with a negative number.
        labels = np.where(labels < 0, np.nan, labels)
    masks = (array(f"{part}_mask") for part in _PARTS)
    if (ends := named("edge_index")).ndim != 2 or len(ends) != 2:
        raise InputError(f"edge_index must have two rows and a column an edge, not {ends.shape}.")
    return graph_from_arrays(
        data.num_nodes,
        tuple(ends),
        settings,
        weights=None if settings.weight is None else named(settings.weight),
        features=array("x"),
        labels=labels,
        masks=tuple(None if mask is None else mask.T for mask in masks),
    )


def graph_from_arrays(
    n_nodes: int,
    ends: Ends,
    settings: ReadSettings,
    *,
    weights: Any = None,
    features: Any = None,
    labels: Any = None,
    masks: tuple[Any, ...] = (),
) -> Graph:
    """`masks` are those of training, validation and test, each one mask or a row a split."""
    check_limit("nodes", n_nodes, "The graph")
    for end in ends:
        outside = (end < 0) | (end >= n_nodes) | (end % 1 != 0)
        if outside.any():
            raise InputError(
                f"Edge {outside.argmax()} names the node {end[outside.argmax()]}, "
                f"but the nodes are 0 to {n_nodes - 1}."
            )
    if weights is not None:
        if np.size(weights) != len(ends[0]):
            raise InputError(f"There are {np.size(weights):,} weights for {len(ends[0]):,} edges.")
        weights = np.asarray(weights, dtype=np.float64).ravel()
        check_weights(
            weights, lambda k: f"The edge {ends[0][k]} -> {ends[1][k]} has the weight {weights[k]}"
        )
    adjacency, notes = build_adjacency(n_nodes, ends, weights, settings)
    column = None if labels is None else _labels(np.asarray(labels), settings)
    return Graph(
        adjacency=adjacency,
        ids=pd.RangeIndex(n_nodes),
        columns=pd.DataFrame(index=pd.RangeIndex(n_nodes)),
        features=None if features is None else _feature_matrix(features),
        labels=column.labels if column else None,
        splits=_splits(n_nodes, masks),
        notes=(*notes, *(column.notes if column else ())),
        reading=column.reading if column else {},
    )


def _feature_matrix(values: Any) -> Features:
    given = np.asarray(values.data if issparse(values) else values)
    if given.dtype == np.float64:
        largest = np.abs(given).max(initial=0, where=np.isfinite(given))
        if largest and not _FLOAT32.tiny <= largest <= _FLOAT32.max:
            raise InputError(
                f"The largest feature is {largest:.3g}, which 32-bit numbers cannot hold. "
                "Rescale the features, or give them as a node table."
            )
    matrix = (csr_array if issparse(values) else np.array)(values, dtype=np.float32)
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2:
        raise InputError(f"Features must have a row a node, and these are {matrix.shape}.")
    check_limit("features", matrix.shape[1], "The graph")
    if not np.isfinite(matrix.data if issparse(matrix) else matrix).all():
        entries = coo_array(matrix)
        first = np.isfinite(entries.data).argmin()
        raise InputError(
            f"Feature {entries.col[first]} of node {entries.row[first]} is {entries.data[first]}. "
            "A feature matrix is used as it is: give features with gaps as a node table."
        )
    return compact(matrix)


def _labels(values: np.ndarray, settings: ReadSettings) -> LabelColumn:
    """A label a node, or a row of zeros and ones."""
    if values.size == len(values):
        return read_labels(pd.Series(values.ravel(), name="labels"), settings)
    if values.ndim > 2 or not (np.isin(values, (0, 1)) | pd.isna(values)).all():
        raise InputError(
            f"There must be one label a node, or a row of zeros and ones; these are {values.shape}."
        )
    rows = pd.Series(values.tolist(), name="labels").mask(pd.isna(values).any(axis=1))
    return read_labels(rows, settings)


def _splits(n_nodes: int, masks: tuple[Any, ...]) -> tuple[Split, ...]:
    if not masks or masks[0] is None:
        return ()
    stacks = [np.atleast_2d(np.zeros(n_nodes) if mask is None else mask) for mask in masks]
    if any(stack.shape[1] != n_nodes for stack in stacks):
        raise InputError(f"Each split mask must have one entry for each of the {n_nodes:,} nodes.")
    parts = np.array(np.broadcast_arrays(*stacks), dtype=bool)
    if len(shared := np.argwhere(parts.sum(axis=0) > 1)):
        split, node = shared[0]
        raise InputError(
            f"Node {node} is in two of the train, val and test masks of split {split}."
        )
    return tuple(Split.from_masks(*split) for split in parts.swapaxes(0, 1))
