"""What a competent analyst builds in an hour, on pandas, SciPy, scikit-learn and LightGBM alone.

The table holds a node's columns and degrees, their means over its neighbours and theirs, and the
means of its neighbours' out-of-fold labels. Ridge, LightGBM and their mean are tuned on the
validation labels, and the best is refitted with those labels too.
"""

import lightgbm
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler, normalize

FOLDS, COMPONENTS, PENALTIES = 10, 64, (0.3, 3, 30, 300, 3000)


def steps_of(adjacency):
    edges = csr_array(adjacency != 0, dtype=np.float64)
    edges.setdiag(0)
    edges.eliminate_zeros()
    both = edges.maximum(edges.T)
    return [edges] if (both != edges).nnz == 0 else [edges, edges.T.tocsr(), both]


def own_columns(columns, steps):
    """Numbers with their gaps filled and flagged, text as topics, and degrees."""
    blocks = [np.log1p(step.sum(axis=1))[:, None] for step in steps]
    for _, cells in columns.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        if numbers.count() == cells.count():
            blocks.append(np.column_stack([numbers.fillna(numbers.median()), numbers.isna()]))
        else:
            words = TfidfVectorizer(min_df=2).fit_transform(cells.fillna(""))
            blocks.append(TruncatedSVD(COMPONENTS, random_state=0).fit_transform(words))
    return np.hstack(blocks, dtype=float)


def label_means(steps, y, known):
    """One and two steps away. A known node's come from the other folds."""

    def means(rows):
        mass = np.zeros((len(y), y.shape[1] + 1))
        mass[rows] = np.column_stack([y[rows] - y[known].mean(axis=0), np.ones(len(rows))])
        sums = [step @ mass for step in steps]
        sums += [step @ (normalize(step.T, "l1") @ mass) for step in steps]
        return np.hstack([it[:, :-1] / (it[:, -1:] + 0.5) for it in sums])

    table = means(known)
    for fold in np.array_split(np.random.default_rng(0).permutation(known), FOLDS):
        table[fold] = means(np.setdiff1d(known, fold))[fold]
    return table


def predict(adjacency, columns, y, train, val, score):
    """`y` is [nodes, outputs], and is read only at `train` and `val`."""
    steps = steps_of(adjacency)
    blocks = [own := own_columns(columns, steps)]
    for step in steps:
        blocks += [once := normalize(step, "l1") @ own, normalize(step, "l1") @ once]
    fixed = np.hstack(blocks)
    objective = "l2" if y.shape[1] == 1 else "binary"
    options = {"objective": objective, "learning_rate": 0.05, "num_leaves": 15, "verbosity": -1}
    options |= {"feature_fraction": 0.3, "bagging_fraction": 0.8, "bagging_freq": 1, "max_bin": 63}

    def table_for(known):
        return StandardScaler().fit_transform(np.hstack([fixed, label_means(steps, y, known)]))

    def ridge(table, rows, penalty):
        return Ridge(penalty).fit(table[rows], y[rows]).predict(table).reshape(y.shape)

    def booster(table, rows, k, rounds, **stopping):
        data = lightgbm.Dataset(table[rows], y[rows, k])
        return lightgbm.train(options, data, rounds, **stopping)

    table = table_for(train)
    penalty = max(PENALTIES, key=lambda it: score(y[val], ridge(table, train, it)[val]))
    boosters = [
        booster(
            table,
            train,
            k,
            2000,
            valid_sets=[lightgbm.Dataset(table[val], y[val, k])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        for k in range(y.shape[1])
    ]
    linear = ridge(table, train, penalty)[val]
    trees = np.column_stack([it.predict(table[val]) for it in boosters])
    share = max((0, 0.5, 1), key=lambda it: score(y[val], it * trees + (1 - it) * linear))

    known = np.concatenate([train, val])
    table = table_for(known)
    again = (booster(table, known, k, it.best_iteration) for k, it in enumerate(boosters))
    trees = np.column_stack([it.predict(table) for it in again])
    return share * trees + (1 - share) * ridge(table, known, penalty)
