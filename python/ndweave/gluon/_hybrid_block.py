"""`HybridBlock`: a block that also runs on symbols, and so has a graph."""

import functools
from collections.abc import Callable
from typing import Any

from .. import _core, ndarray, symbol
from .._core import NDArray
from ..base import _ValueError
from ..symbol import Symbol
from . import _export
from ._block import Block
from ._dialects import in_dialect, is_np
from ._graph import BlockGraph
from ._nesting import tensors_in
from ._parameter import DeferredInitializationError, Parameter


class HybridBlock(Block):
    """A block that can be exported. It defines `forward`, or else `hybrid_forward`.

    `hybrid_forward(F, x, ...)` gets `mx.nd` or `mx.sym` as `F`, with `F.np` and `F.npx`, and gets
    the block's own parameters as keywords. Their unknown extents are inferred from its graph. With
    a plain `forward`, define `infer_shape` to set them.

    >>> class Scale(mx.gluon.HybridBlock):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.gain = self.params.get("gain", shape=(1,), init=mx.init.Constant(2))
    ...     def hybrid_forward(self, F, x, gain):
    ...         return F.broadcast_mul(x, gain)
    >>> net = Scale()
    >>> net.initialize()
    >>> net.hybridize()
    >>> net(nd.array([1, 2])).tolist()
    [2.0, 4.0]
    """

    _active = False
    _traced_graph: BlockGraph | None = None
    _can_be_traced: bool | None = None
    # The shapes and dtypes of the first call's arguments, from which `export` can trace.
    _example_inputs: Any = None
    _callback: Callable[..., object] | None = None
    _monitor_all = False
    _flags: Any = ()

    def __getstate__(self) -> dict[str, Any]:
        # A copy traces its own graph, over its own parameters.
        return vars(self) | {"_traced_graph": None}

    def register_child(self, block: Block, name: str | None = None) -> None:
        if not isinstance(block, HybridBlock):
            raise _ValueError(
                f"{type(self).__name__}: its children must be HybridBlocks, which "
                f"{type(block).__name__} is not; for a sequence, use nn.HybridSequential"
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def _register_parameter(self, name: str, parameter: Parameter | None) -> None:
        super()._register_parameter(name, parameter)
        self._clear_cached_op()

    def _clear_cached_op(self) -> None:
        vars(self).update(_traced_graph=None, _can_be_traced=None, _has_been_called=False)

    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        return (
            ()
            if self._traced_graph is None
            else (self._traced_graph.inputs, self._traced_graph.outputs)
        )

    @property
    def _cached_op(self) -> Any:
        return self._traced_graph and self._traced_graph._operator

    def hybridize(
        self, active: bool = True, backend: str | None = None, clear: bool = True, **kwargs: Any
    ) -> None:
        """Makes calls on arrays of `nd` run a graph, which is traced from `hybrid_forward` once.

        On arrays of `np`, or with a plain `forward`, the code runs as it is written. Both ways
        fuse alike, so MXNet's options, such as `static_alloc` and `backend`, have no effect.
        """
        self._active, self._flags = active, list(kwargs.items())
        if clear:
            self._clear_cached_op()
        super().hybridize(active, **kwargs)

    def optimize_for(
        self, x: Any, *args: Any, backend: str | None = None, clear: bool = False, **kwargs: Any
    ) -> None:
        """Hybridizes the block and calls it once, so that it can be exported."""
        self.hybridize(True, backend, clear, **kwargs)
        self(x, *args)

    def cast(self, dtype: Any) -> None:
        self._clear_cached_op()
        super().cast(dtype)

    def register_op_hook(self, callback: Callable[..., object], monitor_all: bool = False) -> None:
        self._callback, self._monitor_all = callback, monitor_all
        if self._traced_graph is not None:
            self._traced_graph.watch(callback, monitor_all)
        super().register_op_hook(callback, monitor_all)

    def export(self, path: Any, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Writes PATH-symbol.json and PATH-0000.params, and returns their names.

        The block must have been called. Its input is named 'data', or else 'data0', 'data1' and so
        on. `SymbolBlock.imports`, `mx.Predictor` and MXNet read the files.
        """
        return _export.export(self, path, epoch, remove_amp_cast)

    def _trace_graph(self, args: tuple[Any, ...]) -> BlockGraph:
        keeps_np = not hasattr(self.hybrid_forward, "takes_any_dialect")
        function = functools.partial(HybridBlock.forward, self)
        return BlockGraph.trace(function, args, keeps_np).bind(self)

    def _get_graph(self, *args: Any) -> tuple[list[Symbol], Symbol]:
        graph = self._traced_graph or self._trace_graph(args)
        return graph.inputs, graph.outputs

    def infer_shape(self, *args: Any) -> None:
        """Sets the unknown extents of the parameters from example inputs."""
        (self._traced_graph or self._trace_graph(args)).infer_shapes(args)

    def infer_type(self, *args: Any) -> None:
        """Sets the dtypes of the parameters from example inputs."""
        (self._traced_graph or self._trace_graph(args)).infer_types(args)

    def _has_plain_forward(self) -> bool:
        return type(self).hybrid_forward is HybridBlock.hybrid_forward

    def _infer_own_shapes(self, args: tuple[Any, ...]) -> None:
        # `forward` infers for `hybrid_forward`, since a subclass may change the arguments first.
        if self._has_plain_forward() and type(self).infer_shape is not HybridBlock.infer_shape:
            self.infer_shape(*args)

    def _prepare_first_call(self, args: tuple[Any, ...]) -> None:
        super()._prepare_first_call(args)
        if self._has_been_called:
            self._example_inputs = _export.example_of(args)

    def _own_arrays(self, args: tuple[Any, ...]) -> dict[str, Any]:
        """Finishes the block's own deferred parameters, and gives their arrays."""
        self.infer_shape(*args)
        for parameter in self._reg_params.values():
            parameter._finish_deferred_init()
        return {key: parameter.data() for key, parameter in self._reg_params.items()}

    def _run_graph(self, args: tuple[Any, ...]) -> Any:
        """The graph's results, or `NotImplemented` if the code has to run as it is written."""
        if (graph := self._traced_graph) is None:
            if self._can_be_traced is None:
                blocks: Any = self._walk_blocks()
                self._can_be_traced = not any(block._has_plain_forward() for block in blocks)
            if not self._can_be_traced:
                return NotImplemented
            graph = self._trace_graph(args)
            # A shape that depends on values is found when the layers run one by one.
            if not graph.finish_parameters(args):
                return NotImplemented
            graph.watch(self._callback, self._monitor_all)
            self._traced_graph = graph
        return graph.run(graph.arrays_of(args))

    def forward(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Calls `hybrid_forward`, or runs its graph, on the context of the first array."""
        first = x if type(x) is NDArray and not args else self._first_tensor((x, *args))
        wants_np = type(first) is not NDArray and is_np(first)
        if isinstance(first, Symbol):
            own = {key: in_dialect(it.var(), wants_np) for key, it in self._reg_params.items()}
            with self.name_scope():
                return self.hybrid_forward(symbol, x, *args, **kwargs, **own)
        ctx = first.context
        if (ctx.device_typeid, ctx.device_id) != _core.current_device():
            with ctx:
                return HybridBlock.forward(self, x, *args, **kwargs)
        if self._active and not wants_np and not kwargs:
            output = self._run_graph((x, *args))
            if output is not NotImplemented:
                return output
        if self._reg_params:
            try:
                own = {key: parameter.data() for key, parameter in self._reg_params.items()}
            except DeferredInitializationError:
                own = {}
            for key, array in (own or self._own_arrays((x, *args))).items():
                is_ready = type(array) is type(first)
                kwargs[key] = array if is_ready else in_dialect(array, wants_np)
        return self.hybrid_forward(ndarray, x, *args, **kwargs)

    def _first_tensor(self, args: tuple[Any, ...]) -> Any:
        found = list(tensors_in(args))
        symbols = sum([isinstance(it, Symbol) for it in found])
        if not found or 0 < symbols < len(found):
            kinds = ", ".join(type(it).__name__ for it in found or args)
            raise _ValueError(
                f"{self.name}: the inputs must be ndweave's arrays, or else all symbols, not "
                f"{kinds}; convert other arrays with nd.array or np.array"
            )
        return found[0]

    def hybrid_forward(self, F: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        """The computation, which a subclass defines unless it has a plain `forward`."""
        raise NotImplementedError(
            f"{type(self).__name__} must define `forward` or `hybrid_forward`"
        )
