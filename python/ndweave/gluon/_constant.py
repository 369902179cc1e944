"""`Constant`: a parameter that training leaves alone."""

from typing import Any

from .. import initializer, ndarray
from .._core import NDArray
from ._parameter import Parameter


class Constant(Parameter):
    """Fixed values that move, convert and are saved with a model. A list becomes float32.

    >>> table = mx.gluon.Constant("table", [1, 2])
    >>> table.initialize()
    >>> table.data().tolist(), table.grad_req
    ([1.0, 2.0], 'null')
    """

    def __init__(self, name: str, value: Any) -> None:
        self.value = value = value if isinstance(value, NDArray) else ndarray.array(value)
        super().__init__(name, "null", value.shape, value.dtype, differentiable=False)
        # A function stays out of a graph's JSON, where an initialiser would list every value.
        self.init = _Copy(value)

    def __repr__(self) -> str:
        return f"Constant {self.name} (shape={self.shape}, dtype={self.dtype})"


class _Copy:
    def __init__(self, value: NDArray) -> None:
        self._value = value

    def __call__(self, name: initializer.InitDesc, array: NDArray) -> None:
        self._value.copyto(array)
