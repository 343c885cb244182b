"""COMB1 and COMB2: joining several states of each node into one (Xu et al. 2018)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scalenet.nn.initial import uninitialised
from scalenet.ops.rowwise import maximum
from scalenet.settings.network import Combination


class Combine(nn.Module):
    """Sum, element-wise maximum, concatenation, or attention scored by a bidirectional LSTM."""

    def __init__(self, mode: Combination, channels: int, count: int) -> None:
        super().__init__()
        self.mode = mode
        self.out_channels = channels * count if mode == "cat" else channels
        if mode == "lstm":
            memory = max(1, count * channels // 2)
            self.lstm = uninitialised(nn.LSTM, channels, memory, bidirectional=True)
            self.score = uninitialised(nn.Linear, 2 * memory, 1)

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        match self.mode:
            case "sum":
                return sum(states[1:], states[0])
            case "max":
                return maximum(states)
            case "cat":
                return torch.cat(list(states), dim=1)
            case "lstm":
                sequence = torch.stack(list(states))
                shares: Tensor = self.score(self.lstm(sequence)[0]).softmax(dim=0)
                return (shares * sequence).sum(dim=0)

    def extra_repr(self) -> str:
        return repr(self.mode)
