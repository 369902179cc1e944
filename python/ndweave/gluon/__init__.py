"""Layers with parameters, losses and training, for the arrays of `nd` and of `np`.

>>> net = mx.gluon.nn.Dense(1, use_bias=False)
>>> net.initialize(mx.init.Zero())
>>> trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
>>> with mx.autograd.record():
...     loss = mx.gluon.loss.L2Loss()(net(nd.array([[1, 2]])), nd.array([1]))
>>> loss.backward()
>>> trainer.step(batch_size=1)
>>> net.weight.data().tolist()
[[0.5, 1.0]]
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from .. import _lazy, _listing

_lazy.import_submodules(__name__, "parameter block nn loss trainer utils")

from . import block as block
from . import loss as loss
from . import nn as nn
from . import parameter as parameter
from . import trainer as trainer
from . import utils as utils
from .block import *
from .parameter import *
from .trainer import *

if _TYPE_CHECKING:
    from . import contrib as contrib
    from . import rnn as rnn

_listing.hide_all_imports(__name__)
_lazy.at_first_use(__name__, "contrib data model_zoo rnn")
