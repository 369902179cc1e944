"""Less common layers and cells, and a ready-made training loop."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ... import _lazy

if _TYPE_CHECKING:
    from . import cnn as cnn
    from . import estimator as estimator
    from . import nn as nn
    from . import rnn as rnn

_lazy.at_first_use(__name__, "cnn data estimator nn rnn")
