"""The graph of a block: tracing it, inferring its parameters' shapes, and running it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from .. import ndarray, symbol
from ..base import _AssertionError, _ValueError
from ..symbol import Symbol
from ._dialects import in_dialect, is_np
from ._nesting import _flatten, _regroup, tensors_in
from ._parameter import Parameter, _device, shape_is_known

if TYPE_CHECKING:
    from ._block import Block


def input_names(count: int) -> list[str]:
    return ["data"] if count == 1 else [f"data{at}" for at in range(count)]


def _without_last_nones(nesting: list[Any]) -> list[Any]:
    """An argument that is left out counts as None."""
    while nesting[-1:] == [-1]:
        nesting = nesting[:-1]
    return nesting


class BlockGraph:
    """Symbols for a block's inputs and outputs, with the nesting of each. `bind` lets it run."""

    def __init__(
        self, inputs: Sequence[Symbol], outputs: Symbol, in_format: Any, out_format: Any
    ) -> None:
        self.inputs, self.outputs = list(inputs), in_dialect(outputs, False)
        self.in_format, self.out_format = in_format, out_format
        self.parameters: dict[str, Parameter] = {}

    @classmethod
    def trace(cls, function: Callable[..., Any], args: Sequence[Any], keeps_np: bool) -> Self:
        """Calls a function with a variable in the place of each array."""
        leaves, in_format = _flatten(args, "inputs")
        names = input_names(sum(leaf is not None for leaf in leaves))
        inputs = [symbol.var(name) for name in names]
        unused = iter(inputs)
        variables = [
            None if leaf is None else in_dialect(next(unused), keeps_np and is_np(leaf))
            for leaf in leaves
        ]
        results, out_format = _flatten(function(*_regroup(variables, in_format)), "outputs")
        outputs = [in_dialect(result, False) for result in results if result is not None]
        return cls(inputs, symbol.Group(outputs), in_format, out_format)

    def bind(self, block: "Block") -> Self:
        """Finds an input or one of the block's parameters for each variable."""
        known = {it.name: it for it in block._collect_params_with_prefix().values()}
        known |= {it.name: it for it in block.collect_params().values()}
        positions = {variable.name: at for at, variable in enumerate(self.inputs)}
        names = self.outputs.list_inputs()
        if unknown := [name for name in names if name not in positions and name not in known]:
            raise _AssertionError(
                f"{block.name}: the graph reads {unknown}, which is neither an input nor a "
                "parameter; make every block that it calls an attribute or a child"
            )
        self.parameters = {name: known[name] for name in names if name not in positions}
        self._sources: list[Any] = [self.parameters.get(name) or positions[name] for name in names]
        self._operator = ndarray.CachedOp(self.outputs)
        self._nones = _nones(self.out_format)
        for parameter in self.parameters.values():
            parameter._graphs.add(self)
        return self

    def _infer(self, what: str, arrays: Sequence[Any]) -> dict[Parameter, Any]:
        """What follows for each parameter from the shapes or the dtypes of the inputs."""
        used = set(self.outputs.list_inputs())
        given = {
            str(variable.name): getattr(array, "shape" if what == "shape" else "dtype")
            for variable, array in zip(self.inputs, arrays, strict=True)
            if variable.name in used
        }
        arguments, _, states = getattr(self.outputs, f"infer_{what}_partial")(**given)
        names = self.outputs.list_arguments() + self.outputs.list_auxiliary_states()
        found = zip(names, arguments + states, strict=True)
        return {self.parameters[name]: it for name, it in found if it and name in self.parameters}

    def infer_shapes(self, args: Sequence[Any]) -> None:
        for parameter, shape in self._infer("shape", list(tensors_in(args))).items():
            parameter.shape = shape

    def infer_types(self, args: Sequence[Any]) -> None:
        for parameter, dtype in self._infer("type", list(tensors_in(args))).items():
            parameter.cast(dtype)

    def finish_parameters(self, args: Sequence[Any]) -> bool:
        """Initialises the deferred parameters, and says whether all now have values."""
        waiting = [it for it in self.parameters.values() if it._data is None]
        if not all(shape_is_known(parameter._shape) for parameter in waiting):
            self.infer_shapes(args)
        for parameter in waiting:
            if shape_is_known(parameter._shape):
                parameter._finish_deferred_init()
        return all(parameter._data is not None for parameter in waiting)

    def arrays_of(self, args: Sequence[Any]) -> list[Any]:
        """The arrays among the arguments, which must be nested as when the graph was traced."""
        leaves, nesting = _flatten(args, "inputs")
        if nesting != self.in_format and (
            _without_last_nones(nesting) != _without_last_nones(self.in_format)
        ):
            raise _ValueError(
                f"the block's graph takes arguments nested as {self.in_format}, not {nesting}, "
                "where 0 is an array and -1 is None; call `hybridize` again for a new graph"
            )
        arrays = [leaf for leaf in leaves if leaf is not None]
        if len(arrays) > 1 and len({_device(array.context) for array in arrays}) > 1:
            contexts = [array.context for array in arrays]
            raise _ValueError(f"a graph runs on one context, but its inputs are on {contexts}")
        return arrays

    def run(self, arrays: list[Any]) -> Any:
        results = self._operator(
            *[arrays[it] if type(it) is int else it.data() for it in self._sources]
        )
        if self.out_format == 0:
            return results
        return self.nested(results if isinstance(results, list) else [results])

    def nested(self, results: list[Any]) -> Any:
        unused = iter(results)
        return _regroup([None if it else next(unused) for it in self._nones], self.out_format)

    def watch(self, callback: Callable[..., object] | None, monitor_all: bool) -> None:
        if callback is None:
            return
        variables = set(self.outputs.list_inputs())

        def show(name: str, operator: str, array: Any) -> None:
            if name not in variables:  # Each is shown as an input of the nodes that read it.
                callback(name, operator, array)

        self._operator._register_op_hook(show, monitor_all)


def _nones(nesting: Any) -> list[bool]:
    """Whether each leaf is None."""
    if isinstance(nesting, list):
        return [is_none for inner in nesting for is_none in _nones(inner)]
    return [True] if nesting < 0 else [False] * max(nesting, 1)
