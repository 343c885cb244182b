"""Options that concern held-out labels and output files, not a model."""

from pathlib import Path

from pydantic import Field

from scalenet.settings.base import Options


class EvaluationSettings(Options):
    """Which labels are held out."""

    split_index: int = Field(0, ge=0)
    """Which of the graph's stored splits to use, counted from 0."""
    val_share: float = Field(0.2, gt=0, le=0.45)
    """Share of the labels kept for making choices, where no validation labels are given."""
    test_share: float = Field(0.2, gt=0, le=0.45)
    """Share of the labels kept for the scores, where no split is given."""
    split_by: str | None = None
    """random, time, or a column of groups or dates. By default, as suits the rows to predict."""
    refit: bool | None = None
    """Once scored, learn from every label. By default it does, unless a split is given."""


class OutputSettings(Options):
    """What `fit` writes."""

    output: Path | None = None
    """The folder for the model, predictions and scores. By default a new one in scalenet-output."""
    overwrite: bool = False
    """Replace earlier results."""
    embeddings: bool = False
    """Also write a vector for each node, to embeddings.parquet."""
    removals: int | None = Field(default=None, ge=0)
    """Most scales and columns for the report to try the model without. By default, by size."""


class InspectSettings(Options):
    split_index: int = Field(0, ge=0)
    """Which of a dataset's stored splits to use."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the split, where the graph has none."""
    split_by: str | None = None
    """As for `fit`: random, time, or a column of groups or dates."""
    all_labels: bool = False
    """Count test labels too, in homophily and agreement. The ridge models never see them."""
