"""`numpy.testing`, whose assertions see our arrays as NumPy's own.

>>> np.testing.assert_equal(np.arange(2), [0, 1])
"""

import functools as _functools
from typing import Any as _Any

import numpy.testing as _theirs

from . import _fallback, _forwarding


def _on_numpy_arrays(assertion: _Any) -> _Any:
    @_functools.wraps(assertion)
    def check(*args: _Any, **kwargs: _Any) -> _Any:
        __tracebackhide__ = True  # for pytest
        return _fallback.call(assertion, args, kwargs, wraps_results=False)

    return check


for _name in _theirs.__all__:
    if _name.startswith("assert_") and _name.endswith(("equal", "close", "less", "ulp")):
        globals()[_name] = _on_numpy_arrays(getattr(_theirs, _name))

_forwarding.forward_missing_names("numpy.testing", __name__)
