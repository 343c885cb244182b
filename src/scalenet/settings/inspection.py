"""Options of `inspect`."""

from pydantic import Field

from scalenet.settings.base import Options


class InspectSettings(Options):
    split_index: int = Field(0, ge=0)
    """Which of a dataset's stored splits to use."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seed of the split, where the graph has none."""
    all_labels: bool = False
    """Count test labels too, in homophily and agreement. The probes never see them."""
