from . import nn as nn
from .errors import InputError as InputError
from .estimators.cross_validation import cross_validate as cross_validate
from .estimators.public import GraphClassifier as GraphClassifier
from .estimators.public import GraphRegressor as GraphRegressor
from .estimators.public import NodeClassifier as NodeClassifier
from .estimators.public import NodeRegressor as NodeRegressor
from .estimators.public import load as load
from .estimators.scorer import Scorer as Scorer
from .graph import Graph as Graph
from .graph_set import GraphSet as GraphSet
from .io.datasets import load_dataset as load_dataset
from .io.generate import generate_graph as generate_graph
from .io.graph_sets import read_graph_set as read_graph_set
from .io.read import read_graph as read_graph
from .runs.cluster import on_cluster as on_cluster
from .scales.scaled_graph import scaled_graph as scaled_graph
from .train.checkpoints import checkpoints as checkpoints
from .train.ranks import data_parallel as data_parallel
from .workflows.compare import compare as compare
from .workflows.inspect import inspect as inspect
from .workflows.report import make_report as make_report

__version__: str
