"""MXNet's iterators, over arrays in memory and over CSV, LibSVM, MNIST and RecordIO files.

>>> batches = mx.io.NDArrayIter(np.arange(5), np.arange(5) % 2, batch_size=2)
>>> [(batch.data[0].tolist(), batch.pad) for batch in batches]
[([0.0, 1.0], 0), ([2.0, 3.0], 0), ([4.0, 0.0], 1)]
"""

from .. import _listing
from ._arrays import NDArrayIter
from ._base import DataBatch, DataDesc, DataIter
from ._detection import ImageDetRecordIter
from ._passes import MXDataIter
from ._records import ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from ._tables import CSVIter, LibSVMIter, MNISTIter
from ._wrappers import PrefetchingIter, ResizeIter

ImageRecordIter_v1, ImageRecordUInt8Iter_v1 = ImageRecordIter, ImageRecordUInt8Iter

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter",
    "ImageRecordUInt8Iter_v1",
    "LibSVMIter",
    "MNISTIter",
    "MXDataIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]

# Pickles then name the public module.
for _name in __all__:
    globals()[_name].__module__ = __name__

_listing.hide_imports(__name__)
