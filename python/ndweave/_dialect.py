"""Chooses the dialect of `np`. It is MXNet's while `set_np` or the `mxnet` alias asks for that."""

from . import _core

_askers: set[str] = set()


def use_mxnet_dialect(active: bool, asker: str = "install_as_mxnet") -> None:
    """Adds or withdraws one request for MXNet's dialect, which holds for the whole process."""
    (_askers.add if active else _askers.discard)(asker)
    _core.np.set_mxnet_dialect(bool(_askers))


def has_asked(asker: str) -> bool:
    return asker in _askers
