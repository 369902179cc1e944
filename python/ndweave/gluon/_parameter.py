"""`Parameter`: one weight of a model, with a copy and a gradient on each device."""

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy

from .. import _core, autograd, initializer, ndarray, symbol, util
from .._core import NDArray
from ..base import MXNetError, _AssertionError
from ..context import Context, cpu, current_context
from ._dialects import in_dialect

if TYPE_CHECKING:
    from .trainer import Trainer

Contexts = Context | Sequence[Context] | None

_STORAGE_TYPES = ("default", "row_sparse", "csr")


class DeferredInitializationError(MXNetError):
    """A parameter has no values yet, because its shape will come from the first batch."""


class _Deferred(NamedTuple):
    """What `initialize` was given, and any values that `set_data` has given since."""

    init: Any
    ctx: list[Context]
    default_init: Any
    data: NDArray | None


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether there is a shape, and none of its extents is 0 or -1, which mean unknown.

    >>> mx.gluon.utils.shape_is_known((3, 0))
    False
    """
    return shape is not None and all(extent > 0 for extent in shape)


def listed(ctx: Contexts) -> list[Context]:
    contexts = [ctx or current_context()] if isinstance(ctx, Context | None) else list(ctx)
    if not contexts or not all(isinstance(it, Context) for it in contexts):
        raise _AssertionError(f"expected a context such as mx.cpu() or a list of them, not {ctx!r}")
    return contexts


def _device(ctx: Context) -> tuple[bool, int]:
    """Pinned and shared memory count as the CPU of the same number."""
    return ctx.device_typeid == 2, ctx.device_id


class Parameter:
    """A weight. It has no values until it is initialised or loaded.

    An extent of 0 or -1 is unknown. With `allow_deferred_init`, the first batch decides it.
    `grad_req` is 'write', 'add' or 'null', as for `attach_grad`. An optimiser multiplies its
    learning rate and its decay by `lr_mult` and `wd_mult`. `init` comes before the initialiser of
    the whole model. `stype` and `grad_stype` are the storage types of the values and the gradient.

    >>> scale = mx.gluon.Parameter("scale", shape=(2,), init="ones")
    >>> scale.initialize()
    >>> with mx.autograd.record():
    ...     y = scale.data() * nd.array([3, 4])
    >>> y.backward()
    >>> scale.grad().tolist()
    [3.0, 4.0]
    """

    # Whether the arrays are those of `np`, and whether a `ParameterDict` has taken the parameter.
    _is_np = False
    _is_listed = False
    # GluonNLP copies this from one parameter to another. Nothing reads it.
    _ctx_map = None

    def __init__(
        self,
        name: str,
        grad_req: str = "write",
        shape: int | Sequence[int] | None = None,
        dtype: Any = numpy.float32,
        lr_mult: float = 1.0,
        wd_mult: float = 1.0,
        init: Any = None,
        allow_deferred_init: bool = False,
        differentiable: bool = True,
        stype: str = "default",
        grad_stype: str = "default",
    ) -> None:
        if stype not in _STORAGE_TYPES or grad_stype not in _STORAGE_TYPES:
            raise _AssertionError(
                f"Parameter {name!r}: `stype` and `grad_stype` must be among {_STORAGE_TYPES}, "
                f"not {stype!r} and {grad_stype!r}"
            )
        self.name, self.lr_mult, self.wd_mult, self.init = name, lr_mult, wd_mult, init
        self._dtype, self._stype, self._grad_stype = dtype, stype, grad_stype
        self._allow_deferred_init, self._differentiable = allow_deferred_init, differentiable
        self._data: list[NDArray] | None = None
        self._grad: list[NDArray] | None = None
        self._ctx_list: list[Context] = []
        self._deferred_init: _Deferred | tuple[()] = ()
        self._shape: tuple[int, ...] | None = None
        self._forget_users()
        self._grad_req = "null"
        self.grad_req = grad_req
        if shape is not None:
            self.shape = shape

    def _forget_users(self) -> None:
        # Trainers and graphs hold their parameters. Weak links back let all be freed at once.
        self._find_trainer: Callable[[], Trainer | None] = lambda: None
        self._graphs: weakref.WeakSet[Any] = weakref.WeakSet()
        self._var: symbol.Symbol | None = None

    def __getstate__(self) -> dict[str, Any]:
        users = ("_find_trainer", "_graphs", "_var")
        return {key: value for key, value in vars(self).items() if key not in users}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_users()
        # A copied array is no longer a variable.
        if self._data is not None:
            self._init_grad(self._grad)

    def __repr__(self) -> str:
        return f"Parameter {self.name} (shape={self.shape}, dtype={self.dtype})"

    @property
    def grad_req(self) -> str:
        """'write', 'add' or 'null'. Setting 'null' freezes the parameter."""
        return self._grad_req

    @grad_req.setter
    def grad_req(self, request: str) -> None:
        if request not in ("write", "add", "null"):
            raise _AssertionError(
                f"Parameter {self.name!r}: `grad_req` is 'write', 'add' or 'null', not {request!r}"
            )
        request = request if self._differentiable else "null"
        if request != self._grad_req:
            self._grad_req = request
            if self._data is not None:
                self._init_grad()

    @property
    def dtype(self) -> Any:
        """The dtype. Setting it is a `cast`."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        self.cast(dtype)

    @property
    def shape(self) -> Any:
        """The shape, or None. An unknown extent is 0, or -1 under `np_shape`, and can be set."""
        if self._shape is None:
            return None
        unknown = -1 if _core.is_np_shape() else 0
        return tuple(extent if extent > 0 else unknown for extent in self._shape)

    @shape.setter
    def shape(self, shape: int | Sequence[int]) -> None:
        self._shape = self._merged_shape(shape)
        if self._var is not None:
            self.var()

    def _merged_shape(self, shape: int | Sequence[int]) -> tuple[int, ...]:
        new = tuple(max(int(extent), 0) for extent in numpy.atleast_1d(shape))
        old = new if self._shape is None else self._shape
        pairs = list(zip(old, new, strict=False))
        if len(old) != len(new) or any(a != b and a > 0 and b > 0 for a, b in pairs):
            raise _AssertionError(f"Parameter {self.name!r} has the shape {self.shape}, not {new}")
        return tuple(map(max, pairs))

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        default_init: Any = None,
        force_reinit: bool = False,
    ) -> None:
        """Makes the values on each context, now or once the shape is known.

        The first of `init`, the parameter's own `init` and `default_init` fills them.
        """
        if self._data is not None and not force_reinit:
            warnings.warn(
                f"Parameter {self.name!r} is already initialized, and keeps its values; pass "
                "force_reinit=True for new ones",
                stacklevel=2,
            )
            return
        if not (shape_is_known(self._shape) or self._allow_deferred_init):
            raise _AssertionError(
                f"Parameter {self.name!r} has the unknown shape {self.shape}; give the whole "
                "shape, or allow_deferred_init=True"
            )
        self._is_np = self._is_np or util.is_np_array()
        overall = default_init or initializer.Uniform()
        self._deferred_init = _Deferred(init or self.init or overall, listed(ctx), overall, None)
        if shape_is_known(self._shape):
            self._finish_deferred_init()

    def _finish_deferred_init(self) -> None:
        if not self._deferred_init:
            return
        if not shape_is_known(self._shape):
            raise self._absence()
        init, contexts, overall, data = self._deferred_init
        if data is None:
            data = _core.zeros_in(self._stype, self.shape, cpu(), self._dtype)
            init, overall = (
                it if callable(it) else initializer.create(it) for it in (init, overall)
            )
            # `Mixed` and `Load` choose an initialiser by name. Any other serves every name.
            if isinstance(init, initializer.Initializer):
                name = initializer.InitDesc(self.name, {"__init__": init})
                init = overall if isinstance(overall, initializer.Initializer) else init
            else:
                name = initializer.InitDesc(self.name)
            with autograd.pause():
                init(name, in_dialect(data, self._is_np))
        self._init_impl(data, contexts)

    def _init_impl(self, data: NDArray, ctx_list: list[Context]) -> None:
        with autograd.pause():
            data = data.astype(self._dtype, copy=False)
            data = data if data.stype == self._stype else data.tostype(self._stype)
            self._data = [data.copyto(ctx) for ctx in ctx_list]
        self._ctx_list, self._deferred_init = list(ctx_list), ()
        self._init_grad()
        self._tell_trainer()

    def _init_grad(self, gradients: list[NDArray] | None = None) -> None:
        """Makes the arrays constants, or variables with these gradients or else zeros."""
        self._data = arrays = in_dialect(self._data, self._is_np)
        if self._grad_req == "null":
            self._data, self._grad = [array.detach() for array in arrays], None
            return
        gradients = gradients or [
            _core.zeros_in(self._grad_stype, it.shape, it.context, it.dtype) for it in arrays
        ]
        self._grad = in_dialect(gradients, self._is_np)
        autograd.mark_variables(arrays, gradients, self._grad_req)

    def _use_np(self) -> None:
        self._is_np = True
        self._data, self._grad = in_dialect((self._data, self._grad), True)

    def _absence(self) -> MXNetError:
        if self._deferred_init:
            return DeferredInitializationError(
                f"Parameter {self.name!r} has no values yet, since its shape {self.shape} is not "
                "known; pass a batch through the model first, or give the layer its input's size"
            )
        return MXNetError(
            f"Parameter {self.name!r} has not been initialized; call `initialize` or "
            "`load_parameters` on the model"
        )

    def _check_and_get(self, arr_list: list[NDArray] | None, ctx: Any) -> Any:
        """The copy for a context, or all of them if `ctx` is `list`."""
        if arr_list is None:
            raise self._absence()
        if ctx is list:
            return arr_list
        if ctx is None and len(arr_list) == 1:
            return arr_list[0]
        is_gpu, _ = wanted = _device(ctx := ctx or current_context())
        for array, own in zip(arr_list, self._ctx_list, strict=True):
            if _device(own) == wanted:
                return array
        if len(arr_list) == 1 and not is_gpu and not _device(self._ctx_list[0])[0]:
            return arr_list[0]  # All CPU contexts are the same memory.
        raise MXNetError(
            f"Parameter {self.name!r} is on {self._ctx_list}, not on {ctx}; move the input, or "
            "call `reset_ctx`"
        )

    def data(self, ctx: Context | None = None) -> Any:
        """The values on a context. They are the variable itself, not a copy."""
        if self._stype != "default":
            raise MXNetError(f"Parameter {self.name!r} is {self._stype}; use `row_sparse_data`")
        if ctx is None and (arrays := self._data) and len(arrays) == 1:
            return arrays[0]
        return self._check_and_get(self._data, ctx)

    def list_data(self) -> list[Any]:
        """The values on every context."""
        return [*Parameter.data(self, list)]  # type: ignore[arg-type]

    def grad(self, ctx: Context | None = None) -> Any:
        """The gradient on a context."""
        if self._data is not None and self._grad is None:
            raise MXNetError(f"Parameter {self.name!r} has no gradient: its `grad_req` is 'null'")
        return self._check_and_get(self._grad, ctx)

    def list_grad(self) -> list[Any]:
        """The gradient on every context."""
        return [*Parameter.grad(self, list)]  # type: ignore[arg-type]

    def list_ctx(self) -> list[Context]:
        """The contexts that have a copy, or that will."""
        if self._deferred_init:
            return list(self._deferred_init.ctx)
        self._check_and_get(self._data, list)
        return list(self._ctx_list)

    def zero_grad(self) -> None:
        """Clears the gradients, as `grad_req='add'` needs after each step."""
        with autograd.pause():
            for gradient in self._grad or ():
                ndarray.zeros_like(gradient, out=gradient)

    def set_data(self, data: Any) -> None:
        """Copies new values to every context."""
        if not isinstance(data, NDArray):
            data = ndarray.array(data, dtype=self._dtype)
        if self._data is None and not self._deferred_init:
            raise _AssertionError(str(self._absence()))
        self.shape = data.shape
        with autograd.pause():
            if self._deferred_init:
                self._init_impl(data, self._deferred_init.ctx)
                return
            for array in self._data or ():
                data.copyto(array)
        self._tell_trainer()

    def _check_loadable(self, data: NDArray, cast_dtype: bool, dtype_source: str) -> None:
        if dtype_source not in ("current", "saved"):
            raise _AssertionError(f"`dtype_source` is 'current' or 'saved', not {dtype_source!r}")
        self._merged_shape(data.shape)
        own, saved = _core.dtype_name(self._dtype), _core.dtype_name(data.dtype)
        if own != saved and not cast_dtype:
            raise _AssertionError(
                f"Parameter {self.name!r} is {own}, but was saved as {saved}; pass cast_dtype=True"
            )

    def _load_init(
        self, data: NDArray, ctx: Contexts, cast_dtype: bool = False, dtype_source: str = "current"
    ) -> None:
        self._check_loadable(data, cast_dtype, dtype_source)
        self.shape = data.shape
        if cast_dtype and dtype_source == "saved":
            self.cast(data.dtype)
        present = self.list_ctx() if self._data or self._deferred_init else None
        contexts = listed(ctx or present or cpu())
        if self._data is not None and set(contexts) == set(self._ctx_list):
            self.set_data(data)
        else:
            self._is_np = self._is_np or util.is_np_array()
            self._init_impl(data, contexts)

    def _reduce(self) -> NDArray:
        """A copy on the CPU: the mean over the contexts, which may differ in running statistics."""
        arrays = self._check_and_get(self._data, list)
        with autograd.pause():
            if self._stype == "row_sparse" and self._trainer is not None:
                whole = _core.zeros_in(self._stype, self.shape, cpu(), self._dtype)
                self._trainer._row_sparse_pull(
                    self, whole, ndarray.arange(self.shape[0], dtype=int)
                )
                return whole
            first: NDArray = arrays[0].copyto(cpu())
            if len(arrays) > 1 and self._stype == "default":
                # A mean of the differences leaves equal copies exact, and cannot overflow.
                gaps = [array.as_in_context(cpu()) - first for array in arrays[1:]]
                first += (ndarray.add_n(*gaps) / len(arrays)).astype(first.dtype)
            return first

    def reset_ctx(self, ctx: Contexts) -> None:
        """Moves the values to other contexts."""
        if self._deferred_init:
            self._deferred_init = self._deferred_init._replace(ctx=listed(ctx))
        elif self._data is None:
            raise _AssertionError(str(self._absence()))
        else:
            self._init_impl(self._reduce(), listed(ctx))

    def cast(self, dtype: Any) -> None:
        """Converts the values and the gradients."""
        is_same = _core.dtype_name(dtype) == _core.dtype_name(self._dtype)
        self._dtype, self._var = dtype, None
        if self._data is not None and not is_same:
            with autograd.pause():
                self._data = [array.astype(dtype) for array in self._data]
                self._init_grad([gradient.astype(dtype) for gradient in self._grad or ()])
            self._tell_trainer()

    def var(self) -> Any:
        """The variable that stands for the parameter in a graph. It is always the same node."""
        init = self.init if isinstance(self.init, str | initializer.Initializer) else None
        notes = (self.shape, self.lr_mult, self.wd_mult, self._dtype, init, self._stype)
        fresh = symbol.var(self.name, None, *notes)
        if self._var is None or self._var.name != self.name:
            self._var = fresh
        self._var._set_attr(**fresh.list_attr())
        return in_dialect(self._var, util.is_np_array())

    @property
    def _trainer(self) -> "Trainer | None":
        return self._find_trainer()

    @_trainer.setter
    def _trainer(self, trainer: "Trainer | None") -> None:
        self._set_trainer(trainer)

    def _set_trainer(self, trainer: "Trainer | None") -> None:
        if trainer is not None and self._stype == "default":
            self._find_trainer = weakref.ref(trainer)
        elif trainer is None or self._trainer in (None, trainer):
            self._find_trainer = lambda: trainer  # Its store has the only whole copy.
        else:
            raise MXNetError(
                f"Parameter {self.name!r} is {self._stype}, so it has only one Trainer"
            )

    def _tell_trainer(self) -> None:
        if (trainer := self._trainer) is not None:
            trainer._note_new_values(self)

    def _get_row_sparse(self, ctx: Any, row_id: NDArray) -> Any:
        if self._stype != "row_sparse":
            raise MXNetError(f"Parameter {self.name!r} is not row_sparse; use `data`")
        if (trainer := self._trainer) is None:
            raise MXNetError(
                f"Parameter {self.name!r} gets its rows from a Trainer; make one first"
            )
        arrays = self._check_and_get(self._data, ctx)
        trainer._row_sparse_pull(self, arrays, row_id)
        return arrays

    def row_sparse_data(self, row_id: NDArray) -> Any:
        """Some rows of a row-sparse parameter, on the context of `row_id`."""
        return self._get_row_sparse(row_id.context, row_id)

    def list_row_sparse_data(self, row_id: NDArray) -> list[Any]:
        """Some rows of a row-sparse parameter, on every context."""
        return list(self._get_row_sparse(list, row_id))
