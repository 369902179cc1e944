"""MXNet's contributed modules. Each is imported at its first use."""

from .. import _missing

_missing.explain(__name__)
