"""Well-known models, and the store of their trained parameters."""

from ... import _lazy

_lazy.import_submodules(__name__, "model_store vision")

from . import model_store as model_store
from . import vision as vision
