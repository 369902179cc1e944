"""Recurrent layers, which take whole sequences, and cells, which take one step.

>>> layer = mx.gluon.rnn.LSTM(8, num_layers=2)
>>> layer.initialize()
>>> output, (hidden, cell) = layer(nd.ones((5, 3, 4)), layer.begin_state(batch_size=3))
>>> output.shape, hidden.shape
((5, 3, 8), (2, 3, 8))
"""

from ... import _lazy

_lazy.import_submodules(__name__, "rnn_cell rnn_layer")

from .rnn_cell import *
from .rnn_layer import *
