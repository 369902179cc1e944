"""Data sets, the orders to read them in, and a loader that makes batches of them.

>>> pairs = mx.gluon.data.ArrayDataset(nd.arange(6).reshape(3, 2), [7, 8, 9])
>>> [(x.shape, y.tolist()) for x, y in mx.gluon.data.DataLoader(pairs, batch_size=2)]
[((2, 2), [7, 8]), ((1, 2), [9])]
"""

from ... import _lazy, _listing

_lazy.import_submodules(__name__, "sampler dataset dataloader vision")

from . import dataloader as dataloader
from . import dataset as dataset
from . import sampler as sampler
from . import vision as vision
from .dataloader import DataLoader as DataLoader
from .dataset import *
from .sampler import *

_listing.hide_all_imports(__name__)
