"""A weighted sum over a matrix's entries, where the weights are learnt."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def attend(scores: Tensor, values: Tensor, rows: Tensor, columns: Tensor, n_rows: int) -> Tensor:
    """Row i is the mean of `values[columns]` over its entries, weighted by softmax(scores).

    `rows` is sorted. No tensor of one vector an entry is made.
    """
    peaks = scores.new_zeros(n_rows).scatter_reduce_(
        0, rows, scores.detach(), "amax", include_self=False
    )
    shares = (scores - peaks.index_select(0, rows)).exp()
    totals = shares.new_zeros(n_rows).index_add(0, rows, shares)
    starts = torch.searchsorted(rows, torch.arange(n_rows, device=rows.device))
    weights = shares / totals.index_select(0, rows)
    return embedding_bag(columns, values, starts, mode="sum", per_sample_weights=weights)
