"""The equations, transcribed with dense matrices and stock torch. Shares no code with src."""

import re

import numpy as np
import torch
import torch.nn.functional as F
from hypothesis import strategies as st


@st.composite
def digraphs(draw, most_nodes=12):
    """Dense 0/1 adjacency matrices with loops, sinks, sources and twin rows."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n = draw(st.integers(3, most_nodes))
    a = rng.random((n, n)) < draw(st.sampled_from([0, 0.1, 0.25, 0.6]))
    if draw(st.booleans()):
        a = a[rng.integers(0, n // 2 + 1, n)]
    return a.astype(np.float64)


def scale_matrix(a, scale, settings, normalisation=None):
    eye = np.eye(len(a))
    if scale == "I":
        return eye
    a = {"keep": a, "add": a + eye, "remove": a * (1 - eye)}[settings.loops]

    def word(text):
        letters, m = re.findall("At?", text), eye
        for letter in letters:
            m = m @ (a if letter == "A" else a.T)
        if len(letters) > 1 and settings.weighting == "binary":
            m = (m > 0) * 1.0
        if len(letters) > 1 and settings.generated_loops == "remove":
            m = m * (1 - eye)
        return m

    first, *rest = re.split("([|&-])", scale)
    m = word(first)
    for operator, text in zip(rest[::2], rest[1::2], strict=True):
        left, right = m > 0, word(text) > 0
        m = {"|": left | right, "&": left & right, "-": left & ~right}[operator] * 1.0
    with np.errstate(divide="ignore"):
        r, c = (np.nan_to_num(1 / m.sum(axis), posinf=0) for axis in (1, 0))
    return {
        "dir": np.diag(r**0.5) @ m @ np.diag(c**0.5),
        "sym": np.diag(r**0.5) @ m @ np.diag(r**0.5),
        "row": np.diag(r) @ m,
        "none": m,
    }[normalisation or settings.normalisation]


def agg_b_terms(a, m, n):
    if a == -1:
        return []
    if a in (2, 3):
        return [(m + "|&"[int(a) - 2] + n, 1)]
    return [(s, c) for s, c in [(m, (1 + a) * a), (n, (1 + a) * (1 - a))] if c != 0]


def combine(module, mode, states):
    stacked = torch.stack(states)
    if mode == "lstm":
        return (module.score(module.lstm(stacked)[0]).softmax(0) * stacked).sum(0)
    return {"sum": stacked.sum(0), "max": stacked.max(0)[0], "cat": torch.cat(states, 1)}[mode]


def agg(module, k, count, settings, a, scale, x):
    """The k-th of the `count` AGGs whose weights `module` holds."""
    weight, bias = module.weights[k], module.biases[k]
    if settings.aggregation == "gcn":
        return torch.tensor(scale_matrix(a, scale, settings)) @ x @ weight + bias
    if settings.aggregation == "sage":
        mean = torch.tensor(scale_matrix(a, scale, settings, "row"))
        return mean @ x @ weight + x @ module.weights[count + k] + bias
    entries = torch.tensor(scale_matrix(a, scale, settings, "none") > 0)
    z = x @ weight
    scores = F.leaky_relu(z @ module.scorers[k][:, :1] + (z @ module.scorers[k][:, 1:]).T, 0.2)
    return (scores.masked_fill(~entries, -1e300).softmax(1) * entries) @ z + bias


def scale_conv(conv, a, x):
    s = conv.settings
    if s.scales:
        blocks = [[(scale, 1)] for scale in s.scales]
    else:
        pairs = [(s.alpha, "A", "At"), (s.beta, "AAt", "AtA"), (s.gamma, "AA", "AtAt")]
        blocks = [agg_b_terms(*pair) for pair in pairs]
    if s.self_term and s.aggregation != "sage" and [("I", 1)] not in blocks:
        blocks.append([("I", 1)])
    if s.comb1 == "sum":
        blocks = [[term for block in blocks for term in block]]
    modules, outputs = iter(conv.aggregates), []
    for block in blocks:
        output = x.new_zeros(len(x), conv.out_channels)
        module = next(modules) if block else None
        for k, (scale, c) in enumerate(block):
            output = output + c * agg(module, k, len(block), s, a, scale, x)
        outputs.append(output)
    return (
        outputs[0] if s.comb1 == "sum" else conv.after_comb1(combine(conv.comb1, s.comb1, outputs))
    )


def scalenet(net, a, x):
    """Logits, without dropout."""
    s, states = net.settings, []
    for k, conv in enumerate(net.layers):
        x = scale_conv(conv, a, x)
        if s.batch_norm:
            x = net.norms[k](x)
        if s.comb2 == "last" and k == s.layers - 1:
            return x
        x = F.relu(x) if s.relu else x
        x = F.normalize(x, dim=1) if s.l2 else x
        states.append(x)
    return net.head(combine(net.comb2, s.comb2, states))


def edge_index(a):
    return torch.tensor(np.array(np.nonzero(a)))
