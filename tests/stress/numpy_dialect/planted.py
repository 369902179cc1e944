"""Stand-ins for `ndweave.np` with a fault of one kind each, for the tester to find."""

import contextlib
from types import SimpleNamespace

from ndweave import np


def _with(name, function):
    return name, SimpleNamespace(**{"array": np.array, "asarray": np.asarray, name: function})


def _never_raising(*args, **options):
    with contextlib.suppress(Exception):
        return np.sum(*args, **options)


def _clobbering(a, *args, **options):
    result = np.sort(a, *args, **options)
    with contextlib.suppress(Exception):
        a[...] = 1
    return result


def _changed(name, change):
    return _with(name, lambda *args, **options: change(getattr(np, name)(*args, **options)))


FAULTS = {
    "a value": _changed("exp", lambda it: it * 1.001),
    "a dtype": _changed("argmax", lambda it: it.astype("int32")),
    "an array for a scalar": _changed("sum", np.asarray),
    "a copy for a view": _changed("transpose", np.copy),
    "a missing error": _with("sum", _never_raising),
    "a write to an operand": _with("sort", _clobbering),
}
