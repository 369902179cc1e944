"""`ParameterDict`: parameters by name, and what is done to all of them at once."""

import re
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Any

import numpy

from .. import _core, initializer, ndarray, util
from .._core import NDArray
from ..base import _AssertionError, _ValueError
from ..context import Context
from ._constant import Constant
from ._parameter import Contexts, Parameter


def _brief_print_list(lst: Any, limit: int = 7) -> str:
    """The first and the last few items, quoted."""
    items = [f"'{item}'" for item in lst]
    if len(items) > limit:
        items[limit // 2 : -(limit + 1) // 2 :] = ["..."]
    return ", ".join(items)


def _indent(s_: str, numSpaces: int) -> str:
    """Indents every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def save_arrays(filename: Any, arrays: Mapping[str, NDArray]) -> None:
    """MXNet reads only the layout of its own shape mode, which `set_np` changes."""
    with util.np_shape(util.is_np_shape() or util.is_np_array()):
        ndarray.save(filename, arrays)


def load_arrays(filename: Any) -> dict[str, NDArray]:
    """The arrays in a file, without the marks 'arg:' and 'aux:' that `export` adds."""
    saved = ndarray.load(filename) or {}
    if not isinstance(saved, dict):
        raise _ValueError(f"the arrays in {filename} have no names, so they are not parameters")
    return unmarked(saved)


def unmarked(arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    return {re.sub("^(arg|aux):", "", name): array for name, array in arrays.items()}


def assign(
    parameters: Mapping[str, Parameter],
    arrays: Mapping[str, NDArray],
    source: Any,
    ctx: Contexts,
    allow_missing: bool,
    ignore_extra: bool,
    cast_dtype: bool,
    dtype_source: str,
) -> None:
    """Gives parameters the arrays of the same names. After an error, none of them has changed."""
    # A shared parameter has several names, of which one is enough.
    found = {parameters[name]: array for name, array in arrays.items() if name in parameters}
    if not allow_missing and (lacking := [k for k, it in parameters.items() if it not in found]):
        raise _AssertionError(
            f"Parameter {_brief_print_list(lacking)} is missing in {source}, which has "
            f"{_brief_print_list(arrays)}; pass allow_missing=True to leave it as it is"
        )
    if not ignore_extra and (extra := [name for name in arrays if name not in parameters]):
        raise _AssertionError(
            f"Parameter {_brief_print_list(extra)} in {source} is not in the model, which has "
            f"{_brief_print_list(parameters)}; pass ignore_extra=True to skip it"
        )
    for parameter, array in found.items():
        parameter._check_loadable(array, cast_dtype, dtype_source)
    for parameter, array in found.items():
        parameter._load_init(array, ctx, cast_dtype=cast_dtype, dtype_source=dtype_source)


class ParameterDict:
    """Parameters by their full names. `get` adds `prefix`, and also looks in `shared`.

    >>> params = mx.gluon.ParameterDict("net_")
    >>> params.get("weight", shape=(2, 0)) is params.get("weight", shape=(2, 3))
    True
    >>> list(params), params["net_weight"].shape
    (['net_weight'], (2, 3))
    """

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self._prefix, self._shared = prefix, shared
        self._params: dict[str, Parameter] = {}

    def __repr__(self) -> str:
        lines = "\n".join(f"  {parameter}" for parameter in self.values())
        return f"{self._prefix}{' ' if self._prefix else ''}(\n{lines}\n)"

    def __getitem__(self, key: str) -> Parameter:
        return self._params[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __contains__(self, key: object) -> bool:
        return key in self._params

    def __len__(self) -> int:
        return len(self._params)

    def __bool__(self) -> bool:
        # Programs test `if params` for None, and an empty dict may still have a prefix to share.
        return True

    def items(self) -> ItemsView[str, Parameter]:
        return self._params.items()

    def keys(self) -> KeysView[str]:
        return self._params.keys()

    def values(self) -> ValuesView[Parameter]:
        return self._params.values()

    @property
    def prefix(self) -> str:
        """What `get` puts before a name."""
        return self._prefix

    def _get_impl(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def _add(self, parameter: Parameter) -> Parameter:
        parameter._is_listed = True
        self._params[parameter.name] = parameter
        return parameter

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter of this name, made from the keywords if it is new.

        One that exists must agree with the keywords, which fill in what it lacks.
        """
        if (parameter := self._get_impl(self._prefix + name)) is None:
            return self._add(Parameter(self._prefix + name, **kwargs))
        for key, value in kwargs.items():
            # These only say how a new parameter starts and is stored.
            if value is None or key in ("allow_deferred_init", "stype", "grad_stype"):
                continue
            key = "_differentiable" if key == "differentiable" else key
            present = getattr(parameter, key, None)
            if present is None or key == "shape":
                setattr(parameter, key, value)
            elif not _agree(key, present, value):
                raise _AssertionError(
                    f"Parameter {parameter.name!r} exists with {key}={present!r}, so it cannot "
                    f"be shared with {key}={value!r}"
                )
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        """The `Constant` of this name, made from `value` if it is new."""
        if (constant := self._get_impl(name := self._prefix + name)) is None:
            if value is None:
                raise KeyError(f"there is no constant {name!r}; give a value to make one")
            return self._add(Constant(name, value))
        if value is not None and not (
            isinstance(constant, Constant)
            and numpy.array_equal(constant.value.asnumpy(), Constant(name, value).value.asnumpy())
        ):
            raise _AssertionError(f"{name!r} exists, and is not a constant with these values")
        return constant

    def update(self, other: "ParameterDict | Mapping[str, Parameter]") -> None:
        """Adds the parameters of another dict. Two different ones cannot have one name."""
        for name, parameter in other.items():
            if self._params.get(name, parameter) is not parameter:
                raise _AssertionError(
                    f"two parameters are named {name!r}; give their blocks different prefixes"
                )
        self._params.update(other.items())

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """Initialises every parameter. `init` serves those that have none of their own."""
        init = init if callable(init) else initializer.create(init or "uniform")
        if verbose:
            init.set_verbosity(True)
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit=force_reinit)

    def zero_grad(self) -> None:
        """Clears every gradient."""
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Context | Sequence[Context]) -> None:
        """Moves every parameter."""
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        """The contexts that any parameter is on."""
        return list(dict.fromkeys(ctx for it in self.values() for ctx in it.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Sets an attribute of every parameter, as in `setattr("grad_req", "null")`."""
        for parameter in self.values():
            setattr(parameter, name, value)

    def _check_prefix(self, prefix: str) -> None:
        if others := [name for name in self if not name.startswith(prefix)]:
            raise _AssertionError(
                f"{_brief_print_list(others)} does not start with {prefix!r}; make child blocks "
                "inside `with self.name_scope()`, or use save_parameters and load_parameters"
            )

    def save(self, filename: Any, strip_prefix: str = "") -> None:
        """Saves the values under their full names, less `strip_prefix`."""
        self._check_prefix(strip_prefix)
        start = len(strip_prefix)
        save_arrays(filename, {it.name[start:]: it._reduce() for it in self.values()})

    def load(
        self,
        filename: Any,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Reads what `save` or `export` wrote. See `Block.load_parameters` for the options."""
        options = (allow_missing, ignore_extra, restore_prefix, filename, cast_dtype, dtype_source)
        self.load_dict(load_arrays(filename), ctx, *options)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        filename: Any = None,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """As `load`, from arrays by name. `filename` is only for errors."""
        self._check_prefix(restore_prefix)
        arrays = {restore_prefix + name: array for name, array in unmarked(param_dict).items()}
        options = (allow_missing, ignore_extra, cast_dtype, dtype_source)
        assign(self._params, arrays, filename or "the dict", ctx, *options)


def _agree(key: str, present: Any, value: Any) -> bool:
    if key == "dtype":
        return _core.dtype_name(present) == _core.dtype_name(value)
    if key == "init":
        present, value = (it if callable(it) else initializer.create(it) for it in (present, value))
    return bool(present == value)
