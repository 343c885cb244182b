"""The peers of `frontier.py`. Each yields test predictions, first quickly and then after tuning.

All select on the validation labels and then learn from those too. `y` is -1 at every other row.
With each prediction come the seconds that it took, without the refits of earlier ones.
"""

import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import hours_work
import lightgbm
import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array, issparse
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from torch import nn
from torch_geometric.nn import SAGEConv

COMPONENTS = 64
AUTOGLUON = """
import sys, time, pandas as pd
from autogluon.tabular import TabularPredictor
folder, limit = sys.argv[1], float(sys.argv[2])
train, val, test = (pd.read_parquet(f"{folder}/{it}.parquet") for it in ("train", "val", "test"))
start = time.perf_counter()
model = TabularPredictor("label", path=f"{folder}/models", verbosity=0)
model.fit(train, val, time_limit=limit, refit_full="best", set_best_to_refit_full=True)
model.predict(test).to_frame().to_parquet(f"{folder}/predicted.parquet")
print(time.perf_counter() - start)
"""


def neighbours_table(adjacency, features, y):
    """Columns or topics, and degrees; their means one and two steps away; and those of labels."""
    steps, known = hours_work.steps_of(adjacency), np.flatnonzero(y >= 0)
    if features.shape[1] > 2 * COMPONENTS:
        features = TruncatedSVD(COMPONENTS, n_iter=2, random_state=0).fit_transform(features)
    features = features.toarray() if issparse(features) else features
    blocks = [own := np.hstack([features, *(np.log1p(it.sum(axis=1))[:, None] for it in steps)])]
    for step in (normalize(it, "l1") for it in steps[:2]):
        blocks += [once := step @ own, step @ once]
    labels = hours_work.label_means(steps, np.eye(y.max() + 1)[y] * (y >= 0)[:, None], known)
    return np.hstack([*blocks, labels], dtype=np.float32)


def boosted(adjacency, features, y, split):
    began = perf_counter()
    table, known = neighbours_table(adjacency, features, y), np.flatnonzero(y >= 0)
    options = {"objective": "multiclass", "num_class": y.max() + 1, "verbosity": -1}
    options |= {"feature_fraction": 0.3, "max_bin": 63, "feature_pre_filter": False}
    train = lightgbm.Dataset(table[split.train], y[split.train], params=options)
    val, tried = train.create_valid(table[split.val], y[split.val]), []
    for rate, leaves, least in [(0.1, 15, 20), *product([0.05], [7, 31], [5, 20])]:
        choice = options | {"learning_rate": rate, "num_leaves": leaves, "min_data_in_leaf": least}
        stop = lightgbm.early_stopping(20, verbose=False)
        booster = lightgbm.train(choice, train, 1000, [val], callbacks=[stop])
        right = booster.predict(table[split.val]).argmax(axis=1) == y[split.val]
        tried.append((right.mean(), choice, booster.best_iteration))
        if len(tried) in (1, 5):
            start, (_, best, rounds) = perf_counter(), max(tried, key=lambda it: it[0])
            booster = lightgbm.train(best, lightgbm.Dataset(table[known], y[known]), rounds)
            yield booster.predict(table[split.test]).argmax(axis=1), perf_counter() - began
            began += perf_counter() - start


def autogluon(adjacency, features, y, split, python):
    """Its interpreter's start and imports are not counted, as no other method's are."""
    began = perf_counter()
    table = pd.DataFrame(neighbours_table(adjacency, features, y)).add_prefix("x").assign(label=y)
    building = perf_counter() - began
    for limit in (15, 120):
        with TemporaryDirectory() as folder:
            for part, rows in vars(split).items():
                table.iloc[rows].to_parquet(Path(folder, f"{part}.parquet"))
            printed = subprocess.check_output([python, "-c", AUTOGLUON, folder, str(limit)])
            predicted = pd.read_parquet(Path(folder, "predicted.parquet"))["label"].to_numpy()
            yield predicted, building + float(printed.split()[-1])


class Sage(nn.Module):
    """With a linear layer first, so that sparse features stay sparse, and residual connections."""

    def __init__(self, sizes, layers, hidden, dropout):
        super().__init__()
        self.first, self.last = nn.Linear(sizes[0], hidden), nn.Linear(hidden, sizes[1])
        self.convolutions = nn.ModuleList(SAGEConv(hidden, hidden) for _ in range(layers))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, edges):
        x = x @ self.first.weight.T + self.first.bias
        for convolution in self.convolutions:
            x = x + convolution(self.dropout(x), edges).relu()
        return self.last(self.dropout(x))


def _as_torch(matrix):
    if not issparse(matrix):
        return torch.tensor(matrix)
    matrix = csr_array(matrix, dtype=np.float32)
    return torch.sparse_csr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


def sage(adjacency, features, y, split):
    began = perf_counter()
    x, labels, steps = _as_torch(features), torch.tensor(y), hours_work.steps_of(adjacency)
    ways = [_as_torch(it) for it in [steps[-1], *steps[:1] * (len(steps) > 1)]]

    def trained(choice, rows, epochs, watched=None):
        torch.manual_seed(0)
        edges, layers, dropout, decay = choice
        model, scores = Sage((x.shape[1], y.max() + 1), layers, 64, dropout), []
        optimiser = torch.optim.Adam(model.parameters(), 0.01, weight_decay=decay, fused=True)
        for _ in range(epochs):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model.train()(x, edges)[rows], labels[rows]).backward()
            optimiser.step()
            if watched is not None:
                with torch.no_grad():
                    right = model.eval()(x, edges).argmax(dim=1)[watched] == labels[watched]
                scores.append(right.float().mean().item())
                if len(scores) - np.argmax(scores) > 30:
                    break
        return model.eval(), scores

    choices = [(it, *rest) for it in ways for rest in [(2, 0.5, 5e-4), (2, 0.2, 0), (5, 0.2, 0)]]
    tried = []
    for choice in choices:
        scores = trained(choice, split.train, 300, split.val)[1]
        tried.append((max(scores), choice, int(np.argmax(scores)) + 1))
        if len(tried) in (1, len(choices)):
            start, (_, best, epochs) = perf_counter(), max(tried, key=lambda it: it[0])
            model, _ = trained(best, np.flatnonzero(y >= 0), epochs)
            predicted = model(x, best[0]).argmax(dim=1).numpy()[split.test]
            yield predicted, perf_counter() - began
            began += perf_counter() - start
