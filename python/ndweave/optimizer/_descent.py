"""Gradient descent and its variants, which have one learning rate for all elements."""

import math
from typing import Any

from .. import ndarray as nd
from .._core import NDArray
from ._base import Index, Optimizer, bound, dense, register, zeros_for


@register
class SGD(Optimizer):
    """`weight += state`, after `state = momentum * state - lr * (grad + wd * weight)`.

    With `lazy_update`, a row-sparse gradient changes only the rows that it has.

    >>> sgd, weight = mx.optimizer.SGD(learning_rate=0.5, momentum=0.5), nd.ones(1)
    >>> state = sgd.create_state(0, weight)
    >>> for _ in range(2):
    ...     sgd.update(0, weight, nd.ones(1), state)
    >>> weight.tolist(), state.tolist()
    ([-0.25], [-0.75])
    """

    _master_is_last = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lazy_update = momentum, lazy_update
        # MXNet never finishes a step of a loaded optimiser that lacks its usual group size.
        self.aggregate_num = 4

    def create_state(self, index: Index, weight: NDArray) -> Any:
        stype = weight.stype if self.lazy_update else "default"
        return zeros_for(weight, stype) if self.momentum else None

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        scale, limit, is_lazy = self.rescale_grad, bound(self.clip_gradient), self.lazy_update
        if state is None:
            nd.sgd_update(weight, grad, lr, wd, scale, limit, is_lazy, weight)
        else:
            momentum = self.momentum
            nd.sgd_mom_update(weight, grad, state, lr, momentum, wd, scale, limit, is_lazy, weight)


@register
class ccSGD(SGD):
    """An old name for `SGD`."""


@register
class NAG(Optimizer):
    """Descent with Nesterov's momentum."""

    _master_is_last = True

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight) if self.momentum else None

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        scale, limit = self.rescale_grad, bound(self.clip_gradient)
        if state is None:
            nd.sgd_update(weight, grad, lr, wd, scale, limit, True, weight)
        else:
            nd.nag_mom_update(weight, grad, state, lr, self.momentum, wd, scale, limit, weight)


@register
class Signum(Optimizer):
    """Steps against the sign of the gradient's moving mean. `wd_lh` is a decoupled decay."""

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight, weight.stype) if self.momentum else None

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        if state is None:
            nd.signsgd_update(weight, grad, lr, wd + self.wd_lh, out=weight)
        else:
            options = self.momentum, wd, self.rescale_grad, bound(self.clip_gradient), self.wd_lh
            nd.signum_update(weight, grad, state, lr, *options, weight)


@register
class SGLD(Optimizer):
    """Langevin dynamics: half a step of descent, plus normal noise whose variance is the rate."""

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        noise = nd.random.normal(0, math.sqrt(lr), weight.shape, weight.dtype, weight.context)
        now = dense(weight)
        (now + (noise - lr / 2 * (self._conditioned(grad) + wd * now))).copyto(weight)


@register
class DCASGD(Optimizer):
    """Descent that compensates for a stale gradient, by `lamda` times an estimate of its change."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum, self.lamda = momentum, lamda

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight) if self.momentum else None, weight.detach().copy()

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        (velocity, previous), now, grad = state, dense(weight), self._conditioned(grad)
        step = -lr * (grad + wd * now + self.lamda * grad * grad * (now - dense(previous)))
        if velocity is not None:
            step = (self.momentum * velocity + step).copyto(velocity)
        now.copyto(previous)
        (now + step).copyto(weight)


@register
class Test(Optimizer):
    """Adds the rescaled gradient to the weight, which makes a key-value store easy to check."""

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        (dense(weight) + dense(grad) * self.rescale_grad).copyto(weight).copyto(state)
