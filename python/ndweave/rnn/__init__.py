"""Recurrent cells that unroll into symbols, and an iterator for `BucketingModule`.

>>> outputs, states = mx.rnn.LSTMCell(8).unroll(5, mx.sym.var("data"), merge_outputs=True)
>>> outputs.infer_shape(data=(32, 5, 100))[1]
[(32, 5, 8)]
"""

from .._lazy import import_submodules as _import_submodules

_import_submodules(__name__, "_base _gated _composed _fused rnn_cell rnn io")

from .io import *
from .rnn import *
from .rnn_cell import *
