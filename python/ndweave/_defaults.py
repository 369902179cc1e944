"""The default float of `np`: NumPy's float64, unless something asks for MXNet's float32."""

from .np import _native

_askers: set[str] = set()


def use_float32(active: bool, asker: str = "install_as_mxnet") -> None:
    """Sets it for the whole process."""
    (_askers.add if active else _askers.discard)(asker)
    _native.use_float32(bool(_askers))


def has_asked(asker: str) -> bool:
    return asker in _askers
