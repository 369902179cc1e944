"""Sequences, dense layers, embeddings, dropout, and functions as layers."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import ndarray
from ...base import _ValueError
from .._dialects import any_dialect, index_mode, operating
from ..block import Block, HybridBlock
from ._normalisation import BatchNorm, BatchNormReLU, GroupNorm, InstanceNorm, LayerNorm
from ._normalisation import _BatchNorm as _BatchNorm
from .activations import Activation

__all__ = [
    "BatchNorm",
    "BatchNormReLU",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GroupNorm",
    "HybridLambda",
    "HybridSequential",
    "InstanceNorm",
    "Lambda",
    "LayerNorm",
    "Sequential",
]


class _Listing(Block):
    """A block whose children are a list."""

    def add(self, *blocks: Block) -> None:
        """Appends blocks."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._children.values()))

    def __getitem__(self, key: int | slice) -> Any:
        """A child, or a block of the same kind that shares some children."""
        chosen = list(self._children.values())[key]
        if not isinstance(key, slice):
            return chosen
        part = type(self)(prefix=self._prefix)
        part.add(*chosen)
        return part


class Sequential(_Listing):
    """Calls its children in turn, each on the result of the one before.

    >>> net = mx.gluon.nn.Sequential()
    >>> net.add(mx.gluon.nn.Flatten(), mx.gluon.nn.Lambda("sqrt"))
    >>> net(nd.array([[[4], [9]]])).tolist(), len(net)
    ([[2.0, 3.0]], 2)
    """

    def forward(self, x: Any) -> Any:
        for block in self._children.values():
            x = block(x)
        return x

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        if active and self._children and all(isinstance(it, HybridBlock) for it in self):
            warnings.warn(
                f"every child of {self.name} is a HybridBlock; as a HybridSequential it would have "
                "one graph, and could be exported",
                stacklevel=2,
            )
        super().hybridize(active, **kwargs)


class HybridSequential(_Listing, HybridBlock):
    """A `Sequential` of hybrid blocks, which can be exported."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        for block in self._children.values():
            x = block(x)
        return x


def activation_of(layer: Block, activation: str | None) -> Any:
    """The activation that ends a layer, if it has one."""
    with layer.name_scope():
        return None if activation is None else Activation(activation, prefix=f"{activation}_")


class Dense(HybridBlock):
    """`activation(x @ weight.T + bias)`. Without `in_units`, the first batch decides it.

    With `flatten`, each sample is one vector. Without it, the layer acts on the last axis.

    >>> layer = mx.gluon.nn.Dense(5, flatten=False)
    >>> layer.initialize()
    >>> layer(nd.ones((2, 3, 4))).shape, layer
    ((2, 3, 5), Dense(4 -> 5, linear))
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        use_bias: bool = True,
        flatten: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._units, self._in_units, self._flatten = units, in_units, flatten
        options = {"dtype": dtype, "allow_deferred_init": True}
        get = self.params.get
        self.weight = get("weight", shape=(units, in_units), init=weight_initializer, **options)
        self.bias = get("bias", shape=units, init=bias_initializer, **options) if use_bias else None
        self.act = activation_of(self, activation)

    def __repr__(self) -> str:
        units, inputs = self.weight.shape
        return f"{type(self).__name__}({inputs or None} -> {units}, {self.act or 'linear'})"

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        units, flatten = self._units, self._flatten
        y = F.FullyConnected(
            x, weight, bias, num_hidden=units, no_bias=bias is None, flatten=flatten, name="fwd"
        )
        return y if self.act is None else self.act(y)


class Dropout(HybridBlock):
    """In training, zeroes the fraction `rate` and scales up the rest. `axes` share one mask."""

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, axes

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p = {self._rate}, axes={self._axes})"

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        if self._rate > 0:
            return F.Dropout(x, p=self._rate, axes=self._axes, name="fwd")
        return F.identity(x)


class Embedding(HybridBlock):
    """A learnt vector for each whole number below `input_dim`.

    With `sparse_grad`, the gradient has only the rows that were used, and only those are updated.

    >>> layer = mx.gluon.nn.Embedding(100, 8)
    >>> layer.initialize()
    >>> layer(nd.array([[3, 99]])).shape
    (1, 2, 8)
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        sparse_grad: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim}
        self._kwargs |= {"dtype": dtype, "sparse_grad": sparse_grad}
        self.weight = self.params.get(
            "weight",
            shape=(input_dim, output_dim),
            init=weight_initializer,
            dtype=dtype,
            allow_deferred_init=True,
            grad_stype="row_sparse" if sparse_grad else "default",
        )

    def __repr__(self) -> str:
        return type(self).__name__ + "({input_dim} -> {output_dim}, {dtype})".format(**self._kwargs)

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._kwargs["dtype"] = dtype

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any, weight: Any) -> Any:
        return F.Embedding(x, weight, name="fwd", **self._kwargs, **index_mode())


class Flatten(HybridBlock):
    """Makes each sample one vector."""

    def __repr__(self) -> str:
        return type(self).__name__

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Flatten(x)


def _name_of(function: str | Callable[..., Any]) -> str:
    if isinstance(function, str) and hasattr(ndarray, function):
        return function
    if not callable(function):
        raise _ValueError(f"expected a function, or the name of one in mx.nd, not {function!r}")
    return getattr(function, "__name__", type(function).__name__)


class Lambda(Block):
    """A function of arrays, or the operator of `mx.nd` with that name, as a layer."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._func_name, self._func_impl = _name_of(function), function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def forward(self, *args: Any) -> Any:
        if isinstance(self._func_impl, str):
            return operating(ndarray, self._func_impl, *args)
        return self._func_impl(*args)


class HybridLambda(HybridBlock):
    """`function(F, x, ...)`, or the operator with that name, as a hybrid layer.

    >>> mx.gluon.nn.HybridLambda(lambda F, x: F.square(x) + 1)(nd.array([2])).tolist()
    [5.0]
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._func_name, self._func = _name_of(function), function

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        if isinstance(self._func, str):
            return operating(F, self._func, x, *args)
        return self._func(F, x, *args)
