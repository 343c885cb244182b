"""Options that shape a network."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from scalenet.settings.base import Options

Combination = Literal["sum", "max", "cat", "lstm"]


def _check_mix(value: float) -> float:
    if not (0 <= value <= 1 or value in (-1, 2, 3)):
        raise ValueError("should be from 0 to 1, or -1 (off), 2 (union) or 3 (intersection)")
    return value


Mix = Annotated[float, AfterValidator(_check_mix)]


class MatrixSettings(Options):
    """How a scale expression becomes a matrix."""

    weighting: Literal["walks", "binary"] = "walks"
    """Entries of a product: `walks` counts paths and is never built; `binary` is the paper's."""
    loops: Literal["keep", "add", "remove"] = "keep"
    """Self-loops of A, settled before any product."""
    generated_loops: Literal["keep", "remove"] = "keep"
    """The diagonal of a product, such as the walk i -> j <- i in AAt."""
    normalisation: Literal["dir", "sym", "row", "none"] = "dir"
    """Scaling of each matrix by its row sums R and column sums C: `dir` is R^-1/2 M C^-1/2,
    and `row`, the default of `scalenet`, is R^-1 M."""


class LayerSettings(MatrixSettings):
    """One ScaleNet layer."""

    alpha: Mix = 0.5
    """Mix of A and At: 1 is A alone, 0 is At alone, -1 neither, 2 union, 3 intersection."""
    beta: Mix = -1
    """Mix of AAt and AtA, as for alpha."""
    gamma: Mix = -1
    """Mix of AA and AtAt, as for alpha."""
    scales: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Scale expressions, such as A AAt 'A|At', in place of alpha, beta and gamma."""
    self_term: bool = True
    """Give a node's own state a weight matrix of its own."""
    aggregation: Literal["gcn", "sage", "gat"] = "gcn"
    """AGG: a normalised sum, a mean with a self term, or attention."""
    comb1: Combination = "sum"
    """COMB1: how a layer joins its scales."""


class NetworkSettings(LayerSettings):
    """A stack of layers."""

    layers: int = Field(2, ge=1, le=64)
    """Number of layers."""
    hidden: int = Field(64, ge=1, le=8192)
    """Width of each layer."""
    comb2: Combination | Literal["last"] = "max"
    """COMB2: how the layers' outputs are joined; with `last`, the last layer gives the logits."""
    batch_norm: bool = False
    """Batch normalisation after each layer."""
    relu: bool = True
    """ReLU after each layer."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Share of each layer's outputs dropped in training."""
    l2: bool = False
    """Scale each node's state to unit length after each layer."""
    direction: Literal["out", "in", "both"] = "both"
    """For a model with one matrix: gather from the nodes pointed to, pointing in, or both."""


class BaselineSettings(Options):
    """The options that only some of ScaleNet's baselines have."""

    order: int = Field(1, ge=1, le=16)
    """The degree of a Chebyshev filter, or an inception model's highest order."""
    steps: int = Field(10, ge=1, le=100)
    """For `appnp`: steps of propagation."""
    teleport: float = Field(0.1, ge=0.01, le=1)
    """For `appnp`, `dig` and `digib`: the chance that a random walk starts afresh."""
    q: float = Field(0.25, ge=0, le=0.5)
    """For `magnet`: the phase of a one-way edge, in turns. 0 ignores direction."""
    definition: Literal["pyg", "paper"] = "pyg"
    """For `chebnet` and `appnp`: as PyG defines them, or as Table VI of the ScaleNet paper does."""
