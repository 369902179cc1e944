"""Helpers for tests and examples: comparisons, random arrays, checks of symbols, and downloads.

>>> from ndweave.test_utils import assert_almost_equal, rand_ndarray
>>> x = rand_ndarray((3, 4), "csr", density=0.5)
>>> assert_almost_equal(x * 2, x.asnumpy() + x.asnumpy())
"""

# Programs import `*` from MXNet's module and then use what that had imported, so these are offered.
import json as json
import logging as logging
import numbers as numbers
import os as os
import platform as platform
import sys as sys
import time as time
from collections import OrderedDict as OrderedDict
from contextlib import contextmanager as contextmanager

import numpy as _numpy

import ndweave as _ndweave

from .._lazy import import_submodules as _import_submodules

_import_submodules(__name__, "_setting _comparing _arrays _symbols _training _sampling _downloads")

from ..context import Context as Context
from ..context import current_context as current_context
from ..ndarray import array as array
from ..symbol import Symbol as Symbol
from ..util import getenv as getenv
from ..util import setenv as setenv
from ..util import use_np as use_np
from ._arrays import *
from ._comparing import *
from ._downloads import *
from ._sampling import *
from ._setting import *
from ._symbols import *
from ._training import *

mx, np, rnd = _ndweave, _numpy, _numpy.random
