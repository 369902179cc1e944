"""What MXNet adds to NumPy's dialect: layers, files, contexts and `set_np`.

>>> npx.softmax(np.zeros((1, 2))), npx.erf(np.zeros(1))
(array([[0.5, 0.5]]), array([0.]))
"""

from .. import _lazy, _listing

_lazy.import_submodules(__name__, "image random")

from .._core import waitall as waitall
from ..context import *
from ..util import is_np_shape as is_np_shape
from . import image as image
from . import random as random
from ._composed import *
from ._extensions import *
from ._layers import *

_listing.hide_all_imports(__name__)
