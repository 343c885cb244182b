"""Torch modules, one family a file."""

from scalenet.nn.scalenet import ScaleConv as ScaleConv
from scalenet.nn.scalenet import ScaleNet as ScaleNet
