"""Layers. Each takes the arrays of `nd` or of `np`, or symbols, and answers in kind.

>>> nn = mx.gluon.nn
>>> net = nn.HybridSequential()
>>> net.add(nn.Conv2D(4, 3, activation="relu"), nn.MaxPool2D(), nn.Dense(10))
>>> net.initialize()
>>> net(nd.ones((2, 3, 8, 8))).shape, net[2].weight.shape
((2, 10), (10, 36))
"""

from ..block import *
from ._pooling import *
from .activations import *
from .basic_layers import *
from .conv_layers import *
