"""`Block`: a tree of layers and parameters that is called like a function."""

import re
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, Self

from .. import name as naming
from .._core import NDArray
from ..base import _TypeError
from . import _architecture, _summary
from ._dialects import is_np
from ._hooks import HookHandle
from ._naming import _BlockScope
from ._nesting import tensors_in
from ._parameter import Contexts, Parameter, shape_is_known
from ._parameter_dict import ParameterDict, _indent, assign, load_arrays, save_arrays


def _blocks_in(value: object) -> Iterator["Block"]:
    if isinstance(value, Block):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _blocks_in(item)


class Block:
    """A layer or a model. A subclass keeps blocks and parameters as attributes, and has `forward`.

    `prefix` starts the names of its parameters. With `params`, it shares those of another block.

    >>> class Residual(mx.gluon.Block):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.dense = mx.gluon.nn.Dense(2)
    ...     def forward(self, x):
    ...         return x + self.dense(x)
    >>> net = Residual()
    >>> net.initialize(mx.init.One())
    >>> net(nd.array([[1, 2]])).tolist()
    [[4.0, 5.0]]
    """

    # Private names here are long, so that a subclass's own do not replace them.
    _has_been_called = False

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        self._empty_prefix = prefix == ""
        self._prefix, self._params = _BlockScope.create(prefix, params, self._alias())
        self._name = self._prefix.removesuffix("_")
        self._child_names = naming.NameManager()
        self._children: OrderedDict[str, Any] = OrderedDict()
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[int, Callable[..., Any]] = {}
        self._forward_pre_hooks: dict[int, Callable[..., Any]] = {}

    def _alias(self) -> str:
        return type(self).__name__.lower()

    def __repr__(self) -> str:
        lines = (f"  ({key}): {_indent(repr(it), 2)}" for key, it in self._children.items())
        return "\n".join([f"{type(self).__name__}(", "\n".join(lines), ")"])

    def __setattr__(self, name: str, value: Any) -> None:
        present = self.__dict__.get(name)
        if isinstance(present, Block | Parameter):
            kind = Block if isinstance(present, Block) else Parameter
            if not isinstance(value, kind):
                raise _TypeError(
                    f"{type(self).__name__}.{name} is a {kind.__name__}, so it cannot become "
                    f"{type(value).__name__}; remove it with `del` first"
                )
        if isinstance(value, Block | Parameter):
            if "_children" not in self.__dict__:
                raise _TypeError(f"{type(self).__name__}: call super().__init__() before {name} =")
            if isinstance(value, Block):
                self.register_child(value, name)
            else:
                self._register_parameter(name, value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        if self._children.pop(name, None) is not None or name in self._reg_params:
            self._register_parameter(name, None)

    def _register_parameter(self, name: str, parameter: Parameter | None) -> None:
        old = self._reg_params.get(name)
        if parameter is None:
            self._reg_params.pop(name, None)
        else:
            self._reg_params[name] = parameter
        if old is not None and old not in self._reg_params.values():
            self._params._params.pop(old.name, None)
            if parameter is not None:
                self._params.update({parameter.name: parameter})
        self._has_been_called = False

    def register_child(self, block: "Block", name: str | None = None) -> None:
        """Makes a block part of this one. Setting an attribute does so too."""
        if not isinstance(block, Block):
            raise _TypeError(f"{type(self).__name__}: a child must be a Block, not {block!r}")
        self._children[str(len(self._children)) if name is None else name] = block

    @property
    def prefix(self) -> str:
        """What the names of the block's parameters and nodes start with."""
        return self._prefix

    @property
    def name(self) -> str:
        """The prefix without its last underscore."""
        return self._name

    @property
    def params(self) -> ParameterDict:
        """The block's own parameters, without those of its children."""
        return self._params

    def name_scope(self) -> _BlockScope:
        """A `with` block in which new blocks are named after this one, and numbered from 0."""
        return _BlockScope(self)

    def _walk_blocks(self) -> Iterator["Block"]:
        """This block and all below it, parents first."""
        yield self
        for child in self._children.values():
            yield from child._walk_blocks()

    def _check_container_with_block(self) -> None:
        children = set(map(id, self._children.values()))
        for name, value in vars(self).items():
            if not isinstance(value, Block) and set(map(id, _blocks_in(value))) - children:
                warnings.warn(
                    f"{type(self).__name__}.{name} holds blocks that are not children, so they "
                    "are not trained or saved; use nn.Sequential or `register_child`",
                    stacklevel=3,
                )

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters of the whole tree, or those whose names start with a match of `select`."""
        self._check_container_with_block()
        found = ParameterDict(self._params.prefix)
        found.update(self.params)
        for key, parameter in self._reg_params.items():
            # A parameter that was made directly has only the name that its author gave it.
            if not parameter._is_listed and parameter not in found.values():
                parameter.name = self._params.prefix + key
                found.update({parameter.name: self._params._add(parameter)})
        if select:
            found._params = {name: it for name, it in found.items() if re.match(select, name)}
        for child in self._children.values():
            found.update(child.collect_params(select=select))
        return found

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """The parameters by their paths of attributes, such as 'features.0.weight'."""
        prefix += "." if prefix else ""
        found = {prefix + key: parameter for key, parameter in self._reg_params.items()}
        for key, child in self._children.items():
            found |= child._collect_params_with_prefix(prefix + key)
        return found

    def apply(self, fn: Callable[["Block"], object]) -> Self:
        """Calls a function on every block of the tree, children first."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialises the parameters on each context. `init` serves those without their own."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def zero_grad(self) -> None:
        """Clears every gradient."""
        self.collect_params().zero_grad()

    def reset_ctx(self, ctx: Any) -> None:
        """Moves every parameter to a context, or to each of several."""
        self.collect_params().reset_ctx(ctx)

    def cast(self, dtype: Any) -> None:
        """Converts every parameter."""
        for child in self._children.values():
            child.cast(dtype)
        for parameter in dict.fromkeys([*self.params.values(), *self._reg_params.values()]):
            parameter.cast(dtype)

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Hybridizes each `HybridBlock` in the tree."""
        for child in self._children.values():
            child.hybridize(active, **kwargs)

    def save_parameters(self, filename: Any, deduplicate: bool = False) -> None:
        """Saves the parameters by their paths of attributes, so that prefixes do not matter.

        With `deduplicate`, a shared parameter is saved under just one of its paths.
        """
        parameters = self._collect_params_with_prefix()
        if deduplicate:
            parameters = {key: it for it, key in {it: k for k, it in parameters.items()}.items()}
        save_arrays(filename, {key: it._reduce() for key, it in parameters.items()})

    def load_parameters(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Reads what `save_parameters`, `save_params` or `export` wrote. It also initialises.

        With `cast_dtype`, a dtype that differs becomes the 'current' or the 'saved' one. If the
        file does not fit, no parameter changes.
        """
        arrays = load_arrays(filename)
        by_name = self.collect_params()._params
        by_suffix = {name.removeprefix(self.prefix): it for name, it in by_name.items()}
        namings = [self._collect_params_with_prefix(), by_suffix, by_name]
        parameters = max(namings, key=lambda naming: len(naming.keys() & arrays.keys()))
        options = (allow_missing, ignore_extra, cast_dtype, dtype_source)
        assign(parameters, arrays, filename, ctx, *options)

    def save_params(self, filename: Any) -> None:
        """The older way to save, by names less the block's prefix. Prefer `save_parameters`."""
        self.collect_params().save(filename, strip_prefix=self.prefix)

    def load_params(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> None:
        """The older name of `load_parameters`."""
        self.load_parameters(filename, ctx, allow_missing, ignore_extra)

    def save(self, prefix: str) -> None:
        """Writes the parameters to PREFIX-model.params, and any graphs to PREFIX-model.json."""
        _architecture.save(self, prefix)

    def load(self, prefix: str) -> None:
        """Reads what `save` wrote, into a model that was built in the same way."""
        _architecture.load(self, prefix)

    def register_forward_pre_hook(self, hook: Callable[..., object]) -> HookHandle:
        """Calls `hook(block, inputs)` before each call."""
        return HookHandle().attach(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., object]) -> HookHandle:
        """Calls `hook(block, inputs, output)` after each call."""
        return HookHandle().attach(self._forward_hooks, hook)

    def register_op_hook(self, callback: Callable[..., object], monitor_all: bool = False) -> None:
        """Calls `callback(name, operator, array)` for each result in the hybridized blocks.

        With `monitor_all`, it also sees the operators' inputs.
        """
        for child in self._children.values():
            child.register_op_hook(callback, monitor_all)

    def summary(self, *inputs: Any) -> None:
        """Calls the block, and prints each layer's output shape and count of parameters."""
        print(_summary.describe(self, inputs))

    def _prepare_first_call(self, args: tuple[Any, ...]) -> None:
        """At the first call with arrays, parameters take their dialect and their shapes."""
        if not isinstance(first := next(tensors_in(args), None), NDArray):
            return
        parameters = self._reg_params.values()
        if is_np(first):
            for parameter in parameters:
                parameter._use_np()
        if any(it._deferred_init and not shape_is_known(it._shape) for it in parameters):
            self._infer_own_shapes(args)
        for parameter in parameters:
            if shape_is_known(parameter._shape):
                parameter._finish_deferred_init()
        self._has_been_called = True

    def _infer_own_shapes(self, args: tuple[Any, ...]) -> None:
        if infer_shape := getattr(self, "infer_shape", None):
            infer_shape(*args)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks:
            for hook in list(self._forward_pre_hooks.values()):
                hook(self, args)
        if not self._has_been_called:
            self._prepare_first_call(args)
        output = self.forward(*args, **kwargs)
        if self._forward_hooks:
            for hook in list(self._forward_hooks.values()):
                hook(self, args, output)
        return output

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The computation, which a subclass defines."""
        raise NotImplementedError(f"{type(self).__name__} must define `forward`")
