"""From settings to the model that they name."""

from scalenet.models.base import Model
from scalenet.models.graph_set_network import GraphSetNetwork
from scalenet.models.neural import ModuleFactory
from scalenet.models.node_network import NodeNetwork
from scalenet.models.user_module import NodeModule
from scalenet.settings.graph_models import GraphSettings
from scalenet.settings.models import Settings


def make_model(settings: Settings, module: ModuleFactory | None = None) -> Model:
    """Unfitted. A user's `module` takes the place of the one that the settings name."""
    if module is None and issubclass(kind := settings.entry.load(), Model):
        model: Model = kind(settings)
        return model
    if isinstance(settings, GraphSettings):
        return GraphSetNetwork(settings, module)
    return NodeNetwork(settings) if module is None else NodeModule(settings, module)
