"""Layers that normalise, then scale by `gamma` and shift by `beta`.

Without `scale` or `center`, that parameter is there but is not trained.
"""

from typing import Any

from ... import _core
from .._dialects import any_dialect
from ..block import HybridBlock
from ..parameter import Parameter


class _Normalising(HybridBlock):
    _kwargs: dict[str, Any]
    gamma: Parameter

    def _vector(
        self, name: str, size: int, init: Any, is_learnt: bool, **options: Any
    ) -> Parameter:
        request = "write" if is_learnt else "null"
        return self.params.get(
            name, grad_req=request, shape=(size,), init=init, allow_deferred_init=True, **options
        )

    def _shown(self) -> dict[str, Any]:
        return self._kwargs | {"in_channels": self.gamma.shape[0]}

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self._shown().items())
        return f"{type(self).__name__}({options})"


class _BatchNorm(_Normalising):
    fuse_relu = False

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"axis": axis, "eps": epsilon, "momentum": momentum}
        self._kwargs |= {"fix_gamma": not scale, "use_global_stats": use_global_stats}
        if in_channels:
            self.in_channels = in_channels

        def vector(name: str, init: Any, is_learnt: bool) -> Parameter:
            return self._vector(name, in_channels, init, is_learnt, differentiable=is_learnt)

        self.gamma = vector("gamma", gamma_initializer, scale)
        self.beta = vector("beta", beta_initializer, center)
        self.running_mean = vector("running_mean", running_mean_initializer, False)
        self.running_var = vector("running_var", running_variance_initializer, False)

    def _shown(self) -> dict[str, Any]:
        return self._kwargs | {"in_channels": self.gamma.shape[0] or None}

    def cast(self, dtype: Any) -> None:
        """The parameters stay float32 beside 16-bit data, since small updates would be lost."""
        is_narrow = _core.dtype_name(dtype) in ("float16", "bfloat16")
        super().cast("float32" if is_narrow else dtype)

    def _operator(self, F: Any) -> Any:
        return F.contrib.BatchNormWithReLU if self.fuse_relu else F.BatchNorm

    @any_dialect
    def hybrid_forward(
        self, F: Any, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        operator = self._operator(F)
        return operator(x, gamma, beta, running_mean, running_var, name="fwd", **self._kwargs)


class BatchNorm(_BatchNorm):
    """Normalises each channel along `axis` over the batch.

    In inference, or with `use_global_stats`, it uses running statistics instead. The backward pass
    updates those, keeping the fraction `momentum`.

    >>> layer = mx.gluon.nn.BatchNorm(momentum=0.5)
    >>> layer.initialize()
    >>> with mx.autograd.record():
    ...     y = layer(nd.array([[2], [6]]))
    >>> y.backward()
    >>> layer.running_mean.data().tolist()
    [2.0]
    """


class BatchNormReLU(_BatchNorm):
    """`BatchNorm`, then a ReLU."""

    fuse_relu = True


class _SampleNorm(_Normalising):
    """Normalises each sample by its own statistics."""

    def _set_up(
        self, size: int, epsilon: float, center: bool, scale: bool, *inits: Any, **shown: Any
    ) -> None:
        self._kwargs = {"eps": epsilon, **shown, "center": center, "scale": scale}
        self._epsilon, self._center, self._scale = epsilon, center, scale
        beta_initializer, gamma_initializer = inits
        self.gamma = self._vector("gamma", size, gamma_initializer, scale)
        self.beta = self._vector("beta", size, beta_initializer, center)


class InstanceNorm(_SampleNorm):
    """Normalises each channel along `axis` of each sample."""

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._axis = axis
        inits = (beta_initializer, gamma_initializer)
        self._set_up(in_channels, epsilon, center, scale, *inits, axis=axis)

    @any_dialect
    def hybrid_forward(self, F: Any, x: Any, gamma: Any, beta: Any) -> Any:
        def swapped(data: Any) -> Any:
            return data if self._axis == 1 else F.swapaxes(data, 1, self._axis)

        return swapped(F.InstanceNorm(swapped(x), gamma, beta, eps=self._epsilon, name="fwd"))


class LayerNorm(_SampleNorm):
    """Normalises along `axis`.

    >>> layer = mx.gluon.nn.LayerNorm(epsilon=0)
    >>> layer.initialize()
    >>> layer(nd.array([[2, 6]])).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._axis = axis
        inits = (beta_initializer, gamma_initializer)
        self._set_up(in_channels, epsilon, center, scale, *inits, axis=axis)

    @any_dialect
    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.LayerNorm(data, gamma, beta, axis=self._axis, eps=self._epsilon)


class GroupNorm(_SampleNorm):
    """Normalises each of `num_groups` groups of a sample's channels, with one scale a group."""

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._num_groups = num_groups
        inits = (beta_initializer, gamma_initializer)
        self._set_up(num_groups, epsilon, center, scale, *inits, num_groups=num_groups)

    def _shown(self) -> dict[str, Any]:
        return self._kwargs

    @any_dialect
    def hybrid_forward(self, F: Any, data: Any, gamma: Any, beta: Any) -> Any:
        return F.GroupNorm(data, gamma, beta, num_groups=self._num_groups, eps=self._epsilon)
