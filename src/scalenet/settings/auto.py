"""Options of the models that choose for themselves."""

from typing import Literal

from scalenet.settings.base import Options

Effort = Literal["quick", "standard", "thorough"]


class AutoSettings(Options):
    effort: Effort = "standard"
    """For `auto`: how many models to try, and for how long."""
    learn_from_val: bool = True
    """For `auto`: once the choices are made, learn from the validation labels too."""


class GridSettings(Options):
    store: str = "scalenet-runs"
    """For `grid`: the folder that keeps finished runs, so that a stopped search resumes."""
