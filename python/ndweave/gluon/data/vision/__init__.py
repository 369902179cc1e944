"""Data sets of pictures, and the `transforms` that prepare them."""

from .... import _lazy

_lazy.import_submodules(__name__, "datasets transforms")

from . import datasets as datasets
from . import transforms as transforms
from .datasets import *
