"""The model file: named `State`s in one safetensors file, with their JSON. It holds no code."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from scalenet.errors import InputError
from scalenet.fitting.migrations import MIGRATIONS
from scalenet.io.atomic import staged, user_path
from scalenet.state import State

FORMAT_VERSION = 2
FILE_NAME = "model.safetensors"

_FORMAT = "scalenet-model"
# The JSON is an array of bytes, since a vocabulary can outgrow what the header may hold.
_JSON = "json"


def model_path(path: str | Path) -> Path:
    """A folder stands for the model file in it."""
    path = user_path(path)
    return path / FILE_NAME if path.is_dir() else path


def write_model(path: Path, kind: str, parts: Mapping[str, State], *, overwrite: bool) -> None:
    """`kind` names the estimator that can read these parts."""
    state = State.nest(parts)
    arrays = {name: np.asarray(array, order="C") for name, array in state.arrays.items()}
    document = {"kind": kind, "parts": state.meta}
    arrays[_JSON] = np.frombuffer(json.dumps(document).encode(), dtype=np.uint8)
    header = {
        "format": _FORMAT,
        "format_version": str(FORMAT_VERSION),
        "written_by": version("scalenet-gnn"),
        "sha256": _checksum(arrays),
    }
    with staged(path, overwrite=overwrite) as (draft,):
        draft.write_bytes(save(arrays, header))


def read_model(path: Path) -> tuple[str, dict[str, State]]:
    """The kind and the parts that `write_model` was given, in today's format."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            _check_format(path, header)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError:
        raise InputError(f"{path} is truncated, or is not a ScaleNet model file.") from None
    if _checksum(arrays) != header.get("sha256"):
        raise InputError(f"{path} is damaged: its contents do not match their checksum.")

    document = json.loads(arrays.pop(_JSON).tobytes())
    state = State(arrays, document["parts"])
    parts = {name: state[name] for name in state.meta}
    for written in range(int(header["format_version"]), FORMAT_VERSION):
        parts = MIGRATIONS[written](document["kind"], parts)
    return document["kind"], parts


def _check_format(path: Path, header: Mapping[str, str]) -> None:
    written = header.get("format_version", "")
    if header.get("format") != _FORMAT or not written.isdecimal():
        raise InputError(f"{path} is not a ScaleNet model file.")
    if int(written) > FORMAT_VERSION:
        raise InputError(
            f"{path} is in the newer format {written}, and this release reads up to "
            f"format {FORMAT_VERSION}. Upgrade scalenet-gnn."
        )


def _checksum(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
