"""What all optimisers share: rates and decays for each weight, counts, and mixed precision."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from .. import _core
from .. import ndarray as nd
from .._core import NDArray
from ..base import _NotImplementedError, _ValueError

Index = int | str
_Class = TypeVar("_Class", bound=type)
_SEVERAL = (list, tuple)


def zeros_for(weight: NDArray, stype: str = "default") -> NDArray:
    """A new state for `weight`."""
    return nd.zeros(weight.shape, weight.context, weight.dtype, stype=stype)


def dense(array: NDArray) -> NDArray:
    return array if array.stype == "default" else array.tostype("default")


def bound(limit: float | None) -> float:
    """The update operators take a negative number for no limit."""
    return limit or -1.0


def _is_16_bit(weight: NDArray) -> bool:
    return _core.dtype_name(weight.dtype) in ("float16", "bfloat16")


class Optimizer:
    """The base class. A subclass defines `create_state` and `update`.

    | Argument | Meaning |
    |---|---|
    | `learning_rate` | The size of a step, 0.01 by default. It replaces a scheduler's `base_lr` |
    | `lr_scheduler` | Gives the rate from the number of updates |
    | `wd` | The weight decay |
    | `rescale_grad` | Multiplies each gradient. It is usually one over the batch size |
    | `clip_gradient` | The greatest magnitude of an element of a gradient, after rescaling |
    | `multi_precision` | Keeps a float32 copy of 16-bit weights, and updates that |
    | `begin_num_update` | The number of updates already made |
    | `param_idx2name` | The name of each index. Then only `*_weight` and `*_gamma` decay |
    | `sym` | A symbol, whose variables' `lr_mult` and `wd_mult` then apply |
    | `param_dict` | The Gluon parameter of each index, whose multipliers then apply |

    >>> @mx.optimizer.register
    ... class Halve(mx.optimizer.Optimizer):
    ...     def update(self, index, weight, grad, state):
    ...         weight -= self._get_lr(index) * grad / 2
    >>> weight = nd.ones(1)
    >>> mx.optimizer.create("halve", learning_rate=1).update(0, weight, nd.ones(1), None)
    >>> weight.tolist()
    [0.5]
    """

    opt_registry: ClassVar[dict[str, type["Optimizer"]]] = {}
    # The endings of the names that decay by default.
    _decaying: ClassVar[tuple[str, ...]] = ("_weight", "_gamma")
    # Saved states have the float32 weights after the rest for some optimisers, and else before.
    _master_is_last: ClassVar[bool] = False

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        # These attributes are pickled with the states, so they have the names that MXNet reads.
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr: Any = 0.01 if learning_rate is None and lr_scheduler is None else learning_rate
        self.lr_scheduler = lr_scheduler
        if learning_rate is not None and hasattr(self.lr_scheduler, "base_lr"):
            self.lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Index, int] = {}
        self._all_index_update_counts = {0: self._index_update_count}
        self.multi_precision, self.aggregate_num, self.allow_np_array = multi_precision, 0, False
        self.idx2name = dict(param_idx2name or {})
        self.sym_info: tuple[Any, ...] = ()
        if sym is not None:
            self.sym_info = (sym.attr_dict(), sym.list_arguments())
        self.param_dict = param_dict or {}
        self.lr_mult: dict[Index, float] = {}
        self.wd_mult: dict[Index, float] = {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: _Class) -> _Class:
        """Decorates a class so that `create` knows it by its name, in any case."""
        name, table = klass.__name__.lower(), Optimizer.opt_registry
        if table.get(name, klass) is not klass:
            message = f"the optimiser {name!r} was {table[name]!r}, and is now {klass!r}"
            warnings.warn(message, stacklevel=2)
        table[name] = klass
        return klass

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """The optimiser with this name, such as 'sgd' or 'adam', made with these arguments."""
        if str(name).lower() not in Optimizer.opt_registry:
            known = ", ".join(sorted(Optimizer.opt_registry))
            raise _ValueError(f"create: there is no optimiser {name!r}; there are {known}")
        return Optimizer.opt_registry[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The rate now, before any weight's multiplier."""
        rate: float = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return rate

    def set_learning_rate(self, lr: float) -> None:
        """Sets the rate. With a scheduler this raises `UserWarning`, as MXNet does."""
        if self.lr_scheduler is not None:
            raise UserWarning("set_learning_rate: `lr_scheduler` sets the rate; change that")
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Sets multipliers of the rate, by index or by name, on top of the symbol's."""
        self.lr_mult = self._symbol_multipliers("__lr_mult__") | dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Sets multipliers of the decay, by index or by name, on top of the symbol's."""
        exempt: dict[Index, float] = {
            name: 0.0 for name in self.idx2name.values() if not name.endswith(self._decaying)
        }
        self.wd_mult = exempt | self._symbol_multipliers("__wd_mult__") | dict(args_wd_mult)

    def _symbol_multipliers(self, key: str) -> dict[Index, float]:
        attributes, names = self.sym_info or ({}, [])
        return {it: float(attributes[it][key]) for it in names if key in attributes.get(it, ())}

    def create_state(self, index: Index, weight: NDArray) -> Any:
        """What `update` keeps between the steps of one weight, such as its momentum."""
        return None

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        """`create_state`, paired with float32 weights where `multi_precision` applies."""
        if not (self.multi_precision and _is_16_bit(weight)):
            return self.create_state(index, weight)
        master = weight.detach().astype("float32")
        state = self.create_state(index, master)
        return (state, master) if self._master_is_last else (master, state)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Changes `weight` and `state` in place. Each argument may also be a list."""
        if isinstance(index, _SEVERAL):
            for each in zip(index, weight, grad, state, strict=True):
                self.update(*each)
            return
        self._update_count(index)
        self._apply_update(index, weight, grad, state, self._get_lr(index), self._get_wd(index))

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, with a state from `create_state_multi_precision`."""
        if not self.multi_precision:
            self.update(index, weight, grad, state)
        elif isinstance(index, _SEVERAL):
            for each in zip(index, weight, grad, state, strict=True):
                Optimizer.update_multi_precision(self, *each)
        elif _is_16_bit(weight):
            # Both casts fuse with the update, so this needs no operator of its own.
            master, state = state[::-1] if self._master_is_last else state
            self.update(index, master, grad.astype("float32"), state)
            master.astype(weight.dtype).copyto(weight)
        else:
            self.update(index, weight, grad, state)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        """One step of the algorithm, with this weight's own rate and decay."""
        raise _NotImplementedError(f"{type(self).__name__} must define `update`")

    def _conditioned(self, grad: NDArray, penalty: NDArray | None = None) -> NDArray:
        """A dense gradient that is rescaled, has `penalty` added, and is then clipped."""
        grad = dense(grad) * self.rescale_grad
        grad = grad if penalty is None else grad + penalty
        limit = self.clip_gradient
        return nd.clip(grad, -limit, limit) if limit and limit > 0 else grad

    def _set_current_context(self, device_id: int) -> None:
        """Each device counts its own updates, so that copies of a weight make the same steps."""
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    def _update_count(self, index: Index | list[Index] | tuple[Index, ...]) -> None:
        counts = self._index_update_count
        for each in index if isinstance(index, _SEVERAL) else (index,):
            count = counts[each] = counts.get(each, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def _get_lr(self, index: Index) -> float:
        rate: float = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        if index in self.param_dict:
            rate = rate * self.param_dict[index].lr_mult
        elif self.lr_mult:
            rate = rate * self._multiplier(self.lr_mult, index)
        return rate

    def _get_wd(self, index: Index) -> float:
        if index in self.param_dict:
            decay: float = self.wd * self.param_dict[index].wd_mult
            return decay
        return self.wd * self._multiplier(self.wd_mult, index)

    def _multiplier(self, table: dict[Index, float], index: Index) -> float:
        return table[index] if index in table else table.get(self.idx2name.get(index, ""), 1.0)

    def _get_lrs(self, indices: Iterable[Index]) -> list[float]:
        return [self._get_lr(index) for index in indices]

    def _get_wds(self, indices: Iterable[Index]) -> list[float]:
        return [self._get_wd(index) for index in indices]

    def __getstate__(self) -> dict[str, Any]:
        # The parameters are the model's, and a trainer puts them back after loading.
        return {key: value for key, value in vars(self).items() if key != "param_dict"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, param_dict={})


register = Optimizer.register
create = Optimizer.create_optimizer
