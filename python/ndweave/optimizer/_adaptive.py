"""Optimisers that scale each element's step by the history of its gradient."""

import math
from typing import Any

from .. import ndarray as nd
from .._core import NDArray
from ._base import Index, Optimizer, bound, dense, register, zeros_for


def _blend(mean: NDArray, value: NDArray, decay: float) -> NDArray:
    """Moves an exponential moving average towards `value`, in place."""
    return (decay * mean + (1 - decay) * value).copyto(mean)


@register
class Adam(Optimizer):
    """Adam, with `wd * weight` added to the gradient.

    With `lazy_update`, a row-sparse gradient changes only the rows that it has.

    >>> weight = nd.array([1, 2])
    >>> mx.optimizer.get_updater(mx.optimizer.Adam(0.5))(0, nd.array([3, -3]), weight)
    >>> [round(it, 3) for it in weight.tolist()]
    [0.5, 2.5]
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update

    def create_state(self, index: Index, weight: NDArray) -> Any:
        stype = weight.stype if self.lazy_update else "default"
        return zeros_for(weight, stype), zeros_for(weight, stype)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        t, beta1, beta2 = self._index_update_count[index], self.beta1, self.beta2
        lr = lr * math.sqrt(1 - beta2**t) / (1 - beta1**t)
        options = self.epsilon, wd, self.rescale_grad, bound(self.clip_gradient), self.lazy_update
        nd.adam_update(weight, grad, state[0], state[1], lr, beta1, beta2, *options, weight)


@register
class AdamW(Optimizer):
    """Adam with decoupled decay: each step also removes `lr * wd` of the weights, as in PyTorch.

    Without a `learning_rate` it takes the scheduler's, or else 0.001.

    >>> weight = nd.array([1, 2])
    >>> mx.optimizer.get_updater(mx.optimizer.AdamW(0.5, wd=1))(0, nd.zeros(2), weight)
    >>> weight.tolist()
    [0.5, 1.0]
    """

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        correct_bias: bool = True,
        wd: float = 0.01,
        **kwargs: Any,
    ) -> None:
        if learning_rate is None and kwargs.get("lr_scheduler") is None:
            learning_rate = 0.001
        super().__init__(learning_rate=learning_rate, wd=wd, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.correct_bias = correct_bias

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        decayed = weight * (1 - lr * wd) if wd else weight
        t, beta1, beta2 = self._index_update_count[index], self.beta1, self.beta2
        epsilon = self.epsilon
        if self.correct_bias:
            root = math.sqrt(1 - beta2**t)
            lr, epsilon = lr * root / (1 - beta1**t), epsilon * root
        options = epsilon, 0.0, self.rescale_grad, bound(self.clip_gradient), False
        nd.adam_update(decayed, grad, state[0], state[1], lr, beta1, beta2, *options, weight)


@register
class Adamax(Optimizer):
    """Adam with a decaying maximum of the gradient's magnitude in place of its root mean square."""

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        (mean, peak), now = state, dense(weight)
        grad = self._conditioned(grad, wd * now)
        _blend(mean, grad, self.beta1)
        nd.maximum(self.beta2 * peak, nd.abs(grad)).copyto(peak)
        lr = lr / (1 - self.beta1 ** self._index_update_count[index])
        # An element whose gradient has always been zero stays put, where 0 / 0 would give NaN.
        (now - lr * mean / (peak + (peak == 0))).copyto(weight)


@register
class Nadam(Optimizer):
    """Adam with Nesterov's momentum, which warms up at a pace that `schedule_decay` sets."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay, self.m_schedule = schedule_decay, 1.0

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        t, now = self._index_update_count[index], dense(weight)
        grad = self._conditioned(grad, wd * now)
        mean, square = _blend(state[0], grad, self.beta1), _blend(state[1], grad * grad, self.beta2)
        mu, next_mu = (self.beta1 * (1 - 0.96 ** (n * self.schedule_decay) / 2) for n in (t, t + 1))
        # All the weights share this product of the momenta, as they do in MXNet.
        self.m_schedule *= mu
        direction = grad * ((1 - mu) / (1 - self.m_schedule))
        direction = direction + mean * (next_mu / (1 - self.m_schedule * next_mu))
        root = nd.sqrt(square / (1 - self.beta2**t)) + self.epsilon
        (now - lr * direction / root).copyto(weight)


@register
class AdaGrad(Optimizer):
    """Divides by the root of the sum of the gradient's squares. The decay is decoupled."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight, weight.stype)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        decayed = weight * (1 - lr * wd) if wd else weight
        options = self.float_stable_eps, 0.0, self.rescale_grad, bound(self.clip_gradient)
        nd.sparse.adagrad_update(decayed, grad, state, lr, *options, weight)


@register
class AdaDelta(Optimizer):
    """Scales by the ratio of the root mean squares of past steps and gradients. It has no rate."""

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        (gradients, steps), now, grad = state, dense(weight), self._conditioned(grad)
        _blend(gradients, grad * grad, self.rho)
        step = nd.sqrt(steps + self.epsilon) / nd.sqrt(gradients + self.epsilon) * grad
        _blend(steps, step * step, self.rho)
        (now - (step + wd * now)).copyto(weight)


@register
class RMSProp(Optimizer):
    """Divides by the gradient's root mean square, which decays by `gamma1`.

    If `centered`, it divides by the standard deviation, and has the momentum `gamma2`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return tuple(zeros_for(weight, weight.stype) for _ in range(3 if self.centered else 1))

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        limits = bound(self.clip_gradient), bound(self.clip_weights)
        options = self.epsilon, wd, self.rescale_grad, *limits, weight
        if self.centered:
            n, g, delta = state
            nd.rmspropalex_update(weight, grad, n, g, delta, lr, self.gamma1, self.gamma2, *options)
        else:
            nd.rmsprop_update(weight, grad, state[0], lr, self.gamma1, *options)


@register
class Ftrl(Optimizer):
    """Follow the regularised leader, whose L1 penalty `lamda1` makes weights exactly zero."""

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.lamda1, self.lr, self.beta = lamda1, learning_rate, beta

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight, weight.stype), zeros_for(weight, weight.stype)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        options = self.lamda1, self.beta, wd, self.rescale_grad, bound(self.clip_gradient)
        nd.ftrl_update(weight, grad, state[0], state[1], lr, *options, weight)


@register
class FTML(Optimizer):
    """Follow the moving leader."""

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight), zeros_for(weight), zeros_for(weight)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        (d, v, z), t = state, self._index_update_count[index]
        options = self.epsilon, t, wd, self.rescale_grad, bound(self.clip_gradient)
        nd.ftml_update(weight, grad, d, v, z, lr, self.beta1, self.beta2, *options, weight)
