"""MXNet's first way to write an operator in Python, on top of `CustomOp`."""

import itertools
from collections.abc import Sequence
from typing import Any

from . import operator, symbol
from ._core import NDArray

_numbers = itertools.count()


class PythonOp:
    """An operator whose instance is called with symbols. New code should use `CustomOp`.

    `forward` and `backward` write their results in place, into arrays that start as zeros.
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def __call__(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        return self.get_symbol(*args, **kwargs)

    def get_symbol(self, *args: Any, **kwargs: Any) -> symbol.Symbol:
        """A node that applies this operator to symbols."""
        name = f"{type(self).__name__}_{next(_numbers)}"
        operator.register(name)(type(name, (_Description,), {"owner": self}))
        return symbol.Custom(*args, op_type=name, **kwargs)

    def forward(self, in_data: list[Any], out_data: list[Any]) -> None:
        """By default, copies the first input."""
        out_data[0][:] = in_data[0]

    def backward(
        self, out_grad: list[Any], in_data: list[Any], out_data: list[Any], in_grad: list[Any]
    ) -> None:
        """By default, gives the first input a gradient of ones."""
        in_grad[0][:] = 1

    def infer_shape(self, in_shape: list[Any]) -> Sequence[Any]:
        """The shapes of the inputs and those of the outputs."""
        return in_shape, [in_shape[0]]

    def list_arguments(self) -> list[str]:
        """The names of the inputs."""
        return ["data"]

    def list_outputs(self) -> list[str]:
        """The names of the outputs."""
        return ["output"]

    def need_top_grad(self) -> bool:
        """Whether `backward` reads `out_grad`. A loss does not."""
        return self.need_top_grad_

    def _run(self, method: Any, *lists: list[NDArray]) -> None:
        """Calls a method with lists of arrays, the last of which it writes."""
        method(*lists)


class NDArrayOp(PythonOp):
    """A `PythonOp` whose methods get `NDArray`s."""


class NumpyOp(PythonOp):
    """A `PythonOp` whose methods get NumPy's arrays.

    >>> class Double(mx.operator.NumpyOp):
    ...     def forward(self, in_data, out_data):
    ...         np.multiply(in_data[0], 2, out=out_data[0])
    >>> Double()(mx.sym.var("x")).eval(x=nd.ones(2))[0].tolist()
    [2.0, 2.0]
    """

    def _run(self, method: Any, *lists: list[NDArray]) -> None:
        copies = [[array.asnumpy() for array in arrays] for arrays in lists]
        method(*copies)
        for result, values in zip(lists[-1], copies[-1], strict=True):
            result[...] = values


class _Computation(operator.CustomOp):
    def __init__(self, owner: PythonOp) -> None:
        self.owner = owner

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        self.owner._run(self.owner.forward, in_data, out_data)

    def backward(
        self, req: Any, out_grad: Any, in_data: Any, out_data: Any, in_grad: Any, aux: Any
    ) -> None:
        self.owner._run(self.owner.backward, out_grad, in_data, out_data, in_grad)


class _Description(operator.CustomOpProp):
    owner: PythonOp

    def __init__(self) -> None:
        super().__init__(self.owner.need_top_grad())

    def list_arguments(self) -> list[str]:
        return self.owner.list_arguments()

    def list_outputs(self) -> list[str]:
        return self.owner.list_outputs()

    def infer_shape(self, in_shape: list[Any]) -> Sequence[Any]:
        return self.owner.infer_shape(in_shape)

    def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> operator.CustomOp:
        return _Computation(self.owner)
