"""The settings behind Table IV of the ScaleNet paper, as its authors' repository records them."""

from typing import Any

_SHARED: dict[str, Any] = {
    "weighting": "binary",
    "normalisation": "dir",
    "self_term": False,
    "hidden": 128,
    "comb2": "max",
    "epochs": 1500,
    "patience": 411,
    "ties": "first",
    "plateau": 80,
    "weight_decay": 5e-4,
}
_COLUMNS = ("layers", "learning_rate", "dropout", "relu", "l2", "batch_norm", "loops")
_ROWS = {
    "telegram": ((4, 0.01, 0.0, True, True, True, "add"), (0.5, -1, -1)),
    "cora-ml": ((3, 0.01, 0.5, True, False, False, "add"), (2, -1, -1)),
    "citeseer": ((3, 0.01, 0.5, False, True, False, "add"), (0.5, 2, -1)),
    "wikics": ((2, 0.01, 0.5, True, True, False, "add"), (0.5, 2, -1)),
    "chameleon": ((2, 0.05, 0.0, False, True, False, "remove"), (1, 1, 1)),
    "squirrel": ((4, 0.01, 0.0, True, True, True, "remove"), (1, 1, 1)),
}

PAPER: dict[str, dict[str, Any]] = {
    dataset: _SHARED
    | dict(zip(_COLUMNS, row, strict=True))
    | dict(zip(("alpha", "beta", "gamma"), mixes, strict=True))
    for dataset, (row, mixes) in _ROWS.items()
}
