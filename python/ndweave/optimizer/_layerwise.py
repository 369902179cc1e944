"""Optimisers for large batches, which scale each array's step by the norm of its weights."""

import math
from typing import Any

from .. import ndarray as nd
from .._core import NDArray
from ..base import _ValueError
from ._base import Index, Optimizer, bound, dense, register, zeros_for
from ._descent import SGD


def _sum_of_squares(array: NDArray) -> NDArray:
    return nd.multi_sum_sq(dense(array), num_arrays=1)


@register
class LARS(SGD):
    """`SGD` whose rate is multiplied by `eta * |weight| / (|grad| + wd * |weight| + eps)`.

    Weights whose names end in 'gamma', 'beta' or 'bias' keep the plain rate. With
    `momentum_correction`, the velocity is rescaled whenever the learning rate changes.
    """

    _decaying = ("_weight",)

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, lazy_update, **kwargs)
        self.eta, self.eps, self.momentum_correction = eta, eps, momentum_correction
        self.last_lr: float | None = None
        self.cur_lr: float | None = None

    def _corrected_momentum(self) -> float:
        if vars(self).get("_rates_update") != self.num_update:
            self._rates_update = self.num_update
            self.last_lr, self.cur_lr = self.cur_lr, self.learning_rate
        if self.momentum_correction and self.last_lr and self.cur_lr is not None:
            return self.momentum * self.cur_lr / self.last_lr
        return self.momentum

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        scale, limit, is_lazy = self.rescale_grad, bound(self.clip_gradient), self.lazy_update
        rate, decay = (nd.full(1, it, weight.context) for it in (lr, wd))
        if not self.idx2name.get(index, str(index)).endswith(("gamma", "beta", "bias")):
            norms = _sum_of_squares(weight), _sum_of_squares(grad)
            rate = nd.multi_lars(rate, *norms, decay, self.eta, self.eps, scale)
        options: dict[str, Any] = {"rescale_grad": scale, "clip_gradient": limit, "out": weight}
        arrays = [weight, grad]
        if state is not None:
            options["momentum"], arrays = self._corrected_momentum(), [weight, grad, state]
        update: Any
        if weight.stype == grad.stype == "default":
            # These operators read the rate from an array, so nothing waits for the norms.
            update = (nd.preloaded_multi_sgd_update, nd.preloaded_multi_sgd_mom_update)
            update[state is not None](*arrays, rate, decay, **options)
        else:
            update = nd.sgd_update if state is None else nd.sgd_mom_update
            update(*arrays, lr=rate.item(), wd=wd, lazy_update=is_lazy, **options)


@register
class LBSGD(SGD):
    """`SGD` on the mean of each `batch_scale` gradients, at a rate that rises by that factor.

    It rises over `warmup_epochs`, by a `warmup_strategy` of 'linear', 'power2' or 'sqrt'. With
    'lars', the ratio of the norms of the weights and the gradient multiplies the rate instead.
    """

    # One that MXNet pickled lacks this attribute.
    lazy_update = True

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, multi_precision=multi_precision, **kwargs)
        if batch_scale < 1:
            raise _ValueError(f"LBSGD: `batch_scale` must be at least 1, not {batch_scale}")
        self.warmup_strategy, self.warmup_epochs = warmup_strategy, warmup_epochs
        self.batch_scale, self.updates_per_epoch = batch_scale, updates_per_epoch
        self.init_updates, self.num_epochs = begin_epoch * updates_per_epoch, num_epochs
        self.aggregate_num = 0
        self.cumgrads: dict[Index, dict[str, Any]] = {}

    def _boost(self, count: int, weight: NDArray, grad: NDArray, wd: float) -> float:
        if self.warmup_strategy == "lars":
            weights, gradients = _sum_of_squares(weight).item(), _sum_of_squares(grad).item()
            return min(max(math.sqrt(weights / (gradients + wd * weights + 1e-18)), 0.01), 100)
        if count >= (length := self.warmup_epochs * self.updates_per_epoch):
            return self.batch_scale
        power = {"linear": 1, "power2": 2, "sqrt": 0.5}.get(self.warmup_strategy)
        return 1 + (self.batch_scale - 1) * math.pow(count / length, power) if power else 1

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        # Unlike the other optimisers, this one reads its schedule before it counts the update.
        lr, wd = self._get_lr(index), self._get_wd(index)
        self._update_count(index)
        sums = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
        sums.update(cum_grad=dense(grad) + sums["cum_grad"], num_cums=sums["num_cums"] + 1)
        if sums["num_cums"] % self.batch_scale == 0:
            mean, sums["cum_grad"] = sums["cum_grad"] / self.batch_scale, 0
            lr = lr * self._boost(sums["num_cums"], weight, mean, wd)
            self._apply_update(index, weight, mean, state, lr, wd)


@register
class LAMB(Optimizer):
    """Adam whose step for each array is `lr` times the norm of its weights, within the bounds."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lower_bound, self.upper_bound = lower_bound, upper_bound
        self.bias_correction, self.aggregate_num = bias_correction, 45

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return zeros_for(weight, weight.stype), zeros_for(weight, weight.stype)

    def _apply_update(
        self, index: Index, weight: NDArray, grad: NDArray, state: Any, lr: float, wd: float
    ) -> None:
        t, (mean, square) = self._index_update_count[index], state
        options = self.bias_correction, wd, self.rescale_grad, bound(self.clip_gradient)
        direction = nd.lamb_update_phase1(
            weight, grad, mean, square, self.beta1, self.beta2, self.epsilon, t, *options
        )
        limits = bound(self.lower_bound), bound(self.upper_bound)
        norms = nd.norm(weight), nd.norm(direction)
        nd.lamb_update_phase2(weight, direction, *norms, lr, *limits, weight)
